#include "net/conn/exit.h"

#include "net/remote/holds.h"
#include "net/stream/drain.h"
#include "net/stream/pause.h"

#include <inttypes.h>

enum { MOST_NAMED = 3 };

static void obey(lull_conn *conn, void *arg)
{
    (void)arg;
    drain_obey(conn);
}

static void tell(struct resource *resource, const struct order *order)
{
    struct conn_set *set = container_of(resource, struct conn_set, resource);
    const enum shutdown_command before = set->order.command;

    if (set->internal && order->command < COMMAND_ABORT)
        return;
    set->order = *order;
    atomic_store_explicit(&set->refuses_dials, order->command >= COMMAND_FINISH_ALL,
                          memory_order_relaxed);
    if (before == COMMAND_SERVE)
        set->drain_began_ms = set_now_ms(set);
    if (order->command != before)
        conn_each(set, obey, NULL);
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

static uint64_t unconfirmed(const lull_conn *conn)
{
    return conn->accepted ? conn->accepted - lull_conn_delivered(conn) : 0;
}

/* What it waits for, besides acknowledgements and holds. */
static const char *other_reason(const lull_conn *conn)
{
    if (conn_is_dialling(conn))
        return "connecting";
    if (!conn->transport->ready)
        return "in its TLS handshake";
    if (conn->close.phase == CLOSE_LINGERING)
        return "all acknowledged, waiting for its EOF or silence";
    if (conn->close.phase != CLOSE_NONE)
        return NULL;
    if (conn->drain.mode == LULL_DRAIN_MANUAL)
        return "manual drain, not closed by its handler";
    if (conn->pauses & PAUSE_PROGRAM && pause_input_waits(conn))
        return "paused with input to deliver";
    if (conn->pauses & PAUSE_MEMORY)
        return "held back near LULL_MEMORY_LIMIT";
    if (holds_owned_work(conn))
        return "a post, job or timer that it started";
    if (conn->drain.working && conn->drain.cut == CUT_GRACE)
        return "new, and yet to send its first message";
    if (conn->drain.working)
        return conn->drain.awaiting ? "awaiting a reply" : "input to finish";
    return conn->tracked && !conn_is_dialled(conn) && conn_command(conn) >= COMMAND_FINISH
               ? "relaying a reply"
               : NULL;
}

/* The connections that hold up a shutdown. */
struct laggards {
    size_t count, holds;
    uint64_t bytes;
    const lull_conn *named[MOST_NAMED];
};

static void add_if_lagging(lull_conn *conn, void *arg)
{
    struct laggards *laggards = arg;
    const uint64_t bytes = unconfirmed(conn);
    const unsigned holds = holds_count(conn);

    if (!bytes && !holds && !other_reason(conn))
        return;
    if (laggards->count < MOST_NAMED)
        laggards->named[laggards->count] = conn;
    laggards->count++;
    laggards->bytes += bytes;
    laggards->holds += holds;
}

static void describe_one(const lull_conn *conn, struct text *text)
{
    char address[LULL_ADDRESS_MAX];
    const unsigned holds = holds_count(conn);
    const char *reason = other_reason(conn);

    lull_conn_peer_address(conn, address);
    const char *peer = conn_is_dialled(conn) ? conn->origin->ops->peer_name(conn) : address;
    text_add(text, "%s (%" PRIu64 " bytes unacknowledged", peer[0] ? peer : "a peer that has gone",
             unconfirmed(conn));
    if (holds)
        text_add(text, ", %u hold%s", holds, holds == 1 ? "" : "s");
    text_add(text, "%s%s); ", reason ? ", " : "", reason ? reason : "");
}

static void describe(const struct resource *resource, struct text *text)
{
    const struct conn_set *set = const_container_of(resource, struct conn_set, resource);
    struct laggards laggards = {0};

    if (set->internal)
        return;
    conn_each(set, add_if_lagging, &laggards);
    if (laggards.count > MOST_NAMED)
        text_add(text, "%zu connections (%" PRIu64 " bytes unacknowledged, %zu holds), such as ",
                 laggards.count, laggards.bytes, laggards.holds);
    for (size_t i = 0; i < min_u64(laggards.count, MOST_NAMED); i++)
        describe_one(laggards.named[i], text);
}

void conn_exit_register(struct conn_set *set)
{
    static const struct resource_kind kind = {tell, obeyed, describe};

    registry_add(&set->worker->registry, &set->resource, &kind);
}
