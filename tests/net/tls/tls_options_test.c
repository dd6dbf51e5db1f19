/* What a TLS context refuses, and how it says so. */
#include "tests/support/suite.h"
#include "tests/support/tls/tls_peer.h"

static void expect_sentence(int result, int error, const char *words)
{
    assert_int_equal(result, error);
    assert_holds(lull_error(), words);
}

static void server_refuses(lull_tls_options options, int error, const char *words)
{
    lull_tls *tls = (lull_tls *)&options;

    expect_sentence(lull_tls_server_new(&tls, &options), error, words);
    assert_null(tls);
}

static void client_refuses(lull_tls_options options, int error, const char *words)
{
    lull_tls *tls;

    expect_sentence(lull_tls_client_new(&tls, &options), error, words);
}

static lull_tls_options with_files(const char *cert_file, const char *key_file)
{
    return (lull_tls_options){.cert_file = cert_file, .key_file = key_file};
}

static const char *file_of(const char *text)
{
    const char *path = scratch_path("file.pem");

    scratch_write(path, text, strlen(text));
    return path;
}

TEST(a_build_without_tls_says_so)
{
    if (WITH_TLS)
        skip();
    server_refuses(with_files("cert.pem", "key.pem"), -ENOTSUP, "WITH_TLS=0");
    client_refuses((lull_tls_options){0}, -ENOTSUP, "WITH_TLS=0");
}

TEST(a_file_that_cannot_be_read_is_named)
{
    const certificate *good = certificate_local();
    const char *missing = scratch_path("missing.pem");

    server_refuses(with_files(missing, good->key_file), -ENOENT,
                   scratch_text("cannot open the certificate file %s: No such file", missing));
    server_refuses(with_files(good->cert_file, missing), -ENOENT, "cannot open the key file");
    server_refuses(with_files(scratch_path(""), NULL), -EISDIR, "cannot read the certificate");
    server_refuses(with_files("/dev/zero", NULL), -EFBIG, "too large");
    client_refuses((lull_tls_options){.ca_file = missing}, -ENOENT, "cannot open the CA file");
}

TEST(a_file_of_the_wrong_kind_is_named)
{
    const certificate *good = certificate_local();
    const char *text = scratch_read_text(good->cert_file);

    server_refuses(with_files(good->key_file, good->cert_file), -EINVAL, "holds no certificate");
    server_refuses(with_files(good->cert_file, NULL), -EINVAL, "holds no private key");
    server_refuses(with_files(file_of(""), NULL), -EINVAL, "holds no certificate");
    server_refuses(with_files(file_of(scratch_text("%s%.200s", text, text)), good->key_file),
                   -EINVAL, "is damaged");
    client_refuses((lull_tls_options){.ca_file = good->key_file}, -EINVAL, "holds no certificate");
}

TEST(one_file_may_hold_both_in_either_order)
{
    const certificate *good = certificate_local();
    const char *cert = scratch_read_text(good->cert_file), *key = scratch_read_text(good->key_file);

    assert_non_null(server_context(with_files(file_of(scratch_text("%s%s", cert, key)), NULL)));
    assert_non_null(server_context(with_files(file_of(scratch_text("%s%s", key, cert)), NULL)));
}

TEST(a_wrong_key_is_refused_whatever_its_type)
{
    const certificate *good = certificate_local();
    const certificate *rsa = certificate_new((certificate_request){.rsa_bits = 512});

    server_refuses(with_files(good->cert_file, certificate_local()->key_file), -EINVAL,
                   "does not match the certificate");
    server_refuses(with_files(good->cert_file, rsa->key_file), -EINVAL, "does not match");
    server_refuses(presenting(rsa), -EINVAL, "key too small");
}

TEST(an_encrypted_key_is_refused_without_a_prompt)
{
    const certificate *locked = certificate_new((certificate_request){.passphrase = "secret"});

    server_refuses(presenting(locked), -EINVAL, "is encrypted");
}

TEST(a_certificate_outside_its_dates_is_refused)
{
    const certificate *old = certificate_new((certificate_request){.ends_s = -60});
    const certificate *early = certificate_new((certificate_request){.begins_s = 3600});
    lull_tls_options options = presenting(certificate_local());

    server_refuses(presenting(old), -EINVAL, "expired on 2");
    server_refuses(presenting(early), -EINVAL, "is not valid until 2");
    client_refuses(presenting(old), -EINVAL, "expired on 2");
    options.more_certificates = &(lull_tls_certificate){old->cert_file, old->key_file};
    options.more_certificate_count = 1;
    server_refuses(options, -EINVAL, scratch_text("%s expired", old->cert_file));
}

TEST(options_that_would_be_ignored_are_refused)
{
    const certificate *good = certificate_local();
    const char *file = good->cert_file;

    server_refuses((lull_tls_options){0}, -EINVAL, "needs a cert_file");
    server_refuses((lull_tls_options){file, .client_certificate_optional = true}, -EINVAL,
                   "needs a ca_file");
    server_refuses((lull_tls_options){file, .insecure_skip_verification = true}, -EINVAL,
                   "for TLS clients");
    server_refuses((lull_tls_options){file, .more_certificate_count = 1}, -EINVAL, "is NULL");
    client_refuses((lull_tls_options){.key_file = file}, -EINVAL, "no cert_file");
    client_refuses((lull_tls_options){.ca_file = file, .insecure_skip_verification = true}, -EINVAL,
                   "would ignore");
    expect_sentence(lull_tls_reload(client_context((lull_tls_options){.ca_file = file}), NULL),
                    -EINVAL, "cannot be NULL");

    const struct {
        lull_tls_options known;
        size_t later;
    } grown = {presenting(good), 1};
    lull_tls *tls;
    expect_sentence(lull_tls_server_new_sized(&tls, &grown.known, sizeof grown), -EINVAL, "lacks");
}

TEST(a_bad_alpn_list_is_refused)
{
    lull_tls_options options = presenting(certificate_local());
    const char *const lists[] = {"h2,", ",h2", "h2,,x", "h2 http/1.1", "\x02h2", " "};

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        options.alpn = lists[i];
        server_refuses(options, -EINVAL, "not a list such as");
    }
    options.alpn = scratch_text("%0256d", 0);
    server_refuses(options, -EINVAL, "longer than 255");
    options.alpn++;
    assert_non_null(server_context(options));
}

TEST(a_context_serves_only_its_own_side)
{
    const certificate *good = certificate_local();
    const lull_handler server = {.tls = server_context(presenting(good))};
    const lull_handler client = {.tls = client_context((lull_tls_options){0})};
    fixture *f = fixture_new();

    expect_sentence(lull_listen(fixture_runtime(f), "127.0.0.1:0", &client, NULL, NULL), -EINVAL,
                    "lull_tls_server_new");
    expect_sentence(
        lull_connect(fixture_worker(f, 0), peer_refusing()->address, &server, NULL, NULL), -EINVAL,
        "lull_tls_client_new");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_build_without_tls_says_so),
        GUARDED(a_file_that_cannot_be_read_is_named),
        GUARDED(a_file_of_the_wrong_kind_is_named),
        GUARDED(one_file_may_hold_both_in_either_order),
        GUARDED(a_wrong_key_is_refused_whatever_its_type),
        GUARDED(an_encrypted_key_is_refused_without_a_prompt),
        GUARDED(a_certificate_outside_its_dates_is_refused),
        GUARDED(options_that_would_be_ignored_are_refused),
        GUARDED(a_bad_alpn_list_is_refused),
        GUARDED(a_context_serves_only_its_own_side),
    };
    return RUN_SUITE(tests);
}
