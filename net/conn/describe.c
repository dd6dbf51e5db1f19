#include "net/conn/describe.h"

#include "net/conn/conn.h"
#include "net/dial/dial.h"
#include "net/remote/ids.h"
#include "net/stream/input.h"

#include <inttypes.h>

static uint64_t unconfirmed(const lull_conn *conn)
{
    return conn->accepted ? conn->accepted - lull_conn_delivered(conn) : 0;
}

/* What it waits for, besides acknowledgements and holds. */
static const char *other_reason(const lull_conn *conn)
{
    if (conn->life < LIFE_OPEN)
        return "connecting";
    if (conn->stalls & STALL_HANDSHAKE)
        return "in its TLS handshake";
    if (conn->life == LIFE_LINGERING)
        return "all acknowledged, waiting for its EOF or silence";
    if (conn->life > LIFE_OPEN || conn->close_wanted)
        return NULL;
    if (conn->drain == LULL_DRAIN_MANUAL)
        return "manual drain, not closed by its handler";
    if (conn->stalls & STALL_PAUSED && input_waiting(conn))
        return "paused with input to deliver";
    if (conn->stalls & STALL_MEMORY)
        return "held back near LULL_MEMORY_LIMIT";
    if (ids_has_owned_work(conn))
        return "a post, job or timer that it started";
    if (conn->intake == INTAKE_GRACE && conn->new_client)
        return "new, and yet to send its first message";
    if (conn->working)
        return conn->awaiting ? "awaiting a reply" : "input to finish";
    if (conn->tied && !conn->terms->dialled && conn->terms->set->order.command >= COMMAND_FINISH)
        return "relaying a reply";
    return NULL;
}

void describe_conn(lull_conn *conn, void *arg)
{
    struct description *description = arg;
    const uint64_t bytes = unconfirmed(conn);
    const unsigned holds = ids_holds(conn);
    if (!bytes && !holds && !other_reason(conn))
        return;
    if (description->count < DESCRIBE_NAMED)
        description->named[description->count] = conn;
    description->count++;
    description->bytes += bytes;
    description->holds += holds;
}

static void write_conn(const lull_conn *conn, struct text *text)
{
    char address[LULL_ADDRESS_MAX];
    lull_conn_peer_address(conn, address);
    const char *peer = conn->terms->dialled ? dial_peer(conn) : address;
    const unsigned holds = ids_holds(conn);
    const char *reason = other_reason(conn);
    text_add(text, "%s (%" PRIu64 " bytes unacknowledged", peer[0] ? peer : "a peer that has gone",
             unconfirmed(conn));
    if (holds)
        text_add(text, ", %u hold%s", holds, holds == 1 ? "" : "s");
    text_add(text, "%s%s); ", reason ? ", " : "", reason ? reason : "");
}

void describe_write(const struct description *description, struct text *text)
{
    if (description->count > DESCRIBE_NAMED)
        text_add(text, "%zu connections (%" PRIu64 " bytes unacknowledged, %zu holds), such as ",
                 description->count, description->bytes, description->holds);
    for (size_t i = 0; i < min_u64(description->count, DESCRIBE_NAMED); i++)
        write_conn(description->named[i], text);
}
