/* What the OpenSSL files share. */
#ifndef NET_TLS_OPENSSL_H
#define NET_TLS_OPENSSL_H

#include "net/tls/tls.h"
#include "runtime/util/text.h"

#include <lull/tls.h>

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <stdatomic.h>
#include <time.h>

enum { TLS_NAME_MAX = 253, TLS_ALPN_MAX = 256, TLS_FAILURE_MAX = 256 };
enum { TLS_TICKETS = 1024, TLS_TICKETS_PER_NAME = 64 };
enum { TLS_CHAIN_MAX = 1024, TLS_PEM_LABEL_MAX = 64 };

/* One AES-GCM key may seal 2^24.5 full records (RFC 8446, 5.5; RFC 9325, 4.4). TLS 1.3 changes keys
 * well before that. TLS 1.2 cannot, so it goes to the limit, which is really one of AES blocks. */
#define TLS_RECORDS_PER_KEY (UINT64_C(1) << 23)
#define TLS_1_2_BLOCKS_MAX (UINT64_C(23726566) * (TLS_RECORD_MAX / 16 + 1))

struct tls_identity {
    X509 *leaf;
    STACK_OF(X509) * chain;
    EVP_PKEY *key;
    GENERAL_NAMES *names; /* the leaf's alternative names, or NULL */
};

/* One set of options, loaded. It never changes: a reload makes another, and a session keeps the
 * one that it began with. */
struct tls_profile {
    atomic_size_t refs;
    SSL_CTX *ctx;
    bool verifies;
    bool resumes;
    struct tls_cache *cache; /* a resuming client's */
    unsigned alpn_len;
    unsigned char alpn[TLS_ALPN_MAX]; /* as on the wire: each name after its length */
    char alpn_names[TLS_ALPN_MAX];    /* each name at the offset of that length, terminated */
    size_t identity_count;
    struct tls_identity identities[];
};

struct tls_session {
    SSL *ssl; /* NULL after a failed handshake */
    struct tls_profile *profile;
    tls_sink *sink;
    void *arg;
    const unsigned char *fed;
    size_t fed_len;
    bool heard, established, peer_said_goodbye, owes_ticket, sink_failed;
    uint64_t records_sealed, blocks_sealed; /* with the present key */
    /* For tls_memory(). */
    bool has_buffers, has_new_messages;
    size_t transcript_bytes, copied_bytes, parsed_bytes, ticket_bytes;
    char *server_name, *peer_subject; /* made on demand */
    char failure[TLS_FAILURE_MAX];
    char host[]; /* what a client expects */
};

/* openssl_context.c: the profile in force, with a reference for the caller. */
struct tls_profile *tls_current_profile(lull_tls *tls);

/* openssl_profile.c. On failure, this and the next three files set lull_error(). */
int tls_profile_new(struct tls_profile **out, const lull_tls_options *options, bool client);
void tls_profile_unref(struct tls_profile *profile);

/* openssl_files.c. An identity needs clearing also after an error. */
int tls_identity_load(struct tls_identity *identity, const lull_tls_certificate *files);
void tls_identity_clear(struct tls_identity *identity);
int tls_authorities_load(SSL_CTX *ctx, const char *path, bool announce);

/* openssl_pem.c: calls `visit` for each block, until it returns an error. `kind` says what the
 * file is for, in error messages. */
struct tls_pem_block {
    const char *kind, *path;
    unsigned line;
    char label[TLS_PEM_LABEL_MAX];
    bool encrypted; /* by its headers; `text` is then empty */
    BIO *text;      /* the block alone, in the standard layout */
};
typedef int tls_pem_fn(const struct tls_pem_block *block, void *arg);
int tls_pem_each(const char *kind, const char *path, tls_pem_fn *visit, void *arg);

/* openssl_chain.c */
int tls_chain_find_leaf(const STACK_OF(X509) * all, const EVP_PKEY *key); /* its index, or -1 */
int tls_chain_arrange(struct tls_identity *identity, const char *path);
bool tls_chain_names_issuer(X509 *subject, X509 *issuer); /* the signature is not checked */
bool tls_chain_is_root(X509 *certificate);

/* openssl_select.c: the certificate callback of a server, whose `arg` is its profile. */
int tls_select_identity(SSL *ssl, void *arg);

/* openssl_cache.c, all [any]: the latest tickets, by name. Both calls copy the
 * ticket, since OpenSSL spoils a session whose connection ends badly. */
struct tls_cache *tls_cache_new(void);
void tls_cache_free(struct tls_cache *cache);
void tls_cache_put(struct tls_cache *cache, const char *name, const SSL_SESSION *ticket);
SSL_SESSION *tls_cache_take(struct tls_cache *cache, const char *name);

/* openssl_memory.c. The second follows each step of the handshake: it frees what the messages
 * have left that is not needed, and counts the rest. */
void tls_memory_watch_handshake(struct tls_session *session);
void tls_memory_settle(struct tls_session *session);

/* openssl_failure.c */
const char *tls_library_reason(void); /* of the first error in this thread's queue */
void tls_describe_date(struct text *text, const ASN1_TIME *date);
void tls_describe_failure(struct text *text, const struct tls_session *session);

static inline bool tls_has_expired(const X509 *cert)
{
    return ASN1_TIME_cmp_time_t(X509_get0_notAfter(cert), time(NULL)) <= 0;
}

static inline bool tls_is_current(const X509 *cert)
{
    return ASN1_TIME_cmp_time_t(X509_get0_notBefore(cert), time(NULL)) <= 0 &&
           !tls_has_expired(cert);
}

/* A ticket stands for a verified certificate, and must not outlive it. */
static inline bool tls_ticket_outlived_peer(SSL_SESSION *ticket)
{
    const X509 *leaf = SSL_SESSION_get0_peer(ticket);
    return leaf && tls_has_expired(leaf);
}

static inline bool tls_is_graphic(char c)
{
    return c > ' ' && c <= '~';
}

#endif
