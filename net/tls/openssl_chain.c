/* Makes a chain of a file's certificates, which may come in any order, and more than once. */
#include "net/tls/openssl.h"

#include "runtime/util/error.h"

#include <errno.h>

enum { CHAIN_BYTES_MAX = SSL_MAX_CERT_LIST_DEFAULT - 1024 }; /* what OpenSSL's peers accept */

bool tls_chain_names_issuer(X509 *subject, X509 *issuer)
{
    return X509_check_issued(issuer, subject) == X509_V_OK;
}

bool tls_chain_is_root(X509 *certificate)
{
    return X509_self_signed(certificate, true) == 1;
}

static bool same_key(const X509 *a, const X509 *b)
{
    return X509_PUBKEY_eq(X509_get_X509_PUBKEY(a), X509_get_X509_PUBKEY(b)) == 1;
}

static bool has_signed(X509 *issuer, X509 *subject)
{
    return tls_chain_names_issuer(subject, issuer) &&
           X509_verify(subject, X509_get0_pubkey(issuer)) != 0;
}

static bool has_signed_another(const STACK_OF(X509) * all, X509 *issuer)
{
    for (int i = 0; i < sk_X509_num(all); i++)
        if (!same_key(sk_X509_value(all, i), issuer) && has_signed(issuer, sk_X509_value(all, i)))
            return true;
    return false;
}

/* A renewed certificate may follow the old one, with the same key. An issuer's key is taken for a
 * mistake. */
int tls_chain_find_leaf(const STACK_OF(X509) * all, const EVP_PKEY *key)
{
    int found = -1;

    for (int i = 0; i < sk_X509_num(all); i++) {
        X509 *candidate = sk_X509_value(all, i);
        if (!X509_check_private_key(candidate, key) || has_signed_another(all, candidate))
            continue;
        if (tls_is_current(candidate))
            return i;
        found = found < 0 ? i : found;
    }
    return found;
}

/* The index, from `first` on, of the subject's issuer: a current one, if there is a choice. */
static int find_issuer(const STACK_OF(X509) * chain, int first, X509 *subject)
{
    int found = -1;

    for (int i = first; i < sk_X509_num(chain); i++) {
        X509 *candidate = sk_X509_value(chain, i);
        if (!has_signed(candidate, subject))
            continue;
        if (tls_is_current(candidate))
            return i;
        found = found < 0 ? i : found;
    }
    return found;
}

static bool is_named_issuer_among(const STACK_OF(X509) * chain, int first, X509 *subject)
{
    for (int i = first; i < sk_X509_num(chain); i++)
        if (tls_chain_names_issuer(subject, sk_X509_value(chain, i)))
            return true;
    return false;
}

static void move_forward(STACK_OF(X509) * chain, int from, int to)
{
    X509 *moved = sk_X509_value(chain, from);

    for (int i = from; i > to; i--)
        (void)sk_X509_set(chain, i, sk_X509_value(chain, i - 1));
    (void)sk_X509_set(chain, to, moved);
}

/* For a certificate that is not on the path. An intermediate may lie on another one, as when it is
 * cross-signed. */
static bool is_useless(const struct tls_identity *identity, int index)
{
    X509 *certificate = sk_X509_value(identity->chain, index);

    for (int i = 0; i < index; i++)
        if (!X509_cmp(certificate, sk_X509_value(identity->chain, i)))
            return true;
    return same_key(certificate, identity->leaf) || tls_chain_is_root(certificate);
}

/* Many clients follow the chain only in order. Returns the length of the path, or an error. */
static int put_path_first(struct tls_identity *identity, const char *path)
{
    X509 *subject = identity->leaf;
    int len = 0;

    for (; !tls_chain_is_root(subject); len++) {
        const int index = find_issuer(identity->chain, len, subject);
        if (index < 0 && is_named_issuer_among(identity->chain, len, subject))
            return error_set(-EINVAL,
                             "the certificate file %s is damaged: a certificate does not bear the "
                             "signature of the issuer that comes with it",
                             path);
        if (index < 0)
            break;
        move_forward(identity->chain, index, len);
        subject = sk_X509_value(identity->chain, len);
    }
    return len;
}

int tls_chain_arrange(struct tls_identity *identity, const char *path)
{
    STACK_OF(X509) *chain = identity->chain;
    const int path_len = put_path_first(identity, path);

    if (path_len < 0)
        return path_len;
    for (int i = sk_X509_num(chain); i-- > path_len;)
        if (is_useless(identity, i))
            X509_free(sk_X509_delete(chain, i));

    long bytes = i2d_X509(identity->leaf, NULL);
    for (int i = 0; i < sk_X509_num(chain); i++)
        bytes += i2d_X509(sk_X509_value(chain, i), NULL);
    if (bytes > CHAIN_BYTES_MAX)
        return error_set(-EINVAL, "the chain in %s has %ld bytes, and peers accept only %d", path,
                         bytes, CHAIN_BYTES_MAX);
    return 0;
}
