#include "net/conn/set.h"

#include "net/conn/conn.h"
#include "net/conn/describe.h"
#include "net/conn/drain.h"
#include "net/stream/output.h"

/* Sweeping a connection takes about a hundredth of this, which bounds the sweeps' share of time. */
enum { SWEEP_PAUSE_PER_CONN_NS = 1000, MAX_LOOK_MS = 1 << 30 };

enum { FLOODS_PER_TURN = 4 };

static lull_conn *conn_of(struct list *link)
{
    return container_of(link, lull_conn, link);
}

static void reconcile_some(struct conn_set *set, struct queue *queue, uint64_t most)
{
    for (struct queue_link *link; most && (link = queue_pop(queue)); most--)
        conn_reconcile(container_of(link, lull_conn, queued));
    if (queue->first)
        worker_defer(set->worker, &set->deferred);
}

/* Beside light clients, all floods together get one piece a turn, or as many as there were light
 * inputs, so that neither kind can crowd out the other. They wait one turn for the replies to those
 * inputs to leave. On their own they get a few, so that timers and newcomers do not wait for all.
 */
static void reconcile_floods(struct conn_set *set, bool serving)
{
    const bool shared = serving && conn_set_has_light_input(set);
    set->floods_waited = shared && set->light_inputs && !set->floods_waited;
    const uint64_t share = shared    ? max_u64(set->light_inputs, 1)
                           : serving ? FLOODS_PER_TURN
                                     : UINT64_MAX;
    reconcile_some(set, &set->floods, set->floods_waited ? 0 : share);
}

static void reconcile_dirty(struct deferred *deferred)
{
    struct conn_set *set = container_of(deferred, struct conn_set, deferred);
    struct queue dirty = queue_take(&set->dirty);
    bulletin_clear(&set->bulletin);

    /* Those that found no buffer go first, so that busier ones cannot starve them, and no more at
     * a time than there are buffers, or most would only fail again. */
    if (unlikely(set->hungry.first))
        reconcile_some(set, &set->hungry, set->worker->runtime->config.recv_buffers);

    const bool serving = set->order.command == COMMAND_SERVE;
    for (struct queue_link *link; (link = queue_pop(&dirty));) {
        lull_conn *conn = container_of(link, lull_conn, queued);
        if (likely(!conn->flooding) || !serving || conn->armed != ARMED_NOT ||
            conn->life != LIFE_OPEN) {
            conn_reconcile(conn);
        } else {
            output_submit(conn); /* what it has borrowed must not wait */
            queue_push(&set->floods, link);
        }
    }
    if (unlikely(set->floods.first))
        reconcile_floods(set, serving);
    if (likely(!set->floods_waited))
        set->light_inputs = 0;
    set->light_passes -= set->light_passes > 0;
}

uint32_t conn_set_now_ms(const struct conn_set *set)
{
    return (uint32_t)(set->worker->now() / LULL_MS(1));
}

static void sweep_in(struct conn_set *set, uint64_t now_ns, uint32_t delay_ms)
{
    const uint64_t due_ns =
        max_u64(LULL_MS(now_ns / LULL_MS(1) + delay_ms), set->sweep_not_before_ns);
    if (!wheel_started(&set->sweep.node) || due_ns < set->sweep.node.due_ns)
        internal_timer_start(set->worker, &set->sweep, due_ns);
}

static void sweep(struct internal_timer *alarm)
{
    struct conn_set *set = container_of(alarm, struct conn_set, sweep);
    const uint64_t now_ns = set->worker->now();
    const uint32_t now_ms = (uint32_t)(now_ns / LULL_MS(1));
    uint32_t soonest_ms = UINT32_MAX;
    set->sweep_not_before_ns = now_ns;
    list_each (link, &set->watched) {
        lull_conn *conn = conn_of(link);
        const int32_t left_ms = (int32_t)(conn->look_ms - now_ms);
        set->sweep_not_before_ns += SWEEP_PAUSE_PER_CONN_NS;
        drain_mark(conn);
        if (left_ms > 0)
            soonest_ms = (uint32_t)min_u64(soonest_ms, (uint32_t)left_ms);
        else
            conn_touch(conn);
    }
    if (soonest_ms != UINT32_MAX)
        sweep_in(set, now_ns, soonest_ms);
}

static void set_watched(struct conn_set *set, lull_conn *conn, bool watched)
{
    conn->watched = watched;
    list_unlink(&conn->link);
    list_append(watched ? &set->watched : &set->unwatched, &conn->link);
    if (list_empty(&set->watched))
        internal_timer_stop(set->worker, &set->sweep);
}

void conn_set_look_in(struct conn_set *set, lull_conn *conn, uint32_t delay_ms)
{
    const uint64_t now_ns = set->worker->now();
    const uint32_t look_ms = (uint32_t)(now_ns / LULL_MS(1)) + delay_ms;
    if (conn->watched && (int32_t)(conn->look_ms - look_ms) <= 0)
        return;
    conn->look_ms = look_ms;
    set_watched(set, conn, true);
    sweep_in(set, now_ns, delay_ms);
}

bool conn_set_look_due(struct conn_set *set, lull_conn *conn)
{
    if (!conn->watched || conn->intake == INTAKE_UNMARKED ||
        (int32_t)(conn->look_ms - conn_set_now_ms(set)) > 0)
        return false;
    set_watched(set, conn, false);
    return true;
}

bool conn_set_waited(struct conn_set *set, lull_conn *conn, uint32_t since_ms, uint64_t span_ns)
{
    /* `since_ms` was rounded down, so one more is needed never to end a wait early. */
    const uint64_t span_ms = span_ns ? min_u64(span_ns / LULL_MS(1) + 1, MAX_LOOK_MS) : 0;
    const uint64_t left_ms = sat_sub(span_ms, conn_set_now_ms(set) - since_ms);
    if (left_ms)
        conn_set_look_in(set, conn, (uint32_t)left_ms);
    return left_ms == 0;
}

void conn_set_add(struct conn_set *set, lull_conn *conn)
{
    list_append(&set->unwatched, &conn->link);
    set->count++;
    set->serving += !conn->terms->dialled;
}

void conn_set_remove(struct conn_set *set, lull_conn *conn)
{
    if (conn->watched)
        set_watched(set, conn, false);
    list_unlink(&conn->link);
    set->count--;
    if (!conn->terms->dialled)
        atomic_fetch_sub_explicit(&set->load, 1, memory_order_relaxed);
}

void conn_set_each(const struct conn_set *set, void (*visit)(lull_conn *, void *), void *arg)
{
    list_each (link, &set->watched)
        visit(conn_of(link), arg);
    list_each (link, &set->unwatched)
        visit(conn_of(link), arg);
}

static void obey(lull_conn *conn, void *before)
{
    drain_obey(conn, *(const enum shutdown_command *)before);
}

static void tell(struct resource *resource, const struct order *order)
{
    struct conn_set *set = container_of(resource, struct conn_set, resource);
    enum shutdown_command before = set->order.command;
    if (set->internal && order->command < COMMAND_ABORT)
        return;
    set->order = *order;
    atomic_store_explicit(&set->refuses_dials, order->command >= COMMAND_FINISH_ALL,
                          memory_order_relaxed);
    if (order->command == before)
        return;
    if (before == COMMAND_SERVE)
        set->drain_began_ms = conn_set_now_ms(set);
    conn_set_each(set, obey, &before);
}

static bool obeyed(const struct resource *resource, enum shutdown_command command)
{
    const struct conn_set *set = const_container_of(resource, struct conn_set, resource);
    if (set->internal && command < COMMAND_ABORT)
        return true;
    if (command == COMMAND_SEE_OFF)
        return atomic_load_explicit(&set->load, memory_order_relaxed) == 0;
    return command < COMMAND_FINISH || (command == COMMAND_FINISH ? set->serving : set->count) == 0;
}

static void describe(const struct resource *resource, struct text *text)
{
    const struct conn_set *set = const_container_of(resource, struct conn_set, resource);
    struct description description = {0};
    if (set->internal)
        return;
    conn_set_each(set, describe_conn, &description);
    describe_write(&description, text);
}

void conn_set_init(struct conn_set *set, lull_worker *worker)
{
    static const struct resource_kind kind = {tell, obeyed, describe};
    *set =
        (struct conn_set){.worker = worker, .deferred.run = reconcile_dirty, .sweep.fire = sweep};
    list_init(&set->unwatched);
    list_init(&set->watched);
    list_init(&set->files);
    list_init(&set->waiting_dials);
    slot_table_init(&set->slots, worker);
    registry_add(&worker->registry, &set->resource, &kind);
}

void conn_set_destroy(struct conn_set *set)
{
    assert(set->count == 0);
    bulletin_clear(&set->bulletin);
    slot_table_destroy(&set->slots);
}
