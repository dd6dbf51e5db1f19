/* What a program may ask about a connection's session. */
#include "net/tls/openssl.h"

#include "net/tls/transport.h"
#include "runtime/memory/alloc.h"

#include <string.h>

static struct tls_session *settled(const lull_conn *conn)
{
    struct tls_session *session = tls_transport_session(conn);
    return session && session->established ? session : NULL;
}

const char *lull_conn_tls_version(const lull_conn *conn)
{
    const struct tls_session *session = settled(conn);
    return session ? SSL_get_version(session->ssl) : NULL;
}

const char *lull_conn_tls_alpn(const lull_conn *conn)
{
    const struct tls_session *session = settled(conn);
    const unsigned char *name;
    unsigned len;

    if (!session)
        return NULL;
    const struct tls_profile *profile = session->profile;
    SSL_get0_alpn_selected(session->ssl, &name, &len);
    for (unsigned at = 0; at < profile->alpn_len; at += 1U + profile->alpn[at])
        if (profile->alpn[at] == len && !memcmp(profile->alpn_names + at, name, len))
            return profile->alpn_names + at;
    return NULL;
}

/* OpenSSL's copy lives in its session, which each new ticket replaces. */
static const char *keep(char **slot, const char *text, size_t len)
{
    *slot = mem_zalloc(len + 1);
    if (*slot && len)
        memcpy(*slot, text, len);
    return *slot;
}

const char *lull_conn_tls_server_name(const lull_conn *conn)
{
    struct tls_session *session = settled(conn);

    if (!session || session->server_name)
        return session ? session->server_name : NULL;
    const char *name = SSL_get_servername(session->ssl, TLSEXT_NAMETYPE_host_name);
    return name ? keep(&session->server_name, name, strlen(name)) : NULL;
}

bool lull_conn_tls_resumed(const lull_conn *conn)
{
    const struct tls_session *session = settled(conn);
    return session && SSL_session_reused(session->ssl);
}

const char *lull_conn_tls_peer_subject(const lull_conn *conn)
{
    struct tls_session *session = settled(conn);

    if (!session || !session->profile->verifies)
        return NULL;
    const X509 *peer = SSL_get0_peer_certificate(session->ssl);
    if (!peer || session->peer_subject)
        return session->peer_subject;

    BIO *memory = BIO_new(BIO_s_mem());
    if (memory &&
        X509_NAME_print_ex(memory, X509_get_subject_name(peer), 0, XN_FLAG_RFC2253) >= 0) {
        char *text;
        long len = BIO_get_mem_data(memory, &text);
        keep(&session->peer_subject, text, (size_t)len);
    }
    BIO_free(memory);
    return session->peer_subject;
}
