/* The figures of lull_stats, their page of metrics, and the log of a blocked worker. */
#include "tests/support/suite.h"

#include "runtime/loop/group.h"
#include "shutdown/admin/metrics.h"
#include "shutdown/admin/stats_table.h"
#include "tests/support/shutdown/admin.h"

#include <regex.h>

static char *page_of(const lull_stats *stats)
{
    struct text page = text_over(guard_alloc(METRICS_MAX), METRICS_MAX);
    metrics_write(&page, stats);
    return page.data;
}

static bool matches(const char *text, const char *pattern)
{
    regex_t compiled;
    assert_int_equal(regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB), 0);
    const bool matched = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return matched;
}

TEST(the_table_has_every_field_once_and_the_manual_every_metric)
{
    const char *manual = scratch_read_text(source_path("docs/monitoring.md"));
    unsigned rows[COUNTER_COUNT] = {0};
    for (const struct figure *figure = stats_table; figure->metric; figure++) {
        for (size_t i = 0; i < figure->count; i++)
            rows[figure->first + i]++;
        if (!strstr(manual, scratch_text("| `lull_%s` |", figure->metric)))
            fail_msg("docs/monitoring.md lacks lull_%s", figure->metric);
    }
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        if (rows[i] != 1)
            fail_msg("field %zu of lull_stats has %u rows in stats_table", i, rows[i]);
}

TEST(the_largest_page_fits_and_is_well_formed)
{
    lull_stats stats;
    char *rest = page_of(memset(&stats, 0xff, sizeof stats));
    for (const struct figure *figure = stats_table; figure->metric; figure++) {
        const char *name = scratch_text("lull_%s", figure->metric);
        const char *type = matches(name, "_total$") ? "counter" : "(gauge|histogram)";
        assert_true(matches(strsep(&rest, "\n"), scratch_text("^# HELP %s [^\\]+$", name)));
        assert_true(matches(strsep(&rest, "\n"), scratch_text("^# TYPE %s %s$", name, type)));
        const char *sample = scratch_text(
            "^%s(_bucket|_sum|_count)?([{][a-z]+=\"[^\"\\]+\"[}])? [0-9]+([.][0-9]+)?$", name);
        do {
            assert_true(matches(strsep(&rest, "\n"), sample));
            assert_non_null(rest);
        } while (*rest && *rest != '#');
    }
    assert_string_equal(rest, "");
}

TEST(buckets_add_up_and_times_are_in_seconds)
{
    const lull_stats stats = {.turns_by_time = {1, 2, 0, 0, 0, 4, 8},
                              .busy_ns = LULL_SECONDS(12) + LULL_US(30)};
    assert_holds(page_of(&stats), "lull_loop_turn_seconds_bucket{le=\"0.00001\"} 1\n"
                                  "lull_loop_turn_seconds_bucket{le=\"0.0001\"} 3\n"
                                  "lull_loop_turn_seconds_bucket{le=\"0.001\"} 3\n"
                                  "lull_loop_turn_seconds_bucket{le=\"0.01\"} 3\n"
                                  "lull_loop_turn_seconds_bucket{le=\"0.1\"} 3\n"
                                  "lull_loop_turn_seconds_bucket{le=\"1\"} 7\n"
                                  "lull_loop_turn_seconds_bucket{le=\"+Inf\"} 15\n"
                                  "lull_loop_turn_seconds_sum 12.00003\n"
                                  "lull_loop_turn_seconds_count 15\n");
}

static uint64_t scraped(const char *address, const char *name)
{
    return (uint64_t)admin_sample(admin_get(address, "/metrics").body, name);
}

TEST(the_figures_follow_a_queue_that_is_delivered_and_one_that_is_not)
{
    fixture *f = admin_fixture();
    const char *address = admin_address(f);
    probe *reader = probe_accept(f, (lull_handler){0});
    probe *leaver = probe_accept(f, (lull_handler){0});
    assert_int_equal(probe_send(reader, PROBE_STUCK_BYTES), 0);
    assert_int_equal(probe_send(leaver, PROBE_STUCK_BYTES), 0);
    WAIT_UNTIL(scraped(address, "lull_accepted_bytes_total") == 2 * (uint64_t)PROBE_STUCK_BYTES);
    WAIT_UNTIL(scraped(address, "lull_queued_bytes") ==
               probe_queued(reader) + probe_queued(leaver));
    assert_true(scraped(address, "lull_memory_held_bytes") > PROBE_STUCK_BYTES);
    assert_int_equal(scraped(address, "lull_memory_limit_bytes"), f->config.memory_limit);
    assert_int_equal(scraped(address, "lull_connections"), 2);

    probe_do(reader, lull_close);
    probe_do(leaver, lull_abort);
    assert_whole_stream(client_read_to_end(reader->fd, 0), PROBE_STUCK_BYTES);
    const uint64_t delivered = probe_outcome(reader)->delivered + probe_outcome(leaver)->delivered;
    assert_int_equal(scraped(address, "lull_delivered_bytes_total"), delivered);
    assert_int_equal(scraped(address, "lull_received_bytes_total"), 0);
    const lull_stats stats = fixture_stats(f);
    assert_int_equal(stats.bytes_delivered, delivered);
    assert_int_equal(stats.connections_open, 0);
    assert_int_equal(stats.bytes_queued, 0);
    assert_int_equal(stats.memory_held, 0);
}

static void block_on_open(lull_conn *conn)
{
    blockade_enter(lull_conn_data(conn));
}

static size_t block_on_data(lull_conn *conn, const void *data, size_t len)
{
    (void)data;
    block_on_open(conn);
    return len;
}

static void expect_logged_during_and_after(fixture *f, blockade *block)
{
    WAIT_UNTIL(block->entered && fixture_log_count(f, "worker 0 has been blocked for"));
    const uint64_t logged_at_ns = fixture_stats(f).blocked_ns;
    assert_true(logged_at_ns >= LULL_MS(500));
    WAIT_UNTIL(fixture_stats(f).blocked_ns > logged_at_ns + LULL_MS(300));
    block->released = true;
    WAIT_UNTIL(fixture_log_count(f, "worker 0 was blocked for"));
    assert_int_equal(fixture_log_count(f, "has been blocked"), 1);

    const lull_stats stats = fixture_stats(f);
    assert_true(stats.turns_by_time[5] + stats.turns_by_time[6] >= 1);
    assert_true(stats.busy_ns > logged_at_ns);
}

TEST(a_callback_at_the_end_of_a_turn_is_logged_while_it_blocks)
{
    fixture *f = fixture_new();
    f->config.workers = 1;
    fixture_runtime(f);
    blockade *block = blockade_new();
    client_connect(fixture_serve(f, &(lull_handler){.on_open = block_on_open}, block));
    expect_logged_during_and_after(f, block);
}

TEST(so_is_the_first_callback_after_a_long_sleep_which_is_not_itself_a_turn)
{
    fixture *f = fixture_new();
    f->config.workers = 1;
    const struct watchdog *watchdog = &fixture_runtime(f)->watchdog;
    blockade *block = blockade_new();
    const int fd =
        client_connect(fixture_serve(f, &(lull_handler){.on_data = block_on_data}, block));
    WAIT_UNTIL(fixture_stats(f).connections_opened == 1);
    WAIT_UNTIL(!f->runtime->members[0].heartbeat.active && !watchdog->running);
    assert_int_equal(fixture_stats(f).blocked_ns, 0);
    assert_int_equal(client_send_text(fd, "x"), 0);
    expect_logged_during_and_after(f, block);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(the_table_has_every_field_once_and_the_manual_every_metric),
        GUARDED(the_largest_page_fits_and_is_well_formed),
        GUARDED(buckets_add_up_and_times_are_in_seconds),
        GUARDED(the_figures_follow_a_queue_that_is_delivered_and_one_that_is_not),
        GUARDED(a_callback_at_the_end_of_a_turn_is_logged_while_it_blocks),
        GUARDED(so_is_the_first_callback_after_a_long_sleep_which_is_not_itself_a_turn),
    };
    return RUN_SUITE(tests);
}
