/* The h2 example under curl and h2load. */
#include "tests/support/process/example.h"
#include "tests/support/tls/certificate.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { PIECE = 64 << 10, LOAD_FILE = 3 * PIECE };

typedef struct {
    const char *root; /* the file "secret" lies beside it */
    const certificate *identity;
    child *server;
    const char *url;
} site;

static const char *in_root(const site *s, const char *name)
{
    return scratch_text("%s/%s", s->root, name);
}

static void add_page(const site *s, const char *name, const char *text)
{
    scratch_write(in_root(s, name), text, strlen(text));
}

static site *open_site(const certificate *identity)
{
    site *s = guard_alloc(sizeof *s);

    *s = (site){.root = scratch_path("root"), .identity = identity};
    assert_int_equal(mkdir(s->root, 0700), 0);
    assert_int_equal(mkdir(in_root(s, "sub"), 0700), 0);
    add_page(s, "../secret", "SECRET");
    add_page(s, "index.html", "home");
    add_page(s, "sub/index.html", "below");
    s->server = example_spawn("h2", identity ? STRINGS(s->root, "--cert", identity->cert_file,
                                                       "--key", identity->key_file)
                                             : STRINGS(s->root));
    s->url = scratch_text("%s://%s", identity ? "https" : "http", child_address(s->server));
    return s;
}

/* Returns the body, a space and the status, unless the options say otherwise. */
static const char *fetch(const site *s, const char *target, const char *const *options)
{
    const char *argv[20] = {
        "curl", "-qsS",          "--noproxy",        "*",    "--http2-prior-knowledge",
        "-w",   " %{http_code}", "--request-target", target, s->url};
    size_t count = 10;

    if (s->identity) {
        argv[4] = "--http2";
        argv[count++] = "--cacert";
        argv[count++] = s->identity->cert_file;
    }
    while (options && *options)
        argv[count++] = *options++;
    return expect_exit(child_spawn(argv, NULL), 0);
}

static void expect_whole_files(const certificate *identity)
{
    static const size_t sizes[] = {0, 1, PIECE - 1, PIECE, PIECE + 1, 2 * (size_t)PIECE, MIB(5)};
    const site *s = open_site(identity);

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const char *copy = scratch_path("copy");
        scratch_write_pattern(in_root(s, "file"), sizes[i]);
        assert_string_equal(fetch(s, "/file", STRINGS("-o", copy, "-w", "%{http_version}")), "2");
        expect_pattern_file(copy, sizes[i]);
    }
    child_stop(s->server);
}

TEST(files_arrive_whole)
{
    expect_whole_files(NULL);
}

TEST(files_arrive_whole_over_tls)
{
    expect_whole_files(certificate_local());
}

static void expect_answers(const site *s, const char *const (*cases)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *answer = fetch(s, cases[i][0], NULL);
        if (strcmp(answer, cases[i][1]) != 0)
            fail_msg("%s gave \"%s\", not \"%s\"", cases[i][0], answer, cases[i][1]);
    }
    child_stop(s->server);
}

TEST(paths_mean_what_browsers_expect)
{
    const site *s = open_site(NULL);
    const char *const cases[][2] = {
        {"/", "home 200"},        {"/?a=/b%", "home 200"},
        {"/sub/", "below 200"},   {"//sub//index.html", "below 200"},
        {"/sub/../", "home 200"}, {"/a%20b%c3%A9%25", "odd 200"},
        {"/inside", "below 200"}, {"/missing", " 404"},
        {"/index.html/", " 404"},
    };

    add_page(s, "a b\xc3\xa9%", "odd");
    assert_int_equal(symlink("sub/index.html", in_root(s, "inside")), 0);
    assert_holds(fetch(s, "//sub?q=/", STRINGS("-i")), "location: ./sub/?q=/\r\n");
    assert_holds(fetch(s, "/", STRINGS("-I")), "content-length: 4\r\ncontent-type: text/html\r\n");
    assert_string_equal(fetch(s, "/", STRINGS("-d", "text")), " 405");
    expect_answers(s, cases, COUNT_OF(cases));
}

TEST(nothing_but_the_directorys_regular_files_is_served)
{
    const site *s = open_site(NULL);
    const char *secret = in_root(s, "../secret");
    const char *const cases[][2] = {
        {"/../secret", " 404"},
        {"/sub/../../secret", " 404"},
        {"/%2e%2E/secret", " 404"},
        {"/..%2fsecret", " 404"},
        {"/%252e%252e/secret", " 404"},
        {scratch_text("/%s", secret), " 404"},
        {scratch_text("/%%2f%s", secret), " 404"},
        {"/relative", " 404"},
        {"/absolute", " 404"},
        {"/parent/secret", " 404"},
        {"/loop", " 404"},
        {"/fifo", " 404"},
        {"/index.html%00.txt", " 400"},
        {"/%", " 400"},
        {"/%2", " 400"},
        {"/%zz", " 400"},
        {scratch_text("/%0*d", PATH_MAX, 0), " 414"},
        {scratch_text("/?%0*d", 2 * PATH_MAX, 0), " 414"},
    };

    assert_int_equal(symlink("../secret", in_root(s, "relative")), 0);
    assert_int_equal(symlink(secret, in_root(s, "absolute")), 0);
    assert_int_equal(symlink("..", in_root(s, "parent")), 0);
    assert_int_equal(symlink("loop", in_root(s, "loop")), 0);
    assert_int_equal(mkfifo(in_root(s, "fifo"), 0600), 0);
    expect_answers(s, cases, COUNT_OF(cases));
}

TEST(an_http1_client_is_told_what_to_do)
{
    const site *s = open_site(NULL);

    assert_holds(fetch(s, "/", STRINGS("--http1.1")), "--http2-prior-knowledge.\n 505");
    child_stop(s->server);
}

/* The number in front of the word, in h2load's summary. */
static unsigned long count_of(const char *summary, const char *word)
{
    const char *at = strstr(summary, word);

    assert_non_null(at);
    while (at[-1] != ' ' && at[-1] != '(')
        at--;
    return strtoul(at, NULL, 10);
}

/* A stream that was taken has a status, and one that was completed has all of its data. */
static void expect_taken_streams_to_complete(const certificate *identity)
{
    const site *s = open_site(identity);
    const char *log = scratch_path("log");

    scratch_write_pattern(in_root(s, "file"), LOAD_FILE);
    child *load = child_spawn(STRINGS("h2load", "-n1000000", "-c4", "-m20", "-w15", "--log-file",
                                      log, scratch_text("%s/file", s->url)),
                              NULL);
    WAIT_UNTIL(scratch_size(log) > KIB(16));
    child_stop(s->server);
    const char *summary = expect_exit(load, 0);
    const unsigned long taken = count_of(summary, " 2xx");
    assert_in_range(taken, 100, 999999);
    assert_int_equal(count_of(summary, " succeeded"), taken);
    assert_int_equal(count_of(summary, ") data"), taken * LOAD_FILE);
    assert_int_equal(count_of(summary, " 5xx"), 0);
    assert_holds(child_stderr(s->server), " cut=0 ");
    print_message("%lu streams were started and %lu taken\n", count_of(summary, " started"), taken);
}

TEST(sigterm_under_h2load_completes_every_stream_that_was_taken)
{
    expect_taken_streams_to_complete(NULL);
}

TEST(sigterm_under_h2load_completes_them_over_tls)
{
    expect_taken_streams_to_complete(certificate_local());
}

TEST(a_bad_command_line_names_its_cause)
{
    const char *h2 = build_path("examples/h2"), *root = scratch_path(""), *any = "127.0.0.1:0";
    const char *missing = scratch_path("missing"), *taken = peer_listen()->address;
    const bad_start cases[] = {
        {STRINGS(h2, any), 2, "usage:"},
        {STRINGS(h2, any, root, "more"), 2, "usage:"},
        {STRINGS(h2, any, root, "--port"), 2, "usage:"},
        {STRINGS(h2, any, root, "--cert"), 2, "usage:"},
        {STRINGS(h2, any, root, "--key", missing), 2, "usage:"},
        {STRINGS(h2, any, root, "--cert", missing), 1, WITH_TLS ? missing : "WITH_TLS=0"},
        {STRINGS(h2, any, missing), 1, missing},
        {STRINGS(h2, any, h2), 1, "Not a directory"},
        {STRINGS(h2, "127.0.0.1:99999", root), 1, "99999"},
        {STRINGS(h2, taken, root), 1, taken},
    };

    expect_bad_starts(cases, COUNT_OF(cases));
    assert_holds(expect_exit(child_spawn(STRINGS(h2, "--help"), NULL), 0), "--cert FILE");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(files_arrive_whole),
        GUARDED(files_arrive_whole_over_tls),
        GUARDED(paths_mean_what_browsers_expect),
        GUARDED(nothing_but_the_directorys_regular_files_is_served),
        GUARDED(an_http1_client_is_told_what_to_do),
        GUARDED(sigterm_under_h2load_completes_every_stream_that_was_taken),
        GUARDED(sigterm_under_h2load_completes_them_over_tls),
        GUARDED(a_bad_command_line_names_its_cause),
    };
    return RUN_SUITE(tests);
}
