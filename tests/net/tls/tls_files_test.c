/* A file as people save it loads whole, or is refused with the cause. */
#include "tests/support/tls/tls_meeting.h"

#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <stdio.h>

#define END_LINE "-----END CERTIFICATE-----\n"
#define BOM "\xef\xbb\xbf"

/* A client that trusts only the root needs every certificate below it. */
static struct {
    const certificate *root, *upper, *lower, *leaf;
    const char *root_pem, *upper_pem, *lower_pem, *leaf_pem, *key_pem;
} ours;

/* The certificate alone, without its issuers. */
static const char *pem_of(const certificate *own)
{
    const char *text = scratch_read_text(own->cert_file);

    return scratch_text("%.*s" END_LINE, (int)(strstr(text, END_LINE) - text), text);
}

static void make_ours(void)
{
    ours.root = certificate_authority("root");
    ours.upper = certificate_issue(ours.root, "upper", NULL);
    ours.lower = certificate_issue(ours.upper, "lower", NULL);
    ours.leaf = certificate_issue(ours.lower, "leaf", LOCAL_NAMES);
    ours.root_pem = pem_of(ours.root);
    ours.upper_pem = pem_of(ours.upper);
    ours.lower_pem = pem_of(ours.lower);
    ours.leaf_pem = pem_of(ours.leaf);
    ours.key_pem = scratch_read_text(ours.leaf->key_file);
}

static const char *replaced(const char *text, const char *old, const char *new)
{
    char *out = guard_alloc(strlen(text) + occurrences(text, old) * strlen(new) + 1), *to = out;

    for (const char *next; (next = strstr(text, old)); text = next + strlen(old))
        to = stpcpy(mempcpy(to, text, (size_t)(next - text)), new);
    stpcpy(to, text);
    return out;
}

static const char *file_with(const void *bytes, size_t len)
{
    const char *path = scratch_path("file.pem");

    scratch_write(path, bytes, len);
    return path;
}

static const char *joined(const char *const *parts)
{
    const char *text = "";

    for (; *parts; parts++)
        text = scratch_text("%s%s", text, *parts);
    return file_with(text, strlen(text));
}

#define FILE_OF(...) joined(STRINGS(__VA_ARGS__))

/* The common names of the certificates that a server with these files sends, in order. */
static const char *chain_sent(fixture *f, const char *cert_file, const char *key_file)
{
    const lull_handler handler = {
        .tls = server_context((lull_tls_options){.cert_file = cert_file, .key_file = key_file})};
    tls_peer *end = tls_peer_connect(fixture_listen(f, &handler, NULL), 0);
    const STACK_OF(X509) *chain = SSL_get_peer_cert_chain(end->ssl);
    const char *names = "";

    for (int i = 0; i < sk_X509_num(chain); i++) {
        char name[100];
        X509_NAME_oneline(X509_get_subject_name(sk_X509_value(chain, i)), name, sizeof name);
        names = scratch_text("%s%s%s", names, i ? " " : "", name + strlen("/CN="));
    }
    return names;
}

static void expect_refused(lull_tls_options options, const char *words)
{
    lull_tls *tls;

    assert_int_equal(lull_tls_server_new(&tls, &options), -EINVAL);
    assert_holds(lull_error(), words);
}

static void expect_chain_refused(const char *cert_file, const char *words)
{
    expect_refused((lull_tls_options){.cert_file = cert_file, .key_file = ours.leaf->key_file},
                   words);
    assert_holds(lull_error(), cert_file);
}

TEST(any_layout_of_the_text_loads_whole)
{
    static const struct {
        const char *before, *line_break;
    } layouts[] = {
        {"    ", "\n    "},
        {"tls.crt: |\n\t", "\n\t"},
        {"\xc2\xa0", "\n\xc2\xa0"},
        {BOM, "\n"},
        {BOM, "\r\n"},
        {"", "\r"},
        {"", "\r\r\n"},
        {"", "  \n"},
        {"", "\n\n"},
        {"", " "},
        {"", ""},
        {"Bag Attributes\n    friendlyName: caf\xe9\nsubject=CN = x\n---\n", "\n"},
    };

    make_ours();
    fixture *f = meetings_begin();
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        const char *before = layouts[i].before, *line_break = layouts[i].line_break;
        const char *chain =
            FILE_OF(ours.leaf_pem, before, replaced(ours.lower_pem, "\n", line_break), before,
                    replaced(ours.upper_pem, "\n", line_break));
        const char *key = FILE_OF(before, replaced(ours.key_pem, "\n", line_break));
        const char *authorities = FILE_OF(pem_of(certificate_authority("other")), before,
                                          replaced(ours.root_pem, "\n", line_break));

        assert_string_equal(chain_sent(f, chain, key), "leaf lower upper");
        agree(server_context(presenting(ours.leaf)),
              client_context((lull_tls_options){.ca_file = authorities}), NULL);
    }
}

TEST(a_block_that_is_commented_out_stays_out)
{
    make_ours();
    const char *authorities = FILE_OF(pem_of(certificate_authority("other")), "# ",
                                      replaced(ours.root_pem, "\n", "\n# "));

    meetings_begin();
    lull_tls *client = client_context((lull_tls_options){.ca_file = authorities});
    expect_refusal(&meet(server_context(presenting(ours.leaf)), client, NULL)->client,
                   "not trusted");
}

TEST(a_chain_is_sent_in_order_and_without_repeats)
{
    make_ours();
    const char *leaf = ours.leaf_pem, *lower = ours.lower_pem, *upper = ours.upper_pem;
    const char *key = ours.leaf->key_file, *stranger = pem_of(certificate_authority("stranger"));
    const char *const files[] = {
        FILE_OF(upper, lower, leaf),           FILE_OF(leaf, upper, lower),
        FILE_OF(lower, leaf, upper),           FILE_OF(leaf, leaf, lower, upper, lower),
        FILE_OF(leaf, stranger, lower, upper),
    };

    fixture *f = meetings_begin();
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_string_equal(chain_sent(f, files[i], key), "leaf lower upper");
    assert_string_equal(chain_sent(f, FILE_OF(ours.root_pem, upper, lower, leaf), key),
                        "leaf lower upper root");

    const certificate *crossed = certificate_new((certificate_request){
        "upper", .issuer = certificate_authority("older"), .key_of = ours.upper});
    assert_string_equal(chain_sent(f, FILE_OF(leaf, upper, pem_of(crossed), lower), key),
                        "leaf lower upper upper");
}

TEST(a_renewed_certificate_wins_over_its_expired_self)
{
    make_ours();
    const char *old_leaf = pem_of(certificate_new(
        (certificate_request){"old", LOCAL_NAMES, ours.lower, .ends_s = -60, .key_of = ours.leaf}));
    const char *old_lower = pem_of(certificate_new(
        (certificate_request){"lower", .issuer = ours.upper, .ends_s = -60, .key_of = ours.lower}));
    const char *chain = FILE_OF(old_leaf, old_lower, ours.leaf_pem, ours.lower_pem, ours.upper_pem);

    meetings_begin();
    lull_tls *server =
        server_context((lull_tls_options){.cert_file = chain, .key_file = ours.leaf->key_file});
    assert_string_equal(agree(server, trusting(ours.root), NULL)->client.subject, "CN=leaf");
    expect_chain_refused(FILE_OF(ours.leaf_pem, old_lower, ours.upper_pem),
                         "the intermediate certificate in");
    assert_holds(lull_error(), "expired on 2");
}

TEST(the_key_is_the_one_that_fits)
{
    static const char parameters[] =
        "-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n";
    make_ours();
    const certificate *second = certificate_local();
    const char *second_key = scratch_read_text(second->key_file);

    assert_string_equal(chain_sent(meetings_begin(), ours.leaf->cert_file,
                                   FILE_OF(second_key, parameters, ours.key_pem)),
                        "leaf lower upper");
    expect_refused((lull_tls_options){.cert_file = FILE_OF(ours.leaf_pem, ours.key_pem,
                                                           pem_of(second), second_key)},
                   "two certificates that each have a key");
    expect_refused(
        (lull_tls_options){.cert_file = ours.leaf->cert_file, .key_file = ours.lower->key_file},
        "does not match");
}

TEST(a_file_that_is_cut_anywhere_is_refused)
{
    make_ours();
    const char *whole = scratch_text("%s%s", ours.leaf_pem, ours.lower_pem);
    const char *path = scratch_path("cut.pem");

    for (size_t len = strlen(ours.leaf_pem) + strlen("-----B"); len < strlen(whole) - 1; len++) {
        scratch_write(path, whole, len);
        expect_chain_refused(path, "is damaged: line ");
    }
}

TEST(a_damaged_block_is_refused_with_its_line)
{
    static const struct {
        const char *old, *new, *words;
    } harms[] = {
        {"-----BEGIN", "----BEGIN", "line 1 is part of a PEM block"},
        {"-----", "\xe2\x80\x94\xe2\x80\x93", "line 1 is part of a PEM block"},
        {"-----BEGIN CERTIFICATE-----\n", "", "line 1 is part of a PEM block"},
        {"-----BEGIN", "> -----BEGIN", "line 1 is part of a PEM block"},
        {"BEGIN CERTIFICATE-----", "BEGIN CERTIFICATE----", "line 1 is not a whole BEGIN line"},
        {END_LINE, "", "line 1 begins a block that has no matching END"},
        {"END CERTIFICATE", "END PRIVATE KEY", "line 1 begins a block that has no matching END"},
        {"\n", "\\n", "line 1 has \\n in place of line breaks"},
        {"\nMII", "\n*MII", "line 2 has a character that is not base64"},
        {"\nMII", "\nMIIAAAA", "cannot be decoded (the CERTIFICATE on line 1)"},
        {"CERTIFICATE", "PKCS7", "holds a bundle"},
        {"CERTIFICATE", "X509 CRL", "revocation list"},
        {"CERTIFICATE", "CERTIFICATE CHAIN", "unknown kind"},
    };

    make_ours();
    for (size_t i = 0; i < COUNT_OF(harms); i++) {
        const char *file = FILE_OF(replaced(ours.lower_pem, harms[i].old, harms[i].new),
                                   ours.leaf_pem, ours.upper_pem);
        lull_tls_options options = presenting(ours.leaf);

        expect_chain_refused(file, harms[i].words);
        options.ca_file = file;
        expect_refused(options, harms[i].words);
    }
}

TEST(a_changed_character_is_found_by_the_signature)
{
    make_ours();
    char *lower = scratch_text("%s", ours.lower_pem);
    char *in_signature = strstr(lower, END_LINE) - 12;

    in_signature -= *in_signature == '\n';
    *in_signature = *in_signature == 'A' ? 'B' : 'A';
    expect_chain_refused(FILE_OF(ours.leaf_pem, lower, ours.upper_pem),
                         "does not bear the signature");
}

TEST(another_encoding_is_named)
{
    make_ours();
    const size_t ascii_len = strlen(ours.leaf_pem), len = ascii_len + 2 * strlen(ours.lower_pem);
    char *mixed = guard_alloc(len);

    memcpy(mixed, ours.leaf_pem, ascii_len);
    assert_non_null(server_context((lull_tls_options){.cert_file = file_with(mixed, ascii_len + 1),
                                                      .key_file = ours.leaf->key_file}));
    for (size_t i = 0; ours.lower_pem[i]; i++)
        mixed[ascii_len + 2 * i] = ours.lower_pem[i];
    expect_chain_refused(file_with(mixed, len), "UTF-16");

    const char *der = scratch_path("cert.der");
    expect_exit(child_spawn(STRINGS("openssl", "x509", "-in", ours.leaf->cert_file, "-outform",
                                    "DER", "-out", der),
                            NULL),
                0);
    expect_chain_refused(der, "looks like DER");
}

static const char *converted_key(const char *const *options)
{
    const char *argv[10] = {"openssl", "pkey", "-in", ours.leaf->key_file};

    for (size_t i = 0; options[i]; i++)
        argv[4 + i] = options[i];
    return FILE_OF(expect_exit(child_spawn(argv, NULL), 0));
}

TEST(a_key_in_another_form_loads_or_is_named)
{
    make_ours();
    lull_tls_options options = presenting(ours.leaf);

    options.key_file = converted_key(STRINGS("-traditional", "-text"));
    assert_non_null(server_context(options));
    options.key_file = converted_key(STRINGS("-traditional", "-aes128", "-passout", "pass:secret"));
    expect_refused(options, "is encrypted");
    options.key_file = FILE_OF(replaced(ours.key_pem, "PRIVATE", "OPENSSH PRIVATE"));
    expect_refused(options, "holds an SSH key");
    options.key_file = FILE_OF(replaced(ours.key_pem, "\nMI", "\nAAAAMI"));
    expect_refused(options, "is damaged");
}

TEST(a_set_up_that_could_serve_nobody_is_refused)
{
    make_ours();
    lull_tls_options options = presenting(ours.leaf);

    options.ca_file = certificate_new((certificate_request){.ends_s = -60})->cert_file;
    expect_refused(options, "every certificate in the CA file");

    const char *names = "DNS:localhost";
    for (int i = 0; i < 500; i++)
        names = scratch_text("%s,DNS:%0200d.test", names, i);
    expect_refused(presenting(certificate_issue(ours.lower, "vast", names)), "peers accept only");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(any_layout_of_the_text_loads_whole),
        GUARDED(a_block_that_is_commented_out_stays_out),
        GUARDED(a_chain_is_sent_in_order_and_without_repeats),
        GUARDED(a_renewed_certificate_wins_over_its_expired_self),
        GUARDED(the_key_is_the_one_that_fits),
        GUARDED(a_file_that_is_cut_anywhere_is_refused),
        GUARDED(a_damaged_block_is_refused_with_its_line),
        GUARDED(a_changed_character_is_found_by_the_signature),
        GUARDED(another_encoding_is_named),
        GUARDED(a_key_in_another_form_loads_or_is_named),
        GUARDED(a_set_up_that_could_serve_nobody_is_refused),
    };
    return RUN_SUITE(tests);
}
