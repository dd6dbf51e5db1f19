/* The manual: its C compiles, its links lead somewhere, and its deployments' times add up. */
#include "tests/support/suite.h"

#include <ctype.h>
#include <glob.h>
#include <stdlib.h>

#define FENCE "\n```"

static void forget_pages(void *pages)
{
    globfree(pages);
}

static char *const *paths_matching(const char *pattern)
{
    glob_t *pages = guard_alloc(sizeof *pages);

    assert_int_equal(glob(source_path(pattern), GLOB_BRACE, NULL, pages), 0);
    guard_defer(forget_pages, pages);
    return pages->gl_pathv;
}

static const char *span(const char *from, const char *to)
{
    assert_non_null(to);
    return scratch_text("%.*s", (int)(to - from), from);
}

/* The next listing in the language, or NULL. Moves *at past its start. */
static const char *next_listing(const char **at, const char *language)
{
    const char *opening = scratch_text(FENCE "%s\n", language);
    const char *found = strstr(*at, opening);

    if (!found)
        return NULL;
    *at = found + strlen(opening);
    return scratch_text("%s\n", span(*at, strstr(*at, FENCE)));
}

static const char *first_listing(const char *page, const char *language)
{
    const char *at = scratch_read_text(source_path(page));
    const char *listing = next_listing(&at, language);

    assert_non_null(listing);
    return listing;
}

static void expect_compiles(const char *page, const char *code)
{
    static const char command[] =
        "${CC:-cc} -std=gnu11 -I\"$SOURCE_DIR/include\" -O2 -S -o /dev/null -Wall -Wextra "
        "-Wshadow -Wconversion -Wstrict-prototypes -Wwrite-strings -Werror \"$0\"";
    const char *path = scratch_path("listing.c");

    scratch_write(path, code, strlen(code));
    child *compiler = child_spawn(STRINGS("sh", "-c", command, path), NULL);
    if (child_wait(compiler) != 0)
        fail_msg("%s:\n%s", page, child_stderr(compiler));
}

TEST(every_c_listing_compiles_without_a_warning)
{
    unsigned compiled = 0;

    for (char *const *page = paths_matching("{.,docs}/*.md"); *page; page++) {
        const char *at = scratch_read_text(*page);

        for (const char *code; (code = next_listing(&at, "c")); compiled++)
            expect_compiles(*page, code);
    }
    assert_true(compiled > 1);
}

TEST(the_readme_shows_the_echo_example)
{
    assert_string_equal(first_listing("README.md", "c"),
                        scratch_read_text(source_path("examples/echo.c")));
}

/* The page with its listings blanked, since a comment there looks like a heading. */
static const char *prose_of(const char *path)
{
    char *text = scratch_text("\n%s\n", scratch_read_text(path));

    for (char *opening; (opening = strstr(text, FENCE));) {
        const char *closing = strstr(opening + 1, FENCE);

        assert_non_null(closing);
        memset(opening, ' ', (size_t)(closing - opening) + strlen(FENCE));
    }
    return text;
}

static bool has_anchor(const char *path, const char *anchor)
{
    for (const char *at = prose_of(path); (at = strstr(at, "\n#"));) {
        const char *wanted = anchor;
        bool same = true;

        for (at += 1 + strspn(at + 1, "# "); *at != '\n' && same; at++)
            if (isalnum((unsigned char)*at) || strchr(" -_", *at))
                same = *wanted++ == (*at == ' ' ? '-' : tolower((unsigned char)*at));
        if (same && !*wanted)
            return true;
    }
    return false;
}

static bool resolves(const char *page, const char *link)
{
    const char *hash = strchrnul(link, '#');
    const char *target =
        hash == link ? page
                     : scratch_text("%s/%s", span(page, strrchr(page, '/')), span(link, hash));

    return access(target, F_OK) == 0 && (!*hash || has_anchor(target, hash + 1));
}

TEST(every_relative_link_resolves)
{
    unsigned links = 0;
    unsigned broken = 0;

    for (char *const *page = paths_matching("{.,docs}/*.md"); *page; page++) {
        for (const char *at = prose_of(*page); (at = strstr(at, "](")); links++) {
            at += 2;
            const char *link = span(at, strchr(at, ')'));

            if (!strstr(link, "://") && !resolves(*page, link)) {
                print_error("%s: %s leads nowhere\n", *page, link);
                broken++;
            }
        }
    }
    assert_true(links > 0);
    assert_int_equal(broken, 0);
}

TEST(the_readme_links_to_every_page)
{
    const char *readme = scratch_read_text(source_path("README.md"));

    for (char *const *page = paths_matching("docs/*.md"); *page; page++)
        if (!strstr(readme, scratch_text("](docs%s)", strrchr(*page, '/'))))
            fail_msg("README.md has no link to %s", *page);
}

/* The number between the key and the unit. */
static unsigned long number_at(const char *listing, const char *key, const char *unit)
{
    const char *at = strstr(listing, key);
    char *end;

    assert_non_null(at);
    const unsigned long number = strtoul(at + strlen(key), &end, 10);
    assert_memory_equal(end, unit, strlen(unit));
    assert_true(number > 0);
    return number;
}

enum { FINALIZERS_S = 5 };

TEST(the_pod_outlasts_its_shutdown_and_the_notice_outlasts_the_probe)
{
    const char *pod = first_listing("docs/deploy.md", "yaml");
    const unsigned long notice_s = number_at(pod, "LULL_NOTICE, value: ", "s}");

    assert_int_equal(number_at(pod, "terminationGracePeriodSeconds: ", "\n"),
                     notice_s + number_at(pod, "LULL_SHUTDOWN_TIMEOUT, value: ", "s}") +
                         FINALIZERS_S);
    assert_true(notice_s > number_at(pod, " periodSeconds: ", "\n") *
                               number_at(pod, "failureThreshold: ", "\n"));
}

TEST(the_unit_outlasts_its_shutdown)
{
    const char *unit = first_listing("docs/deploy.md", "ini");

    assert_null(strstr(unit, "LULL_NOTICE"));
    assert_true(number_at(unit, "TimeoutStopSec=", "s\n") >=
                number_at(unit, "LULL_SHUTDOWN_TIMEOUT=", "s\n") + FINALIZERS_S);
}

TEST(the_image_names_this_release_and_its_defaults_fit_docker_stop)
{
    const char *image = first_listing("docs/deploy.md", "dockerfile");
    lull_config config;

    assert_holds(image, "ADD lull-" LULL_VERSION ".tar.gz ");
    assert_holds(image, "/lull-" LULL_VERSION " ");
    assert_holds(image, "/liblull.so." LULL_VERSION " ");
    assert_int_equal(lull_config_init(&config), 0);
    assert_true(config.notice_ns + config.shutdown_timeout_ns < LULL_SECONDS(10));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(every_c_listing_compiles_without_a_warning),
        GUARDED(the_readme_shows_the_echo_example),
        GUARDED(every_relative_link_resolves),
        GUARDED(the_readme_links_to_every_page),
        GUARDED(the_pod_outlasts_its_shutdown_and_the_notice_outlasts_the_probe),
        GUARDED(the_unit_outlasts_its_shutdown),
        GUARDED(the_image_names_this_release_and_its_defaults_fit_docker_stop),
    };

    return RUN_SUITE(tests);
}
