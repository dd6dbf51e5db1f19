/* Restarts through LULL_HANDOVER, between real processes. */
#include "tests/support/suite.h"

#include "tests/support/net/datagram.h"
#include "tests/support/process/service.h"

#include <libgen.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>

typedef struct {
    const char *door, *tcp, *path;
    const char *listen_tcp, *listen_path;
    child *old;
} site;

static child *spawn(const site *s, const char *const *args, const char *const *settings)
{
    const char *env[8] = {scratch_text("LULL_HANDOVER=%s", s->door), "LULL_QUIET_PERIOD=5ms",
                          "LULL_WORKERS=2", "LULL_LOG=info"};
    for (size_t i = 0; settings && settings[i]; i++)
        env[4 + i] = settings[i];
    return service_spawn(args, env);
}

/* Its first process listens on TCP and UDP with one port number, and on a path. */
static site *site_new(const char *also, const char *const *settings)
{
    site *s = guard_alloc(sizeof *s);
    s->door = scratch_path("door");
    s->path = scratch_text("unix:%s", scratch_path("s"));
    s->listen_path = scratch_text("listen=%s", s->path);
    s->old = spawn(s, STRINGS("listen=127.0.0.1:0", "udp=", s->listen_path, also), settings);
    s->tcp = child_address(s->old);
    s->listen_tcp = scratch_text("listen=%s", s->tcp);
    service_await(s->old, "running");
    service_expect(s->tcp, s->old);
    return s;
}

static child *successor(const site *s, const char *also)
{
    return spawn(s, STRINGS(s->listen_path, s->listen_tcp, also), NULL);
}

static void expect_served_by(const site *s, const child *process)
{
    service_expect(s->tcp, process);
    service_expect(s->path, process);
}

static void expect_takeover(site *s, child *next)
{
    assert_int_equal(child_wait(s->old), 0);
    child_await_stderr(next, "took over");
    expect_served_by(s, next);
    s->old = next;
}

static void expect_failure(const site *s, child *next, const char *why)
{
    assert_int_equal(child_wait(next), 1);
    assert_holds(child_stderr(next), why);
    expect_served_by(s, s->old);
}

static bool exists(const char *address)
{
    return access(strchr(address, '/'), F_OK) == 0;
}

typedef struct {
    const char *address;
    int udp;
    _Atomic pid_t answered_by;
} load;

static void ask_without_pause(void *arg)
{
    load *l = arg;
    for (service_answer answer = {0}; thread_is_wanted(); l->answered_by = answer.pid) {
        const int error =
            l->udp ? client_send_text(l->udp, "?") || client_read(l->udp, &answer, sizeof answer)
                   : service_ask(l->address, &answer);
        if (!CHECK_EQUAL(error, 0) || !CHECK(strcmp(answer.address, l->address) == 0))
            return;
    }
}

/* A client has the quiet period for its first byte, so it must be long enough for a thread that
 * loses the CPU between its connect and its send. Hence no process is waited for until the end. */
TEST(twenty_restarts_under_load_fail_no_client)
{
    enum { RESTARTS = 20 };
    const char *patient = "LULL_QUIET_PERIOD=1s";
    site *s = site_new(NULL, STRINGS(patient));
    load *loads = guard_alloc(4 * sizeof *loads);
    test_thread *threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        loads[i].address = i == 0 ? s->path : s->tcp;
        loads[i].udp = i == 1 ? datagram_connect(s->tcp) : 0;
        threads[i] = thread_start(ask_without_pause, &loads[i]);
    }
    child *generations[RESTARTS + 1] = {s->old};
    for (unsigned i = 1; i <= RESTARTS; i++) {
        const char *const *one = STRINGS(s->listen_tcp, "udp=", s->listen_path);
        const char *const *other =
            STRINGS(s->listen_path, "listen=127.0.0.1:0", s->listen_tcp, "udp=");
        generations[i] = spawn(s, i % 3 ? one : other,
                               STRINGS(patient, i % 2 ? "LULL_WORKERS=4" : "LULL_WORKERS=1"));
        for (size_t j = 0; j < COUNT_OF(threads); j++)
            WAIT_UNTIL(loads[j].answered_by == generations[i]->pid);
    }
    for (unsigned i = 0; i < RESTARTS; i++)
        assert_int_equal(child_wait(generations[i]), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        thread_join(threads[i]);
}

TEST(what_is_not_asked_for_is_closed_and_the_last_process_tidies_up)
{
    const char *extra = scratch_text("unix:%s", scratch_path("extra"));
    site *s = site_new(scratch_text("listen=%s", extra), NULL);
    expect_takeover(s, successor(s, NULL));
    assert_false(exists(extra));

    child *last = spawn(s, STRINGS(s->listen_path), NULL);
    assert_int_equal(child_wait(s->old), 0);
    child_await_stderr(last, "took over");
    assert_int_equal(client_try_connect(s->tcp, 0), -ECONNREFUSED);
    child_stop(last);
    assert_false(exists(s->path));
    assert_false(exists(s->door));
}

TEST(more_sockets_pass_than_one_message_holds)
{
    const char *prefix = scratch_text("unix:@lull-many-%d-", getpid());
    const char *many = scratch_text("many=%s", prefix);
    site *s = site_new(many, NULL);
    expect_takeover(s, successor(s, many));
    for (int i = 0; i < SERVICE_MANY; i++)
        service_expect(scratch_text("%s%d", prefix, i), s->old);
}

TEST(the_successors_options_apply)
{
    site *s = site_new(NULL, NULL);
    service_answer answer;
    for (int keepalive = 0; keepalive <= 1; keepalive++) {
        expect_takeover(
            s,
            spawn(s, STRINGS(keepalive ? "usual" : "plain", s->listen_tcp, s->listen_path), NULL));
        assert_int_equal(service_ask(s->tcp, &answer), 0);
        assert_int_equal(answer.keepalive, keepalive);
    }
}

TEST(a_successor_that_dies_or_cannot_start_leaves_the_old_one_serving)
{
    site *s = site_new(NULL, NULL);
    assert_int_equal(child_wait(spawn(s, STRINGS("die"), NULL)), -SIGKILL);
    assert_int_equal(child_wait(successor(s, "die")), -SIGKILL);
    expect_failure(s, successor(s, "listen=nonsense"), "bad address");
    expect_failure(s, spawn(s, STRINGS("finalizer"), NULL), "listens on nothing");
    expect_takeover(s, successor(s, NULL));
}

TEST(a_successor_that_is_too_slow_gives_up_and_saves_nothing)
{
    site *s = site_new(NULL, STRINGS("LULL_HANDOVER_TIMEOUT=300ms"));
    child *slow = spawn(s, STRINGS(s->listen_tcp, s->listen_path, "finalizer", "stop"), NULL);
    child_await_suspension(slow);
    expect_served_by(s, s->old);
    child_await_stderr(s->old, "serving on");
    child_signal(slow, SIGCONT);
    expect_failure(s, slow, "within LULL_HANDOVER_TIMEOUT");
    assert_null(strstr(child_stdout(slow), "saved"));
    child_stop(s->old);
    assert_false(exists(s->path));
}

TEST(a_successor_that_hangs_takes_no_client_and_a_later_try_works)
{
    site *s = site_new(NULL, NULL);
    child *hung = spawn(s, STRINGS(s->listen_tcp, "hang", "stop"), NULL);
    child_await_suspension(hung);
    child_suspend(s->old);
    const int fd = client_connect(s->tcp);
    assert_int_equal(client_send_text(fd, "?"), 0);
    child_signal(hung, SIGCONT);
    service_await(hung, "hanging");
    sleep_ns(LULL_MS(30));
    child_signal(s->old, SIGCONT);
    service_answer answer;
    assert_int_equal(client_read(fd, &answer, sizeof answer), 0);
    assert_int_equal(answer.pid, s->old->pid);
    client_half_close(fd);

    child *next = successor(s, NULL);
    child_signal(hung, SIGKILL);
    expect_takeover(s, next);
}

TEST(two_successors_at_once_take_over_in_turn)
{
    site *s = site_new(NULL, NULL);
    child *first = successor(s, "stop");
    child_await_suspension(first);
    child *second = successor(s, NULL);
    sleep_ns(LULL_MS(50));
    expect_served_by(s, s->old);
    child_signal(first, SIGCONT);
    assert_int_equal(child_wait(s->old), 0);
    s->old = first;
    expect_takeover(s, second);
}

TEST(a_predecessor_that_stops_or_dies_midway_leaves_the_sockets_to_its_successor)
{
    site *s = site_new(NULL, NULL);
    for (const int *number = (const int[]){SIGTERM, SIGKILL, 0}; *number; number++) {
        child *next = successor(s, "stop");
        child_await_suspension(next);
        child_signal(s->old, *number);
        assert_int_equal(child_wait(s->old), *number == SIGKILL ? -SIGKILL : 0);
        client_half_close(client_connect(s->tcp));
        child_signal(next, SIGCONT);
        expect_served_by(s, next);
        s->old = next;
    }
    child_signal(s->old, SIGKILL);
    child_wait(s->old);
    child *fresh = successor(s, NULL);
    service_await(fresh, "running");
    expect_served_by(s, fresh);
}

TEST(a_finalizer_bars_the_handover_unless_the_program_allows_it)
{
    site *s = site_new("finalizer", NULL);
    expect_failure(s, successor(s, NULL), "lull_allow_handover()");
    child_await_stderr(s->old, "saves its state");
    child_stop(s->old);

    s->old = spawn(s, STRINGS(s->listen_tcp, s->listen_path, "finalizer", "allow"), NULL);
    service_await(s->old, "running");
    const child *first = s->old;
    expect_takeover(s, successor(s, NULL));
    assert_holds(child_stdout(first), "saved");
}

TEST(a_new_process_waits_until_a_stopping_one_has_saved)
{
    site *s = site_new("slow-finalizer", NULL);
    child_signal(s->old, SIGTERM);
    child_await_suspension(s->old);
    child *next = successor(s, NULL);
    sleep_ns(LULL_MS(200));
    assert_string_equal(child_stdout(next), "");
    child_signal(s->old, SIGCONT);
    service_await(next, "running");
    assert_holds(child_stdout(s->old), "saved");
    expect_served_by(s, next);
}

TEST(a_new_process_waits_until_a_stopping_one_has_freed_its_udp_port)
{
    site *s = site_new(NULL, STRINGS("LULL_QUIET_PERIOD=600ms"));
    child_signal(s->old, SIGTERM);
    WAIT_UNTIL(!exists(s->path));
    child *next = successor(s, "udp=");
    WAIT_UNTIL(strstr(child_stdout(next), "running") || strstr(child_stderr(next), "cannot"));
    assert_null(strstr(child_stderr(next), "cannot"));
    expect_served_by(s, next);
}

TEST(a_successor_that_is_stopped_as_it_starts_makes_way_at_once)
{
    site *s = site_new(NULL, STRINGS("LULL_HANDOVER_TIMEOUT=1h"));
    child *stopped = spawn(s, STRINGS(s->listen_tcp, "stop"), STRINGS("LULL_NOTICE=1h"));
    child_await_suspension(stopped);
    child_signal(stopped, SIGTERM);
    child_signal(stopped, SIGCONT);
    child_await_stderr(s->old, "serving on");
    expect_takeover(s, successor(s, NULL));
}

TEST(a_successor_on_every_interface_adds_the_family_that_it_was_not_given)
{
    peer_listen_ipv6(); /* skips the test on a host without it */
    for (const char *const *host = STRINGS("0.0.0.0", "[::]"); *host; host++) {
        const site s = {.door = scratch_path("door")};
        const char *port = service_reserve_port("[::]:0"); /* in both families */
        child *old = spawn(&s, STRINGS(scratch_text("listen=%s%s", *host, port)), NULL);
        service_await(old, "running");
        child *next = spawn(&s, STRINGS(scratch_text("listen=%s", port)), NULL);
        assert_int_equal(child_wait(old), 0);
        for (const char *const *loopback = STRINGS("127.0.0.1", "[::1]"); *loopback; loopback++) {
            service_answer answer;
            assert_int_equal(service_ask(scratch_text("%s%s", *loopback, port), &answer), 0);
        }
        child_stop(next);
    }
}

TEST(only_the_same_user_may_take_over)
{
    if (geteuid() != 0)
        skip();
    site *s = site_new(NULL, NULL);
    struct stat door;
    assert_int_equal(stat(s->door, &door), 0);
    assert_int_equal(door.st_mode & ALLPERMS, 0600);
    assert_int_equal(chmod(dirname(scratch_text("%s", s->door)), 0755), 0);
    assert_int_equal(chmod(s->door, 0666), 0);
    expect_failure(s, spawn(s, STRINGS("nobody", s->listen_tcp), NULL), "only the same user");
    child_await_stderr(s->old, "serving on: only the same user");
}

static const char *notices_so_far(int fd)
{
    const char *all = "";
    char text[256];
    for (ssize_t len; (len = recv(fd, text, sizeof text, MSG_DONTWAIT)) > 0;)
        all = scratch_text("%s%.*s", all, (int)len, text);
    return all;
}

TEST(systemd_learns_the_new_pid_and_notice_is_skipped)
{
    const char *path = scratch_path("notify");
    const int manager = peer_bind(path, SOCK_DGRAM);
    const char *const *settings = STRINGS(scratch_text("NOTIFY_SOCKET=%s", path), "LULL_NOTICE=1h");
    site *s = site_new(NULL, settings);
    expect_failure(s, spawn(s, STRINGS("plain"), settings), "listens on nothing");
    child *next = spawn(s, STRINGS(s->listen_path, s->listen_tcp), settings);
    expect_takeover(s, next);
    const char *notices = "";
    WAIT_UNTIL(occurrences(notices = scratch_text("%s%s", notices, notices_so_far(manager)),
                           "READY=1") == 2);
    /* systemd does not listen to the successor before it has been named. */
    assert_holds(notices, scratch_text("MAINPID=%d\nREADY=1\n", next->pid));
    assert_null(strstr(notices, "STOPPING"));
}

static bool is_ready(const char *admin)
{
    const int fd = client_try_connect(admin, 0);
    client_send_text(fd, "GET /ready HTTP/1.1\r\nHost: a\r\n\r\n");
    const bool ready = client_receives(fd, "HTTP/1.1 200");
    close(fd);
    return ready;
}

TEST(the_admin_address_passes_on_while_the_old_process_drains)
{
    const char *admin = scratch_text("unix:%s", scratch_path("admin"));
    const char *setting = scratch_text("LULL_ADMIN=%s", admin);
    site *s = site_new(NULL, STRINGS(setting, "LULL_QUIET_PERIOD=1h", "LULL_SHUTDOWN_TIMEOUT=2h"));
    WAIT_UNTIL(is_ready(admin)); /* it says where it listens before it serves */
    child *next = spawn(s, STRINGS(s->listen_tcp), STRINGS(setting));
    WAIT_UNTIL(!exists(s->path) || !CHECK(is_ready(admin)));
    child_await_stderr(s->old, "waiting for");
    child_suspend(next);
    const int fds[] = {client_connect(admin), client_connect(s->tcp)};
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        assert_int_equal(client_send_text(fds[i], "GET /ready HTTP/1.1\r\nHost: a\r\n\r\n"), 0);
        sleep_ns(LULL_MS(30));
        assert_true(client_is_silent(fds[i]));
    }
    child_signal(next, SIGCONT);
    assert_true(client_receives(fds[0], "HTTP/1.1 200"));
}

TEST(a_program_on_other_addresses_is_no_successor)
{
    const char *address = scratch_text("unix:%s", scratch_path("admin"));
    const char *const *with_admin = STRINGS(scratch_text("LULL_ADMIN=%s", address));
    for (unsigned who_has_admin = 0; who_has_admin < 4; who_has_admin++) {
        const site s = {.door = scratch_path("door")};
        child *old =
            spawn(&s, STRINGS("listen=127.0.0.1:0"), who_has_admin & 1 ? with_admin : NULL);
        const char *tcp = child_address(old);
        child *other =
            spawn(&s, STRINGS("listen=127.0.0.1:0"), who_has_admin & 2 ? with_admin : NULL);
        WAIT_UNTIL(strstr(child_stderr(other), "take over") || strstr(child_stderr(other), "took"));
        assert_holds(child_stderr(other), "none of the running process's addresses");
        assert_int_equal(child_wait(other), 1);
        service_expect(tcp, old);
        assert_true(!(who_has_admin & 1) || is_ready(address));
        child_stop(old);
    }
}

TEST(a_service_without_listeners_is_replaced_all_the_same)
{
    const site s = {.door = scratch_path("door")};
    child *old = spawn(&s, STRINGS("plain"), NULL);
    service_await(old, "running");
    child *next = spawn(&s, STRINGS("listen=127.0.0.1:0"), NULL);
    assert_int_equal(child_wait(old), 0);
    service_expect(child_address(next), next);
}

TEST(the_successor_serves_every_client_while_the_only_old_worker_is_blocked)
{
    for (const char *const *workers = STRINGS("LULL_WORKERS=1", "LULL_WORKERS=4"); *workers;
         workers++) {
        const site s = {.door = scratch_path("door")};
        const char *admin = scratch_text("unix:%s", scratch_path("admin"));
        child *old = spawn(&s, STRINGS("block", "listen=127.0.0.1:0"),
                           STRINGS("LULL_WORKERS=1", scratch_text("LULL_ADMIN=%s", admin)));
        const char *tcp = child_address(old);
        WAIT_UNTIL(is_ready(admin)); /* before that it does not hand over */
        assert_int_equal(client_send_text(client_connect(tcp), "!"), 0);
        service_await(old, "hanging");
        child *next = spawn(&s, STRINGS(scratch_text("listen=%s", tcp)), STRINGS(*workers));
        child_await_stderr(next, "took over");
        for (int i = 0; i < 3; i++) {
            sleep_ns(LULL_MS(10)); /* so that only a wake-up brings the successor */
            service_expect(tcp, next);
        }
    }
}

TEST(a_second_runtime_does_not_take_over_from_its_own_process)
{
    fixture *f = fixture_new();
    lull_runtime *second;
    f->config.handover = scratch_path("door");
    fixture_serve(f, &echo_handler, NULL);
    assert_int_equal(lull_runtime_new(&second, &f->config), -EADDRINUSE);
    assert_holds(lull_error(), "another runtime of this process");
    assert_true(echo_answers(client_connect(f->address)));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        GUARDED(twenty_restarts_under_load_fail_no_client),
        GUARDED(what_is_not_asked_for_is_closed_and_the_last_process_tidies_up),
        GUARDED(more_sockets_pass_than_one_message_holds),
        GUARDED(the_successors_options_apply),
        GUARDED(a_successor_that_dies_or_cannot_start_leaves_the_old_one_serving),
        GUARDED(a_successor_that_is_too_slow_gives_up_and_saves_nothing),
        GUARDED(a_successor_that_hangs_takes_no_client_and_a_later_try_works),
        GUARDED(two_successors_at_once_take_over_in_turn),
        GUARDED(a_predecessor_that_stops_or_dies_midway_leaves_the_sockets_to_its_successor),
        GUARDED(a_finalizer_bars_the_handover_unless_the_program_allows_it),
        GUARDED(a_new_process_waits_until_a_stopping_one_has_saved),
        GUARDED(a_new_process_waits_until_a_stopping_one_has_freed_its_udp_port),
        GUARDED(a_successor_that_is_stopped_as_it_starts_makes_way_at_once),
        GUARDED(a_successor_on_every_interface_adds_the_family_that_it_was_not_given),
        GUARDED(only_the_same_user_may_take_over),
        GUARDED(systemd_learns_the_new_pid_and_notice_is_skipped),
        GUARDED(the_admin_address_passes_on_while_the_old_process_drains),
        GUARDED(a_program_on_other_addresses_is_no_successor),
        GUARDED(a_service_without_listeners_is_replaced_all_the_same),
        GUARDED(the_successor_serves_every_client_while_the_only_old_worker_is_blocked),
        GUARDED(a_second_runtime_does_not_take_over_from_its_own_process),
    };
    return argc > 1 ? service_main(argv + 1) : RUN_SUITE(tests);
}
