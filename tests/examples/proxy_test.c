/* The proxy example, between plain sockets and under curl. */
#include "tests/support/process/example.h"

#include <poll.h>
#include <sys/socket.h>

enum { CLIENT, UPSTREAM, ENDS };

typedef struct {
    child *proxy;
    const peer *upstream;
    int fd[ENDS];
    atomic_bool finish;
} tunnel;

static tunnel *open_tunnel(void)
{
    tunnel *t = guard_alloc(sizeof *t);
    const int size = CLIENT_SMALL_BUFFER;

    t->upstream = peer_listen();
    assert_int_equal(setsockopt(t->upstream->fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof size), 0);
    t->proxy = example_spawn("proxy", STRINGS(t->upstream->address));
    t->fd[CLIENT] = client_connect_small(child_address(t->proxy));
    t->fd[UPSTREAM] = peer_accept(t->upstream);
    return t;
}

static void say(const tunnel *t, int from, const char *text)
{
    assert_int_equal(client_send_text(t->fd[from], text), 0);
    assert_true(client_receives(t->fd[!from], text));
}

static void begin_shutdown(const tunnel *t)
{
    child_signal(t->proxy, SIGTERM);
    child_await_stderr(t->proxy, "stopping on SIGTERM");
}

static void expect_reset_after(int fd, size_t len)
{
    const client_stream stream = client_read_to_end(fd, 0);

    assert_int_equal(stream.bytes, len);
    assert_true(stream.intact);
    assert_int_equal(stream.error, -ECONNRESET);
}

/* Sends the pattern until nothing more is taken for a while. Returns how much was. */
static size_t fill(int fd, size_t most)
{
    static char piece[KIB(64)];
    size_t sent = 0;

    while (sent < most && poll(&(struct pollfd){fd, POLLOUT, 0}, 1, 100) == 1) {
        pattern_fill(piece, sent, sizeof piece);
        const ssize_t len = send(fd, piece, sizeof piece, MSG_DONTWAIT | MSG_NOSIGNAL);
        assert_true(len > 0);
        sent += (size_t)len;
    }
    return sent;
}

TEST(either_side_may_half_close_and_still_be_answered)
{
    for (int first = 0; first < ENDS; first++) {
        tunnel *t = open_tunnel();
        const unsigned fds = child_fd_count(t->proxy);

        say(t, first, "question");
        client_half_close(t->fd[first]);
        assert_true(client_receives_eof(t->fd[!first]));
        assert_int_equal(client_send_pattern(t->fd[!first], 0, KIB(300)), 0);
        client_half_close(t->fd[!first]);
        assert_whole_stream(client_read_to_end(t->fd[first], 0), KIB(300));
        WAIT_UNTIL(child_fd_count(t->proxy) == fds - 2);
        child_stop(t->proxy);
    }
}

TEST(a_side_that_does_not_read_holds_the_other_back)
{
    for (int from = 0; from < ENDS; from++) {
        tunnel *t = open_tunnel();
        const size_t sent = fill(t->fd[from], MIB(60));

        assert_true(sent < MIB(60));
        say(t, !from, "the other direction is free");
        client_half_close(t->fd[from]);
        assert_whole_stream(client_read_to_end(t->fd[!from], 0), sent);
    }
}

TEST(a_reset_is_passed_on_after_the_bytes_before_it)
{
    for (int from = 0; from < ENDS; from++) {
        tunnel *t = open_tunnel();
        const unsigned fds = child_fd_count(t->proxy);

        assert_int_equal(client_send_pattern(t->fd[from], 0, KIB(400)), 0);
        WAIT_UNTIL(client_is_acknowledged(t->fd[from]));
        client_reset(t->fd[from]);
        WAIT_UNTIL(child_fd_count(t->proxy) < fds);
        expect_reset_after(t->fd[!from], KIB(400));
        child_stop(t->proxy);
    }
}

TEST(a_reset_under_backpressure_is_still_a_reset)
{
    for (int from = 0; from < ENDS; from++) {
        tunnel *t = open_tunnel();

        fill(t->fd[from], MIB(60));
        client_reset(t->fd[from]);
        const client_stream stream = client_read_to_end(t->fd[!from], 0);
        assert_true(stream.intact);
        assert_int_equal(stream.error, -ECONNRESET);
        child_stop(t->proxy);
    }
}

TEST(an_upstream_that_refuses_resets_the_clients_and_is_named_once)
{
    child *proxy = example_spawn("proxy", STRINGS(peer_refusing()->address));

    for (int i = 0; i < 3; i++) {
        const int fd = client_try_connect(child_address(proxy), 0);
        if (fd != -ECONNRESET)
            expect_reset_after(guard_fd(fd), 0);
    }
    child_stop(proxy);
    const char *line = strstr(child_stderr(proxy), "proxy: upstream: ");
    assert_non_null(line);
    assert_holds(line, "refused");
    assert_null(strstr(line + 1, "proxy: upstream: "));
}

TEST(sigterm_resets_an_idle_tunnel_and_counts_that)
{
    tunnel *t = open_tunnel();

    say(t, CLIENT, "question");
    say(t, UPSTREAM, "answer");
    begin_shutdown(t);
    expect_reset_after(t->fd[UPSTREAM], 0);
    expect_reset_after(t->fd[CLIENT], 0);
    expect_exit(t->proxy, 0);
    assert_int_equal(child_reported(t->proxy, "clients_reset"), 1);
}

TEST(a_reply_that_is_due_long_after_sigterm_is_relayed)
{
    tunnel *t = open_tunnel();

    say(t, CLIENT, "question");
    begin_shutdown(t);
    WAIT_UNTIL(occurrences(child_stderr(t->proxy), "shutdown: draining") >= 3);
    say(t, UPSTREAM, "answer");
    client_half_close(t->fd[UPSTREAM]);
    assert_true(client_receives_eof(t->fd[CLIENT]));
    client_half_close(t->fd[CLIENT]);
    expect_exit(t->proxy, 0);
}

TEST(an_upload_that_stays_silent_is_cut_at_the_deadline)
{
    guard_setenv("LULL_SHUTDOWN_TIMEOUT", "300ms");
    const peer *upstream = peer_listen();
    child *proxy = child_spawn_example("proxy", STRINGS(upstream->address), NULL);
    tunnel t = {.proxy = proxy, .fd[CLIENT] = client_connect(child_address(proxy))};

    t.fd[UPSTREAM] = peer_accept(upstream);

    say(&t, CLIENT, "half of an upload");
    begin_shutdown(&t);
    expect_reset_after(t.fd[UPSTREAM], 0);
    expect_reset_after(t.fd[CLIENT], 0);
    expect_exit(proxy, 1);
}

TEST(a_reset_after_a_half_close_frees_the_tunnel_though_the_upstream_is_silent)
{
    tunnel *t = open_tunnel();

    say(t, CLIENT, "question");
    const unsigned fds = child_fd_count(t->proxy);
    client_half_close(t->fd[CLIENT]);
    assert_true(client_receives_eof(t->fd[UPSTREAM]));
    client_reset(t->fd[CLIENT]);
    WAIT_UNTIL(child_fd_count(t->proxy) == fds - 2);
    child_stop(t->proxy);
}

#define DOWNLOAD MIB(64)

/* The reply has no length, so only the way that it ends tells curl whether it is whole. */
static void serve_download(void *arg)
{
    tunnel *t = arg;
    char byte;

    for (int line_ends = 0; line_ends < 4 && CHECK(!client_read(t->fd[UPSTREAM], &byte, 1));)
        line_ends = byte == '\r' || byte == '\n' ? line_ends + 1 : 0;
    CHECK(!client_send_text(t->fd[UPSTREAM], "HTTP/1.0 200 OK\r\n\r\n"));
    for (size_t at = 0; at < DOWNLOAD; at += MIB(1)) {
        if (at == DOWNLOAD / 2)
            CHECK(EVENTUALLY(t->finish));
        if (!CHECK(!client_send_pattern(t->fd[UPSTREAM], at, MIB(1))))
            return;
    }
}

TEST(a_slow_download_outlasts_sigterm_in_flat_memory)
{
    tunnel *t = guard_alloc(sizeof *t);
    const char *path = scratch_path("download");

    t->upstream = peer_listen();
    t->proxy = child_spawn_example("proxy", STRINGS(t->upstream->address),
                                   STRINGS("LULL_SHUTDOWN_TIMEOUT=50s"));
    const char *url = scratch_text("http://%s/", child_address(t->proxy));
    const size_t before = child_peak_bytes(t->proxy);
    child *curl = child_spawn(
        STRINGS("curl", "-qsS", "--noproxy", "*", "--limit-rate", "50M", "-o", path, url), NULL);
    t->fd[UPSTREAM] = peer_accept(t->upstream);
    test_thread *server = thread_start(serve_download, t);

    WAIT_UNTIL(scratch_size(path) >= DOWNLOAD / 4);
    begin_shutdown(t);
    t->finish = true;
    thread_join(server);
    const size_t growth = child_peak_bytes(t->proxy) - before;
    client_half_close(t->fd[UPSTREAM]);
    expect_exit(curl, 0);
    expect_pattern_file(path, DOWNLOAD);
    expect_exit(t->proxy, 0);
    print_message("the proxy grew by %zu KiB\n", growth / 1024);
    if (process_uses_jemalloc())
        assert_in_range(growth, 0, DOWNLOAD / 4);
}

TEST(a_bad_command_line_names_its_cause)
{
    const char *proxy = build_path("examples/proxy"), *taken = peer_listen()->address;
    const bad_start cases[] = {
        {STRINGS(proxy), 2, "usage:"},
        {STRINGS(proxy, "127.0.0.1:0"), 2, "usage:"},
        {STRINGS(proxy, "127.0.0.1:0", "--help"), 2, "usage:"},
        {STRINGS(proxy, "127.0.0.1:0", taken, "more"), 2, "usage:"},
        {STRINGS(proxy, "127.0.0.1:0", "127.0.0.1:99999"), 1, "99999"},
        {STRINGS(proxy, "127.0.0.1:0", "127.0.0.1"), 1, "port"},
        {STRINGS(proxy, "127.0.0.1:99999", taken), 1, "99999"},
        {STRINGS(proxy, taken, peer_refusing()->address), 1, taken},
        {STRINGS(proxy, taken, taken), 2, "its own upstream"},
    };

    expect_bad_starts(cases, COUNT_OF(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(either_side_may_half_close_and_still_be_answered),
        GUARDED(a_side_that_does_not_read_holds_the_other_back),
        GUARDED(a_reset_is_passed_on_after_the_bytes_before_it),
        GUARDED(a_reset_under_backpressure_is_still_a_reset),
        GUARDED(an_upstream_that_refuses_resets_the_clients_and_is_named_once),
        GUARDED(sigterm_resets_an_idle_tunnel_and_counts_that),
        GUARDED(a_reply_that_is_due_long_after_sigterm_is_relayed),
        GUARDED(an_upload_that_stays_silent_is_cut_at_the_deadline),
        GUARDED(a_reset_after_a_half_close_frees_the_tunnel_though_the_upstream_is_silent),
        GUARDED(a_slow_download_outlasts_sigterm_in_flat_memory),
        GUARDED(a_bad_command_line_names_its_cause),
    };
    return RUN_SUITE(tests);
}
