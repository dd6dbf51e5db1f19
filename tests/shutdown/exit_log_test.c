/* The progress line and the summary line. */
#include "tests/support/shutdown/exit_rig.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>

enum { MOST_LINES = 64, LINE_LEN = 2048 };

static char lines[MOST_LINES][LINE_LEN];
static atomic_uint line_count; /* raised after the line is written */

static void keep_line(void *arg, lull_log_level level, const char *line)
{
    (void)arg;
    (void)level;
    if (!CHECK(line_count < MOST_LINES))
        return;
    (void)snprintf(lines[line_count], LINE_LEN, "%s", line);
    line_count++;
}

static lull_config *rig_with_log(void)
{
    lull_config *config = rig_new();
    config->log = keep_line;
    line_count = 0;
    return config;
}

/* Of the lines that start with the prefix, the one at the index; or NULL. */
static const char *find_line(const char *prefix, unsigned index)
{
    for (unsigned i = 0; i < line_count; i++)
        if (strncmp(lines[i], prefix, strlen(prefix)) == 0 && index-- == 0)
            return lines[i];
    return NULL;
}

static const char *await_progress(unsigned index)
{
    WAIT_UNTIL(find_line("shutdown: ", index) != NULL);
    return find_line("shutdown: ", index);
}

/* A slow machine may still be at an earlier step when the first line is due. */
static const char *await_progress_with(const char *text)
{
    unsigned index = 0;
    while (index < WAIT_LIMIT_S && !strstr(await_progress(index), text))
        index++;
    assert_holds(await_progress(index), text);
    return await_progress(index);
}

static void expect_summary(const char *verdict)
{
    const lull_report *report = rig_wait();
    char counts[LINE_LEN];
    (void)snprintf(counts, sizeof counts,
                   " ms: accepted=%" PRIu64 " delivered=%" PRIu64 " cut=%" PRIu64
                   " abandoned=%" PRIu64 " ",
                   report->bytes_accepted, report->bytes_delivered, report->bytes_cut,
                   report->bytes_abandoned);
    assert_holds(find_line(verdict, 0), counts);
    assert_null(find_line("stopped ", 1));
}

TEST(a_quick_exit_logs_a_summary_with_the_discarded_input_and_no_progress)
{
    rig_with_log();
    rig_start();
    int fd = rig_client();
    uint64_t asked_ns = now_ns();
    rig_hold_drain();
    rig_deposit(fd, "late\n");
    rig_end_drain();
    expect_summary("stopped clean in ");
    assert_holds(find_line("stopped ", 0), " discarded=5 ");
    assert_null(find_line("shutdown: ", (unsigned)((now_ns() - asked_ns) / LULL_SECONDS(1))));
}

TEST(a_peer_that_does_not_read_is_named_once_a_second)
{
    rig_with_log();
    rig_start();
    int stuck = rig_slow_client(RIG_BIG);
    uint64_t asked_ns = now_ns();
    lull_shutdown(rig->runtime);
    for (unsigned i = 0; i < 2; i++) {
        const char *line = await_progress(i);
        assert_true(now_ns() - asked_ns >= LULL_SECONDS(i + 1));
        assert_holds(line, client_address(stuck));
        assert_holds(line, "flushing");
        assert_holds(line, " bytes unacknowledged");
    }
    rig_expire();
    expect_summary("stopped unclean in ");
}

static void start_blocked_job(void *arg)
{
    CHECK_EQUAL(lull_offload(lull_current_worker(), rig_block, NULL, arg), 0);
}

TEST(holds_timers_and_jobs_are_named)
{
    rig_with_log();
    rig_start();
    int held = rig_client();
    rig_ask(held, "hold\n");
    assert_int_equal(lull_post_after(rig_worker(0), LATER, 0, rig_note_done, WORD("timer")), 0);
    fixture_call(rig->f, 1, start_blocked_job, NULL);
    lull_shutdown(rig->runtime);
    const char *line = await_progress_with("1 hold");
    assert_holds(line, client_address(held));
    assert_holds(line, "draining");
    assert_holds(line, "1 timer");
    assert_holds(line, "1 blocking job");
    rig_expire();
}

TEST(a_callback_that_has_not_returned_is_named_though_it_holds_the_only_worker)
{
    rig_with_log()->workers = 1;
    rig_start();
    rig_block_worker(0);
    lull_shutdown(rig->runtime);
    await_progress_with("worker 0: a callback that has not returned");
}

TEST(a_finalizer_that_has_not_returned_is_named)
{
    rig_with_log();
    rig_start();
    assert_int_equal(lull_add_finalizer(rig->runtime, rig_block_final, NULL), 0);
    lull_shutdown(rig->runtime);
    await_progress_with("finalizer");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_quick_exit_logs_a_summary_with_the_discarded_input_and_no_progress),
        GUARDED(a_peer_that_does_not_read_is_named_once_a_second),
        GUARDED(holds_timers_and_jobs_are_named),
        GUARDED(a_callback_that_has_not_returned_is_named_though_it_holds_the_only_worker),
        GUARDED(a_finalizer_that_has_not_returned_is_named),
    };
    return RUN_SUITE(tests);
}
