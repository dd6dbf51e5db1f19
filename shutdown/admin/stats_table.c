#include "shutdown/admin/stats_table.h"

#define INDEX(field) (offsetof(lull_stats, field) / sizeof(uint64_t))
#define COUNT(field, source, metric, help)                                                         \
    {                                                                                              \
        INDEX(field), 1, source, AS_COUNTER, metric "_total", help                                 \
    }
#define STATE(field, form, metric, help)                                                           \
    {                                                                                              \
        INDEX(field), 1, FROM_STATE, form, metric, help                                            \
    }

_Static_assert(INDEX(busy_ns) == INDEX(turns_by_time) + LULL_TURN_BUCKETS,
               "a histogram's sum follows its buckets");

/* tests/shutdown/admin/metrics_test.c holds lull_stats and docs/monitoring.md to this table. */
const struct figure stats_table[] = {
    STATE(phase, AS_PHASE, "phase", "1 for the phase that the runtime is in."),
    STATE(connections_open, AS_GAUGE, "connections", "Connections that are open."),
    STATE(max_connections, AS_GAUGE, "connections_limit", "LULL_MAX_CONNECTIONS."),
    COUNT(connections_opened, FROM_WORKERS, "connections_opened",
          "Connections accepted or dialled."),
    COUNT(connections_closed, FROM_WORKERS, "connections_closed", "Connections closed."),
    COUNT(connections_cut, FROM_WORKERS, "connections_cut", "Connections reset by the shutdown."),
    COUNT(clients_reset, FROM_WORKERS, "clients_reset",
          "Clients that the shutdown reset because their streams might not be whole."),
    COUNT(clients_unserved, FROM_ALL, "clients_unserved",
          "Clients that the shutdown reset before a handler saw them."),
    COUNT(accept_pauses, FROM_ALL, "accept_pauses", "Times that a limit stopped a listener."),
    COUNT(connections_evicted, FROM_WORKERS, "connections_evicted",
          "Connections aborted at LULL_MEMORY_LIMIT."),
    COUNT(bytes_received, FROM_WORKERS, "received_bytes", "Input read from sockets."),
    COUNT(input_discarded, FROM_WORKERS, "discarded_bytes",
          "Input of closed connections that no handler consumed."),
    COUNT(bytes_accepted, FROM_WORKERS, "accepted_bytes", "Output that send calls took."),
    STATE(bytes_queued, AS_GAUGE, "queued_bytes", "Output that waits to be handed to the kernel."),
    COUNT(bytes_sent, FROM_WORKERS, "sent_bytes", "Output handed to the kernel."),
    COUNT(bytes_dropped, FROM_WORKERS, "dropped_bytes",
          "Output given up before the kernel had it."),
    COUNT(bytes_delivered, FROM_WORKERS, "delivered_bytes",
          "Output of closed connections that the peer acknowledged."),
    COUNT(bytes_cut, FROM_WORKERS, "cut_bytes", "Output left unconfirmed by the shutdown."),
    COUNT(bytes_abandoned, FROM_WORKERS, "abandoned_bytes",
          "Output left unconfirmed by a reset, an abort or a timeout."),
    COUNT(sends_submitted, FROM_WORKERS, "sends_submitted", "Send operations given to the kernel."),
    COUNT(sends_refused, FROM_WORKERS, "sends_refused", "Send calls that were refused."),
    COUNT(buffer_shortages, FROM_WORKERS, "buffer_shortages",
          "Receives that had to wait for a buffer."),
    STATE(memory_held, AS_GAUGE, "memory_held_bytes",
          "Input, output and TLS state held for connections."),
    STATE(memory_limit, AS_GAUGE, "memory_limit_bytes", "LULL_MEMORY_LIMIT."),
    COUNT(holds_unreleased, FROM_ALL, "holds_unreleased", "Holds that outlasted the deadline."),
    COUNT(tasks_run, FROM_ALL, "tasks_run", "Posted tasks run."),
    COUNT(hooks_run, FROM_ALL, "hooks_run", "Shutdown hooks run."),
    COUNT(timers_fired, FROM_ALL, "timers_fired", "Timers fired."),
    COUNT(timers_cancelled, FROM_ALL, "timers_cancelled", "Timers cancelled by the shutdown."),
    COUNT(jobs_run, FROM_ALL, "jobs_run", "Blocking jobs run."),
    COUNT(jobs_cancelled, FROM_ALL, "jobs_cancelled", "Blocking jobs cancelled by the shutdown."),
    COUNT(turns, FROM_ALL, "loop_turns", "Turns of all loops."),
    COUNT(sleeps, FROM_ALL, "loop_sleeps", "Turns that waited in the kernel."),
    {INDEX(turns_by_time), LULL_TURN_BUCKETS + 1, FROM_WORKERS, AS_HISTOGRAM, "loop_turn_seconds",
     "Length of the workers' turns, less their waits."},
    STATE(blocked_ns, AS_SECONDS, "loop_blocked_seconds",
          "Age of the oldest turn that has not ended."),
    STATE(workers, AS_GAUGE, "workers", "LULL_WORKERS."),
    {0},
};
