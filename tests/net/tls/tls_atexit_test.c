/* exit() serves TLS until the drain is over, whoever started OpenSSL and when. Only a process's
 * first call of OpenSSL matters, so each service is this program, run again. */
#include "tests/support/suite.h"
#include "tests/support/tls/tls_peer.h"

#include <openssl/evp.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static bool use_openssl(void)
{
    unsigned char digest[EVP_MAX_MD_SIZE];

    return EVP_Q_digest(NULL, "SHA256", NULL, "", 0, digest, NULL);
}

static size_t echo_if_openssl_works(lull_conn *conn, const void *data, size_t len)
{
    return use_openssl() ? echo_on_data(conn, data, len) : len;
}

static void print_phase(void *arg, lull_phase phase)
{
    (void)arg;
    fprintf(stderr, "%s\n", lull_phase_name(phase));
}

/* The steps are d for lull_drain_at_exit(), o for a use of OpenSSL and t for a TLS context. It
 * calls exit() at SIGUSR1. */
static int serve(const char *steps, const lull_tls_options *options)
{
    lull_handler handler = {.on_data = echo_if_openssl_works};
    lull_runtime *runtime;
    lull_listener *listener;
    sigset_t wanted;

    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    int error = lull_runtime_new(&runtime, NULL);
    for (; *steps && !error; steps++)
        error = *steps == 'd'   ? lull_drain_at_exit(runtime)
                : *steps == 't' ? lull_tls_server_new(&handler.tls, options)
                                : !use_openssl();
    if (error || lull_subscribe(runtime, print_phase, NULL) ||
        lull_listen(runtime, "127.0.0.1:0", &handler, NULL, &listener) || lull_start(runtime))
        return EXIT_FAILURE;
    printf("listening on %s\n", lull_listener_address(listener));
    fflush(stdout);
    sigwaitinfo(&wanted, NULL);
    exit(EXIT_SUCCESS);
}

static child *start(const char *steps, unsigned workers)
{
    const certificate *own = certificate_local();

    return child_spawn(
        STRINGS(build_path("tests/tls_atexit_test"), steps, own->cert_file, own->key_file),
        STRINGS(scratch_text("LULL_WORKERS=%u", workers), "LULL_NOTICE=1000s"));
}

static void call_exit(const child *service)
{
    child_signal(service, SIGUSR1);
    child_await_stderr(service, lull_phase_name(LULL_NOTICE));
}

static void expect_echo(tls_peer *end)
{
    assert_int_equal(tls_peer_send_text(end, "served"), 0);
    assert_true(tls_peer_receives(end, "served"));
}

TEST(old_and_new_clients_are_served_after_any_order_of_calls)
{
    static const char *const orders[] = {"dot", "dto", "odt", "otd", "tdo", "tod"};

    for (size_t i = 0; i < 2 * COUNT_OF(orders); i++) {
        const child *service = start(orders[i / 2], i % 2 ? 4 : 1);
        tls_peer *old = tls_peer_connect(child_address(service), 0);
        expect_echo(old);
        call_exit(service);
        expect_echo(old);
        expect_echo(tls_peer_connect(child_address(service), 0));
    }
}

TEST(callbacks_of_a_plain_service_can_still_use_openssl)
{
    const child *service = start("do", 1);
    const int fd = client_connect(child_address(service));

    call_exit(service);
    assert_int_equal(client_send_text(fd, "served"), 0);
    assert_true(client_receives(fd, "served"));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        GUARDED(old_and_new_clients_are_served_after_any_order_of_calls),
        GUARDED(callbacks_of_a_plain_service_can_still_use_openssl),
    };

    if (argc == 4)
        return serve(argv[1], &(lull_tls_options){.cert_file = argv[2], .key_file = argv[3]});
    return RUN_SUITE(tests);
}
