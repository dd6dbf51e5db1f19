/* The benchmarks' load generator must refuse to time a server that answers wrongly. */
#include "tests/support/suite.h"

#include <liburing.h>

enum { SIZE = 4096 };

static void require_io_uring(void)
{
    struct io_uring ring;

    if (io_uring_queue_init(1, &ring, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN) < 0)
        skip();
    io_uring_queue_exit(&ring);
}

/* A round of one message. This test is the server, and gets the message. */
static child *start_round(int *fd, unsigned char message[SIZE])
{
    static const char with_one_round[] = "exec \"$0\" \"$@\" <<END\n1\nEND";
    require_io_uring();
    const peer *server = peer_listen();
    child *load =
        child_spawn(STRINGS("sh", "-c", with_one_round, build_path("perf/load"), server->address,
                            "--rate=1000", "--sleep", scratch_text("--size=%d", SIZE)),
                    NULL);

    *fd = peer_accept(server);
    assert_int_equal(client_read(*fd, message, SIZE), 0);
    return load;
}

static void expect_refusal(child *load, const char *reason)
{
    assert_int_equal(child_wait(load), 1);
    assert_holds(child_stderr(load), reason);
    assert_string_equal(child_stdout(load), "ready\n");
}

TEST(a_true_echo_is_counted)
{
    unsigned char message[SIZE];
    int fd;
    child *load = start_round(&fd, message);

    assert_int_equal(client_send(fd, message, SIZE), 0);
    assert_int_equal(child_wait(load), 0);
    assert_holds(child_stdout(load), "\"messages\": 1,");
}

TEST(one_wrong_bit_fails_the_run)
{
    static const size_t places[] = {0, SIZE / 2, SIZE - 1};

    for (size_t i = 0; i < COUNT_OF(places); i++) {
        unsigned char message[SIZE];
        int fd;
        child *load = start_round(&fd, message);

        message[places[i]] ^= 1;
        assert_int_equal(client_send(fd, message, SIZE), 0);
        expect_refusal(load, "wrong byte");
    }
}

TEST(a_missing_last_byte_fails_the_run)
{
    unsigned char message[SIZE];
    int fd;
    child *load = start_round(&fd, message);

    assert_int_equal(client_send(fd, message, SIZE - 1), 0);
    client_half_close(fd);
    expect_refusal(load, "closed a connection early");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_true_echo_is_counted),
        GUARDED(one_wrong_bit_fails_the_run),
        GUARDED(a_missing_last_byte_fails_the_run),
    };
    return RUN_SUITE(tests);
}
