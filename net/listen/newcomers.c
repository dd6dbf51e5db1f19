#include "net/listen/newcomers.h"

#include "net/listen/admission.h"
#include "net/parts.h"

/* Two periods always hold a whole turn, however slow the worker is. */
#define PERIOD_NS LULL_MS(1)

/* While no client waits for room, a period is not worth a wake-up. The next newcomer ends it. */
#define IDLE_PERIOD_NS LULL_MS(20)

static struct admission *admission_of(const lull_worker *worker)
{
    return net_of(worker->runtime)->admission;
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

static void end_period(struct newcomers *newcomers)
{
    struct admission *admission = admission_of(newcomers->worker);

    if (newcomers->older) {
        assert(admission->descriptors.newcomers >= newcomers->older);
        admission->descriptors.newcomers -= newcomers->older;
        admission_make_room(admission);
    }
    newcomers->older = newcomers->recent;
    newcomers->recent = 0;
    newcomers->period_began_ns = newcomers->worker->now();
}

static void start_timer(struct newcomers *newcomers, bool awaited)
{
    internal_timer_start_by(newcomers->worker, &newcomers->timer,
                            newcomers->period_began_ns + (awaited ? PERIOD_NS : IDLE_PERIOD_NS));
}

static void on_timer(struct internal_timer *timer)
{
    struct newcomers *newcomers = container_of(timer, struct newcomers, timer);
    const bool awaited = admission_of(newcomers->worker)->full;

    if (newcomers->worker->now() >= newcomers->period_began_ns + PERIOD_NS)
        end_period(newcomers);
    if (newcomers->older || newcomers->recent)
        start_timer(newcomers, awaited);
}

void newcomers_init(struct newcomers *newcomers, lull_worker *worker)
{
    *newcomers = (struct newcomers){.worker = worker, .timer.fire = on_timer};
}

void newcomers_settle(lull_worker *worker)
{
    if (serves_admin(worker))
        return;
    struct newcomers *newcomers = &net_of(worker->runtime)->newcomers[worker->index];
    const bool awaited = admission_of(worker)->full;
    if (worker->io_began_ns >= newcomers->period_began_ns + PERIOD_NS)
        end_period(newcomers);
    newcomers->recent++;
    start_timer(newcomers, awaited);
}
