#include "shutdown/report.h"

#include <inttypes.h>

static void log_summary(struct exit *exit, uint64_t now_ns)
{
    const lull_report *report = &exit->report;
    log_always(&exit->runtime->log, report->clean ? LULL_LOG_INFO : LULL_LOG_WARN,
               "stopped %s in %" PRIu64 " ms: accepted=%" PRIu64 " delivered=%" PRIu64
               " cut=%" PRIu64 " abandoned=%" PRIu64 " discarded=%" PRIu64 " connections=%" PRIu64
               " connections_cut=%" PRIu64 " sends_refused=%" PRIu64 " holds_unreleased=%" PRIu64
               " timers_cancelled=%" PRIu64 " jobs_cancelled=%" PRIu64 " finalizers_failed=%" PRIu64
               " clients_unserved=%" PRIu64 " clients_reset=%" PRIu64,
               report->clean ? "clean" : "unclean",
               sat_sub(now_ns, exit->request.made_ns) / LULL_MS(1), report->bytes_accepted,
               report->bytes_delivered, report->bytes_cut, report->bytes_abandoned,
               report->input_discarded, report->connections, report->connections_cut,
               report->sends_refused, report->holds_unreleased, report->timers_cancelled,
               report->jobs_cancelled, report->finalizers_failed, report->clients_unserved,
               report->clients_reset);
}

void report_write(struct exit *exit)
{
    const uint64_t now_ns = exit->runtime->kernel->now();
    const uint64_t *began_ns = exit->phase_began_ns;
    lull_stats stats;
    lull_runtime_stats(exit->runtime, &stats);
    exit->report = (lull_report){
        .clean = !stats.bytes_cut && !stats.connections_cut && !stats.clients_unserved &&
                 !stats.holds_unreleased && !stats.jobs_cancelled && !exit->finalizers_failed &&
                 !exit->handover.failed,
        .bytes_accepted = stats.bytes_accepted,
        .bytes_delivered = stats.bytes_delivered,
        .bytes_cut = stats.bytes_cut,
        .bytes_abandoned = stats.bytes_abandoned,
        .sends_refused = stats.sends_refused,
        .holds_unreleased = stats.holds_unreleased,
        .timers_cancelled = stats.timers_cancelled,
        .input_discarded = stats.input_discarded,
        .connections = stats.connections_opened,
        .connections_cut = stats.connections_cut,
        .tasks_run = stats.tasks_run,
        .hooks_run = stats.hooks_run,
        .jobs_cancelled = stats.jobs_cancelled,
        .finalizers_failed = exit->finalizers_failed,
        .notice_ns = began_ns[LULL_DRAINING] - began_ns[LULL_NOTICE],
        .draining_ns = began_ns[LULL_FLUSHING] - began_ns[LULL_DRAINING],
        .flushing_ns = began_ns[LULL_CANCELLING] - began_ns[LULL_FLUSHING],
        .cancelling_ns = now_ns - began_ns[LULL_CANCELLING],
        .clients_unserved = stats.clients_unserved,
        .clients_reset = stats.clients_reset,
    };
    if (exit->runtime->started)
        log_summary(exit, now_ns);
}
