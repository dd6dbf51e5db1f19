/* kv's snapshot: what is saved comes back, and nothing that goes wrong destroys it. */
#include "tests/support/process/kv.h"

#include <libgen.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* Every later release must open this file. Add others beside it, and never change it. */
#define VERSION_1 "tests/data/kv-v1.snapshot"

struct sample {
    const char *path;
    char *data;
    size_t len;
};

static struct sample copy_sample(void)
{
    struct sample sample = {.path = scratch_path("my data.kv")};

    sample.data = scratch_read(source_path(VERSION_1), &sample.len);
    scratch_write(sample.path, sample.data, sample.len);
    return sample;
}

static void expect_untouched(const struct sample *sample)
{
    size_t len;
    const char *data = scratch_read(sample->path, &len);

    assert_int_equal(len, sample->len);
    assert_true(memcmp(data, sample->data, len) == 0);
}

static void expect_refusal(child *kv, const char *reason)
{
    assert_int_equal(child_wait(kv), 1);
    assert_holds(child_stderr(kv), reason);
    assert_string_equal(child_stdout(kv), "");
}

static void expect_damaged(const struct sample *sample, const char *reason)
{
    scratch_write(sample->path, sample->data, sample->len);
    child *kv = kv_spawn(sample->path);
    expect_refusal(kv, reason);
    assert_holds(child_stderr(kv), "my data.kv");
    expect_untouched(sample);
}

static void run_once(const char *path, const char *text, const char *reply)
{
    child *kv = kv_spawn(path);

    kv_ask(kv_connect(kv), text, reply);
    child_stop(kv);
}

TEST(version_1_opens)
{
    run_once(copy_sample().path, "GET name\nINCR n\nGET ''\nGET \"a\\x00b\"\nGET a\n",
             "$4\r\nlull\r\n:42\r\n$0\r\n\r\n$3\r\n\r\n\xFF\r\n$-1\r\n");
}

TEST(a_missing_file_is_an_empty_store_that_is_then_kept)
{
    const char *path = scratch_path("new");

    run_once(path, "GET a\n", "$-1\r\n");
    run_once(path, "SET a 1\nSET b 2\n", "+OK\r\n+OK\r\n");
    child *kv = kv_spawn(path);
    int fd = kv_connect(kv);
    kv_send_pattern(fd, "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n", MIB(3));
    kv_ask(fd, "DEL a\n", "+OK\r\n:1\r\n");
    child_stop(kv);

    kv = kv_spawn(path);
    fd = kv_connect(kv);
    kv_ask(fd, "GET a\nGET b\nGET k\n", "$-1\r\n$1\r\n2\r\n");
    kv_expect_pattern(fd, "", MIB(3));
    child_stop(kv);
}

TEST(every_truncation_is_refused)
{
    struct sample sample = copy_sample();

    while (sample.len-- > 0)
        expect_damaged(&sample, "damaged");
}

TEST(every_flipped_byte_is_refused)
{
    const struct sample sample = copy_sample();

    for (size_t i = 0; i < sample.len; i++) {
        sample.data[i] ^= 1;
        expect_damaged(&sample, "damaged");
        sample.data[i] ^= 1;
    }
}

TEST(an_unknown_version_or_a_tail_is_refused)
{
    struct sample sample = copy_sample();

    sample.len++;
    expect_damaged(&sample, "checksum");
    sample = copy_sample();
    sample.data[8] = 99;
    expect_damaged(&sample, "version");
}

static child *spawn_without_privilege(const char *path)
{
    return spawn_unprivileged(
        STRINGS(build_path("examples/kv"), "127.0.0.1:0", "--snapshot", path));
}

TEST(a_file_that_may_not_be_read_or_written_is_refused)
{
    const struct sample sample = copy_sample();

    assert_int_equal(chmod(sample.path, 0200), 0);
    expect_refusal(spawn_without_privilege(sample.path), "Permission denied");
    assert_int_equal(chmod(sample.path, 0400), 0);
    expect_refusal(spawn_without_privilege(sample.path), "Permission denied");
    expect_untouched(&sample);
}

TEST(a_place_that_cannot_be_saved_to_is_refused_at_start)
{
    const struct sample sample = copy_sample();
    const char *directory = dirname(scratch_text("%s", sample.path));
    const char *fifo = scratch_path("fifo"), *link = scratch_path("link");

    expect_refusal(kv_spawn(scratch_path("missing/file")), "No such file or directory");
    expect_refusal(kv_spawn(scratch_path("missing/")), "No such file or directory");
    expect_refusal(kv_spawn(directory), "not a regular file");
    assert_int_equal(mkfifo(fifo, 0600), 0);
    expect_refusal(kv_spawn(fifo), "not a regular file");
    assert_int_equal(symlink("nowhere", link), 0);
    expect_refusal(kv_spawn(link), "a link to a file that does not exist");

    run_once(sample.path, "PING\n", "+PONG\r\n"); /* so that only saving needs the directory */
    assert_int_equal(chmod(directory, 0500), 0);
    expect_refusal(spawn_without_privilege(sample.path), "Permission denied");
}

TEST(a_failed_save_gives_status_1_and_keeps_the_old_file)
{
    const struct rlimit small = {KIB(64), KIB(64)};
    struct sample sample = copy_sample();
    child *kv = kv_spawn(sample.path);
    const int fd = kv_connect(kv);

    sample.data = scratch_read(sample.path, &sample.len);
    kv_send_pattern(fd, "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n", MIB(1));
    kv_expect(fd, "+OK\r\n");
    assert_int_equal(prlimit(kv->pid, RLIMIT_FSIZE, &small, NULL), 0);
    child_signal(kv, SIGTERM);
    assert_int_equal(child_wait(kv), 1);
    assert_holds(child_stderr(kv), "File too large");
    expect_untouched(&sample);
    assert_int_equal(access(scratch_text("%s.tmp", sample.path), F_OK), -1);
}

TEST(a_second_instance_is_refused_under_any_name)
{
    const char *path = copy_sample().path, *link = scratch_path("link");
    child *kv = kv_spawn(path);

    kv_ask(kv_connect(kv), "INCR n\n", ":42\r\n");
    assert_int_equal(symlink(path, link), 0);
    expect_refusal(kv_spawn(path), "another kv is using it");
    expect_refusal(kv_spawn(link), "another kv is using it");
    child_stop(kv);
    run_once(link, "INCR n\n", ":43\r\n");
    run_once(path, "INCR n\n", ":44\r\n");
}

TEST(a_killed_instance_leaves_nothing_in_the_way)
{
    const char *path = copy_sample().path;
    child *kv = kv_spawn(path);
    struct stat status;

    kv_ask(kv_connect(kv), "INCR n\n", ":42\r\n");
    child_signal(kv, SIGKILL);
    assert_int_equal(child_wait(kv), -SIGKILL);
    scratch_write(scratch_text("%s.tmp", path), "lull", 4);
    assert_int_equal(chmod(path, 0640), 0);
    run_once(path, "GET n\n", "$2\r\n41\r\n");
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & ACCESSPERMS, 0640);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(version_1_opens),
        GUARDED(a_missing_file_is_an_empty_store_that_is_then_kept),
        GUARDED(every_truncation_is_refused),
        GUARDED(every_flipped_byte_is_refused),
        GUARDED(an_unknown_version_or_a_tail_is_refused),
        GUARDED(a_file_that_may_not_be_read_or_written_is_refused),
        GUARDED(a_place_that_cannot_be_saved_to_is_refused_at_start),
        GUARDED(a_failed_save_gives_status_1_and_keeps_the_old_file),
        GUARDED(a_second_instance_is_refused_under_any_name),
        GUARDED(a_killed_instance_leaves_nothing_in_the_way),
    };
    return RUN_SUITE(tests);
}
