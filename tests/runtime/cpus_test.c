#include "tests/support/suite.h"

#include "runtime/config/cgroup.h"
#include "runtime/config/cpus.h"
#include "runtime/loop/group.h"

#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/stat.h>

static void put(const char *directory, const char *relative, const char *content)
{
    for (const char *slash = strchr(relative, '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(scratch_text("%s/%.*s", directory, (int)(slash - relative), relative), S_IRWXU);
    scratch_write(scratch_text("%s/%s", directory, relative), content, strlen(content));
}

static const char *fake_process(const char *cgroup, const char *root, const char *filesystem)
{
    const char *proc = scratch_path(".");

    put(proc, "cgroup", cgroup);
    put(proc, "mountinfo",
        scratch_text("20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                     "29 20 0:25 / %s/cpuset rw - cgroup cgroup rw,cpuset\n"
                     "30 20 0:26 %s %s/my\\040groups rw shared:4 - %s\n",
                     proc, root, proc, filesystem));
    return proc;
}

TEST(version_2_takes_the_tightest_quota_above)
{
    const char *proc = fake_process("0::/a/b\n", "/", "cgroup2 cgroup2 rw");

    put(proc, "cpu.max", "100000 100000\n");
    put(proc, "my groups/a/b/cpu.max", "max 100000\n");
    assert_int_equal(cgroup_cpu_quota(proc), UINT_MAX);
    put(proc, "my groups/a/b/cpu.max", "800000 100000\n");
    assert_int_equal(cgroup_cpu_quota(proc), 8);
    put(proc, "my groups/a/cpu.max", "250000 100000\n");
    assert_int_equal(cgroup_cpu_quota(proc), 3);
}

TEST(version_2_in_a_namespace_has_its_quota_at_the_top)
{
    const char *proc = fake_process("0::/\n", "/", "cgroup2 cgroup2 rw");

    put(proc, "my groups/cpu.max", "10000 100000\n");
    assert_int_equal(cgroup_cpu_quota(proc), 1);
}

TEST(version_1_in_a_container_mounts_only_its_own_group)
{
    const char *proc = fake_process("5:cpuset:/other\n4:cpuacct,cpu:/docker/1/job\n0::/\n",
                                    "/docker/1", "cgroup cgroup rw,cpuacct,cpu");

    put(proc, "my groups/job/cpu.cfs_quota_us", "-1\n");
    put(proc, "my groups/job/cpu.cfs_period_us", "100000\n");
    assert_int_equal(cgroup_cpu_quota(proc), UINT_MAX);
    put(proc, "my groups/cpu.cfs_quota_us", "200000\n");
    put(proc, "my groups/cpu.cfs_period_us", "50000\n");
    assert_int_equal(cgroup_cpu_quota(proc), 4);
    put(proc, "cgroup", "4:cpuacct,cpu:/docker/12\n");
    assert_int_equal(cgroup_cpu_quota(proc), UINT_MAX);
}

TEST(memory_takes_the_tightest_limit_above)
{
    const char *proc = fake_process("0::/a/b\n", "/", "cgroup2 cgroup2 rw");

    put(proc, "my groups/a/b/memory.max", "max\n");
    assert_int_equal(cgroup_memory_limit(proc), UINT64_MAX);
    put(proc, "my groups/a/memory.max", "8589934592\n");
    assert_int_equal(cgroup_memory_limit(proc), UINT64_C(8589934592));
    put(proc, "my groups/a/b/memory.high", "4096\n");
    assert_int_equal(cgroup_memory_limit(proc), 4096);

    proc = fake_process("4:cpu:/other\n3:memory:/job\n", "/", "cgroup cgroup rw,memory");
    put(proc, "my groups/memory.limit_in_bytes", "9223372036854771712\n");
    put(proc, "my groups/job/memory.limit_in_bytes", "65536\n");
    assert_int_equal(cgroup_memory_limit(proc), 65536);
}

TEST(missing_files_mean_no_quota)
{
    assert_int_equal(cgroup_cpu_quota(scratch_path(".")), UINT_MAX);
}

static lull_config default_config(void)
{
    lull_config config;

    unsetenv("LULL_SPIN");
    assert_int_equal(lull_config_init(&config), 0);
    return config;
}

static bool forbids_spin_at_first(const lull_config *config, const char *proc)
{
    struct quota quota;

    quota_init(&quota, config, proc, 0);
    return quota_forbids_spin(&quota);
}

static bool forbids_spin_later(struct quota *quota)
{
    quota_review(quota, quota->next_review_ns);
    return quota_forbids_spin(quota);
}

TEST(any_quota_forbids_a_spin_that_nobody_chose)
{
    const char *proc = fake_process("0::/a/b\n", "/", "cgroup2 cgroup2 rw");
    lull_config config = default_config();

    put(proc, "my groups/a/b/cpu.max", "max 100000\n");
    assert_false(forbids_spin_at_first(&config, proc));
    put(proc, "my groups/a/cpu.max", "800000 100000\n");
    assert_true(forbids_spin_at_first(&config, proc));
    config.spin_ns++;
    assert_false(forbids_spin_at_first(&config, proc));
    config.spin_ns--;
    guard_setenv("LULL_SPIN", "50us");
    assert_false(forbids_spin_at_first(&config, proc));
}

TEST(a_quota_is_followed_as_it_changes_and_kept_while_it_cannot_be_read)
{
    const char *proc = fake_process("4:cpu:/a\n0::/\n", "/", "cgroup cgroup rw,cpu");
    const lull_config config = default_config();
    struct quota quota;

    put(proc, "my groups/b/cpu.cfs_quota_us", "60000\n");
    put(proc, "my groups/b/cpu.cfs_period_us", "100000\n");
    quota_init(&quota, &config, proc, 0);
    assert_false(quota_forbids_spin(&quota));
    put(proc, "cgroup", "4:cpu:/b\n");
    assert_true(forbids_spin_later(&quota));
    put(proc, "cgroup", "");
    assert_true(forbids_spin_later(&quota));
    put(proc, "cgroup", "4:cpu:/b\n");
    put(proc, "my groups/b/cpu.stat.local", "throttled_time 7\n");
    put(proc, "my groups/b/cpu.cfs_quota_us", "-1\n");
    assert_false(forbids_spin_later(&quota));
    assert_false(forbids_spin_later(&quota));
}

TEST(throttling_gives_away_a_quota_above_the_namespace)
{
    const char *proc = fake_process("0::/\n", "/", "cgroup2 cgroup2 rw");
    const lull_config config = default_config();
    struct quota quota;

    put(proc, "my groups/cpu.stat.local", "throttled_usec 0\n");
    quota_init(&quota, &config, proc, 0);
    assert_false(forbids_spin_later(&quota));
    put(proc, "my groups/cpu.stat.local", "throttled_usec 39000\n");
    assert_true(forbids_spin_later(&quota));
    assert_true(forbids_spin_later(&quota));
}

/* Only a spin calls a driver's worth_polling(). */
static struct driver_calls counting_calls;
static bool (*real_worth_polling)(struct driver *);
static atomic_uint spin_polls;

static bool count_spin_poll(struct driver *driver)
{
    spin_polls++;
    return real_worth_polling(driver);
}

static void count_spins(lull_runtime *runtime)
{
    counting_calls = *group_boss(runtime)->driver->call;
    real_worth_polling = counting_calls.worth_polling;
    counting_calls.worth_polling = count_spin_poll;
    for (unsigned i = 0; i < lull_worker_count(runtime); i++)
        lull_worker_at(runtime, i)->driver->call = &counting_calls;
}

/* As a run of quick requests would. */
static void open_spin_window(void *arg)
{
    (void)arg;
    here.worker->spin.window_ns = here.worker->spin.longest_ns;
}

static unsigned workers_that_spin(fixture *f)
{
    unsigned count = 0;

    for (unsigned i = 0; i < f->config.workers; i++) {
        const _Atomic uint64_t *sleeps = COUNTER(fixture_worker(f, i), sleeps);
        const unsigned polls = spin_polls;

        for (int round = 0; round < 3; round++) {
            const uint64_t before = *sleeps;

            fixture_call(f, i, open_spin_window, NULL);
            WAIT_UNTIL(*sleeps > before);
        }
        count += spin_polls != polls;
    }
    return count;
}

TEST(workers_stop_spinning_when_a_quota_comes_and_start_when_it_goes)
{
    for (unsigned workers = 1; workers <= 4; workers += 3) {
        const char *proc = fake_process("0::/a\n", "/", "cgroup2 cgroup2 rw");
        fixture *f = fixture_new();

        f->config.workers = workers;
        f->config.spin_ns = default_config().spin_ns;
        lull_runtime *runtime = fixture_runtime(f);
        quota_init(&runtime->quota, &f->config, proc, 0);
        count_spins(runtime);
        fixture_start(f);
        WAIT_UNTIL(workers_that_spin(f) == workers);
        put(proc, "my groups/cpu.max", "60000 100000\n");
        WAIT_UNTIL(workers_that_spin(f) == 0);
        WAIT_UNTIL(quota_forbids_spin(&runtime->quota) && workers_that_spin(f) == 0);
        assert_int_equal(workers_that_spin(f), 0);
        put(proc, "my groups/cpu.max", "max 100000\n");
        WAIT_UNTIL(workers_that_spin(f) == workers);
        fixture_stop(f);
    }
}

TEST(a_list_repeats_in_its_own_order)
{
    if (cpus_present() < 2)
        skip();
    assert_int_equal(cpus_list_len("1, 0 - 1"), 3);
    for (unsigned index = 0; index < 7; index++)
        assert_int_equal(cpus_list_at("1, 0 - 1", index), index % 3 != 1);
    assert_int_equal(cpus_list_len(scratch_text("0-%u", cpus_present())), 0);
}

static void check_on_one_cpu(void *arg)
{
    int cpu = sched_getcpu();
    lull_config config;
    cpu_set_t mask;

    (void)arg;
    CPU_ZERO(&mask);
    CPU_SET((size_t)cpu, &mask);
    CHECK_EQUAL(sched_setaffinity(0, sizeof mask, &mask), 0);
    CHECK_EQUAL(lull_config_init(&config), 0);
    CHECK_EQUAL(config.workers, 1);
    CHECK_EQUAL(cpus_list_at("ON", 3), cpu);
}

TEST(default_workers_follow_affinity_and_quota)
{
    unsigned quota = cgroup_cpu_quota("/proc/self");
    lull_config config;
    cpu_set_t mask;

    unsetenv("LULL_WORKERS");
    unsetenv("LULL_PIN");
    assert_int_equal(sched_getaffinity(0, sizeof mask, &mask), 0);
    unsigned allowed = (unsigned)CPU_COUNT(&mask);
    assert_int_equal(lull_config_init(&config), 0);
    assert_int_equal(config.workers, allowed < quota ? allowed : quota);
    thread_join(thread_start(check_on_one_cpu, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(version_2_takes_the_tightest_quota_above),
        GUARDED(version_2_in_a_namespace_has_its_quota_at_the_top),
        GUARDED(version_1_in_a_container_mounts_only_its_own_group),
        GUARDED(memory_takes_the_tightest_limit_above),
        GUARDED(missing_files_mean_no_quota),
        GUARDED(any_quota_forbids_a_spin_that_nobody_chose),
        GUARDED(a_quota_is_followed_as_it_changes_and_kept_while_it_cannot_be_read),
        GUARDED(throttling_gives_away_a_quota_above_the_namespace),
        GUARDED(workers_stop_spinning_when_a_quota_comes_and_start_when_it_goes),
        GUARDED(a_list_repeats_in_its_own_order),
        GUARDED(default_workers_follow_affinity_and_quota),
    };

    return RUN_SUITE(tests);
}
