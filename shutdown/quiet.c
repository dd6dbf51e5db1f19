#include "shutdown/quiet.h"

/* Most stages are complete at once, so polls begin close together and spread out. */
#define SHORTEST_POLL_NS LULL_US(100)
#define LONGEST_POLL_NS LULL_MS(1)

static void on_poll(struct op *op, const struct completion *completion)
{
    (void)completion; /* the ring-wide cancel only makes one poll come early */
    struct member *member = container_of(op, struct member, poll);
    member->polling = false;
    member->check(member, member->worker->now());
    quiet_poll_start(member);
}

void quiet_poll_start(struct member *member)
{
    if (member->polling || member->stage == STAGE_STOP)
        return;
    struct driver *driver = member->worker->driver;
    const uint64_t age_ns = member->worker->now() - member->stage_began_ns;
    member->polling = true;
    member->poll.complete = on_poll;
    driver->call->timeout(driver, &member->poll,
                          min_u64(SHORTEST_POLL_NS + age_ns / 4, LONGEST_POLL_NS));
}

bool quiet_period_over(struct member *member, uint64_t now_ns)
{
    uint64_t begun;
    const bool idle = group_idle(member->exit->runtime, &begun);
    if (!idle || begun != member->work_begun) {
        /* Work that was still there is remembered as none, so the period starts after its end. */
        member->work_begun = idle ? begun : 0;
        member->quiet_since_ns = member->worker->now();
    }
    return idle && sat_sub(now_ns, member->quiet_since_ns) >= member->exit->request.quiet_ns;
}
