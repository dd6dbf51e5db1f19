#include "tests/support/example.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

child *example_spawn(const char *name, const char *const *args)
{
    return child_spawn_example(name, args,
                               STRINGS("LULL_WORKERS=2", "LULL_QUIET_PERIOD=5ms",
                                       "LULL_LINGER=50ms", "LULL_SHUTDOWN_TIMEOUT=50s"));
}

const char *expect_exit(child *process, int status)
{
    const int actual = child_wait(process);

    if (actual != status)
        fail_msg("status %d: %s%s", actual, child_stdout(process), child_stderr(process));
    return child_stdout(process);
}

void expect_bad_starts(const bad_start *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        child *process = child_spawn(cases[i].argv, NULL);
        assert_string_equal(expect_exit(process, cases[i].status), "");
        assert_holds(child_stderr(process), cases[i].reason);
    }
}

size_t child_peak_bytes(const child *process)
{
    FILE *file = fopen(scratch_text("/proc/%d/status", process->pid), "re");
    size_t kib = 0;

    assert_non_null(file);
    for (char line[256]; fgets(line, sizeof line, file);)
        if (strncmp(line, "VmHWM:", 6) == 0)
            kib = strtoul(line + 6, NULL, 10);
    fclose(file);
    assert_true(kib > 0);
    return KIB(kib);
}

unsigned child_fd_count(const child *process)
{
    char path[64];
    unsigned count = 0;

    snprintf(path, sizeof path, "/proc/%d/fd", process->pid);
    DIR *directory = opendir(path);
    assert_non_null(directory);
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        count += entry->d_name[0] != '.';
    if (directory)
        closedir(directory);
    return count;
}

void scratch_write_pattern(const char *path, size_t len)
{
    static char piece[KIB(64)];
    FILE *file = fopen(path, "we");

    assert_non_null(file);
    for (size_t at = 0; at < len; at += sizeof piece) {
        const size_t part = len - at < sizeof piece ? len - at : sizeof piece;
        pattern_fill(piece, at, part);
        CHECK_EQUAL(fwrite(piece, 1, part, file), part);
    }
    assert_int_equal(fclose(file), 0);
}

void expect_pattern_file(const char *path, size_t len)
{
    size_t actual;
    const char *data = scratch_read(path, &actual);

    assert_int_equal(actual, len);
    assert_true(pattern_matches(data, 0, len));
}

size_t scratch_size(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? (size_t)status.st_size : 0;
}
