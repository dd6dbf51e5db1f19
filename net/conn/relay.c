#include "net/conn/relay.h"

#include "net/remote/holds.h"
#include "net/remote/id.h"
#include "net/socket/close.h"
#include "net/stream/pause.h"
#include "runtime/loop/post.h"

#include <errno.h>

enum { MAX_UPSTREAMS = 16 /* of one client: those that it asked last */ };

/* A waiting client is polled after a quarter of the time for which nothing has moved. */
enum { POLL_FRACTION = 4, MAX_POLL_MS = 1000, MAX_EXIT_POLL_MS = 10 };

/* What an upstream was like when it was asked. */
struct request {
    lull_id client, upstream;
    unsigned receives;
    bool upstream_held;
};

struct pairing {
    lull_conn *client;
    lull_conn *upstream; /* NULL if it is another worker's */
    lull_id upstream_id;
    struct list at_client, at_upstream;
    unsigned receives; /* the upstream's count at the last request */
    bool dedicated;    /* the client dialled it */
    bool unreviewed;   /* the callback that asked has yet to return */
    bool tentative;    /* and that callback made the pairing */
    bool unheld;       /* a request went out with no hold on either side */
};

static struct pairing *pairing_at_client(struct list *link)
{
    return container_of(link, struct pairing, at_client);
}

static struct pairing *pairing_at_upstream(struct list *link)
{
    return container_of(link, struct pairing, at_upstream);
}

/* The other modes, like a hold, are the program's word that it knows what it owes. */
static bool is_relay(const lull_conn *conn)
{
    return !conn_is_dialled(conn) && conn->drain.mode == LULL_DRAIN_AUTO;
}

static void sever(struct pairing *pairing)
{
    list_unlink(&pairing->at_client);
    list_unlink(&pairing->at_upstream);
    mem_free(pairing);
}

static struct list *pairings_of(lull_conn *conn)
{
    if (!conn->tracked)
        list_init(&conn->slot->tracking.pairings);
    conn->tracked = true;
    return &conn->slot->tracking.pairings;
}

static struct pairing *find_or_make(lull_conn *client, lull_id upstream_id)
{
    unsigned count = 0;

    if (!lull_conn_id(client))
        return NULL;
    list_each (link, pairings_of(client)) {
        if (pairing_at_client(link)->upstream_id == upstream_id)
            return pairing_at_client(link);
        if (++count == MAX_UPSTREAMS) {
            client->slot->tracking.in_doubt = true;
            sever(pairing_at_client(link));
        }
    }
    struct pairing *pairing = mem_alloc(sizeof *pairing);
    if (!pairing)
        return NULL;
    lull_conn *upstream = id_own_conn(conn_worker(client)->runtime, upstream_id);
    *pairing = (struct pairing){.client = client,
                                .upstream = upstream,
                                .upstream_id = upstream_id,
                                .dedicated = upstream && !upstream->accepted,
                                .tentative = true};
    list_prepend(pairings_of(client), &pairing->at_client);
    list_init(&pairing->at_upstream);
    if (upstream)
        list_prepend(pairings_of(upstream), &pairing->at_upstream);
    return pairing;
}

/* Its fields may be read without the lock. They are another connection's if this one has gone. */
static const struct slot *upstream_slot(const struct pairing *pairing)
{
    return slot_find(conn_worker(pairing->client)->runtime, pairing->upstream_id);
}

static void review(struct pairing *pairing, bool upstream_held)
{
    const bool client_held = holds_for_reply(pairing->client);

    if (client_held && pairing->tentative) {
        sever(pairing);
        return;
    }
    pairing->unheld |= !client_held && !upstream_held;
    pairing->unreviewed = pairing->tentative = false;
}

static void on_callback_end(lull_conn *conn)
{
    if (conn_is_dialled(conn))
        return;
    list_each (link, &conn->slot->tracking.pairings) {
        struct pairing *pairing = pairing_at_client(link);
        if (pairing->unreviewed)
            review(pairing, upstream_slot(pairing)->holds > 0);
    }
}

static void pair_with(lull_conn *client, const struct request *request)
{
    if (!is_relay(client) || holds_for_reply(client))
        return;
    struct pairing *pairing = find_or_make(client, request->upstream);
    if (!pairing) {
        close_with_error(client, -ENOMEM);
        return;
    }
    list_unlink(&pairing->at_client);
    list_prepend(pairings_of(client), &pairing->at_client);
    pairing->receives = request->receives;
    client->slot->tracking.moved_ms = set_turn_ms(conn_set(client));
    if (conn_set(client)->current == client)
        pairing->unreviewed = true;
    else
        review(pairing, request->upstream_held);
}

static void on_request_elsewhere(void *arg)
{
    const struct request request = *(struct request *)arg;
    lull_conn *client = id_own_conn(here.runtime, request.client);

    mem_free(arg);
    if (client)
        pair_with(client, &request);
}

/* The client owns this post, and so cannot close before it has come. */
static void tell_client(lull_runtime *runtime, const struct request *request)
{
    const struct slot *slot = slot_find(runtime, request->client);
    struct request *copy = mem_alloc(sizeof *copy);

    if (copy)
        *copy = *request;
    const struct inbox_task task = {on_request_elsewhere, copy, internal_tag()};
    if (copy && post_inheriting(slot->worker, task) == 0)
        return;
    mem_free(copy);
    id_fail(runtime, request->client, -ENOMEM);
}

static struct request request_to(const struct slot *upstream, lull_id id)
{
    return (struct request){.upstream = id,
                            .receives = upstream->tracking.receives,
                            .upstream_held = upstream->holds > 0};
}

/* An upstream that asks another in turn does so for its client, if it has just one. Otherwise, or
 * on another thread, nothing says for which, and so its own end no longer proves anything. */
static lull_conn *client_behind(lull_runtime *runtime, lull_id upstream_id)
{
    const lull_conn *upstream = id_own_conn(runtime, upstream_id);
    struct list *pairings =
        upstream && upstream->tracked ? &upstream->slot->tracking.pairings : NULL;

    if (pairings && !list_empty(pairings) && pairings->next == pairings->prev)
        return pairing_at_upstream(pairings->next)->client;
    struct slot *slot = slot_find(runtime, upstream_id);
    if (slot->id == upstream_id && (!upstream || (pairings && !list_empty(pairings))))
        slot->tracking.asked_another = true;
    return NULL;
}

/* The client for which the running code asks. It is either one of this worker's, or in `*id`. */
static lull_conn *asker(lull_runtime *runtime, lull_id upstream, lull_id *id)
{
    const struct cause *cause = &here.cause;
    lull_conn *current = cause->flags & CAUSE_CALLBACK ? set_of_worker(here.worker)->current : NULL;

    *id = 0;
    if (here.runtime != runtime || cause->flags & CAUSE_UNASKED)
        return NULL;
    if (current && !conn_is_dialled(current))
        return current;
    if (!(cause->flags & CAUSE_DIALLED)) {
        *id = cause->owners[0];
        return id_own_conn(runtime, *id);
    }
    const lull_id origin = cause->owners[0]           ? cause->owners[0]
                           : current && current->slot ? current->slot->id
                                                      : 0;
    return origin && origin != upstream && cause->flags & CAUSE_INPUT
               ? client_behind(runtime, origin)
               : NULL;
}

static void note_request(lull_runtime *runtime, lull_conn *client, struct request request,
                         lull_id client_id)
{
    request.client = client_id;
    if (client)
        pair_with(client, &request);
    else if (client_id)
        tell_client(runtime, &request);
}

static void on_remote_request(const struct slot *upstream, lull_id id)
{
    lull_runtime *runtime = upstream->worker->runtime;
    const struct request request = request_to(upstream, id);
    lull_id client_id;
    lull_conn *client = asker(runtime, id, &client_id);

    note_request(runtime, client, request, client_id);
}

static bool on_request(lull_conn *upstream)
{
    lull_runtime *runtime = conn_worker(upstream)->runtime;
    lull_id client_id;

    if (!conn_handler(upstream)->on_data)
        return false;
    lull_conn *client = asker(runtime, upstream->slot ? upstream->slot->id : 0, &client_id);
    if (client ? is_relay(client) && !holds_for_reply(client) : client_id != 0) {
        const lull_id id = lull_conn_id(upstream);
        if (id)
            note_request(runtime, client, request_to(upstream->slot, id), client_id);
        else if (client)
            close_with_error(client, -ENOMEM);
        else
            id_fail(runtime, client_id, -ENOMEM);
    }
    return upstream->slot || conn_set(upstream)->serving || upstream->fd < 0;
}

static void on_input(lull_conn *upstream)
{
    struct slot *slot = upstream->slot;

    atomic_store_explicit(&slot->tracking.receives, slot->tracking.receives + 1,
                          memory_order_relaxed);
    atomic_store_explicit(&slot->tracking.received_ms, set_turn_ms(conn_set(upstream)),
                          memory_order_relaxed);
}

static void on_reply(lull_conn *client)
{
    client->slot->tracking.moved_ms = set_turn_ms(conn_set(client));
}

static bool has_gone(const struct pairing *pairing)
{
    return upstream_slot(pairing)->id != pairing->upstream_id;
}

/* Silence proves nothing. Only the upstream's end does, or the release of holds on it. */
static bool is_complete(const struct pairing *pairing)
{
    const lull_conn *upstream = pairing->upstream;
    const struct slot *slot = upstream_slot(pairing);

    if (upstream && (upstream->input.over || upstream->close.phase != CLOSE_NONE))
        return !upstream->close.error && !slot->owned && !slot->tracking.asked_another;
    return !pairing->unheld && !slot->holds && !has_gone(pairing);
}

/* The silence is not the upstream's own if it has input that nobody has taken, and a failure may
 * yet make its on_close answer the client. */
static bool has_news(const struct pairing *pairing)
{
    const lull_conn *upstream = pairing->upstream;

    if (lull_conn_queued(pairing->client) || upstream_slot(pairing)->owned)
        return true;
    return upstream && (upstream->close.error || pause_input_waits(upstream) ||
                        (conn_is_open(upstream) && conn_unread(upstream)));
}

static bool may_go_on(const struct pairing *pairing)
{
    lull_conn *client = pairing->client;
    const struct slot *upstream = upstream_slot(pairing);
    const uint64_t linger_ns = conn_settings(client)->linger_ns;

    if (has_gone(pairing) || is_complete(pairing))
        return false;
    if (upstream->tracking.receives == pairing->receives ||
        !conn_has_waited(client, client->slot->tracking.moved_ms, linger_ns))
        return true;
    /* A shared upstream may be answering those who asked it earlier. */
    if (client->answer.phase != ANSWER_GIVEN &&
        !conn_has_waited(client, upstream->tracking.received_ms, linger_ns))
        return true;
    return has_news(pairing);
}

static bool is_relaying(const lull_conn *conn)
{
    return is_relay(conn) && conn->write.phase == WRITE_OPEN;
}

/* An upstream that has ended may have work under way that takes a reply to a client. */
static bool is_delivering_a_reply(lull_conn *conn)
{
    return conn_is_dialled(conn) && !conn->close.error && conn_command(conn) != COMMAND_ABORT &&
           !list_empty(&conn->slot->tracking.pairings) && holds_await_owned_work(conn) &&
           !conn_has_waited(conn, conn->heard_ms, conn_settings(conn)->close_timeout_ns);
}

static bool expects_more(lull_conn *conn)
{
    struct conn_set *set = conn_set(conn);

    if (conn->close.phase == CLOSE_DONE)
        return is_delivering_a_reply(conn);

    if (!is_relaying(conn))
        return false;
    list_each (link, &conn->slot->tracking.pairings) {
        if (!may_go_on(pairing_at_client(link)))
            continue;
        const uint32_t still_ms = set_now_ms(set) - conn->slot->tracking.moved_ms;
        const uint32_t most_ms =
            set->order.command == COMMAND_SERVE ? MAX_POLL_MS : MAX_EXIT_POLL_MS;
        conn_wake_in(conn, (uint32_t)min_u64(still_ms / POLL_FRACTION + 1, most_ms));
        return true;
    }
    return false;
}

static bool serves_no_other(const struct pairing *pairing)
{
    return pairing->dedicated && pairing->at_upstream.next == pairing->at_upstream.prev;
}

static void conclude(lull_conn *conn)
{
    if (!is_relaying(conn))
        return;
    list_each (link, &conn->slot->tracking.pairings) {
        const struct pairing *pairing = pairing_at_client(link);
        if (is_complete(pairing))
            continue;
        conn_explain(conn, "nothing shows that the reply from %s is whole",
                     pairing->upstream
                         ? pairing->upstream->origin->ops->peer_name(pairing->upstream)
                         : "another worker's upstream");
        close_with_error(conn, -ECONNABORTED);
        if (conn->drain.cut_short && serves_no_other(pairing)) {
            conn_explain(pairing->upstream, "shutdown cut the input that was being relayed to it");
            close_with_error(pairing->upstream, -ECONNABORTED);
        }
    }
    if (conn->slot->tracking.in_doubt) {
        conn_explain(conn, "nothing shows that the reply from an earlier upstream was whole");
        close_with_error(conn, -ECONNABORTED);
    }
}

static void on_closed(lull_conn *conn)
{
    list_each (link, &conn->slot->tracking.pairings) {
        struct pairing *pairing =
            conn_is_dialled(conn) ? pairing_at_upstream(link) : pairing_at_client(link);
        if (conn_is_dialled(conn)) {
            const bool awaited = pairing->unheld || conn->slot->holds_lapsed;
            pairing->client->slot->tracking.in_doubt |= awaited && !is_complete(pairing);
            conn_touch(pairing->client);
        } else if (pairing->upstream) {
            conn_touch(pairing->upstream);
        }
        sever(pairing);
    }
}

const struct reply_tracker relay_tracker = {.on_request = on_request,
                                            .on_remote_request = on_remote_request,
                                            .on_input = on_input,
                                            .on_reply = on_reply,
                                            .on_callback_end = on_callback_end,
                                            .expects_more = expects_more,
                                            .conclude = conclude,
                                            .on_closed = on_closed};
