#include "net/newcomers.h"

#include "net/net.h"

/* Two periods always hold a whole turn, however slow the worker is. */
#define PERIOD_NS LULL_MS(1)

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

static void end_period(struct alarm *alarm)
{
    struct conn_set *set = container_of(alarm, struct conn_set, newcomers.alarm);
    struct newcomers *newcomers = &set->newcomers;
    struct admission *admission = admission_of(set->worker);
    if (newcomers->older) {
        assert(admission->descriptors.newcomers >= newcomers->older);
        admission->descriptors.newcomers -= newcomers->older;
        admission_make_room(admission);
    }
    newcomers->older = newcomers->recent;
    newcomers->recent = 0;
    if (newcomers->older)
        alarm_start(set->worker, alarm, set->worker->now() + PERIOD_NS);
}

void newcomers_settle(lull_worker *worker)
{
    struct newcomers *newcomers = &((struct conn_set *)worker->net)->newcomers;
    if (serves_admin(worker))
        return;
    newcomers->recent++;
    if (wheel_started(&newcomers->alarm.node))
        return;
    newcomers->alarm.fire = end_period;
    alarm_start(worker, &newcomers->alarm, worker->now() + PERIOD_NS);
}
