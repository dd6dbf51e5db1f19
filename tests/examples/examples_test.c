/* What the example programs have in common, and the demo. */
#include "tests/support/process/example.h"

#include <sys/stat.h>

static const char *const examples[] = {"echo", "kv"};

TEST(echo_echoes_until_sigterm)
{
    child *echo = child_spawn_example("echo", NULL, NULL);
    const int fd = client_connect(child_address(echo));

    kv_ask(fd, "hello", "hello");
    child_signal(echo, SIGTERM);
    assert_true(client_receives_eof(fd));
    client_half_close(fd);
    assert_int_equal(child_wait(echo), 0);
    assert_holds(child_stderr(echo), "accepted=5 delivered=5");
}

TEST(a_signal_right_after_the_announcement_is_handled)
{
    for (size_t i = 0; i < 10 * COUNT_OF(examples); i++) {
        child *server = child_spawn_example(examples[i % COUNT_OF(examples)], NULL,
                                            STRINGS("LULL_QUIET_PERIOD=1ms"));
        child_address(server);
        child_stop(server);
    }
}

TEST(a_bad_start_names_its_cause)
{
    const char *taken = peer_listen()->address;

    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        const char *program = build_path(scratch_text("examples/%s", examples[i]));
        const bad_start cases[] = {
            {STRINGS(program), 2, "usage:"},
            {STRINGS(program, "--port"), 2, "usage:"},
            {STRINGS(program, "127.0.0.1:0", "more"), 2, "usage:"},
            {STRINGS(program, "127.0.0.1:99999"), 1, "99999"},
            {STRINGS(program, taken), 1, taken},
            {STRINGS("env", "LULL_WORKERS=many", program, "127.0.0.1:0"), 1, "LULL_WORKERS"},
        };

        expect_bad_starts(cases, COUNT_OF(cases));
    }
}

TEST(kv_takes_its_option_in_any_usual_form)
{
    const char *program = build_path("examples/kv"), *path = scratch_path("file");
    const bad_start cases[] = {
        {STRINGS(program, "127.0.0.1:0", "--snapshot"), 2, "usage:"},
        {STRINGS(program, "127.0.0.1:0", "--snapshot", ""), 2, "usage:"},
    };
    child *kv =
        child_spawn(STRINGS(program, scratch_text("--snapshot=%s", path), "127.0.0.1:0"), NULL);

    child_address(kv);
    child_stop(kv);
    assert_int_equal(access(path, F_OK), 0);
    expect_bad_starts(cases, COUNT_OF(cases));
    kv = child_spawn(STRINGS(program, "--help"), NULL);
    assert_int_equal(child_wait(kv), 0);
    assert_holds(child_stdout(kv), "--snapshot FILE");
}

TEST(an_example_whose_library_is_missing_is_skipped)
{
    const char *headers = scratch_path(""), *build = scratch_path("build");

    scratch_write(scratch_text("%sxxhash.h", headers), "#error\n", 7);
    child *make =
        child_spawn(STRINGS("make", "-n", "-C", source_path("."), scratch_text("BUILD=%s", build),
                            scratch_text("CPPFLAGS=-I%s", headers)),
                    STRINGS("MAKEFLAGS="));
    const char *plan = expect_exit(make, 0);
    assert_holds(plan, "examples/kv, which needs xxhash.h");
    assert_null(strstr(plan, "examples/kv.c"));
    assert_holds(plan, "examples/h2.c");
}

static const char *run_demo(const char *kv, int status)
{
    const char *deadline = scratch_text("LULL_SHUTDOWN_TIMEOUT=%ds", 8 * wait_slowness());
    child *demo = child_spawn(STRINGS("python3", source_path("examples/demo/demo.py"), kv),
                              STRINGS(deadline));

    if (child_wait(demo) != status)
        fail_msg("%s%s", child_stdout(demo), child_stderr(demo));
    return child_stdout(demo);
}

TEST(the_demo_passes)
{
    assert_holds(run_demo(build_path("examples/kv"), 0), "Nothing was lost");
}

TEST(the_demo_fails_for_a_server_that_forgets)
{
    const char *forgetful = scratch_path("kv");
    const char *script = scratch_text("#!/bin/sh\nexec '%s' \"$1\"\n", build_path("examples/kv"));

    scratch_write(forgetful, script, strlen(script));
    assert_int_equal(chmod(forgetful, 0700), 0);
    assert_holds(run_demo(forgetful, 1), "!=  INCR replies");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(echo_echoes_until_sigterm),
        GUARDED(a_signal_right_after_the_announcement_is_handled),
        GUARDED(a_bad_start_names_its_cause),
        GUARDED(kv_takes_its_option_in_any_usual_form),
        GUARDED(an_example_whose_library_is_missing_is_skipped),
        GUARDED(the_demo_passes),
        GUARDED(the_demo_fails_for_a_server_that_forgets),
    };
    return RUN_SUITE(tests);
}
