/* Reading certificates and keys, with a sentence for each way in which a file can be wrong. */
#include "net/tls_openssl.h"

#include "runtime/error.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <errno.h>
#include <stdio.h>

enum { FILE_MAX = 16 << 20, DATE_MAX = 40 };

/* The file in memory, where OpenSSL can go back over it even if it came from a pipe. */
static int read_file(BIO **out, const char *kind, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set_errno(-errno, "cannot open the %s file %s", kind, path);
    setvbuf(file, NULL, _IONBF, 0);

    BIO *memory = BIO_new(BIO_s_secmem());
    char piece[4096];
    size_t len, total = 0;
    int error = memory ? 0 : -ENOMEM;
    while (!error && !feof(file)) {
        total += len = fread(piece, 1, sizeof piece, file);
        if (ferror(file))
            error = -errno;
        else if (total > FILE_MAX)
            error = -EFBIG;
        else if (len && BIO_write(memory, piece, (int)len) <= 0)
            error = -ENOMEM;
    }
    OPENSSL_cleanse(piece, sizeof piece);
    fclose(file);
    if (error) {
        BIO_free(memory);
        return error_set_errno(error, "cannot read the %s file %s", kind, path);
    }
    BIO_set_mem_eof_return(memory, 0);
    *out = memory;
    return 0;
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

/* `into` is empty, or NULL for lack of memory. */
static int read_certificates(STACK_OF(X509) * into, const char *kind, const char *path)
{
    BIO *file = NULL;
    bool asked = false;
    int error = read_file(&file, kind, path);
    if (error)
        return error;

    ERR_clear_error();
    for (X509 *next;
         !error && (next = PEM_read_bio_X509_AUX(file, NULL, refuse_passphrase, &asked));) {
        if (!into || !sk_X509_push(into, next)) {
            X509_free(next);
            error = error_set_errno(-ENOMEM, "cannot read the %s file %s", kind, path);
        }
    }
    BIO_free(file);
    if (error)
        return error;
    if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE)
        return error_set(-EINVAL, "the %s file %s is damaged: %s", kind, path,
                         tls_library_reason());
    ERR_clear_error();
    if (sk_X509_num(into) < 1)
        return error_set(-EINVAL, "the %s file %s holds no certificate in PEM form", kind, path);
    return 0;
}

static int read_key(EVP_PKEY **out, const char *path)
{
    BIO *file = NULL;
    bool asked = false;
    int error = read_file(&file, "key", path);
    if (error)
        return error;

    *out = PEM_read_bio_PrivateKey(file, NULL, refuse_passphrase, &asked);
    BIO_free(file);
    ERR_clear_error();
    if (*out)
        return 0;
    if (asked)
        return error_set(-EINVAL, "the key in %s is encrypted; `openssl pkey` can decrypt it",
                         path);
    return error_set(-EINVAL, "%s holds no private key in PEM form", path);
}

static int refuse_date(const char *path, const char *fault, const ASN1_TIME *date)
{
    char buffer[DATE_MAX];
    struct text text = text_over(buffer, sizeof buffer);

    tls_describe_date(&text, date);
    return error_set(-EINVAL, "the certificate in %s %s %s", path, fault, buffer);
}

int tls_identity_load(struct tls_identity *identity, const lull_tls_certificate *files)
{
    const char *path = files->cert_file, *key_path = files->key_file ? files->key_file : path;

    identity->chain = sk_X509_new_null();
    int error = read_certificates(identity->chain, "certificate", path);
    if (!error)
        error = read_key(&identity->key, key_path);
    if (error)
        return error;

    X509 *leaf = identity->leaf = sk_X509_shift(identity->chain);
    if (!X509_check_private_key(leaf, identity->key))
        return error_set(-EINVAL, "the key in %s does not match the %scertificate in %s", key_path,
                         sk_X509_num(identity->chain) ? "first " : "", path);
    if (X509_cmp_current_time(X509_get0_notAfter(leaf)) <= 0)
        return refuse_date(path, "expired on", X509_get0_notAfter(leaf));
    if (X509_cmp_current_time(X509_get0_notBefore(leaf)) >= 0)
        return refuse_date(path, "is not valid until", X509_get0_notBefore(leaf));
    return 0;
}

void tls_identity_clear(struct tls_identity *identity)
{
    X509_free(identity->leaf);
    sk_X509_pop_free(identity->chain, X509_free);
    EVP_PKEY_free(identity->key);
}

int tls_authorities_load(SSL_CTX *ctx, const char *path, bool announce)
{
    STACK_OF(X509) *authorities = sk_X509_new_null();
    int error = read_certificates(authorities, "CA", path);

    for (int i = 0; !error && i < sk_X509_num(authorities); i++) {
        X509 *authority = sk_X509_value(authorities, i);
        if (!X509_STORE_add_cert(SSL_CTX_get_cert_store(ctx), authority) ||
            (announce && !SSL_CTX_add_client_CA(ctx, authority)))
            error = error_set_errno(-ENOMEM, "cannot load the CA file %s", path);
    }
    sk_X509_pop_free(authorities, X509_free);
    return error;
}
