#include "runtime/group.h"
#include "runtime/sized.h"

void lull_get_stats_sized(const lull_runtime *runtime, lull_stats *stats, size_t size)
{
    uint64_t totals[COUNTER_COUNT] = {0};
    for (unsigned member = 0; member < group_size(runtime); member++)
        for (unsigned i = 0; i < COUNTER_COUNT; i++)
            totals[i] += atomic_load_explicit(&runtime->members[member].counters.values[i],
                                              memory_order_relaxed);
    sized_copy(stats, size, totals, sizeof totals);
}
