#include "tests/support/tls/tls_peer.h"

#include "tests/support/suite.h"

#if WITH_TLS

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <sys/socket.h>

static void free_ssl(void *ssl)
{
    SSL_free(ssl);
}

tls_peer *tls_peer_new(int fd, tls_peer_options options)
{
    SSL_CTX *ctx = SSL_CTX_new(TLS_method());
    tls_peer *end = guard_alloc(sizeof *end);

    SSL_CTX_set_security_level(ctx, 0);
    SSL_CTX_set_min_proto_version(ctx, options.version);
    SSL_CTX_set_max_proto_version(ctx, options.version);
    *end = (tls_peer){fd, SSL_new(ctx)};
    SSL_CTX_free(ctx);
    guard_defer(free_ssl, end->ssl);
    SSL_set_bio(end->ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    if (options.identity) {
        const certificate *identity = options.identity;
        assert_true(SSL_use_certificate_chain_file(end->ssl, identity->cert_file));
        assert_true(SSL_use_PrivateKey_file(end->ssl, identity->key_file, SSL_FILETYPE_PEM));
    }
    if (options.server)
        SSL_set_accept_state(end->ssl);
    else
        SSL_set_connect_state(end->ssl);
    return end;
}

static int flush(tls_peer *end)
{
    char chunk[2 * TLS_PEER_RECORD];
    int error = 0;

    for (int len; (len = BIO_read(SSL_get_wbio(end->ssl), chunk, sizeof chunk)) > 0;)
        error = error ? error : client_send(end->fd, chunk, (size_t)len);
    return error;
}

/* Repeats an OpenSSL call for as long as it only lacks input. `out` is NULL for the handshake. */
static int drive(tls_peer *end, char *out)
{
    for (char chunk[TLS_PEER_RECORD];;) {
        ERR_clear_error();
        int result = out ? SSL_read(end->ssl, out, TLS_PEER_RECORD) : SSL_do_handshake(end->ssl);
        int why = SSL_get_error(end->ssl, result);
        ERR_clear_error();
        flush(end);
        if (why == SSL_ERROR_NONE || why == SSL_ERROR_ZERO_RETURN)
            return why == SSL_ERROR_NONE ? result : 0;
        if (why != SSL_ERROR_WANT_READ)
            return -EPROTO;
        ssize_t got = TEMP_FAILURE_RETRY(recv(end->fd, chunk, sizeof chunk, 0));
        if (got <= 0)
            return got < 0 ? -errno : -ENODATA;
        BIO_write(SSL_get_rbio(end->ssl), chunk, (int)got);
    }
}

bool tls_peer_handshake(tls_peer *end)
{
    return drive(end, NULL) == 1;
}

tls_peer *tls_peer_connect(const char *address, int version)
{
    int fd = client_connect_small(address);
    tls_peer *end = tls_peer_new(fd, (tls_peer_options){.version = version});

    assert_true(tls_peer_handshake(end));
    return end;
}

int tls_peer_send(tls_peer *end, const void *data, size_t len)
{
    return SSL_write(end->ssl, data, (int)len) > 0 ? flush(end) : -EPROTO;
}

int tls_peer_send_text(tls_peer *end, const char *text)
{
    return tls_peer_send(end, text, strlen(text));
}

int tls_peer_send_pattern(tls_peer *end, uint64_t offset, size_t len)
{
    char chunk[TLS_PEER_RECORD];
    int error = 0;

    for (size_t done = 0; done < len && !error; done += sizeof chunk) {
        size_t step = len - done < sizeof chunk ? len - done : sizeof chunk;
        pattern_fill(chunk, offset + done, step);
        error = tls_peer_send(end, chunk, step);
    }
    return error;
}

int tls_peer_goodbye(tls_peer *end)
{
    return SSL_shutdown(end->ssl) >= 0 ? flush(end) : -EPROTO;
}

static ciphertext withhold(tls_peer *end)
{
    BIO *pending = SSL_get_wbio(end->ssl);
    size_t len = BIO_ctrl_pending(pending);
    unsigned char *bytes = guard_alloc(len);

    assert_true(BIO_read(pending, bytes, (int)len) > 0);
    return (ciphertext){bytes, len};
}

ciphertext tls_peer_hello(tls_peer *end)
{
    SSL_do_handshake(end->ssl);
    return withhold(end);
}

ciphertext tls_peer_seal(tls_peer *end, const char *text)
{
    SSL_write(end->ssl, text, (int)strlen(text));
    return withhold(end);
}

int tls_peer_read(tls_peer *end, char out[TLS_PEER_RECORD])
{
    return drive(end, out);
}

bool tls_peer_receives(tls_peer *end, const char *text)
{
    for (char record[TLS_PEER_RECORD]; *text;) {
        int len = tls_peer_read(end, record);
        if (len <= 0 || (size_t)len > strlen(text) || memcmp(record, text, (size_t)len) != 0)
            return false;
        text += len;
    }
    return true;
}

static bool read_more(tls_peer *end, client_stream *stream)
{
    char record[TLS_PEER_RECORD];
    int len = tls_peer_read(end, record);

    if (len <= 0) {
        stream->error = len;
        return false;
    }
    stream->intact &= pattern_matches(record, stream->bytes, (size_t)len);
    stream->bytes += (uint64_t)len;
    return true;
}

client_stream tls_peer_read_to_end(tls_peer *end)
{
    client_stream stream = {.intact = true};

    while (read_more(end, &stream))
        continue;
    return stream;
}

client_stream tls_peer_read_slowly_talking(tls_peer *end)
{
    client_stream stream = {.intact = true};

    do {
        sleep_ns(LULL_US(200));
        tls_peer_send_text(end, ".");
    } while (read_more(end, &stream));
    return stream;
}

#endif

static void free_context(void *tls)
{
    lull_tls_free(tls);
}

static lull_tls *guarded(lull_tls *tls)
{
    if (!tls)
        fail_msg("%s", lull_error());
    guard_defer(free_context, tls);
    return tls;
}

lull_tls *server_context(lull_tls_options options)
{
    lull_tls *tls;

    lull_tls_server_new(&tls, &options);
    return guarded(tls);
}

lull_tls *client_context(lull_tls_options options)
{
    lull_tls *tls;

    lull_tls_client_new(&tls, &options);
    return guarded(tls);
}

lull_tls_options presenting(const certificate *identity)
{
    return (lull_tls_options){.cert_file = identity->cert_file, .key_file = identity->key_file};
}

lull_tls *trusting(const certificate *authority)
{
    return client_context((lull_tls_options){.ca_file = authority->cert_file});
}
