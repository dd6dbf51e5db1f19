#include "tests/support/shutdown/last_call.h"

#include "shutdown/exit.h"
#include "tests/support/wait.h"

uint64_t last_call_lead_ns(const lull_runtime *runtime)
{
    return runtime->deadline_ns - exit_of(runtime)->request.last_call_ns;
}

void last_call_bring_near(lull_runtime *runtime)
{
    exit_of(runtime)->request.last_call_ns = now_ns() + LULL_MS(300);
}

bool last_call_has_come(const lull_runtime *runtime)
{
    return now_ns() >= exit_of(runtime)->request.last_call_ns;
}
