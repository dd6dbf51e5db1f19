/* The sweep of tests/sweep/trial.h, over each way to move bytes. */
#include "tests/support/dns/name_server.h"
#include "tests/support/tls/certificate.h"
#include "tests/sweep/talk.h"
#include "tests/sweep/trial.h"

#include <stdio.h>

/* Streams */

static lull_listener *listen_on(const char *address, lull_tls *tls)
{
    const lull_handler handler = talk_server(tls);
    lull_listener *listener = NULL;
    return SET_UP(lull_listen(trial.runtime, address, &handler, NULL, &listener)) ? listener : NULL;
}

static void echo_at(const char *address, unsigned workers)
{
    lull_listener *listener = trial_serve(workers) ? listen_on(address, NULL) : NULL;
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
    echo_at(trial_path(address, "unix:", "s"), 1);
}

TEST(a_unix_socket)
{
    talk_prepare();
    sweep(unix_path, "bind chmod");
}

static void adoption(void)
{
    if (trial_serve(1))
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
        SET_UP(lull_tls_reload(server, &of_server)) && trial_serve(1))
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
    trial_done(NULL, outcome->error);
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
    if (trial_serve(1) && trial_call(begin_datagrams, NULL))
        CHECK_UNLESS_ERROR(datagrams.answered);
}

TEST(udp_sockets)
{
    sweep(udp, "socket bind connect setsockopt");
}

/* Answers from other threads */

static void offload_for(lull_conn *conn, void *arg, int status)
{
    if (conn && lull_writable(conn))
        OWING(TRY(lull_offload_conn(conn, do_nothing, trial_conn_done, arg)));
    trial_done(arg, status);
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
    trial_done(lull_conn_data(conn), outcome->error);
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

int main(void)
{
    if (sweep_is_full())
        faults_include_openssl();
    const struct CMUnitTest tests[] = {
        GUARDED(tcp_on_two_workers), GUARDED(both_addresses_of_localhost),
        GUARDED(a_unix_socket),      GUARDED(adopted_sockets),
        GUARDED(a_dial_by_name),     GUARDED(tls_contexts_a_reload_and_handshakes),
        GUARDED(udp_sockets),        GUARDED(ids_and_holds),
    };
    return RUN_SUITE(tests);
}
