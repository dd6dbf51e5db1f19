/* Picks a server's certificate for a client, by the name that it asks for and the keys that it can
 * use. */
#include "net/tls/openssl.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* The lowest wins. The first three add up, for a certificate that has the name. */
enum {
    RANK_WILDCARD = 1,
    RANK_EXPIRED = 2,
    RANK_UNUSABLE = 4,
    RANK_LIKE_DEFAULT = 8, /* it shares a name with the default, which cannot serve this client */
    RANK_NONE
};

/* The signature schemes of TLS 1.3 for the usual keys (RFC 8446, 4.2.3). */
static const struct scheme {
    unsigned code;
    int key_type, curve;
} SCHEMES[] = {
    {0x0403, EVP_PKEY_EC, NID_X9_62_prime256v1}, {0x0503, EVP_PKEY_EC, NID_secp384r1},
    {0x0603, EVP_PKEY_EC, NID_secp521r1},        {0x0804, EVP_PKEY_RSA, NID_undef},
    {0x0805, EVP_PKEY_RSA, NID_undef},           {0x0806, EVP_PKEY_RSA, NID_undef},
    {0x0807, EVP_PKEY_ED25519, NID_undef},       {0x0808, EVP_PKEY_ED448, NID_undef},
    {0x0809, EVP_PKEY_RSA_PSS, NID_undef},       {0x080a, EVP_PKEY_RSA_PSS, NID_undef},
    {0x080b, EVP_PKEY_RSA_PSS, NID_undef},
};

static int curve_of(const EVP_PKEY *key)
{
    char name[64];

    if (EVP_PKEY_get_base_id(key) != EVP_PKEY_EC ||
        !EVP_PKEY_get_group_name(key, name, sizeof name, NULL))
        return NID_undef;
    return OBJ_txt2nid(name);
}

/* TLS 1.2 also has PKCS #1 signatures, and does not tie a curve to a hash. A key that is not in the
 * table is left for OpenSSL to judge. */
static bool accepts_signature(SSL *ssl, int key_type, int curve)
{
    const bool modern = SSL_version(ssl) >= TLS1_3_VERSION;
    const int count = SSL_get_sigalgs(ssl, -1, NULL, NULL, NULL, NULL, NULL);
    bool known = false;

    for (size_t s = 0; s < sizeof SCHEMES / sizeof *SCHEMES; s++) {
        if (SCHEMES[s].key_type != key_type || SCHEMES[s].curve != curve)
            continue;
        known = true;
        for (int i = 0; i < count; i++) {
            unsigned char low, high;
            int signer;
            SSL_get_sigalgs(ssl, i, &signer, NULL, NULL, &low, &high);
            if ((unsigned)(high << 8 | low) == SCHEMES[s].code || (!modern && signer == key_type))
                return true;
        }
    }
    return !known || !count;
}

static bool shares_cipher(SSL *ssl, int key_type)
{
    const bool rsa = key_type == EVP_PKEY_RSA || key_type == EVP_PKEY_RSA_PSS;
    const STACK_OF(SSL_CIPHER) *offered = SSL_get_client_ciphers(ssl), *own = SSL_get_ciphers(ssl);

    for (int i = 0; i < sk_SSL_CIPHER_num(own); i++) {
        const SSL_CIPHER *cipher = sk_SSL_CIPHER_value(own, i);
        if (SSL_CIPHER_get_auth_nid(cipher) != (rsa ? NID_auth_rsa : NID_auth_ecdsa))
            continue;
        for (int j = 0; j < sk_SSL_CIPHER_num(offered); j++)
            if (sk_SSL_CIPHER_value(offered, j) == cipher)
                return true;
    }
    return false;
}

static bool client_can_use(SSL *ssl, const struct tls_identity *identity)
{
    const int key_type = EVP_PKEY_get_base_id(identity->key), curve = curve_of(identity->key);

    if (!accepts_signature(ssl, key_type, curve))
        return false;
    /* In TLS 1.2 the cipher depends on the key, and its curve must be among the client's. */
    return SSL_version(ssl) >= TLS1_3_VERSION ||
           (shares_cipher(ssl, key_type) &&
            (!curve ||
             SSL_check_chain(ssl, identity->leaf, identity->key, NULL) & CERT_PKEY_EE_PARAM));
}

static bool is_name(const ASN1_STRING *own, const char *name)
{
    const size_t len = strlen(name);

    return (size_t)ASN1_STRING_length(own) == len &&
           !strncasecmp((const char *)ASN1_STRING_get0_data(own), name, len);
}

/* Compares text, so a wildcard matches only itself. X509_check_host() would decode the names anew
 * each time, and its wildcards refuse labels that other clients accept, such as "a_b". */
static bool has_name(const struct tls_identity *identity, const char *name)
{
    const X509_NAME *subject = X509_get_subject_name(identity->leaf);
    bool has_dns_names = false;

    for (int i = 0; i < sk_GENERAL_NAME_num(identity->names); i++) {
        const GENERAL_NAME *own = sk_GENERAL_NAME_value(identity->names, i);
        has_dns_names |= own->type == GEN_DNS;
        if (own->type == GEN_DNS && is_name(own->d.dNSName, name))
            return true;
    }
    for (int i = -1;
         !has_dns_names && (i = X509_NAME_get_index_by_NID(subject, NID_commonName, i)) >= 0;)
        if (is_name(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, i)), name))
            return true;
    return false;
}

static bool share_a_name(const struct tls_identity *a, const struct tls_identity *b)
{
    for (int i = 0; i < sk_GENERAL_NAME_num(a->names); i++)
        for (int j = 0; j < sk_GENERAL_NAME_num(b->names); j++)
            if (!GENERAL_NAME_cmp(sk_GENERAL_NAME_value(a->names, i),
                                  sk_GENERAL_NAME_value(b->names, j)))
                return true;
    return !a->names &&
           !X509_NAME_cmp(X509_get_subject_name(a->leaf), X509_get_subject_name(b->leaf));
}

/* What a client asks for. Each field may be empty. */
struct request {
    char name[TLS_NAME_MAX + 1], wildcard[TLS_NAME_MAX + 2];
    ASN1_OCTET_STRING *address; /* against RFC 6066, some clients send one as the name */
};

static void read_request(struct request *request, const SSL *ssl)
{
    const char *name = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
    size_t len = name ? strlen(name) : 0;

    len -= len && name[len - 1] == '.';
    if (!len || len > TLS_NAME_MAX)
        return;
    memcpy(request->name, name, len);
    request->address = a2i_IPADDRESS(request->name);
    const char *parent = strchr(request->name, '.');
    if (parent && parent != request->name && !request->address)
        snprintf(request->wildcard, sizeof request->wildcard, "*%s", parent);
}

static bool has_address(const struct tls_identity *identity, const ASN1_OCTET_STRING *address)
{
    for (int i = 0; address && i < sk_GENERAL_NAME_num(identity->names); i++) {
        const GENERAL_NAME *own = sk_GENERAL_NAME_value(identity->names, i);
        if (own->type == GEN_IPADD && !ASN1_OCTET_STRING_cmp(own->d.iPAddress, address))
            return true;
    }
    return false;
}

static unsigned char rank_by_name(SSL *ssl, const struct tls_identity *identity,
                                  const struct request *request)
{
    if (!*request->name)
        return RANK_NONE;
    const bool exact = has_name(identity, request->name) || has_address(identity, request->address);
    if (!exact && !(*request->wildcard && has_name(identity, request->wildcard)))
        return RANK_NONE;
    return (unsigned char)((exact ? 0 : RANK_WILDCARD) +
                           (tls_has_expired(identity->leaf) ? RANK_EXPIRED : 0) +
                           (client_can_use(ssl, identity) ? 0 : RANK_UNUSABLE));
}

static bool can_serve(SSL *ssl, const struct tls_identity *identity)
{
    return !tls_has_expired(identity->leaf) && client_can_use(ssl, identity);
}

/* Fills in `ranks`, and returns the best. RANK_NONE leaves the default, which is in the context. */
static unsigned rank_all(SSL *ssl, const struct tls_profile *profile, unsigned char *ranks)
{
    const struct tls_identity *identities = profile->identities;
    struct request request = {0};
    unsigned best = RANK_NONE;

    read_request(&request, ssl);
    for (size_t i = 0; i < profile->identity_count; i++) {
        ranks[i] = rank_by_name(ssl, &identities[i], &request);
        best = ranks[i] < best ? ranks[i] : best;
    }
    ASN1_OCTET_STRING_free(request.address);
    if (best != RANK_NONE || can_serve(ssl, &identities[0]))
        return best;
    for (size_t i = 1; i < profile->identity_count; i++)
        if (share_a_name(&identities[0], &identities[i]) && can_serve(ssl, &identities[i]))
            best = ranks[i] = RANK_LIKE_DEFAULT;
    return best;
}

/* OpenSSL holds one certificate for each type of key, and picks the type that it prefers. Going
 * backwards leaves the first of each type. */
int tls_select_identity(SSL *ssl, void *arg)
{
    const struct tls_profile *profile = arg;
    unsigned char ranks[1 + LULL_TLS_MORE_CERTIFICATES_MAX];
    const unsigned best = rank_all(ssl, profile, ranks);

    if (best == RANK_NONE)
        return 1;
    SSL_certs_clear(ssl);
    for (size_t i = profile->identity_count; i-- > 0;) {
        const struct tls_identity *identity = &profile->identities[i];
        if (ranks[i] == best &&
            !SSL_use_cert_and_key(ssl, identity->leaf, identity->key, identity->chain, 1))
            return 0;
    }
    return 1;
}
