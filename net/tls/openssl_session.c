/* A session: OpenSSL between the bytes that are fed and the sink. */
#include "net/tls/openssl.h"

#include "runtime/memory/alloc.h"
#include "sched/base.h"

#include <openssl/err.h>

#include <errno.h>
#include <pthread.h>
#include <string.h>

static pthread_once_t transport_once = PTHREAD_ONCE_INIT;
static BIO_METHOD *transport;

/* Running dry always means "later". Shown an EOF, OpenSSL would refuse to write what is queued. */
static int transport_read(BIO *bio, char *out, size_t room, size_t *len)
{
    struct tls_session *session = BIO_get_data(bio);

    BIO_clear_retry_flags(bio);
    *len = min_u64(room, session->fed_len);
    if (!*len) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(out, session->fed, *len);
    session->fed += *len;
    session->fed_len -= *len;
    return 1;
}

static int transport_write(BIO *bio, const char *bytes, size_t len, size_t *written)
{
    struct tls_session *session = BIO_get_data(bio);

    BIO_clear_retry_flags(bio);
    if (!session->sink_failed && !session->sink(session->arg, bytes, len))
        session->sink_failed = true;
    *written = session->sink_failed ? 0 : len;
    return !session->sink_failed;
}

static long transport_control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static void make_transport(void)
{
    transport = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "lull");
    if (!transport)
        return;
    BIO_meth_set_read_ex(transport, transport_read);
    BIO_meth_set_write_ex(transport, transport_write);
    BIO_meth_set_ctrl(transport, transport_control);
}

/* The queue is the thread's. SSL_get_error() would blame this session for what the program's own
 * use of OpenSSL left there. Looking costs far less than clearing. */
static void forget_errors(void)
{
    if (unlikely(ERR_peek_error()))
        ERR_clear_error();
}

static void begin_call(struct tls_session *session)
{
    forget_errors();
    session->has_buffers = true;
}

static struct text failure_text(struct tls_session *session)
{
    return text_over(session->failure, sizeof session->failure);
}

static int refuse(struct tls_session *session, const char *message)
{
    struct text text = failure_text(session);

    text_add(&text, "%s", message);
    return -EPROTO;
}

static int fail(struct tls_session *session)
{
    struct text text = failure_text(session);
    bool no_memory =
        session->sink_failed || ERR_GET_REASON(ERR_peek_error()) == ERR_R_MALLOC_FAILURE;

    if (no_memory)
        text_add(&text, "there is no memory for TLS");
    else
        tls_describe_failure(&text, session);
    ERR_clear_error();
    return no_memory ? -ENOMEM : -EPROTO;
}

/* OpenSSL checks no name if it is empty, and takes one with a leading dot for any subdomain. */
static const char *name_fault(const char *name)
{
    if (!*name)
        return "there is no name to verify the server's certificate with: set tls_name";
    if (strlen(name) > TLS_NAME_MAX)
        return "the name to verify the server's certificate with is too long";
    for (const char *at = name; *at; at++)
        if (*name == '.' || !tls_is_graphic(*at))
            return "the name to verify the server's certificate with is no host name or address";
    return NULL;
}

/* Certificates have no brackets, zones or final dots. */
static void copy_bare_host(char *out, const char *host)
{
    host += *host == '[';
    size_t len = strchr(host, ':') ? strcspn(host, "%]") : strlen(host);
    len -= len > 1 && host[len - 1] == '.';
    memcpy(out, host, len);
    out[len] = '\0';
}

/* False if there is no memory. A bad name fails the first read, where its error message is seen. */
static bool expect_host(struct tls_session *session)
{
    const struct tls_profile *profile = session->profile;
    SSL *ssl = session->ssl;
    const char *fault = name_fault(session->host);

    if (fault) {
        if (profile->verifies)
            refuse(session, fault);
        return true;
    }
    SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    bool is_address = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), session->host);
    if (!is_address && !(X509_VERIFY_PARAM_set1_host(SSL_get0_param(ssl), session->host, 0) &&
                         SSL_set_tlsext_host_name(ssl, session->host)))
        return false;

    SSL_SESSION *ticket = profile->cache ? tls_cache_take(profile->cache, session->host) : NULL;
    if (ticket)
        SSL_set_session(ssl, ticket);
    SSL_SESSION_free(ticket);
    return true;
}

static bool attach(struct tls_session *session, bool client)
{
    pthread_once(&transport_once, make_transport);
    SSL *ssl = session->ssl = SSL_new(session->profile->ctx);
    BIO *bio = ssl && transport ? BIO_new(transport) : NULL;

    if (!bio)
        return false;
    BIO_set_data(bio, session);
    BIO_set_init(bio, 1);
    SSL_set_bio(ssl, bio, bio);
    tls_memory_watch_handshake(session);
    if (!client) {
        SSL_set_accept_state(ssl);
        return true;
    }
    SSL_set_connect_state(ssl);
    return SSL_set_app_data(ssl, session) && expect_host(session);
}

int tls_open(struct tls_session **out, lull_tls *tls, const char *host, tls_sink *sink, void *arg)
{
    struct tls_session *session = mem_zalloc(sizeof *session + (host ? strlen(host) : 0) + 1);

    if (!session)
        return -ENOMEM;
    session->profile = tls_current_profile(tls);
    session->sink = sink;
    session->arg = arg;
    if (host)
        copy_bare_host(session->host, host);
    bool attached = attach(session, host != NULL);
    forget_errors();
    if (!attached) {
        tls_close(session);
        return -ENOMEM;
    }
    *out = session;
    return 0;
}

void tls_close(struct tls_session *session)
{
    SSL_free(session->ssl);
    tls_profile_unref(session->profile);
    mem_free(session->server_name);
    mem_free(session->peer_subject);
    mem_free(session);
}

void tls_feed(struct tls_session *session, const void *bytes, size_t len)
{
    session->fed = bytes;
    session->fed_len = len;
}

/* OpenSSL would wait for five bytes, and then speak of a wrong version number. 0x80 begins
 * a hello in the form of SSL 2. */
static bool begins_like_tls(unsigned char first)
{
    return first == SSL3_RT_HANDSHAKE || first == SSL3_RT_ALERT || first == 0x80;
}

static int shake_hands(struct tls_session *session)
{
    SSL *ssl = session->ssl;

    if (*session->failure)
        return -EPROTO;
    if (session->fed_len && !session->heard && !begins_like_tls(*session->fed))
        return refuse(session, "the peer does not speak TLS: it sent plain text");
    session->heard |= session->fed_len > 0;

    if (!session->fed_len && SSL_is_server(ssl))
        return 0;
    begin_call(session);
    const int why = SSL_get_error(ssl, SSL_do_handshake(ssl));
    if (why == SSL_ERROR_ZERO_RETURN)
        return refuse(session, "the peer gave up during the TLS handshake");
    if (why != SSL_ERROR_NONE && why != SSL_ERROR_WANT_READ)
        return fail(session);
    tls_memory_settle(session);
    if (why == SSL_ERROR_WANT_READ)
        return 0;
    session->established = true;
    session->owes_ticket =
        SSL_is_server(ssl) && session->profile->resumes && SSL_version(ssl) >= TLS1_3_VERSION;
    return 0;
}

int tls_read(struct tls_session *session, void *out)
{
    if (unlikely(!session->established)) {
        int error = shake_hands(session);
        if (error) { /* the connection may stay until the peer has read the alert */
            SSL_free(session->ssl);
            session->ssl = NULL;
        }
        if (!session->established)
            return error;
    }
    if (unlikely(session->peer_said_goodbye))
        session->fed_len = 0;
    /* OpenSSL does not read ahead, and `out` takes a whole record, so it has nothing in store. */
    if (!session->fed_len)
        return 0;

    begin_call(session);
    int len = SSL_read(session->ssl, out, TLS_RECORD_MAX);
    if (likely(len > 0))
        return len;
    switch (SSL_get_error(session->ssl, len)) {
    case SSL_ERROR_WANT_READ:
        return 0;
    case SSL_ERROR_ZERO_RETURN:
        if (tls_inside_message(session))
            return refuse(session, "the peer's TLS stream ended inside a message");
        session->peer_said_goodbye = true;
        session->fed_len = 0;
        return 0;
    default:
        return fail(session);
    }
}

/* Runs before a record for which the key may be worn out. */
static int renew_key(struct tls_session *session)
{
    SSL *ssl = session->ssl;

    if (SSL_version(ssl) >= TLS1_3_VERSION) {
        if (!SSL_key_update(ssl, SSL_KEY_UPDATE_NOT_REQUESTED))
            return fail(session);
        session->blocks_sealed = 0;
    } else if (SSL_CIPHER_get_cipher_nid(SSL_get_current_cipher(ssl)) == NID_chacha20_poly1305) {
        session->blocks_sealed = 0;
    } else if (session->blocks_sealed >= TLS_1_2_BLOCKS_MAX) {
        return refuse(session, "the connection has sent all that one AES-GCM key may seal, and "
                               "TLS 1.2 cannot change keys: connect again, or use TLS 1.3");
    }
    session->records_sealed = 0;
    return 0;
}

int tls_write(struct tls_session *session, const void *data, size_t len)
{
    begin_call(session);
    if (unlikely(session->records_sealed >= TLS_RECORDS_PER_KEY ||
                 session->blocks_sealed >= TLS_1_2_BLOCKS_MAX)) {
        const int error = renew_key(session);
        if (error)
            return error;
    }
    session->records_sealed++;
    session->blocks_sealed += (len + 15) / 16 + 1; /* the tag takes one */
    /* Sent any sooner, a ticket would lie unread at a client that only writes. Its close() would
     * then be a reset, which destroys the end of its own upload. */
    if (unlikely(session->owes_ticket)) {
        session->owes_ticket = false;
        SSL_new_session_ticket(session->ssl);
    }
    return SSL_write(session->ssl, data, (int)len) > 0 ? 0 : fail(session);
}

int tls_goodbye(struct tls_session *session)
{
    /* A second call would read, and take the peer's data for an error. */
    if (SSL_get_shutdown(session->ssl) & SSL_SENT_SHUTDOWN)
        return 0;
    begin_call(session);
    return SSL_shutdown(session->ssl) >= 0 ? 0 : fail(session);
}

/* SSL_MODE_RELEASE_BUFFERS would free and allocate for every record. Before 3.0.14, OpenSSL would
 * even free half of one. */
void tls_rest(struct tls_session *session)
{
    if (session->ssl && session->has_buffers && !tls_inside_record(session))
        session->has_buffers = !SSL_free_buffers(session->ssl);
}

bool tls_established(const struct tls_session *session)
{
    return session->established;
}

bool tls_peer_said_goodbye(const struct tls_session *session)
{
    return session->peer_said_goodbye;
}

/* A whole header with none of its body is not pending, and shows only in the state. */
bool tls_inside_record(const struct tls_session *session)
{
    const SSL *ssl = session->ssl;
    return ssl && (SSL_has_pending(ssl) || !strcmp(SSL_rstate_string(ssl), "RB"));
}

bool tls_inside_message(const struct tls_session *session)
{
    return session->established && SSL_in_init(session->ssl);
}

const char *tls_failure(const struct tls_session *session)
{
    return session->failure;
}
