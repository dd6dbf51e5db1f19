#include "tests/support/suite.h"

#include "runtime/config/cgroup.h"
#include "runtime/config/settings.h"
#include "runtime/config/settings_table.h"
#include "runtime/memory/alloc.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { ROW_MAX = 512 };

static void clear_environment(void)
{
    for (const struct setting *setting = settings_table; setting->variable; setting++)
        unsetenv(setting->variable);
}

/* Leaves that variable set, and no other. */
static int init_with(lull_config *config, const char *variable, const char *value)
{
    clear_environment();
    setenv(variable, value, 1);
    return lull_config_init(config);
}

static lull_config config_with(const char *variable, const char *value)
{
    lull_config config;

    if (init_with(&config, variable, value) != 0)
        fail_msg("%s", lull_error());
    return config;
}

static lull_config defaults(void)
{
    return config_with("LULL_LOG", "");
}

static void expect_refused(const char *variable, const char *const *values)
{
    for (; *values; values++) {
        lull_config config;

        if (init_with(&config, variable, *values) != -EINVAL)
            fail_msg("%s=%s was accepted", variable, *values);
        assert_holds(lull_error(), variable);
        assert_holds(lull_error(), *values);
    }
}

static void expect_config_refused(const lull_config *given, size_t size, const char *sentence)
{
    lull_config out;

    assert_int_equal(settings_resolve(&out, given, size), -EINVAL);
    assert_string_equal(lull_error(), sentence);
}

struct reading {
    const char *text;
    uint64_t value;
};

TEST(times_are_read_as_typed)
{
    static const struct reading cases[] = {
        {"250ms", LULL_MS(250)},
        {" 1.5 s\r\n", LULL_MS(1500)},
        {"0.29S", LULL_MS(290)},
        {".5sec", LULL_MS(500)},
        {"1m30s", LULL_SECONDS(90)},
        {"50\u00b5s", LULL_US(50)},
        {"2 minutes", LULL_MS(120000)},
        {"24h", LULL_SECONDS(86400)},
        {"7ns", 7},
        {"0", 0},
        {"0.0", 0},
        {"OFF", 0},
        {"  ", LULL_SECONDS(1)},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(config_with("LULL_LINGER", cases[i].text).linger_ns, cases[i].value);
    expect_refused("LULL_LINGER", STRINGS("250", "0.5", "-1s", "1,5s", "s", ".s", "1 s s", "1m30",
                                          "1s1m", "1e3ms", "0.5ns", "1d", "24h1ns", "1.2.3s",
                                          "18446744074s", "18446744073709551617ns"));
    expect_refused("LULL_SHUTDOWN_TIMEOUT", STRINGS("off"));
    expect_refused("LULL_CLOSE_TIMEOUT", STRINGS("off", "0"));
}

TEST(sizes_are_read_as_typed)
{
    static const struct reading cases[] = {
        {"4096", 4096},  {"64k", KIB(64)},       {"64 KiB ", KIB(64)}, {"64kb", KIB(64)},
        {"2Mi", MIB(2)}, {"1.5 mib", KIB(1536)}, {"1G", MIB(1024)},    {"1 byte", 1},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(config_with("LULL_INPUT_LIMIT", cases[i].text).input_limit,
                         cases[i].value);
    expect_refused("LULL_INPUT_LIMIT", STRINGS("0", "-1", "1.5", "k", "64 kilos", "1,024", "0x10",
                                               "1073741825", "16777217T", "64k 1"));
}

TEST(counts_and_levels_are_read_as_typed)
{
    assert_int_equal(config_with("LULL_WORKERS", " 010 ").workers, 10);
    assert_int_equal(config_with("LULL_WORKERS", "Auto").workers, defaults().workers);
    expect_refused("LULL_WORKERS", STRINGS("0", "-1", "1025", "2.5", "two", "2 3", "4294967297"));
    assert_int_equal(config_with("LULL_LOG", "DEBUG ").log_level, LULL_LOG_DEBUG);
    assert_int_equal(config_with("LULL_LOG", "Warning").log_level, LULL_LOG_WARN);
    assert_int_equal(config_with("LULL_LOG", "none").log_level, LULL_LOG_OFF);
    expect_refused("LULL_LOG", STRINGS("loud", "3", "information"));
}

TEST(signals_are_read_as_typed)
{
    const struct reading cases[] = {
        {"sigterm, HUP,", LULL_SIGNAL(SIGTERM) | LULL_SIGNAL(SIGHUP)},
        {"usr1 15", LULL_SIGNAL(SIGUSR1) | LULL_SIGNAL(SIGTERM)},
        {"SIGRTMIN+3", LULL_SIGNAL(SIGRTMIN + 3)},
        {"none", 0},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(config_with("LULL_SIGNALS", cases[i].text).signals, cases[i].value);
    expect_refused("LULL_SIGNALS", STRINGS("KILL", "TERM,SEGV", "TREM", "USR12", "0", "32", "65",
                                           ",", "SIG", "RTMIN+99"));
}

TEST(backends_are_read_as_typed)
{
    assert_int_equal(defaults().backend, LULL_BACKEND_AUTO);
    assert_int_equal(config_with("LULL_BACKEND", "EPOLL ").backend, LULL_BACKEND_EPOLL);
    assert_int_equal(config_with("LULL_BACKEND", "io_uring").backend, LULL_BACKEND_IO_URING);
    assert_int_equal(config_with("LULL_BACKEND", "io-uring").backend, LULL_BACKEND_IO_URING);
    expect_refused("LULL_BACKEND", STRINGS("kqueue", "io", "1", "off"));
}

TEST(strings_are_copied_clean)
{
    char path[] = " /run/my app.sock\n";
    lull_config config = config_with("LULL_ADMIN", ":9000 ");

    config.handover = path;
    config.dns_servers = "Off";
    char *block = settings_copy_strings(&config);
    path[1] = '\0';
    assert_string_equal(config.admin, ":9000");
    assert_string_equal(config.handover, "/run/my app.sock");
    assert_null(config.dns_servers);
    mem_free(block);
}

TEST(a_path_is_not_a_switch)
{
    expect_refused("LULL_HANDOVER", STRINGS("true", "Yes", "on ", "1", "0", "auto", "enabled"));
    assert_holds(lull_error(), "must be off, or a path such as /run/app/handover");
    assert_string_equal(config_with("LULL_HANDOVER", "./true").handover, "./true");
    assert_string_equal(config_with("LULL_HANDOVER", "1.sock").handover, "1.sock");
    assert_null(config_with("LULL_HANDOVER", "false").handover);

    lull_config config = defaults();
    config.handover = "on";
    expect_config_refused(
        &config, sizeof config,
        "lull_config.handover is on, but must be off, or a path such as /run/app/handover");
}

static size_t connections_under(rlim_t descriptors)
{
    struct rlimit before;

    assert_int_equal(getrlimit(RLIMIT_NOFILE, &before), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors, before.rlim_max}), 0);
    size_t connections = config_with("LULL_WORKERS", "2").max_connections;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &before), 0);
    return connections;
}

TEST(the_limits_follow_those_of_the_process)
{
    uint64_t ram = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t limit = cgroup_memory_limit("/proc/self");

    assert_int_equal(connections_under(1024), 952);
    assert_int_equal(connections_under(64), 32);
    assert_int_equal(defaults().memory_limit, (limit < ram ? limit : ram) / 2);
    expect_refused("LULL_MAX_CONNECTIONS", STRINGS("0", "-1", "many"));
}

static void expect_buffers(uint64_t memory, unsigned count, size_t size)
{
    lull_config config = {.workers = 2, .recv_buffers = 256, .recv_buffer_size = KIB(256)};

    settings_fit_buffers(&config, memory);
    assert_int_equal(config.recv_buffers, count);
    assert_int_equal(config.recv_buffer_size, size);
}

TEST(default_receive_buffers_fit_a_small_container)
{
    clear_environment();
    expect_buffers(MIB(1024), 256, KIB(256));
    expect_buffers(MIB(128), 256, KIB(32));
    expect_buffers(MIB(32), 128, KIB(16));
    expect_buffers(MIB(1), 16, KIB(16));
    setenv("LULL_RECV_BUFFER_SIZE", "256k", 1);
    expect_buffers(MIB(128), 32, KIB(256));
}

TEST(a_refusal_says_what_is_allowed_and_stays_one_line)
{
    lull_config config;

    assert_int_equal(init_with(&config, "LULL_LINGER", "2\n50"), -EINVAL);
    assert_string_equal(lull_error(), "LULL_LINGER is \"2\\x0a50\", but must be a time from 0 to "
                                      "24h, with a unit: ns, us, ms, s, min or h");
    assert_int_equal(config.linger_ns, LULL_SECONDS(1));

    char *long_value = memset(guard_alloc(KIB(64)), '9', KIB(64) - 1);
    assert_int_equal(init_with(&config, "LULL_IO_RATIO", long_value), -EINVAL);
    assert_holds(lull_error(), "9...\", but must be a whole number from 1 to 100");
    assert_int_equal(lull_config_init(NULL), -EINVAL);
}

TEST(a_lone_mark_takes_the_other_along)
{
    lull_config config;

    assert_int_equal(config_with("LULL_SEND_HIGH", "16k").send_low, KIB(4));
    assert_int_equal(config_with("LULL_SEND_LOW", "1g").send_high, (uint64_t)MIB(1024) * 4);
    assert_int_equal(config_with("LULL_SEND_HIGH", "1g").send_low, defaults().send_low);
    assert_int_equal(config_with("LULL_SEND_LIMIT", "1").send_high, defaults().send_high);

    setenv("LULL_SEND_LOW", "2k", 1);
    setenv("LULL_SEND_HIGH", "1k", 1);
    assert_int_equal(lull_config_init(&config), -EINVAL);
    assert_string_equal(
        lull_error(), "LULL_SEND_LOW is 2KiB, but must not be above LULL_SEND_HIGH, which is 1KiB");
}

TEST(code_overrides_the_environment)
{
    lull_config given = config_with("LULL_WORKERS", "3");
    lull_config out;

    assert_int_equal(settings_resolve(&out, NULL, 0), 0);
    assert_int_equal(out.workers, 3);
    given.workers = 5;
    setenv("LULL_WORKERS", "bad", 1);
    assert_int_equal(settings_resolve(&out, &given, sizeof given), 0);
    assert_int_equal(out.workers, 5);
}

TEST(values_from_code_meet_the_same_limits)
{
    lull_config given = {.workers = 1};

    expect_config_refused(&given, sizeof given,
                          "lull_config.blocking_threads is 0, but must be a whole number from 1 to "
                          "4096; lull_config_init() fills in the defaults");
    given = defaults();
    given.recv_buffer_size = MIB(2);
    expect_config_refused(
        &given, sizeof given,
        "lull_config.recv_buffer_size is 2MiB, but must be a size from 64B to 1MiB");
    given = defaults();
    given.signals = LULL_SIGNAL(SIGKILL);
    expect_config_refused(
        &given, sizeof given,
        "lull_config.signals is KILL, but must be none, or a list of signals that "
        "can be caught");
    given = defaults();
    given.send_low = 2;
    given.send_high = 1;
    expect_config_refused(
        &given, sizeof given,
        "lull_config.send_low is 2B, but must not be above lull_config.send_high, "
        "which is 1B");
}

TEST(a_struct_from_an_earlier_release_is_completed)
{
    size_t size = offsetof(lull_config, linger_ns);
    lull_config given = {.linger_ns = 7};
    lull_config out;

    clear_environment();
    setenv("LULL_LINGER", "3s", 1);
    assert_int_equal(lull_config_init_sized(&given, size), 0);
    assert_int_equal(given.linger_ns, 7);
    given.workers = 9;
    assert_int_equal(settings_resolve(&out, &given, size), 0);
    assert_int_equal(out.workers, 9);
    assert_int_equal(out.linger_ns, LULL_SECONDS(3));
}

TEST(a_struct_from_a_later_release_may_not_set_its_new_fields)
{
    struct {
        lull_config known;
        uint64_t added;
    } given = {.added = 7};
    lull_config out;

    clear_environment();
    assert_int_equal(lull_config_init_sized(&given.known, sizeof given), 0);
    assert_int_equal(given.added, 0);
    assert_int_equal(settings_resolve(&out, &given.known, sizeof given), 0);
    given.added = 1;
    assert_int_equal(settings_resolve(&out, &given.known, sizeof given), -EINVAL);
}

TEST(pinning_is_checked_and_sets_the_default_workers)
{
    lull_config config = config_with("LULL_PIN", " 0 ");

    assert_int_equal(config.workers, 1);
    assert_int_equal(settings_pinned_cpu(&config, 5), 0);
    config = config_with("LULL_PIN", "Off");
    assert_int_equal(settings_pinned_cpu(&config, 0), -1);
    expect_refused("LULL_PIN", STRINGS("1-0", "0-", "-1", "0,,0", "first", "99999"));

    lull_config out;
    config.pin = "0-";
    assert_int_equal(settings_resolve(&out, &config, sizeof config), -EINVAL);
    assert_holds(lull_error(), "lull_config.pin is 0-,");
}

static void keep_line(void *arg, lull_log_level level, const char *line)
{
    text_add(arg, "[%s] %s ", log_level_name(level), line);
}

TEST(unknown_variables_are_named_and_values_dumped)
{
    struct text lines = text_over(guard_alloc(KIB(8)), KIB(8));
    lull_config config = config_with("LULL_LOG", "debug");
    struct log log;

    config.log = keep_line;
    config.log_arg = &lines;
    config.linger_ns = LULL_MS(1500);
    setenv("LULL_WORKER", "secret", 1);
    log_init(&log, &config, now_ns);
    settings_announce(&config, &log);
    log_destroy(&log);
    unsetenv("LULL_WORKER");

    assert_holds(lines.data, "[warn] LULL_WORKER is not a setting");
    assert_holds(lines.data, " LULL_LINGER=1500ms ");
    assert_holds(lines.data, " LULL_LOG=debug ");
    assert_null(strstr(lines.data, "LULL_LOG is not"));
    assert_null(strstr(lines.data, "secret"));
}

TEST(every_default_is_allowed)
{
    lull_config config = {0};

    for (const struct setting *setting = settings_table; setting->variable; setting++)
        assert_true(!setting->preset || setting_read(setting, &config, setting->preset));
}

TEST(the_manual_matches_the_table)
{
    const char *page = scratch_read_text(source_path("docs/settings.md"));
    lull_config config = defaults();
    int unmatched_rows = 0;

    for (const char *at = page; (at = strstr(at, "\n| `LULL_")); at++)
        unmatched_rows++;

    for (const struct setting *setting = settings_table; setting->variable; setting++) {
        char row[ROW_MAX];
        struct text text = text_over(row, sizeof row);

        text_add(&text, "| `%s` | `%s` | ", setting->variable, setting->field);
        if (setting->preset && setting_read(setting, &config, setting->preset))
            setting_add_value(&text, setting, &config);
        text_add(&text, "%s | ", setting->preset ? "" : "auto");
        setting_add_allowed(&text, setting);
        text_add(&text, " |");
        if (!strstr(page, row))
            fail_msg("docs/settings.md lacks the row: %s", row);
        unmatched_rows--;
    }
    assert_int_equal(unmatched_rows, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(times_are_read_as_typed),
        GUARDED(sizes_are_read_as_typed),
        GUARDED(counts_and_levels_are_read_as_typed),
        GUARDED(signals_are_read_as_typed),
        GUARDED(backends_are_read_as_typed),
        GUARDED(strings_are_copied_clean),
        GUARDED(a_path_is_not_a_switch),
        GUARDED(the_limits_follow_those_of_the_process),
        GUARDED(default_receive_buffers_fit_a_small_container),
        GUARDED(a_refusal_says_what_is_allowed_and_stays_one_line),
        GUARDED(a_lone_mark_takes_the_other_along),
        GUARDED(code_overrides_the_environment),
        GUARDED(values_from_code_meet_the_same_limits),
        GUARDED(a_struct_from_an_earlier_release_is_completed),
        GUARDED(a_struct_from_a_later_release_may_not_set_its_new_fields),
        GUARDED(pinning_is_checked_and_sets_the_default_workers),
        GUARDED(unknown_variables_are_named_and_values_dumped),
        GUARDED(every_default_is_allowed),
        GUARDED(the_manual_matches_the_table),
    };

    return RUN_SUITE(tests);
}
