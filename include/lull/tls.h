/* TLS 1.2 and 1.3. Make a context, and name it in the handler's `tls`: the connection then behaves
 * like any other, and its counts are of plaintext. In a library built with WITH_TLS=0, the calls
 * that make a context return -ENOTSUP. */
#ifndef LULL_TLS_H
#define LULL_TLS_H

#include <lull/base.h>
#include <lull/conn.h>

LULL_BEGIN_DECLS

enum { LULL_TLS_MORE_CERTIFICATES_MAX = 1024 };

/* Both files are PEM. The first holds the certificate and any intermediates, in any order. The key
 * has no passphrase; NULL means that it is in the first file. */
typedef struct {
    const char *cert_file, *key_file;
} lull_tls_certificate;

/* The files are read during the call, and nothing here is needed after it. */
typedef struct {
    /* As in lull_tls_certificate. A server needs one; a client shows it when asked. */
    const char *cert_file, *key_file;

    /* For a server with several names. A client gets the certificate that has the name it asks for
     * (SNI), an exact one before a wildcard; if none has, the one above. */
    const lull_tls_certificate *more_certificates;
    size_t more_certificate_count;

    /* The authorities to trust, in PEM. For a client, NULL means the system's. A server that has
     * any demands a certificate from each client. */
    const char *ca_file;

    /* Application protocols, the preferred one first: "h2,http/1.1". A server refuses a client that
     * offers only others. */
    const char *alpn;

    /* For a server with a ca_file: also admit clients that show no certificate. */
    bool client_certificate_optional;

    /* Neither offer nor accept session tickets. */
    bool no_resumption;

    /* For a client: accept any certificate, so that anyone on the path can pose as the server. */
    bool insecure_skip_verification;
} lull_tls_options;

LULL_API int lull_tls_server_new_sized(lull_tls **out, const lull_tls_options *options,
                                       size_t size);
LULL_API int lull_tls_client_new_sized(lull_tls **out, const lull_tls_options *options,
                                       size_t size);
LULL_API int lull_tls_reload_sized(lull_tls *tls, const lull_tls_options *options, size_t size);

/* [any] A context for lull_listen(). Any number of listeners and runtimes may share it.
 * -EINVAL: bad options, a file that is not what it should be, a key that is not the certificate's,
 * or a certificate that is expired or not yet valid. -ENOENT, and open(2)'s other errors. -ENOMEM.
 * -ENOTSUP. */
static inline int lull_tls_server_new(lull_tls **out, const lull_tls_options *options)
{
    return lull_tls_server_new_sized(out, options, sizeof *options);
}

/* [any] A context for lull_connect(). It verifies the server's chain, and that the certificate has
 * the handler's tls_name or else the host that was dialled. options may be NULL. Errors as
 * lull_tls_server_new(). */
static inline int lull_tls_client_new(lull_tls **out, const lull_tls_options *options)
{
    return lull_tls_client_new_sized(out, options, sizeof *options);
}

/* [any] Replaces all of the options, for connections that begin from now on; earlier sessions are
 * not resumed. After an error, the old options stay in force. It reads files, so a worker should
 * leave it to lull_offload(). Errors as lull_tls_server_new(). */
static inline int lull_tls_reload(lull_tls *tls, const lull_tls_options *options)
{
    return lull_tls_reload_sized(tls, options, sizeof *options);
}

/* [any] Listeners and connections that use the context keep it alive. NULL is harmless. */
LULL_API void lull_tls_free(lull_tls *tls);

/* What the handshake settled. Each gives NULL or false if there is no such thing, no TLS, or no
 * complete handshake. The text is printable ASCII, and lasts as long as the connection. */
LULL_API const char *lull_conn_tls_version(const lull_conn *conn); /* "TLSv1.3" */
LULL_API const char *lull_conn_tls_alpn(const lull_conn *conn);
LULL_API const char *lull_conn_tls_server_name(const lull_conn *conn); /* the client's SNI */
LULL_API bool lull_conn_tls_resumed(const lull_conn *conn);

/* The subject of the peer's certificate as in RFC 2253, such as "CN=billing,O=Example". NULL also
 * if the certificate was not verified, or memory ran out. */
LULL_API const char *lull_conn_tls_peer_subject(const lull_conn *conn);

LULL_END_DECLS

#endif
