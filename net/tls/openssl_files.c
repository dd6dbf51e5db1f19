/* Loads certificates and keys, with an error message for each way in which a file can be wrong. */
#include "net/tls/openssl.h"

#include "runtime/util/error.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <errno.h>
#include <string.h>

enum {
    DATE_MAX = 40,
    /* The names of a server's authorities go to each client in one message. The protocol has room
     * for 64 KiB, and Java refuses a message above 32 KiB. */
    ANNOUNCED_BYTES_MAX = 30 << 10,
};

static int no_memory(const char *path)
{
    return error_set_errno(-ENOMEM, "cannot load %s", path);
}

static int refuse_block(const struct tls_pem_block *block, const char *fault)
{
    return error_set(-EINVAL, "the %s file %s %s (the %s on line %u)", block->kind, block->path,
                     fault, block->label, block->line);
}

/* Without this, OpenSSL would prompt on the terminal. */
static int refuse_passphrase(char *buffer, int size, int writing, void *asked)
{
    (void)writing;
    if (size > 0)
        *buffer = '\0';
    *(bool *)asked = true;
    return -1;
}

static bool is_certificate(const char *label)
{
    return !strcmp(label, PEM_STRING_X509) || !strcmp(label, PEM_STRING_X509_OLD) ||
           !strcmp(label, PEM_STRING_X509_TRUSTED);
}

/* Keys, parameters and requests may share a file with certificates. These would be lost. */
static int check_other_block(const struct tls_pem_block *block)
{
    const char *label = block->label;

    if (strstr(label, "CRL"))
        return refuse_block(block, "holds a revocation list, which lull does not check");
    if (!strcmp(label, PEM_STRING_PKCS7) || !strcmp(label, PEM_STRING_PKCS7_SIGNED) ||
        !strcmp(label, PEM_STRING_CMS))
        return refuse_block(block, "holds a bundle; `openssl pkcs7 -print_certs` can unpack it");
    if (strcasestr(label, "CERT") && !strstr(label, "REQUEST"))
        return refuse_block(block, "holds a block of an unknown kind");
    return 0;
}

static int add_certificate(const struct tls_pem_block *block, void *certificates)
{
    bool asked = false;

    if (!is_certificate(block->label))
        return check_other_block(block);
    X509 *next = PEM_read_bio_X509_AUX(block->text, NULL, refuse_passphrase, &asked);
    if (!next)
        return refuse_block(block, "is damaged: a block cannot be decoded");
    if (sk_X509_push(certificates, next) > 0)
        return 0;
    X509_free(next);
    return no_memory(block->path);
}

/* `*out` needs freeing also after an error. */
static int read_certificates(STACK_OF(X509) * *out, const char *kind, const char *path)
{
    *out = sk_X509_new_null();
    const int error = *out ? tls_pem_each(kind, path, add_certificate, *out) : no_memory(path);

    if (!error && !sk_X509_num(*out))
        return error_set(-EINVAL, "the %s file %s holds no certificate in PEM form", kind, path);
    return error;
}

struct key_search {
    struct tls_identity *identity; /* its chain is still the whole file */
    const char *cert_path;
    int leaf_index;
    bool found_key, found_encrypted;
};

static int try_key(const struct tls_pem_block *block, void *arg)
{
    struct key_search *search = arg;
    struct tls_identity *identity = search->identity;
    bool encrypted = block->encrypted;

    if (is_certificate(block->label))
        return 0;
    if (!strcmp(block->label, "OPENSSH PRIVATE KEY"))
        return refuse_block(block, "holds an SSH key; `ssh-keygen -p -m PKCS8` can convert it");
    /* A provider's key, such as a token's, may have any label. */
    EVP_PKEY *key = encrypted
                        ? NULL
                        : PEM_read_bio_PrivateKey(block->text, NULL, refuse_passphrase, &encrypted);
    search->found_encrypted |= encrypted;
    if (!key && !encrypted && strstr(block->label, "PRIVATE KEY"))
        return refuse_block(block, "is damaged: a block cannot be decoded");
    if (!key)
        return 0;

    search->found_key = true;
    const int index = tls_chain_find_leaf(identity->chain, key);
    if (index >= 0 && !identity->key) {
        identity->key = key;
        search->leaf_index = index;
        return 0;
    }
    EVP_PKEY_free(key);
    if (index >= 0 && index != search->leaf_index)
        return error_set(-EINVAL,
                         "%s holds two certificates that each have a key; give the second its own "
                         "file, in more_certificates",
                         search->cert_path);
    return 0;
}

/* Reads the key, and moves its certificate out of the chain. */
static int read_key(struct tls_identity *identity, const char *cert_path, const char *path)
{
    struct key_search search = {.identity = identity, .cert_path = cert_path};
    const int error = tls_pem_each("key", path, try_key, &search);

    ERR_clear_error();
    if (error)
        return error;
    if (identity->key) {
        identity->leaf = sk_X509_delete(identity->chain, search.leaf_index);
        return 0;
    }
    if (search.found_encrypted)
        return error_set(-EINVAL, "the key in %s is encrypted; `openssl pkey` can decrypt it",
                         path);
    if (search.found_key)
        return error_set(-EINVAL, "the key in %s does not match the certificate in %s", path,
                         cert_path);
    return error_set(-EINVAL, "%s holds no private key in PEM form", path);
}

static int check_dates(const X509 *certificate, const char *role, const char *path)
{
    char date[DATE_MAX];
    struct text text = text_over(date, sizeof date);

    if (tls_is_current(certificate))
        return 0;
    const bool expired = tls_has_expired(certificate);
    tls_describe_date(&text,
                      expired ? X509_get0_notAfter(certificate) : X509_get0_notBefore(certificate));
    return error_set(-EINVAL, "the %s in %s %s %s", role, path,
                     expired ? "expired on" : "is not valid until", date);
}

/* Clients use their own copy of a root, and may have another path from a higher intermediate. But
 * every path leads through the certificate's own issuer. */
static int check_issuer(const struct tls_identity *identity, const char *path)
{
    X509 *issuer = sk_X509_value(identity->chain, 0);

    if (!issuer || !tls_chain_names_issuer(identity->leaf, issuer) || tls_chain_is_root(issuer))
        return 0;
    return check_dates(issuer, "intermediate certificate", path);
}

int tls_identity_load(struct tls_identity *identity, const lull_tls_certificate *files)
{
    const char *path = files->cert_file;
    int error = read_certificates(&identity->chain, "certificate", path);

    if (!error && sk_X509_num(identity->chain) > TLS_CHAIN_MAX)
        error = error_set(-EINVAL, "%s holds more than %d certificates", path, TLS_CHAIN_MAX);
    if (!error)
        error = read_key(identity, path, files->key_file ? files->key_file : path);
    if (!error && EVP_PKEY_is_a(identity->key, "DSA"))
        error = error_set(-EINVAL, "the certificate in %s is for DSA, which no cipher uses", path);
    if (!error)
        error = check_dates(identity->leaf, "certificate", path);
    if (!error)
        error = tls_chain_arrange(identity, path);
    if (!error)
        error = check_issuer(identity, path);
    if (!error)
        identity->names = X509_get_ext_d2i(identity->leaf, NID_subject_alt_name, NULL, NULL);
    ERR_clear_error();
    return error;
}

void tls_identity_clear(struct tls_identity *identity)
{
    X509_free(identity->leaf);
    sk_X509_pop_free(identity->chain, X509_free);
    EVP_PKEY_free(identity->key);
    GENERAL_NAMES_free(identity->names);
}

/* The names help a client to choose among its certificates. With no names it may send any, while a
 * part of them would make the clients of the rest send none. */
static bool announce_authorities(SSL_CTX *ctx, const STACK_OF(X509) * authorities)
{
    size_t bytes = 0;

    for (int i = 0; i < sk_X509_num(authorities); i++)
        bytes += sizeof(uint16_t) +
                 (size_t)i2d_X509_NAME(X509_get_subject_name(sk_X509_value(authorities, i)), NULL);
    for (int i = 0; bytes <= ANNOUNCED_BYTES_MAX && i < sk_X509_num(authorities); i++)
        if (!SSL_CTX_add_client_CA(ctx, sk_X509_value(authorities, i)))
            return false;
    return true;
}

int tls_authorities_load(SSL_CTX *ctx, const char *path, bool announce)
{
    STACK_OF(X509) * authorities;
    int error = read_certificates(&authorities, "CA", path);
    bool all_expired = true;

    for (int i = 0; !error && i < sk_X509_num(authorities); i++) {
        X509 *authority = sk_X509_value(authorities, i);
        all_expired &= tls_has_expired(authority);
        if (!X509_STORE_add_cert(SSL_CTX_get_cert_store(ctx), authority))
            error = no_memory(path);
    }
    if (!error && all_expired)
        error = error_set(-EINVAL, "every certificate in the CA file %s has expired", path);
    if (!error && announce && !announce_authorities(ctx, authorities))
        error = no_memory(path);
    sk_X509_pop_free(authorities, X509_free);
    return error;
}
