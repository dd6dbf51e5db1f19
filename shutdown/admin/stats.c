/* Gathers the figures of lull_stats from every layer. */
#include "net/memory/budget.h"
#include "net/parts.h"
#include "runtime/loop/watchdog.h"
#include "runtime/util/sized.h"
#include "shutdown/admin/stats_table.h"
#include "shutdown/exit.h"

static uint64_t sum(const lull_runtime *runtime, unsigned members, size_t index)
{
    uint64_t total = 0;
    for (unsigned i = 0; i < members; i++)
        total +=
            atomic_load_explicit(&runtime->members[i].counters.values[index], memory_order_relaxed);
    return total;
}

static void add_state(lull_stats *stats, const lull_runtime *runtime)
{
    stats->phase = lull_current_phase(runtime);
    stats->workers = runtime->config.workers;
    stats->max_connections = runtime->config.max_connections;
    stats->memory_limit = runtime->config.memory_limit;
    stats->connections_open = sat_sub(stats->connections_opened, stats->connections_closed);
    stats->bytes_queued = sat_sub(stats->bytes_accepted, stats->bytes_sent + stats->bytes_dropped);
    stats->memory_held = budget_held(net_of(runtime)->budget);
    stats->blocked_ns = heartbeat_longest_turn_ns(runtime);
}

void lull_runtime_stats_sized(const lull_runtime *runtime, lull_stats *stats, size_t size)
{
    union {
        uint64_t values[COUNTER_COUNT];
        lull_stats fields;
    } all = {{0}};
    for (const struct figure *figure = stats_table; figure->metric; figure++) {
        const unsigned members = runtime->config.workers + (figure->source == FROM_ALL);
        for (size_t i = 0; figure->source != FROM_STATE && i < figure->count; i++)
            all.values[figure->first + i] = sum(runtime, members, figure->first + i);
    }
    add_state(&all.fields, runtime);
    sized_copy(stats, size, &all, sizeof all);
}
