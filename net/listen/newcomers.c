#include "net/listen/newcomers.h"

#include "net/net.h"

/* Two periods always hold a whole turn, however slow the worker is. */
#define PERIOD_NS LULL_MS(1)

/* While no client waits for room, a period is not worth a wake-up. The next newcomer ends it. */
#define IDLE_PERIOD_NS LULL_MS(20)

static struct admission *admission_of(const lull_worker *worker)
{
    return &net_of(worker->runtime)->admission;
}

static bool serves_admin(const lull_worker *worker)
{
    return worker == group_boss(worker->runtime);
}

void newcomers_add(lull_worker *worker)
{
    if (!serves_admin(worker))
        admission_of(worker)->descriptors.newcomers++;
}

void newcomers_take_back(lull_worker *worker)
{
    if (!serves_admin(worker))
        admission_of(worker)->descriptors.newcomers--;
}

static void end_period(struct conn_set *set)
{
    struct newcomers *newcomers = &set->newcomers;
    struct admission *admission = admission_of(set->worker);

    if (newcomers->older) {
        assert(admission->descriptors.newcomers >= newcomers->older);
        admission->descriptors.newcomers -= newcomers->older;
        admission_make_room(admission);
    }
    newcomers->older = newcomers->recent;
    newcomers->recent = 0;
    newcomers->period_began_ns = set->worker->now();
}

static void on_alarm(struct internal_timer *alarm);

static void start_alarm(struct conn_set *set, bool awaited)
{
    struct internal_timer *alarm = &set->newcomers.alarm;
    const uint64_t due_ns = set->newcomers.period_began_ns + (awaited ? PERIOD_NS : IDLE_PERIOD_NS);

    alarm->fire = on_alarm;
    if (!wheel_started(&alarm->node) || due_ns < alarm->node.due_ns)
        internal_timer_start(set->worker, alarm, due_ns);
}

static void on_alarm(struct internal_timer *alarm)
{
    struct conn_set *set = container_of(alarm, struct conn_set, newcomers.alarm);
    const bool awaited = admission_of(set->worker)->full;

    if (set->worker->now() >= set->newcomers.period_began_ns + PERIOD_NS)
        end_period(set);
    if (set->newcomers.older || set->newcomers.recent)
        start_alarm(set, awaited);
}

void newcomers_settle(lull_worker *worker)
{
    struct conn_set *set = worker->net;

    if (serves_admin(worker))
        return;
    const bool awaited = admission_of(worker)->full;
    if (worker->io_began_ns >= set->newcomers.period_began_ns + PERIOD_NS)
        end_period(set);
    set->newcomers.recent++;
    start_alarm(set, awaited);
}
