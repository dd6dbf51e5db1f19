/* tls_memory() against what the allocator has really handed out, after every call. */
#include "tests/support/suite.h"
#include "tests/support/tls/tls_peer.h"

#include "net/tls/tls.h"

#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <dlfcn.h>

enum { WIRE_MAX = 256 << 10, PIECE = 700, RECORD_HEADER = 5 };

/* A session, and plain OpenSSL at the other end of a wire in memory. */
typedef struct {
    struct tls_session *session;
    SSL *far;
    bool judged; /* not on a first run, in which OpenSSL fills its shared caches */
    int error;
    int64_t real;
    size_t wire_len;
    unsigned char wire[WIRE_MAX];
} pair;

static int64_t heap_in_use(void)
{
    static int (*control)(const char *, void *, size_t *, void *, size_t);
    static size_t (*sanitizer_bytes)(void);
    uint64_t taken = 0, returned = 0;
    size_t size = sizeof taken;

    if (!control && !sanitizer_bytes) {
        control = dlsym(RTLD_DEFAULT, "mallctl");
        sanitizer_bytes = dlsym(RTLD_DEFAULT, "__sanitizer_get_current_allocated_bytes");
    }
    if (sanitizer_bytes)
        return (int64_t)sanitizer_bytes();
    if (!control || control("thread.allocated", &taken, &size, NULL, 0) ||
        control("thread.deallocated", &returned, &size, NULL, 0)) {
        print_message("This allocator does not count its bytes exactly.\n");
        skip();
    }
    return (int64_t)(taken - returned);
}

static bool keep_output(void *arg, const void *bytes, size_t len)
{
    pair *p = arg;

    memcpy(p->wire + p->wire_len, bytes, len);
    p->wire_len += len;
    return true;
}

static void judge(pair *p, int64_t heap_before)
{
    p->real += heap_in_use() - heap_before;
    if (p->judged && p->real > (int64_t)tls_memory(p->session))
        fail_msg("%jd bytes are in use, and the estimate is %zu", (intmax_t)p->real,
                 tls_memory(p->session));
}

static void feed(pair *p, const void *bytes, size_t len)
{
    static char plain[TLS_RECORD_MAX];
    int64_t before = heap_in_use();

    tls_feed(p->session, bytes, len);
    while ((p->error = tls_read(p->session, plain)) > 0)
        continue;
    judge(p, before);
    before = heap_in_use();
    if (!p->error)
        tls_rest(p->session);
    judge(p, before);
}

static void close_session(void *session)
{
    tls_close(session);
}

static pair *pair_new(lull_tls *tls, tls_peer_options far, bool judged)
{
    pair *p = guard_alloc(sizeof *p);

    p->far = tls_peer_new(-1, far)->ssl;
    p->judged = judged;
    const int64_t before = heap_in_use();
    assert_int_equal(tls_open(&p->session, tls, far.server ? "localhost" : NULL, keep_output, p),
                     0);
    judge(p, before);
    guard_defer(close_session, p->session);
    feed(p, "", 0);
    return p;
}

static void exchange(pair *p)
{
    char piece[PIECE];

    do {
        BIO_write(SSL_get_rbio(p->far), p->wire, (int)p->wire_len);
        p->wire_len = 0;
        SSL_read(p->far, piece, sizeof piece);
        for (int len; !p->error && (len = BIO_read(SSL_get_wbio(p->far), piece, PIECE)) > 0;)
            feed(p, piece, (size_t)len);
    } while (p->wire_len && !p->error);
}

/* Runs a handshake and a record each way, for either version. `prepare` sets the far end up. Ends
 * with an estimate of at most `most`. */
static void converse(lull_tls *tls, tls_peer_options far, void (*prepare)(SSL *), size_t most)
{
    static const char record[TLS_RECORD_MAX];

    for (int run = 0; run < 4; run++) {
        far.version = run / 2 ? TLS1_3_VERSION : TLS1_2_VERSION;
        pair *p = pair_new(tls, far, run % 2);
        if (prepare)
            prepare(p->far);
        exchange(p);
        assert_int_equal(p->error, 0);
        assert_true(tls_established(p->session));
        const int64_t before = heap_in_use();
        assert_int_equal(tls_write(p->session, record, sizeof record), 0);
        judge(p, before);
        assert_int_equal(SSL_write(p->far, record, sizeof record), sizeof record);
        exchange(p);
        assert_in_range(tls_memory(p->session), 1, most);
    }
}

static lull_tls *demanding(const certificate *own)
{
    lull_tls_options options = presenting(own);

    options.ca_file = own->cert_file;
    return server_context(options);
}

static lull_tls *uncached_client(const certificate *authority)
{
    return client_context(
        (lull_tls_options){.ca_file = authority->cert_file, .no_resumption = true});
}

TEST(ordinary_sessions_are_covered_and_end_small)
{
    for (int bits = 0; bits <= 2048; bits += 2048) {
        const certificate *own =
            certificate_new((certificate_request){"localhost", LOCAL_NAMES, .rsa_bits = bits});
        converse(server_context(presenting(own)), (tls_peer_options){0}, NULL, KIB(40));
        converse(demanding(own), (tls_peer_options){.identity = own}, NULL, KIB(60));
        converse(uncached_client(own), (tls_peer_options){true, own, 0}, NULL, KIB(60));
    }
}

static void lengthen_chain(SSL *far)
{
    for (int i = 0; i < 150; i++)
        assert_true(SSL_add1_chain_cert(far, SSL_get_certificate(far)));
}

TEST(a_long_chain_is_covered_and_not_kept)
{
    const certificate *own = certificate_local();

    converse(demanding(own), (tls_peer_options){.identity = own}, lengthen_chain, KIB(60));
    converse(uncached_client(own), (tls_peer_options){true, own, 0}, lengthen_chain, KIB(60));
}

static void name_many_authorities(SSL *far)
{
    for (int i = 0; i < 2000; i++)
        assert_true(SSL_add1_to_CA_list(far, SSL_get_certificate(far)));
    if (SSL_is_server(far))
        SSL_set_verify(far, SSL_VERIFY_PEER, NULL);
}

TEST(a_long_list_of_authorities_is_covered)
{
    const certificate *own = certificate_local();

    converse(server_context(presenting(own)), (tls_peer_options){.identity = own},
             name_many_authorities, MIB(2));
    converse(uncached_client(own), (tls_peer_options){true, own, 0}, name_many_authorities, MIB(2));
}

TEST(a_hello_counts_from_its_header_on_and_a_refused_one_is_freed)
{
    static const unsigned char header[] = {22, 3, 1, 0, 4, 1, 2, 0, 0}; /* 128 KiB will follow */
    static const unsigned char record[RECORD_HEADER + TLS_RECORD_MAX] = {22, 3, 1, 0x40, 0};
    lull_tls *tls = server_context(presenting(certificate_local()));

    for (int run = 0; run < 2; run++) {
        pair *p = pair_new(tls, (tls_peer_options){0}, false);
        assert_in_range(tls_memory(p->session), 1, KIB(24));
        p->judged = run;
        feed(p, header, sizeof header);
        for (int i = 0; i < 7; i++)
            feed(p, record, sizeof record);
        assert_in_range(tls_memory(p->session), KIB(128), 2 * p->real);
        assert_int_equal(p->error, 0);
        feed(p, record, sizeof record);
        assert_int_equal(p->error, -EPROTO);
        assert_in_range(tls_memory(p->session), 1, KIB(1));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(ordinary_sessions_are_covered_and_end_small),
        GUARDED(a_long_chain_is_covered_and_not_kept),
        GUARDED(a_long_list_of_authorities_is_covered),
        GUARDED(a_hello_counts_from_its_header_on_and_a_refused_one_is_freed),
    };
    return RUN_SUITE(tests);
}
