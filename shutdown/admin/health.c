#include "shutdown/admin/health.h"

#include "runtime/loop/watchdog.h"
#include "shutdown/request.h"

bool health_ready(const struct exit *exit)
{
    return exit->serving && !request_made(exit);
}

bool health_alive(const struct exit *exit, uint64_t limit_ns)
{
    return exit->stage >= STAGE_FINALIZE || heartbeat_longest_turn_ns(exit->runtime) < limit_ns;
}
