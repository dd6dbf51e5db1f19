#include "shutdown/admin/metrics.h"

#include "runtime/loop/counters.h"
#include "shutdown/admin/stats_table.h"

#include <lull/shutdown.h>

#include <inttypes.h>
#include <string.h>

/* Not "%f", whose decimal point follows the host's locale. */
static void add_seconds(struct text *page, uint64_t ns)
{
    uint64_t fraction = ns % LULL_SECONDS(1);
    int digits = 9;
    for (; fraction && fraction % 10 == 0; fraction /= 10)
        digits--;
    text_add(page, "%" PRIu64, ns / LULL_SECONDS(1));
    if (fraction)
        text_add(page, ".%0*" PRIu64, digits, fraction);
}

static void end_with_count(struct text *page, uint64_t count)
{
    text_add(page, " %" PRIu64, count);
    text_add_literal(page, "\n");
}

static void end_with_seconds(struct text *page, uint64_t ns)
{
    text_add(page, " ");
    add_seconds(page, ns);
    text_add_literal(page, "\n");
}

static void add_number(struct text *page, const char *metric, const uint64_t *value)
{
    text_add(page, "lull_%s", metric);
    end_with_count(page, *value);
}

static void add_time(struct text *page, const char *metric, const uint64_t *ns)
{
    text_add(page, "lull_%s", metric);
    end_with_seconds(page, *ns);
}

static void add_phase(struct text *page, const char *metric, const uint64_t *current)
{
    for (lull_phase phase = LULL_SERVING; phase < LULL_STOPPED; phase++) {
        text_add(page, "lull_%s{phase=\"%s\"}", metric, lull_phase_name(phase));
        end_with_count(page, phase == *current);
    }
}

static void add_histogram(struct text *page, const char *metric, const uint64_t *buckets)
{
    uint64_t count = 0;
    for (unsigned i = 0; i < LULL_TURN_BUCKETS; i++) {
        count += buckets[i];
        text_add(page, "lull_%s_bucket{le=\"", metric);
        if (i < LULL_TURN_BUCKETS - 1)
            add_seconds(page, turn_bucket_end_ns(i));
        else
            text_add(page, "+Inf");
        text_add(page, "\"}");
        end_with_count(page, count);
    }
    text_add(page, "lull_%s_sum", metric);
    end_with_seconds(page, buckets[LULL_TURN_BUCKETS]);
    text_add(page, "lull_%s_count", metric);
    end_with_count(page, count);
}

static const struct {
    const char *type;
    void (*add)(struct text *page, const char *metric, const uint64_t *values);
} forms[] = {
    [AS_COUNTER] = {"counter", add_number},
    [AS_GAUGE] = {"gauge", add_number},
    [AS_SECONDS] = {"gauge", add_time},
    [AS_PHASE] = {"gauge", add_phase},
    [AS_HISTOGRAM] = {"histogram", add_histogram},
};

void metrics_write(struct text *page, const lull_stats *stats)
{
    uint64_t values[COUNTER_COUNT];
    memcpy(values, stats, sizeof values);
    for (const struct figure *figure = stats_table; figure->metric; figure++) {
        text_add(page, "# HELP lull_%s %s", figure->metric, figure->help);
        text_add_literal(page, "\n");
        text_add(page, "# TYPE lull_%s %s", figure->metric, forms[figure->form].type);
        text_add_literal(page, "\n");
        forms[figure->form].add(page, figure->metric, &values[figure->first]);
    }
}
