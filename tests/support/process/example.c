#include "tests/support/process/example.h"

#include <stdio.h>
#include <stdlib.h>

child *example_spawn(const char *name, const char *const *args)
{
    return child_spawn_example(name, args,
                               STRINGS("LULL_WORKERS=2", "LULL_QUIET_PERIOD=5ms",
                                       "LULL_LINGER=50ms", "LULL_SHUTDOWN_TIMEOUT=50s"));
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

void expect_pattern_file(const char *path, size_t len)
{
    size_t actual;
    const char *data = scratch_read(path, &actual);

    assert_int_equal(actual, len);
    assert_true(pattern_matches(data, 0, len));
}
