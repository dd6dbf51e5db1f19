/* Runs the real worker, connection and shutdown code in the simulated world of tests/sim.
 * SIM_FIRST and SIM_COUNT choose the seeds; SIM_SEED replays one, and traces it. */
#include "tests/sim/run.h"
#include "tests/sim/world.h"
#include "tests/support/guard.h"

#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { USUAL_SEEDS = 5000, SECONDS_PER_SEED = 60, KEPT_HEAP = 64 << 20 };

static char replay[128];
static size_t replay_len;

static void on_fatal_signal(int number)
{
    (void)number;
    _exit(write(STDERR_FILENO, replay, replay_len) < 0 ? 2 : 1);
}

static struct run_totals run_seeds(uint64_t first, uint64_t count)
{
    const int fatal[] = {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGALRM};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        assert_true(signal(fatal[i], on_fatal_signal) != SIG_ERR);
    struct run_totals totals = {0};
    for (uint64_t seed = first; seed < first + count; seed++) {
        replay_len = (size_t)snprintf(
            replay, sizeof replay, "FAILED. Replay it with: SIM_SEED=%" PRIu64 " make test T=sim\n",
            seed);
        alarm(SECONDS_PER_SEED);
        run_seed(seed, &totals);
    }
    alarm(0);
    return totals;
}

static void every_seed_keeps_the_promise(void **state)
{
    (void)state;
    const uint64_t count = number_in_environment("SIM_COUNT", USUAL_SEEDS);
    const struct run_totals totals = run_seeds(number_in_environment("SIM_FIRST", 1), count);
    print_message("%" PRIu64 " runs: %" PRIu64 " calm, %" PRIu64 " unclean, %" PRIu64
                  " never started; %" PRIu64 " connections, %" PRIu64
                  " of them failed; bytes: %" PRIu64 " delivered, %" PRIu64 " cut, %" PRIu64
                  " abandoned; %" PRIu64 " resets for a reply, %" PRIu64 " uploads cut\n",
                  totals.runs, totals.calm, totals.unclean, totals.never_started,
                  totals.connections, totals.failed_connections, totals.bytes_delivered,
                  totals.bytes_cut, totals.bytes_abandoned, totals.reset_for_a_reply,
                  totals.uploads_cut);
    /* The world must stay both kind and cruel enough to mean something. */
    assert_true(count < USUAL_SEEDS ||
                (totals.calm > count / 5 && totals.unclean > count / 20 && totals.never_started &&
                 totals.failed_connections > count / 4 && totals.bytes_abandoned &&
                 totals.secure > count / 10 && totals.local > count / 10 &&
                 totals.adopted > count / 50 && totals.reset_for_a_reply > count / 200 &&
                 totals.uploads_cut > count / 500));
}

static void a_seed_replays_exactly(void **state)
{
    (void)state;
    const uint64_t digest = run_seeds(1, 50).digest;
    assert_int_not_equal(run_seeds(51, 50).digest, digest);
    assert_int_equal(run_seeds(1, 50).digest, digest);
}

static void the_chosen_seed_keeps_the_promise(void **state)
{
    (void)state;
    world.tracing = true;
    assert_int_equal(run_seeds(number_in_environment("SIM_SEED", 0), 1).runs, 1);
}

int main(void)
{
    const struct CMUnitTest all[] = {cmocka_unit_test(every_seed_keeps_the_promise),
                                     cmocka_unit_test(a_seed_replays_exactly)};
    const struct CMUnitTest one[] = {cmocka_unit_test(the_chosen_seed_keeps_the_promise)};
    mallopt(M_TRIM_THRESHOLD, KEPT_HEAP); /* or each run faults its inboxes in afresh */
    mallopt(M_MMAP_THRESHOLD, KEPT_HEAP / 4);
    return getenv("SIM_SEED") ? cmocka_run_group_tests(one, NULL, NULL)
                              : cmocka_run_group_tests(all, NULL, NULL);
}
