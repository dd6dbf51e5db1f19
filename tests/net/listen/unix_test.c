/* Unix listeners and their files, credentials, and adopted sockets. */
#include "tests/support/suite.h"

#include "runtime/loop/worker.h"

#include <fcntl.h>
#include <sys/stat.h>

static const char *new_address(void)
{
    return scratch_text("unix:%s", scratch_path("s"));
}

static const char *path_of(const char *address)
{
    return strchr(address, '/');
}

static int try_listen(fixture *f, const char *address, lull_handler handler)
{
    return lull_listen(fixture_runtime(f), address, &handler, NULL, NULL);
}

static fixture *serve(const char *address, lull_handler handler)
{
    fixture *f = fixture_new();
    assert_int_equal(try_listen(f, address, handler), 0);
    fixture_start(f);
    return f;
}

static ino_t inode_of(const char *address)
{
    struct stat file;
    return lstat(path_of(address), &file) == 0 ? file.st_ino : 0;
}

TEST(a_path_is_served_with_its_mode_and_removed_at_the_end)
{
    const char *address = new_address();
    fixture *f = serve(address, (lull_handler){.on_data = echo_on_data,
                                               .unix_mode = 0666,
                                               .reuse_port = true,
                                               .keepalive_ns = 1});
    struct stat file;
    assert_int_equal(stat(path_of(address), &file), 0);
    assert_int_equal(file.st_mode & ALLPERMS, 0666);
    assert_true(echo_answers(client_connect(address)));
    assert_true(fixture_stop(f)->clean);
    assert_int_equal(inode_of(address), 0);
}

TEST(an_abstract_name_is_served_and_takes_no_mode)
{
    const char *address = scratch_text("unix:@lull-test-%d", getpid());
    fixture *f = fixture_new();
    assert_int_equal(try_listen(f, address, (lull_handler){.unix_mode = 0600}), -EINVAL);
    assert_holds(lull_error(), "no permissions");
    assert_int_equal(try_listen(f, new_address(), (lull_handler){.unix_mode = 660}), -EINVAL);
    assert_holds(lull_error(), "octal");
    serve(address, echo_handler);
    assert_true(echo_answers(client_connect(address)));
}

TEST(a_stale_file_is_replaced)
{
    const char *address = new_address();
    assert_int_equal(close(peer_try_bind(address, SOCK_STREAM)), 0);
    serve(address, echo_handler);
    assert_true(echo_answers(client_connect(address)));
}

TEST(a_live_socket_is_neither_replaced_nor_disturbed)
{
    const char *address = new_address();
    fixture *live = serve(address, echo_handler);
    assert_int_equal(try_listen(fixture_new(), address, echo_handler), -EADDRINUSE);
    assert_true(echo_answers(client_connect(address)));
    assert_int_equal(fixture_stop(live)->connections, 1);

    peer_bind(address, SOCK_STREAM); /* it has yet to listen */
    const ino_t inode = inode_of(address);
    assert_int_equal(try_listen(fixture_new(), address, echo_handler), -EADDRINUSE);
    assert_int_equal(inode_of(address), inode);
}

TEST(a_plain_file_is_left_alone)
{
    const char *address = new_address();
    scratch_write(path_of(address), "precious", 8);
    assert_int_equal(try_listen(fixture_new(), address, echo_handler), -EEXIST);
    assert_holds(lull_error(), "not a socket");
    assert_string_equal(scratch_read_text(path_of(address)), "precious");
}

TEST(a_path_that_has_become_anothers_is_not_removed)
{
    const char *address = new_address();
    fixture *first = serve(address, echo_handler);
    assert_int_equal(unlink(path_of(address)), 0);
    serve(address, echo_handler);
    fixture_stop(first);
    assert_true(echo_answers(client_connect(address)));
}

static void send_plenty_and_close(lull_conn *conn)
{
    CHECK_EQUAL(pattern_send(conn, 0, MIB(1)), 0);
    lull_close(conn);
}

TEST(a_client_in_the_queue_at_shutdown_gets_its_whole_reply)
{
    const char *address = new_address();
    fixture *f = fixture_new();
    assert_int_equal(try_listen(f, address, (lull_handler){.on_open = send_plenty_and_close}), 0);
    const int fd = client_connect(address);
    lull_shutdown(f->runtime);
    fixture_start(f);
    assert_whole_stream(client_read_to_end(fd, 0), MIB(1));
    assert_int_equal(fixture_wait(f)->bytes_delivered, MIB(1));
}

typedef struct {
    int result;
    lull_credentials peer;
} introduction;

static void introduce(lull_conn *conn)
{
    introduction told;
    told.result = lull_conn_peer_credentials(conn, &told.peer);
    CHECK_EQUAL(lull_send(conn, &told, sizeof told), 0);
}

/* The manual states this exception to "a cut stream never looks complete". */
TEST(an_abort_shows_as_a_reset_only_while_input_is_unread)
{
    const char *address = new_address();
    fixture *f = fixture_new();
    assert_int_equal(try_listen(f, address, (lull_handler){.on_open = lull_abort}), 0);
    const int silent = client_connect(address), talking = client_connect(address);
    assert_int_equal(client_send_text(talking, "unread"), 0);
    fixture_start(f);
    assert_int_equal(client_read_to_end(silent, 0).error, 0);
    assert_int_equal(client_read_to_end(talking, 0).error, -ECONNRESET);
}

/* A driver for one connection, whose receive stays silent about an EOF that follows its data. */
static struct {
    struct driver_calls calls;
    const struct driver_calls *real;
    struct op op, *owner;
    bool heard, stuck, cancelled;
} deaf;

static void on_deaf_receive(struct op *op, const struct completion *completion)
{
    (void)op;
    if (deaf.stuck) {
        deaf.owner->complete(deaf.owner, &(struct completion){.result = -ECANCELED});
    } else if (deaf.heard && !deaf.cancelled && completion->result == 0) {
        deaf.stuck = true;
    } else {
        deaf.heard = true;
        deaf.owner->complete(deaf.owner, completion);
    }
}

static void deaf_receive(struct driver *driver, struct op *op, int fd)
{
    deaf.op.complete = on_deaf_receive;
    deaf.owner = op;
    deaf.heard = deaf.stuck = deaf.cancelled = false;
    deaf.real->receive(driver, &deaf.op, fd);
}

static void deaf_cancel(struct driver *driver, struct op *op)
{
    deaf.cancelled |= op == deaf.owner;
    if (op == deaf.owner && deaf.stuck)
        deaf.real->timeout(driver, &deaf.op, 0);
    else
        deaf.real->cancel(driver, op == deaf.owner ? &deaf.op : op);
}

TEST(an_eof_that_the_kernel_keeps_quiet_about_is_found)
{
    int pair[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    client_prepare(guard_fd(pair[1]));
    fixture *f = fixture_new();
    lull_worker *worker = fixture_worker(f, 0);
    deaf.real = worker->driver->call;
    deaf.calls = *deaf.real;
    deaf.calls.receive = deaf_receive;
    deaf.calls.cancel = deaf_cancel;
    worker->driver->call = &deaf.calls;

    assert_int_equal(lull_adopt(worker, pair[0], &echo_handler, NULL, NULL), 0);
    assert_int_equal(client_send_text(pair[1], "last words"), 0);
    client_half_close(pair[1]);
    fixture_start(f);
    assert_true(client_receives(pair[1], "last words"));
    assert_true(client_receives_eof(pair[1]));
}

TEST(only_a_unix_peer_has_credentials)
{
    const lull_handler handler = {.on_open = introduce};
    const char *address = new_address();
    fixture *f = serve(address, handler);
    introduction told;
    assert_int_equal(client_read(client_connect(address), &told, sizeof told), 0);
    assert_int_equal(told.result, 0);
    assert_int_equal(told.peer.pid, getpid());
    assert_int_equal(told.peer.uid, geteuid());
    assert_int_equal(told.peer.gid, getegid());

    const int tcp = client_connect(fixture_listen(f, &handler, NULL));
    assert_int_equal(client_read(tcp, &told, sizeof told), 0);
    assert_int_equal(told.result, -EAFNOSUPPORT);
    assert_int_equal(told.peer.uid, (uid_t)-1);
}

TEST(an_adopted_socket_is_served_and_drained_as_an_accepted_one)
{
    int pair[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    client_prepare(guard_fd(pair[1]));
    const peer *listener = peer_listen();
    const int tcp = client_try_connect(listener->address, 0);
    const int ends[] = {pair[1], peer_accept(listener)};
    assert_int_equal(setsockopt(tcp, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, 8), 0);

    fixture *f = fixture_new();
    assert_int_equal(lull_adopt(fixture_worker(f, 0), pair[0], &echo_handler, NULL, NULL), 0);
    assert_int_equal(lull_adopt(fixture_worker(f, 1), tcp, &echo_handler, NULL, NULL), 0);
    assert_true(fcntl(pair[0], F_GETFL) & O_NONBLOCK);
    assert_true(fcntl(pair[0], F_GETFD) & FD_CLOEXEC);
    struct linger linger;
    assert_int_equal(getsockopt(tcp, SOL_SOCKET, SO_LINGER, &linger, &(socklen_t){8}), 0);
    assert_false(linger.l_onoff);

    for (size_t i = 0; i < COUNT_OF(ends); i++)
        assert_int_equal(client_send_text(ends[i], "last words"), 0);
    lull_shutdown(f->runtime);
    fixture_start(f);
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        assert_true(client_receives(ends[i], "last words"));
        assert_true(client_receives_eof(ends[i]));
    }
    assert_true(fixture_wait(f)->clean);
    assert_int_equal(lull_adopt(fixture_worker(f, 0), ends[0], &echo_handler, NULL, NULL),
                     -ESHUTDOWN);
}

TEST(what_cannot_be_adopted_stays_the_callers)
{
    const int cases[][2] = {{guard_fd(open("/dev/null", O_RDONLY | O_CLOEXEC)), -ENOTSOCK},
                            {peer_bind(new_address(), SOCK_DGRAM), -EINVAL},
                            {peer_listen()->fd, -ENOTCONN}};
    lull_worker *worker = fixture_worker(fixture_new(), 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const int flags = fcntl(cases[i][0], F_GETFL);
        assert_int_equal(lull_adopt(worker, cases[i][0], &echo_handler, NULL, NULL), cases[i][1]);
        assert_holds(lull_error(), "cannot adopt");
        assert_int_equal(fcntl(cases[i][0], F_GETFL), flags);
    }
    assert_int_equal(lull_adopt(worker, -1, &echo_handler, NULL, NULL), -EBADF);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_path_is_served_with_its_mode_and_removed_at_the_end),
        GUARDED(an_abstract_name_is_served_and_takes_no_mode),
        GUARDED(a_stale_file_is_replaced),
        GUARDED(a_live_socket_is_neither_replaced_nor_disturbed),
        GUARDED(a_plain_file_is_left_alone),
        GUARDED(a_path_that_has_become_anothers_is_not_removed),
        GUARDED(a_client_in_the_queue_at_shutdown_gets_its_whole_reply),
        GUARDED(an_abort_shows_as_a_reset_only_while_input_is_unread),
        GUARDED(an_eof_that_the_kernel_keeps_quiet_about_is_found),
        GUARDED(only_a_unix_peer_has_credentials),
        GUARDED(an_adopted_socket_is_served_and_drained_as_an_accepted_one),
        GUARDED(what_cannot_be_adopted_stays_the_callers),
    };
    return RUN_SUITE(tests);
}
