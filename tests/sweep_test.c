/* Each allocation and set-up call fails in turn, on the real kernel. tests/sweep/trial.h says what
 * every run must show. */
#include "tests/support/certificate.h"
#include "tests/support/name_server.h"
#include "tests/support/scratch.h"
#include "tests/sweep/talk.h"
#include "tests/sweep/trial.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>

static bool serve(unsigned workers)
{
    return trial_configure(workers) && trial_create() && trial_start();
}

static const char *in_directory(char out[PATH_MAX], const char *prefix, const char *name)
{
    snprintf(out, PATH_MAX, "%s%s%s", prefix, trial.directory, name);
    return out;
}

static lull_listener *listen_on(const char *address, lull_tls *tls)
{
    const lull_handler handler = talk_server(tls);
    lull_listener *listener = NULL;
    return SET_UP(lull_listen(trial.runtime, address, &handler, NULL, &listener)) ? listener : NULL;
}

/* The runtime's life */

static void on_signal(void *arg, int number)
{
    CHECK_EQUAL(number, SIGUSR1);
    trial_paid(arg);
}

static void on_phase(void *arg, lull_phase phase)
{
    if (phase == LULL_STOPPED)
        trial_paid(arg);
}

static int finalize(void *arg)
{
    trial_paid(arg);
    return 0;
}

static void life(void)
{
    if (!trial_configure(2))
        return;
    trial.config.pin = "on";
    if (!trial_create())
        return;
    lull_worker *worker = lull_worker_at(trial.runtime, 1);
    if (!SET_UP(lull_handle_signals(trial.runtime)) || !SET_UP(lull_drain_at_exit(trial.runtime)) ||
        !SET_UP(lull_on_signal(worker, SIGUSR1, on_signal, NULL)) || !trial_start())
        return;
    OWING(raise(SIGUSR1) == 0);
    trial_settle();
    OWING(TRY(lull_subscribe(trial.runtime, on_phase, NULL)));
    OWING(TRY(lull_add_hook(worker, trial_paid, NULL)));
    OWING(TRY(lull_add_finalizer(trial.runtime, finalize, NULL)));
    raise(SIGTERM);
    CHECK(lull_wait(trial.runtime, &trial.report) == 0 && trial.report.clean);
}

TEST(a_runtime_with_signals_and_hooks)
{
    sweep(life, "mem_alloc mmap eventfd fopen pthread_create pthread_attr_setaffinity_np");
}

/* Timers, watches and jobs */

static struct {
    lull_timer *timer;
    lull_watch *watch;
    int fd;
} chores;

static void on_done(void *arg, int status)
{
    trial_note(status);
    trial_paid(arg);
}

static void on_ready(void *arg, int ready)
{
    lull_watch_stop(chores.watch);
    on_done(arg, ready < 0 ? ready : 0);
}

static void do_nothing(void *unused)
{
    (void)unused;
}

static void begin_chores(void *arg)
{
    lull_worker *worker = lull_current_worker();
    if (TRY(lull_timer_new(&chores.timer, worker, on_done, arg)))
        OWING(TRY(lull_timer_start(chores.timer, 0, 0)));
    if (TRY(lull_watch_new(&chores.watch, worker, on_ready, arg)))
        OWING(TRY(lull_watch_start(chores.watch, chores.fd, LULL_READABLE)));
    OWING(TRY(lull_post_after(worker, 0, 0, on_done, arg)));
    OWING(TRY(lull_offload(worker, do_nothing, on_done, arg)));
}

static void tasks(void)
{
    chores.timer = NULL;
    chores.watch = NULL;
    if (serve(1) && trial_call(begin_chores, NULL))
        OWING(TRY(lull_post_after(lull_worker_at(trial.runtime, 0), 0, 0, on_done, NULL)));
    trial_settle();
    trial_stop(&trial.runtime);
    lull_timer_free(chores.timer);
    lull_watch_free(chores.watch);
}

TEST(timers_watches_and_jobs)
{
    chores.fd = guard_fd(eventfd(1, EFD_CLOEXEC));
    sweep(tasks, "mem_alloc");
}

/* Streams */

static void echo_at(const char *address, unsigned workers)
{
    lull_listener *listener = serve(workers) ? listen_on(address, NULL) : NULL;
    if (listener)
        talk_to(lull_listener_address(listener), NULL);
    lull_listener_close(listener);
}

static void tcp(void)
{
    echo_at("127.0.0.1:0", 2);
}

TEST(tcp_on_two_workers)
{
    talk_prepare();
    sweep(tcp, "socket bind listen setsockopt getsockname fcntl");
}

static void localhost(void)
{
    echo_at("localhost:0", 1);
}

TEST(both_addresses_of_localhost)
{
    talk_prepare();
    sweep(localhost, "socket bind");
}

static void unix_path(void)
{
    char address[PATH_MAX];
    echo_at(in_directory(address, "unix:", "s"), 1);
}

TEST(a_unix_socket)
{
    talk_prepare();
    sweep(unix_path, "bind chmod");
}

static void adoption(void)
{
    if (serve(1))
        talk_over_pair();
}

TEST(adopted_sockets)
{
    talk_prepare();
    sweep(adoption, "getsockopt getpeername");
}

static const name_server *dns;

static void by_name(void)
{
    if (!trial_configure(1))
        return;
    trial.config.dns_servers = dns->address;
    const lull_listener *listener =
        trial_create() && trial_start() ? listen_on("127.0.0.1:0", NULL) : NULL;
    if (!listener)
        return;
    char address[LULL_ADDRESS_MAX];
    snprintf(address, sizeof address, "echo.test%s", strchr(lull_listener_address(listener), ':'));
    talk_to(address, NULL);
    CHECK(talk_error() != -ETIMEDOUT && (talk_error() != -EREMOTEIO || faults_struck() != -EMFILE));
}

TEST(a_dial_by_name)
{
    if (!WITH_DNS)
        skip();
    talk_prepare();
    dns = name_server_start((name_rule[]){{.name = "echo.test", .addresses = "127.0.0.1"}, {0}});
    sweep(by_name, "socket connect");
}

static const certificate *own;

static void secure(void)
{
    const lull_tls_certificate more = {own->cert_file, own->key_file};
    const lull_tls_options of_client = {own->cert_file, own->key_file, .ca_file = own->cert_file,
                                        .alpn = "echo"};
    lull_tls_options of_server = of_client;
    of_server.more_certificates = &more;
    of_server.more_certificate_count = 1;
    lull_tls *server = NULL, *client = NULL;
    const lull_listener *listener = NULL;
    if (SET_UP(lull_tls_server_new(&server, &of_client)) &&
        SET_UP(lull_tls_client_new(&client, &of_client)) &&
        SET_UP(lull_tls_reload(server, &of_server)) && serve(1))
        listener = listen_on("127.0.0.1:0", server);
    lull_tls_free(server);
    for (unsigned resumed = 0; listener && resumed <= 1; resumed++)
        talk_to(lull_listener_address(listener), client);
    lull_tls_free(client);
}

TEST(tls_contexts_a_reload_and_handshakes)
{
    talk_prepare();
    own = certificate_local();
    sweep(secure, "mem_alloc fopen");
}

/* Datagrams */

static struct {
    lull_udp *server, *client;
    bool answered;
} datagrams;

static void close_datagrams(void)
{
    if (datagrams.server)
        lull_udp_close(datagrams.server);
    if (datagrams.client)
        lull_udp_close(datagrams.client);
}

static void on_datagram(lull_udp *udp, const lull_datagram *datagram)
{
    datagrams.answered = udp == datagrams.client;
    if (datagrams.answered || !TRY(lull_udp_send(udp, &datagram->from, "pong", 4)))
        close_datagrams();
}

static void on_udp_error(lull_udp *udp, int error, const lull_datagram *lost)
{
    (void)udp;
    CHECK(error == -ENOMEM && !lost);
    trial_note(error);
    if (faults_starving())
        close_datagrams();
}

static void on_udp_close(lull_udp *udp, const lull_outcome *outcome)
{
    *(lull_udp **)lull_udp_data(udp) = NULL;
    close_datagrams();
    CHECK(outcome->error || outcome->delivered == outcome->accepted);
    on_done(NULL, outcome->error);
}

static void begin_datagrams(void *unused)
{
    (void)unused;
    const lull_udp_handler handler = {.on_datagram = on_datagram,
                                      .on_error = on_udp_error,
                                      .on_close = on_udp_close,
                                      .socket_send_buffer = KIB(64),
                                      .reuse_port = true,
                                      .broadcast = true};
    lull_worker *worker = lull_current_worker();
    lull_udp **server = &datagrams.server, **client = &datagrams.client;
    if (!OWING(SET_UP(lull_udp_bind(worker, "127.0.0.1:0", &handler, server, server))) ||
        !OWING(SET_UP(
            lull_udp_connect(worker, lull_udp_address(*server), &handler, client, client))) ||
        !TRY(lull_udp_send(*client, NULL, "ping", 4)))
        close_datagrams();
}

static void udp(void)
{
    datagrams.answered = false;
    if (serve(1) && trial_call(begin_datagrams, NULL))
        CHECK_UNLESS_ERROR(datagrams.answered);
}

TEST(udp_sockets)
{
    sweep(udp, "socket bind connect setsockopt");
}

/* Answers from other threads */

static void on_conn_done(lull_conn *conn, void *arg, int status)
{
    (void)conn;
    on_done(arg, status);
}

static void offload_for(lull_conn *conn, void *arg, int status)
{
    if (conn && lull_writable(conn))
        OWING(TRY(lull_offload_conn(conn, do_nothing, on_conn_done, arg)));
    on_done(arg, status);
}

/* Orders nothing. A shutdown before then would close the listener ahead of the dial. */
static atomic_bool dial_is_over;

static void open_by_id(lull_conn *conn)
{
    (void)conn;
    dial_is_over = true;
}

static void close_by_id(lull_conn *conn, const lull_outcome *outcome)
{
    dial_is_over = true;
    on_done(lull_conn_data(conn), outcome->error);
}

static void by_id(void)
{
    const lull_handler sink = {0}, handler = {.on_open = open_by_id, .on_close = close_by_id};
    lull_listener *listener;
    lull_id id;
    dial_is_over = false;
    if (!trial_configure(1))
        return;
    trial.config.linger_ns = 0; /* no reply comes */
    if (!trial_create() || !trial_start() ||
        !SET_UP(lull_listen(trial.runtime, "127.0.0.1:0", &sink, NULL, &listener)) ||
        !OWING(SET_UP(lull_connect_id(lull_worker_at(trial.runtime, 0),
                                      lull_listener_address(listener), &handler, NULL, &id))))
        return;
    const int refusal = lull_hold_id(trial.runtime, id);
    trial_note(refusal);
    trial_note(lull_send_to(trial.runtime, id, "one", 3));
    trial_note(lull_send_wait(trial.runtime, id, "two", 3, LULL_SECONDS(WAIT_LIMIT_S)));
    OWING(TRY(lull_post_to(trial.runtime, id, offload_for, NULL)));
    if (!refusal)
        lull_release(trial.runtime, id);
    CHECK(EVENTUALLY(dial_is_over));
    trial_stop(&trial.runtime);
    CHECK_UNLESS_ERROR(trial.report.bytes_delivered == 6);
}

TEST(ids_and_holds)
{
    sweep(by_id, "mem_alloc");
}

/* Operators and supervisors */

/* A server with no memory for a connection resets it, and has nobody to tell. */
static bool answers(const char *address, const char *request, const char *reply)
{
    const int fd = client_try_connect(address, 0);
    if (!CHECK(fd >= 0 || (fd == -ECONNRESET && faults_struck())) || fd < 0)
        return false;
    const uint64_t began_ns = now_ns();
    const bool answered = client_send_text(fd, request) == 0 && client_receives(fd, reply);
    CHECK(now_ns() - began_ns < LULL_SECONDS(WAIT_LIMIT_S));
    CHECK(answered || faults_struck());
    close(fd);
    return answered;
}

static void supervised(void)
{
    char address[PATH_MAX];
    if (!trial_configure(1))
        return;
    trial.config.admin = in_directory(address, "unix:", "admin");
    if (!trial_create() || !trial_start())
        return;
    const char *request = "GET /metrics HTTP/1.0\r\n\r\n", *reply = "HTTP/1.1 200";
    CHECK(answers(address, request, reply) || answers(address, request, reply) ||
          faults_starving());
}

static void forget_supervisor(void *unused)
{
    (void)unused;
    unsetenv("NOTIFY_SOCKET");
    unsetenv("WATCHDOG_USEC");
}

TEST(the_admin_endpoint_and_notices)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", scratch_path("notify"));
    const int fd = guard_fd(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof address), 0);
    guard_defer(forget_supervisor, NULL);
    setenv("NOTIFY_SOCKET", address.sun_path, 1);
    setenv("WATCHDOG_USEC", "10000000", 1);
    sweep(supervised, "socket bind");
}

static size_t echo(lull_conn *conn, const void *data, size_t len)
{
    trial_note(lull_send(conn, data, len));
    return len;
}

static bool open_shop(const char *address)
{
    const lull_handler handler = {.on_data = echo};
    return trial_create() && SET_UP(lull_listen(trial.runtime, address, &handler, NULL, NULL)) &&
           trial_start();
}

static bool is_leaving(const lull_runtime *runtime)
{
    return runtime && lull_current_phase(runtime) != LULL_SERVING;
}

/* Whatever fails, one of the two is left to serve. */
static void handover(void)
{
    char door[PATH_MAX], address[PATH_MAX];
    if (!trial_configure(1))
        return;
    trial.config.handover = in_directory(door, "", "door");
    if (!open_shop(in_directory(address, "unix:", "s")))
        return;
    lull_runtime *old = trial.runtime;
    trial.runtime = NULL;
    trial.any_error = true;
    if (open_shop(address))
        CHECK(EVENTUALLY(is_leaving(old) || is_leaving(trial.runtime)));
    trial_stop(is_leaving(old) ? &old : &trial.runtime);
    CHECK_UNLESS_ERROR(!old || faults_struck());
    CHECK(answers(address, "a", "a") || answers(address, "a", "a") || faults_starving());
    trial_stop(&old);
}

TEST(a_handover)
{
    sweep(handover, "connect sendmsg recvmsg accept4");
}

/* Ending needs no memory */

enum { REPLY = 1 << 20, CLIENTS = 4 };

static lull_id held[CLIENTS];
static atomic_uint claimed, loaded; /* `loaded` hands the holds to the test's thread */

static void await_famine(void *unused)
{
    (void)unused;
    CHECK(EVENTUALLY(faults_starving()));
}

static void on_cancelled(void *arg, int status)
{
    CHECK_EQUAL(status, -ECANCELED);
    trial_paid(arg);
}

static void load_up(lull_conn *conn)
{
    lull_worker *worker = lull_current_worker();
    CHECK_EQUAL(pattern_send(conn, 0, REPLY), 0);
    CHECK(OWING(TRY(lull_offload_conn(conn, await_famine, on_conn_done, NULL))));
    CHECK(OWING(TRY(lull_offload(worker, await_famine, on_done, NULL))));
    CHECK(OWING(TRY(lull_post_after(worker, LULL_SECONDS(3600), 0, on_cancelled, NULL))));
    CHECK(OWING(TRY(lull_add_hook(worker, trial_paid, NULL))));
    CHECK(OWING(TRY(lull_add_finalizer(trial.runtime, finalize, NULL))));
    CHECK_EQUAL(lull_work_begin(trial.runtime), 0);
    held[claimed++] = lull_hold(conn);
    loaded++;
}

static void famine(void)
{
    const lull_handler handler = {.on_open = load_up, .socket_send_buffer = KIB(32)};
    lull_listener *listener = NULL;
    int fds[CLIENTS];
    assert_true(serve(2) && SET_UP(lull_handle_signals(trial.runtime)));
    assert_int_equal(lull_listen(trial.runtime, "127.0.0.1:0", &handler, NULL, &listener), 0);
    for (unsigned i = 0; i < CLIENTS; i++)
        fds[i] = client_try_connect(lull_listener_address(listener), CLIENT_SMALL_BUFFER);
    WAIT_UNTIL(loaded == CLIENTS);
    /* By now each connection has waited to receive, and to send. */
    for (unsigned i = 0; i < CLIENTS; i++)
        CHECK(client_receives_pattern(fds[i], 0, REPLY / 2));

    faults_starve();
    lull_listener_pause(listener);
    lull_listener_close(listener);
    raise(SIGTERM);
    for (unsigned i = 0; i < CLIENTS; i++) {
        lull_release(trial.runtime, held[i]);
        lull_work_end(trial.runtime);
    }
    for (unsigned i = 0; i < CLIENTS; i++) {
        const client_stream rest = client_read_to_end(fds[i], REPLY / 2);
        CHECK(rest.bytes == REPLY / 2 && rest.intact && !rest.error);
        close(fds[i]);
    }
    trial_stop(&trial.runtime);
    CHECK(trial.report.clean);
    CHECK_EQUAL(trial.report.bytes_delivered, CLIENTS * REPLY);
}

TEST(releases_completions_and_shutdown_need_no_memory)
{
    trial_run_once(famine);
}

int main(void)
{
    if (sweep_is_full())
        faults_include_openssl();
    const struct CMUnitTest tests[] = {
        GUARDED(a_runtime_with_signals_and_hooks),
        GUARDED(timers_watches_and_jobs),
        GUARDED(tcp_on_two_workers),
        GUARDED(both_addresses_of_localhost),
        GUARDED(a_unix_socket),
        GUARDED(adopted_sockets),
        GUARDED(a_dial_by_name),
        GUARDED(tls_contexts_a_reload_and_handshakes),
        GUARDED(udp_sockets),
        GUARDED(ids_and_holds),
        GUARDED(the_admin_endpoint_and_notices),
        GUARDED(a_handover),
        GUARDED(releases_completions_and_shutdown_need_no_memory),
    };
    return RUN_SUITE(tests);
}
