/* The handover's messages. The test plays one side, from a transcript of version 1 that must never
 * be edited: every release has to take over from such a process, and hand over to one. */
#include "tests/support/suite.h"

#include "tests/support/process/service.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>

/* The transcript's lines. The sockets are an abstract door and a TCP listener. */
enum { ASK, SOCKETS, END, SERVING, DONE, REFUSE };

typedef struct {
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(2 * sizeof(int))];
} rights;

static const char *line(unsigned number)
{
    size_t len;
    char *rest = scratch_read(source_path("tests/data/handover-v1.txt"), &len);
    while (number--)
        strsep(&rest, "\n");
    return strsep(&rest, "\n");
}

static unsigned doors_made;

static const char *door(void)
{
    return scratch_text("unix:@lull-door-%d-%u", getpid(), doors_made);
}

static child *spawn(const char *address, const char *timeout)
{
    return service_spawn(STRINGS(scratch_text("listen=%s", address)),
                         STRINGS(scratch_text("LULL_HANDOVER=%s", door()), "LULL_QUIET_PERIOD=5ms",
                                 scratch_text("LULL_HANDOVER_TIMEOUT=%s", timeout)));
}

static void say(int link, const char *text)
{
    assert_int_equal(client_send_text(link, text), 0);
}

/* Returns the second descriptor that came with it, or -1. */
static int hear(int link, const char *expected)
{
    char text[256] = "";
    rights control;
    int fds[2] = {-1, -1};
    struct msghdr header = {.msg_iov = &(struct iovec){text, sizeof text - 1},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
    assert_true(recvmsg(link, &header, MSG_CMSG_CLOEXEC) > 0);
    if (header.msg_controllen) {
        memcpy(fds, control.space + CMSG_LEN(0), sizeof fds);
        close(fds[0]);
        guard_fd(fds[1]);
    }
    assert_string_equal(text, expected);
    return fds[1];
}

static int knock(void)
{
    const int link = client_try_unix(door(), SOCK_SEQPACKET);
    assert_true(link >= 0);
    return guard_fd(link);
}

static int ask_for_listener(int link, const char *words)
{
    say(link, words);
    const int listener = hear(link, line(SOCKETS));
    hear(link, line(END));
    return listener;
}

static child *spawn_first(const char *timeout)
{
    doors_made++;
    return spawn("127.0.0.1:0", timeout);
}

TEST(it_hands_over_to_version_1_and_to_a_later_one_that_asks)
{
    for (const char *const *ask = STRINGS(line(ASK), "lull-handover 7 ask nicely"); *ask; ask++) {
        child *old = spawn_first("20s");
        const char *address = child_address(old);
        const int link = knock();
        const int listener = ask_for_listener(link, *ask);
        service_expect(address, old);
        say(link, line(SERVING));
        hear(link, line(DONE));
        assert_int_equal(child_wait(old), 0);
        const int client = client_connect(address);
        say(guard_fd(accept4(listener, NULL, NULL, SOCK_CLOEXEC)), "still open");
        assert_true(client_receives(client, "still open"));
    }
}

TEST(a_successor_that_takes_only_the_door_is_refused)
{
    child *old = spawn_first("20s");
    const char *address = child_address(old);
    const int link = knock();
    ask_for_listener(link, line(ASK));
    say(link, "lull-handover 1 serving 0");
    assert_true(client_receives(link, "lull-handover 1 refuse the successor listens on none"));
    service_expect(address, old);
}

TEST(nonsense_is_refused_at_each_step)
{
    child *old = spawn_first("20s");
    const char *address = child_address(old);
    for (const char *const *words = STRINGS("GET / HTTP/1.1", "lull-handover 0 ask", line(DONE),
                                            "lull-handover 1 serving x", line(SOCKETS));
         *words; words++) {
        for (int asked = 0; asked < 2; asked++) {
            const int link = knock();
            if (asked)
                ask_for_listener(link, line(ASK));
            say(link, *words);
            hear(link, line(REFUSE));
            service_expect(address, old);
        }
    }
}

TEST(a_successor_that_says_nothing_is_timed_out)
{
    child *old = spawn_first("20ms");
    const char *address = child_address(old);
    hear(knock(),
         "lull-handover 1 refuse the successor did not answer within LULL_HANDOVER_TIMEOUT");
    service_expect(address, old);
}

TEST(a_successor_that_dies_after_its_last_word_is_not_believed)
{
    child *old = spawn_first("20s");
    const char *address = child_address(old);
    const int link = knock();
    ask_for_listener(link, line(ASK));
    child_suspend(old);
    say(link, line(SERVING));
    assert_int_equal(shutdown(link, SHUT_RDWR), 0);
    child_signal(old, SIGCONT);
    child_await_stderr(old, "serving on: the successor has gone");
    service_expect(address, old);
}

typedef struct {
    peer *listener;
    int door, link;
    child *successor;
} stage;

static stage await_successor(const char *timeout)
{
    doors_made++;
    stage s = {.listener = peer_listen(),
               .door = peer_bind(door(), SOCK_SEQPACKET | SOCK_NONBLOCK)};
    assert_int_equal(listen(s.door, 1), 0);
    assert_int_equal(fcntl(s.listener->fd, F_SETFL, O_NONBLOCK), 0);
    s.successor = spawn(s.listener->address, timeout);
    WAIT_UNTIL((s.link = accept4(s.door, NULL, NULL, SOCK_CLOEXEC)) >= 0);
    client_prepare(guard_fd(s.link));
    hear(s.link, line(ASK));
    return s;
}

static void offer(const stage *s)
{
    char *text = scratch_text("%s", line(SOCKETS));
    const int fds[] = {s->door, s->listener->fd};
    const struct cmsghdr head = {CMSG_LEN(sizeof fds), SOL_SOCKET, SCM_RIGHTS};
    rights control = {0};
    memcpy(control.space, &head, sizeof head);
    memcpy(control.space + CMSG_LEN(0), fds, sizeof fds);
    const struct msghdr header = {.msg_iov = &(struct iovec){text, strlen(text)},
                                  .msg_iovlen = 1,
                                  .msg_control = &control,
                                  .msg_controllen = sizeof control};
    assert_true(sendmsg(s->link, &header, MSG_NOSIGNAL) > 0);
    say(s->link, line(END));
    hear(s->link, line(SERVING));
}

TEST(it_takes_over_from_version_1)
{
    const stage s = await_successor("20s");
    offer(&s);
    say(s.link, line(DONE));
    child_await_stderr(s.successor, "took over");
    service_expect(s.listener->address, s.successor);
    child_stop(s.successor);
}

TEST(a_refusal_at_the_last_step_leaves_the_sockets_whole)
{
    const stage s = await_successor("20s");
    offer(&s);
    say(s.link, line(REFUSE));
    assert_int_equal(child_wait(s.successor), 1);
    assert_holds(child_stderr(s.successor), "refuses: the successor did not follow");
    client_connect(s.listener->address);
    peer_accept(s.listener);
}

TEST(a_predecessor_that_hangs_at_the_last_step_is_not_hung_up_on)
{
    const stage s = await_successor("500ms");
    offer(&s);
    child_await_stderr(s.successor, "took over");
    service_expect(s.listener->address, s.successor);
    assert_true(client_is_silent(s.link));
}

TEST(a_predecessor_that_is_silent_fails_the_start)
{
    const stage s = await_successor("20ms");
    assert_int_equal(child_wait(s.successor), 1);
    assert_holds(child_stderr(s.successor), "within LULL_HANDOVER_TIMEOUT");
}

TEST(an_offer_in_a_later_version_fails_the_start)
{
    const stage s = await_successor("20s");
    say(s.link, "lull-handover 2 end 0");
    assert_int_equal(child_wait(s.successor), 1);
    assert_holds(child_stderr(s.successor), "later version");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        GUARDED(it_hands_over_to_version_1_and_to_a_later_one_that_asks),
        GUARDED(a_successor_that_takes_only_the_door_is_refused),
        GUARDED(nonsense_is_refused_at_each_step),
        GUARDED(a_successor_that_says_nothing_is_timed_out),
        GUARDED(a_successor_that_dies_after_its_last_word_is_not_believed),
        GUARDED(it_takes_over_from_version_1),
        GUARDED(a_refusal_at_the_last_step_leaves_the_sockets_whole),
        GUARDED(a_predecessor_that_hangs_at_the_last_step_is_not_hung_up_on),
        GUARDED(a_predecessor_that_is_silent_fails_the_start),
        GUARDED(an_offer_in_a_later_version_fails_the_start),
    };
    return argc > 1 ? service_main(argv + 1) : RUN_SUITE(tests);
}
