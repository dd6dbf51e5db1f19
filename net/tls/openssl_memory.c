/* Estimates the heap that OpenSSL holds for a session. It has no call that tells, and its allocator
 * hooks belong to the program. tests/net/tls/tls_memory_test.c holds these figures against the real
 * use. */
#include "net/tls/openssl.h"

enum {
    SESSION_BYTES = 20 << 10,   /* the SSL object, its SSL_SESSION and the cipher states */
    HANDSHAKE_BYTES = 36 << 10, /* the first message buffer, the flight buffer and key shares */
    RECORD_BUFFERS_BYTES = 40 << 10, /* one for each direction */
    /* The message buffer is sized for 4/3 of the length in a message's header, before any of the
     * body has come. That length may be 128 KiB. */
    LONGEST_MESSAGE_BYTES = 192 << 10,
    ML_KEM_BYTES = 12 << 10, /* OpenSSL 3.5 adds such key shares, and keeps them */
    CERTIFICATE_BYTES = 4 << 10,
    NAME_PART_BYTES = 256,
    LIST_ENTRY_BYTES = 16,
};

/* For each byte of a handshake message, and of the peer's certificate. */
enum { COPIES_IN_HANDSHAKE = 4, COPIES_KEPT = 2, COPIES_OF_CERTIFICATE = 8 };

static void note_message(int sent, int version, int type, const void *bytes, size_t len, SSL *ssl,
                         void *arg)
{
    struct tls_session *session = arg;

    (void)version, (void)ssl;
    if (type != SSL3_RT_HANDSHAKE || !len)
        return;
    session->transcript_bytes += len;
    session->has_new_messages = true;
    if (!sent && *(const unsigned char *)bytes != SSL3_MT_CERTIFICATE)
        session->copied_bytes += len;
}

void tls_memory_watch_handshake(struct tls_session *session)
{
    SSL_set_msg_callback(session->ssl, note_message);
    SSL_set_msg_callback_arg(session->ssl, session);
}

/* The chain has been verified, and only the peer's own certificate is asked about later. Parsed,
 * certificates can take thirty times the bytes that the peer spent on them. */
static void drop_chain(STACK_OF(X509) * chain)
{
    while (sk_X509_num(chain) > 0)
        X509_free(sk_X509_pop(chain));
}

static size_t parsed_bytes(SSL *ssl)
{
    const STACK_OF(X509_NAME) *authorities = SSL_get0_peer_CA_list(ssl);
    const STACK_OF(SSL_CIPHER) *ciphers = SSL_get_client_ciphers(ssl);
    const X509 *peer = SSL_get0_peer_certificate(ssl);
    size_t bytes =
        LIST_ENTRY_BYTES * (size_t)SSL_get_sigalgs(ssl, -1, NULL, NULL, NULL, NULL, NULL);

    if (ciphers)
        bytes += LIST_ENTRY_BYTES * (size_t)sk_SSL_CIPHER_num(ciphers);
    for (int i = 0; i < sk_X509_NAME_num(authorities); i++)
        bytes += NAME_PART_BYTES *
                 (1 + (size_t)X509_NAME_entry_count(sk_X509_NAME_value(authorities, i)));
    const int der_len = peer ? i2d_X509(peer, NULL) : 0;
    if (der_len > 0)
        bytes += CERTIFICATE_BYTES + COPIES_OF_CERTIFICATE * (size_t)der_len;
    return bytes;
}

void tls_memory_settle(struct tls_session *session)
{
    if (!session->has_new_messages)
        return;
    session->has_new_messages = false;
    if (SSL_is_init_finished(session->ssl))
        SSL_set_msg_callback(session->ssl, NULL);
    drop_chain(SSL_get_peer_cert_chain(session->ssl));
    drop_chain(SSL_get0_verified_chain(session->ssl));
    session->parsed_bytes = parsed_bytes(session->ssl);
}

/* The state changes when a message's header has been read. These states follow a flight of our
 * own, or belong to short messages. */
static bool may_hold_long_message(const SSL *ssl)
{
    switch (SSL_get_state(ssl)) {
    case TLS_ST_BEFORE:
    case TLS_ST_OK:
    case TLS_ST_EARLY_DATA:
    case TLS_ST_CW_CLNT_HELLO:
    case TLS_ST_CW_FINISHED:
    case TLS_ST_CR_CHANGE:
    case TLS_ST_SW_SRVR_DONE:
    case TLS_ST_SW_FINISHED:
    case TLS_ST_SR_KEY_EXCH:
    case TLS_ST_SR_CHANGE:
        return false;
    default:
        return true;
    }
}

size_t tls_memory(const struct tls_session *session)
{
    size_t bytes = sizeof *session + TLS_NAME_MAX;

    if (!session->ssl)
        return bytes;
    bytes += SESSION_BYTES + session->parsed_bytes + session->ticket_bytes +
             COPIES_KEPT * session->copied_bytes;
    if (session->has_buffers)
        bytes += RECORD_BUFFERS_BYTES;
    if (!session->heard && !session->transcript_bytes)
        return bytes;
    if (OpenSSL_version_num() >= 0x30500000)
        bytes += ML_KEM_BYTES;
    if (SSL_in_init(session->ssl))
        bytes +=
            HANDSHAKE_BYTES + (may_hold_long_message(session->ssl) ? LONGEST_MESSAGE_BYTES : 0U);
    if (!session->established)
        bytes += COPIES_IN_HANDSHAKE * session->transcript_bytes;
    return bytes;
}
