/* Dialling by a name in the hosts file: when the file is read, and what is remembered of it. */
#include "net/dns/hosts.h"
#include "tests/support/dns/name_system.h"

#include <sys/inotify.h>
#include <time.h>

/* Returns the path, once the file is old enough for its entries to be remembered. */
static const char *use_hosts_file(const char *text)
{
    static const char path[] = "/etc/hosts";
    struct stat status;
    name_system_use(text, "options timeout:2 attempts:1\n");
    assert_int_equal(stat(path, &status), 0);
    WAIT_UNTIL(time(NULL) > status.st_ctime);
    return path;
}

static int watch_openings(const char *path)
{
    const int fd = guard_fd(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    assert_true(inotify_add_watch(fd, path, IN_OPEN) >= 0);
    return fd;
}

static bool was_opened(int watch)
{
    char events[4096];
    return read(watch, events, sizeof events) > 0;
}

TEST(the_file_is_read_for_a_names_first_dial_only)
{
    const int watch = watch_openings(use_hosts_file("127.0.0.2 listed.test\n"));
    const scene s = scene_with_dns(RULES({.name = "*", .addresses = "127.0.0.3"}));
    const peer *listed = scene_listen(&s, "127.0.0.2"), *other = scene_listen(&s, "127.0.0.3");
    reaches(scene_dial(&s, "listed.test"), listed);
    reaches(scene_dial(&s, "other.test"), other);
    assert_true(was_opened(watch));
    reaches(scene_dial(&s, "Listed.Test"), listed);
    reaches(scene_dial(&s, "other.test"), other);
    assert_false(was_opened(watch));
}

TEST(each_change_counts_at_once_though_the_size_stays)
{
    const char *path = use_hosts_file("127.0.0.2 a.test\n");
    const scene s = scene_with_dns(RULES({.name = "*", .addresses = "127.0.0.3"}));
    const peer *listed = scene_listen(&s, "127.0.0.2"), *other = scene_listen(&s, "127.0.0.3");
    for (unsigned i = 0; i < 20; i++) {
        reaches(scene_dial(&s, "a.test"), i % 2 ? other : listed);
        reaches(scene_dial(&s, "b.test"), i % 2 ? listed : other);
        name_system_write(path, i % 2 ? "127.0.0.2 a.test\n" : "127.0.0.2 b.test\n");
    }
}

TEST(a_failure_to_read_is_not_remembered)
{
    use_hosts_file("127.0.0.2 listed.test\n");
    const scene s = scene_with_dns(RULES({"*", "127.0.0.3", NAME_SILENCE, NAME_SILENCE}));
    const peer *listed = scene_listen(&s, "127.0.0.2");
    scene_dial(&s, "db.test."); /* which keeps the socket to the server open */
    WAIT_UNTIL(s.dns->queries == 2);
    const unsigned limit = (unsigned)getdtablesize();
    process_limit_fds(3);
    fails(scene_dial(&s, "listed.test"), -EMFILE, "hosts file");
    process_limit_fds(limit);
    reaches(scene_dial(&s, "listed.test"), listed);
    assert_int_equal(s.dns->queries, 2);
}

TEST(past_the_limit_the_name_that_was_dialled_longest_ago_is_forgotten)
{
    const int watch = watch_openings(use_hosts_file("127.0.0.2 often.test once.test\n"));
    const scene s = scene_with_dns(RULES({.name = "*", .addresses = "127.0.0.1"}));
    const peer *listed = scene_listen(&s, "127.0.0.2");
    reaches(scene_dial(&s, "often.test"), listed);
    reaches(scene_dial(&s, "once.test"), listed);
    reaches(scene_dial(&s, "often.test"), listed);
    for (unsigned i = 1; i < HOSTS_REMEMBERED; i++)
        fails(scene_dial(&s, scratch_text("n%u.test", i)), -ECONNREFUSED, "127.0.0.1");
    assert_true(was_opened(watch));
    reaches(scene_dial(&s, "often.test"), listed);
    assert_false(was_opened(watch));
    reaches(scene_dial(&s, "once.test"), listed);
    assert_true(was_opened(watch));
}

int main(void)
{
    name_system_enter();
    const struct CMUnitTest tests[] = {
        GUARDED(the_file_is_read_for_a_names_first_dial_only),
        GUARDED(each_change_counts_at_once_though_the_size_stays),
        GUARDED(a_failure_to_read_is_not_remembered),
        GUARDED(past_the_limit_the_name_that_was_dialled_longest_ago_is_forgotten),
    };
    return RUN_SUITE(tests);
}
