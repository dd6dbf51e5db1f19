#include "tests/support/tls/certificate.h"

#include "tests/support/guard.h"
#include "tests/support/scratch.h"

#if WITH_TLS

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <stdio.h>
#include <string.h>

enum { HOUR_S = 3600, DAY_S = 24 * HOUR_S };

static FILE *must_open(const char *path, const char *mode)
{
    FILE *file = fopen(path, mode);
    assert_non_null(file);
    return file;
}

static void extend(X509 *subject, X509 *issuer, int kind, const char *value)
{
    X509V3_CTX context;

    X509V3_set_ctx(&context, issuer, subject, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, kind, value);
    assert_non_null(extension);
    assert_true(X509_add_ext(subject, extension, -1));
    X509_EXTENSION_free(extension);
}

static X509 *draft(const certificate_request *request, EVP_PKEY *key)
{
    static long serial;
    const char *name = request->common_name ? request->common_name : "test";
    X509 *made = X509_new();
    X509_NAME *subject = X509_NAME_new();

    X509_set_version(made, X509_VERSION_3);
    ASN1_INTEGER_set(X509_get_serialNumber(made), ++serial);
    X509_gmtime_adj(X509_getm_notBefore(made), request->begins_s ? request->begins_s : -HOUR_S);
    X509_gmtime_adj(X509_getm_notAfter(made), request->ends_s ? request->ends_s : DAY_S);
    assert_true(X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_UTF8,
                                           (const unsigned char *)name, -1, -1, 0));
    assert_true(X509_set_subject_name(made, subject));
    X509_NAME_free(subject);
    assert_true(X509_set_pubkey(made, key));
    extend(made, made, NID_subject_key_identifier, "hash");
    if (request->names) {
        if (*request->names)
            extend(made, made, NID_subject_alt_name, request->names);
    } else {
        extend(made, made, NID_basic_constraints, "critical,CA:TRUE");
        extend(made, made, NID_key_usage, "critical,keyCertSign");
    }
    return made;
}

static void sign(X509 *made, X509 *issuer, EVP_PKEY *issuer_key)
{
    assert_true(X509_set_issuer_name(made, X509_get_subject_name(issuer)));
    extend(made, issuer, NID_authority_key_identifier, "keyid:always");
    assert_true(X509_sign(made, issuer_key, EVP_sha256()));
}

static EVP_PKEY *read_key(const certificate *owner)
{
    FILE *file = must_open(owner->key_file, "re");
    EVP_PKEY *key = PEM_read_PrivateKey(file, NULL, NULL, NULL);

    fclose(file);
    return key;
}

static EVP_PKEY *key_for(const certificate_request *request)
{
    if (request->key_of)
        return read_key(request->key_of);
    if (request->rsa_bits)
        return EVP_RSA_gen(request->rsa_bits);
    return EVP_EC_gen(request->curve ? request->curve : "P-256");
}

static void sign_by(X509 *made, const certificate *issuer)
{
    FILE *cert_file = must_open(issuer->cert_file, "re");
    X509 *signer = PEM_read_X509(cert_file, NULL, NULL, NULL);
    EVP_PKEY *key = read_key(issuer);

    fclose(cert_file);
    sign(made, signer, key);
    X509_free(signer);
    EVP_PKEY_free(key);
}

static void save(const certificate *files, const certificate_request *request, X509 *made,
                 EVP_PKEY *key)
{
    const char *secret = request->passphrase;
    FILE *file = must_open(files->key_file, "we");

    assert_true(PEM_write_PrivateKey(file, key, secret ? EVP_aes_128_cbc() : NULL,
                                     (const unsigned char *)secret,
                                     secret ? (int)strlen(secret) : 0, NULL, NULL));
    fclose(file);

    file = must_open(files->cert_file, "we");
    assert_true(PEM_write_X509(file, made));
    if (request->issuer && !request->issuer->is_root) {
        size_t len;
        const char *chain = scratch_read(request->issuer->cert_file, &len);
        fwrite(chain, 1, len, file);
    }
    fclose(file);
}

const certificate *certificate_new(certificate_request request)
{
    certificate *files = guard_alloc(sizeof *files);
    EVP_PKEY *key = key_for(&request);
    X509 *made = draft(&request, key);

    *files = (certificate){scratch_path("cert.pem"), scratch_path("key.pem"), !request.issuer};
    if (request.issuer)
        sign_by(made, request.issuer);
    else
        sign(made, made, key);
    save(files, &request, made, key);
    X509_free(made);
    EVP_PKEY_free(key);
    return files;
}

#else

const certificate *certificate_new(certificate_request request)
{
    static const certificate none;

    (void)request;
    print_message("This build has no TLS (WITH_TLS=0).\n");
    skip();
    return &none;
}

#endif

const certificate *certificate_local(void)
{
    return certificate_new((certificate_request){.common_name = "localhost", .names = LOCAL_NAMES});
}

const certificate *certificate_authority(const char *name)
{
    return certificate_new((certificate_request){.common_name = name});
}

const certificate *certificate_issue(const certificate *issuer, const char *name, const char *names)
{
    return certificate_new((certificate_request){name, names, .issuer = issuer});
}
