/* Turns options into an SSL_CTX, and answers its questions during handshakes. */
#include "net/tls/openssl.h"

#include "runtime/memory/alloc.h"
#include "runtime/util/error.h"

#include <errno.h>
#include <string.h>

/* Forward secrecy and authenticated encryption, as TLS 1.3 always has and HTTP/2 demands. */
static const char TLS_1_2_CIPHERS[] = "ECDHE+AESGCM:ECDHE+CHACHA20";

static int no_memory(void)
{
    return error_set(-ENOMEM, "there is no memory for a TLS context");
}

static int parse_alpn(struct tls_profile *profile, const char *list)
{
    for (const char *at = list;; at++) {
        at += strspn(at, " ");
        size_t len = 0;
        while (tls_is_graphic(at[len]) && at[len] != ',')
            len++;
        if (profile->alpn_len + 1 + len > TLS_ALPN_MAX)
            return error_set(-EINVAL, "the alpn list is longer than %d bytes", TLS_ALPN_MAX - 1);
        profile->alpn[profile->alpn_len] = (unsigned char)len;
        memcpy(profile->alpn + profile->alpn_len + 1, at, len);
        memcpy(profile->alpn_names + profile->alpn_len, at, len);
        profile->alpn_len += 1 + (unsigned)len;
        at += len + strspn(at + len, " ");
        if (!len || (*at && *at != ','))
            return error_set(-EINVAL, "alpn is \"%s\", not a list such as \"h2,http/1.1\"", list);
        if (!*at)
            return 0;
    }
}

static int choose_alpn(SSL *ssl, const unsigned char **out, unsigned char *out_len,
                       const unsigned char *offered, unsigned offered_len, void *arg)
{
    const struct tls_profile *profile = arg;
    unsigned char *chosen;

    (void)ssl;
    if (SSL_select_next_proto(&chosen, out_len, profile->alpn, profile->alpn_len, offered,
                              offered_len) != OPENSSL_NPN_NEGOTIATED)
        return SSL_TLSEXT_ERR_ALERT_FATAL;
    *out = chosen;
    return SSL_TLSEXT_ERR_OK;
}

/* Programs log the name, so one that could forge a line is refused. */
static int check_server_name(SSL *ssl, int *alert, void *arg)
{
    const char *name = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);

    (void)arg;
    for (; name && *name; name++) {
        if (!tls_is_graphic(*name)) {
            *alert = SSL_AD_ILLEGAL_PARAMETER;
            return SSL_TLSEXT_ERR_ALERT_FATAL;
        }
    }
    return SSL_TLSEXT_ERR_OK;
}

static SSL_TICKET_RETURN judge_ticket(SSL *ssl, SSL_SESSION *ticket, const unsigned char *key_name,
                                      size_t key_name_len, SSL_TICKET_STATUS status, void *arg)
{
    (void)ssl, (void)key_name, (void)key_name_len, (void)arg;
    if (status != SSL_TICKET_SUCCESS && status != SSL_TICKET_SUCCESS_RENEW)
        return SSL_TICKET_RETURN_IGNORE_RENEW;
    return tls_ticket_outlived_peer(ticket) ? SSL_TICKET_RETURN_IGNORE_RENEW
                                            : SSL_TICKET_RETURN_USE;
}

static int keep_ticket(SSL *ssl, SSL_SESSION *ticket)
{
    struct tls_session *session = SSL_get_app_data(ssl);
    const unsigned char *bytes;

    SSL_SESSION_get0_ticket(ticket, &bytes, &session->ticket_bytes);
    if (session->profile->cache)
        tls_cache_put(session->profile->cache, session->host, ticket);
    return 0;
}

static int set_up_server(struct tls_profile *profile, const lull_tls_options *options)
{
    static const unsigned char OWNER[] = "lull";
    SSL_CTX *ctx = profile->ctx;

    SSL_CTX_set_options(ctx, SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA);
    SSL_CTX_set_tlsext_servername_callback(ctx, check_server_name);
    if (profile->alpn_len)
        SSL_CTX_set_alpn_select_cb(ctx, choose_alpn, profile);
    if (profile->identity_count > 1)
        SSL_CTX_set_cert_cb(ctx, tls_select_identity, profile);

    /* Tickets hold all the state, and tls_write() sends those of TLS 1.3. */
    SSL_CTX_set_num_tickets(ctx, 0);
    SSL_CTX_set_session_id_context(ctx, OWNER, sizeof OWNER);
    SSL_CTX_set_session_ticket_cb(ctx, NULL, judge_ticket, NULL);

    profile->verifies = options->ca_file != NULL;
    if (!profile->verifies)
        return 0;
    int demand = options->client_certificate_optional ? 0 : SSL_VERIFY_FAIL_IF_NO_PEER_CERT;
    SSL_CTX_set_verify(ctx, SSL_VERIFY_PEER | demand, NULL);
    return tls_authorities_load(ctx, options->ca_file, true);
}

static int set_up_client(struct tls_profile *profile, const lull_tls_options *options)
{
    SSL_CTX *ctx = profile->ctx;

    /* This call alone returns 0 for success. */
    if (SSL_CTX_set_alpn_protos(ctx, profile->alpn, profile->alpn_len) != 0)
        return no_memory();
    if (profile->resumes) {
        profile->cache = tls_cache_new();
        if (!profile->cache)
            return no_memory();
    }
    SSL_CTX_set_session_cache_mode(ctx, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
    SSL_CTX_sess_set_new_cb(ctx, keep_ticket);

    profile->verifies = !options->insecure_skip_verification;
    if (!profile->verifies)
        return 0;
    SSL_CTX_set_verify(ctx, SSL_VERIFY_PEER, NULL);
    if (options->ca_file)
        return tls_authorities_load(ctx, options->ca_file, false);
    return SSL_CTX_set_default_verify_paths(ctx) ? 0 : no_memory();
}

static int set_up_protocol(struct tls_profile *profile, bool client)
{
    SSL_CTX *ctx = profile->ctx = SSL_CTX_new(client ? TLS_client_method() : TLS_server_method());

    if (!ctx || !SSL_CTX_set_cipher_list(ctx, TLS_1_2_CIPHERS))
        return error_set(-EINVAL, "OpenSSL cannot make a context: %s", tls_library_reason());
    /* The system's configuration may ask for more. */
    if (SSL_CTX_get_min_proto_version(ctx) < TLS1_2_VERSION)
        SSL_CTX_set_min_proto_version(ctx, TLS1_2_VERSION);
    SSL_CTX_set_options(ctx, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
    if (!profile->resumes)
        SSL_CTX_set_options(ctx, SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(ctx, SSL_SESS_CACHE_OFF);
    /* Without NO_AUTO_CHAIN, every handshake would search the authorities for our own chain. */
    SSL_CTX_set_mode(ctx, SSL_MODE_NO_AUTO_CHAIN);
    /* Whatever is listed as an authority is one, though it be an intermediate. */
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(ctx), X509_V_FLAG_PARTIAL_CHAIN);
    return 0;
}

/* Each is tried at once, so that one that OpenSSL finds too weak does not wait for a handshake to
 * say so. Only the first stays in the context. */
static bool try_identity(SSL_CTX *ctx, const struct tls_identity *identity, bool first)
{
    if (first)
        return SSL_CTX_use_cert_and_key(ctx, identity->leaf, identity->key, identity->chain, 1);
    SSL *trial = SSL_new(ctx);
    bool usable =
        trial && SSL_use_cert_and_key(trial, identity->leaf, identity->key, identity->chain, 1);
    SSL_free(trial);
    return usable;
}

static int load_identities(struct tls_profile *profile, const lull_tls_options *options)
{
    const lull_tls_certificate first = {options->cert_file, options->key_file};

    for (size_t i = 0; i < profile->identity_count; i++) {
        const lull_tls_certificate *files = i ? &options->more_certificates[i - 1] : &first;
        if (!files->cert_file)
            return error_set(-EINVAL, "more_certificates[%zu] has no cert_file", i - 1);
        int error = tls_identity_load(&profile->identities[i], files);
        if (error)
            return error;
        if (!try_identity(profile->ctx, &profile->identities[i], i == 0))
            return error_set(-EINVAL, "the certificate in %s cannot be used: %s", files->cert_file,
                             tls_library_reason());
    }
    return 0;
}

int tls_profile_new(struct tls_profile **out, const lull_tls_options *options, bool client)
{
    size_t count = options->cert_file ? 1 + options->more_certificate_count : 0;
    struct tls_profile *profile = mem_zalloc(sizeof *profile + count * sizeof *profile->identities);

    if (!profile)
        return no_memory();
    atomic_init(&profile->refs, 1);
    profile->identity_count = count;
    profile->resumes = !options->no_resumption;

    errno = 0;
    int error = options->alpn && *options->alpn ? parse_alpn(profile, options->alpn) : 0;
    if (!error)
        error = set_up_protocol(profile, client);
    if (!error)
        error = load_identities(profile, options);
    if (!error)
        error = client ? set_up_client(profile, options) : set_up_server(profile, options);
    /* Deep in OpenSSL, a failed allocation comes out as a bad file or a missing algorithm. */
    if (error == -EINVAL && errno == ENOMEM)
        error = no_memory();
    if (error)
        tls_profile_unref(profile);
    else
        *out = profile;
    return error;
}

void tls_profile_unref(struct tls_profile *profile)
{
    /* Each release pairs with the acquire of the last one. */
    if (atomic_fetch_sub_explicit(&profile->refs, 1, memory_order_acq_rel) != 1)
        return;
    SSL_CTX_free(profile->ctx);
    tls_cache_free(profile->cache);
    for (size_t i = 0; i < profile->identity_count; i++)
        tls_identity_clear(&profile->identities[i]);
    mem_free(profile);
}
