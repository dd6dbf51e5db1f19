#include "net/relay.h"

#include "net/close.h"
#include "net/dial.h"
#include "net/ids.h"
#include "net/input.h"
#include "runtime/post.h"

#include <errno.h>

enum { MAX_UPSTREAMS = 16 /* of one client: those that it asked last */ };

/* A waiting client is looked at after a quarter of the time for which nothing has moved. */
enum { LOOK_FRACTION = 4, MAX_LOOK_MS = 1000, MAX_EXIT_LOOK_MS = 10 };

/* What an upstream was like when it was asked. */
struct request {
    lull_id client, upstream;
    unsigned receives;
    bool upstream_held;
};

struct tie {
    lull_conn *client;
    lull_conn *upstream; /* NULL if it is another worker's */
    lull_id upstream_id;
    struct list at_client, at_upstream;
    unsigned receives; /* the upstream's count at the last request */
    bool dedicated;    /* the client dialled it */
    bool unreviewed;   /* the callback that asked has yet to return */
    bool tentative;    /* and that callback made the tie */
    bool unheld;       /* a request went out with no hold on either side */
};

static struct tie *tie_at_client(struct list *link)
{
    return container_of(link, struct tie, at_client);
}

static struct tie *tie_at_upstream(struct list *link)
{
    return container_of(link, struct tie, at_upstream);
}

/* The other modes, like a hold, are the program's word that it knows what it owes. */
static bool is_relay(const lull_conn *conn)
{
    return !conn->terms->dialled && conn->drain == LULL_DRAIN_AUTO;
}

static void sever(struct tie *tie)
{
    list_unlink(&tie->at_client);
    list_unlink(&tie->at_upstream);
    mem_free(tie);
}

static struct list *ties_of(lull_conn *conn)
{
    if (!conn->tied)
        list_init(&conn->extras->ties);
    conn->tied = true;
    return &conn->extras->ties;
}

/* The turn's start will do, and saves a reading of the clock for each message. */
static uint32_t turn_ms(const lull_conn *conn)
{
    return (uint32_t)(conn_worker(conn)->io_began_ns / LULL_MS(1));
}

static struct tie *find_or_make(lull_conn *client, lull_id upstream_id)
{
    unsigned count = 0;

    if (!conn_extras(client))
        return NULL;
    list_each (link, ties_of(client)) {
        if (tie_at_client(link)->upstream_id == upstream_id)
            return tie_at_client(link);
        if (++count == MAX_UPSTREAMS) {
            client->extras->reply_in_doubt = true;
            sever(tie_at_client(link));
        }
    }
    struct tie *tie = mem_alloc(sizeof *tie);
    if (!tie)
        return NULL;
    lull_conn *upstream = slot_own_conn(conn_worker(client)->runtime, upstream_id);
    *tie = (struct tie){.client = client,
                        .upstream = upstream,
                        .upstream_id = upstream_id,
                        .dedicated = upstream && !upstream->accepted,
                        .tentative = true};
    list_prepend(ties_of(client), &tie->at_client);
    list_init(&tie->at_upstream);
    if (upstream)
        list_prepend(ties_of(upstream), &tie->at_upstream);
    return tie;
}

/* Its fields may be read without the lock. They are another connection's if this one has gone. */
static const struct slot *upstream_slot(const struct tie *tie)
{
    return slot_find(conn_worker(tie->client)->runtime, tie->upstream_id);
}

static void review(struct tie *tie, bool upstream_held)
{
    const bool client_held = ids_held_for_reply(tie->client);

    if (client_held && tie->tentative) {
        sever(tie);
        return;
    }
    tie->unheld |= !client_held && !upstream_held;
    tie->unreviewed = tie->tentative = false;
}

void relay_review_requests(lull_conn *conn)
{
    if (conn->terms->dialled)
        return;
    list_each (link, &conn->extras->ties) {
        struct tie *tie = tie_at_client(link);
        if (tie->unreviewed)
            review(tie, upstream_slot(tie)->holds > 0);
    }
}

static void tie_to(lull_conn *client, const struct request *request)
{
    if (!is_relay(client) || ids_held_for_reply(client))
        return;
    struct tie *tie = find_or_make(client, request->upstream);
    if (!tie) {
        close_with_error(client, -ENOMEM);
        return;
    }
    list_unlink(&tie->at_client);
    list_prepend(ties_of(client), &tie->at_client);
    tie->receives = request->receives;
    client->extras->relayed_ms = turn_ms(client);
    if (client->terms->set->speaker == client)
        tie->unreviewed = true;
    else
        review(tie, request->upstream_held);
}

static void on_request_elsewhere(void *arg)
{
    const struct request request = *(struct request *)arg;
    lull_conn *client = slot_own_conn(here.runtime, request.client);

    mem_free(arg);
    if (client)
        tie_to(client, &request);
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
    ids_fail(runtime, request->client, -ENOMEM);
}

static struct request request_to(const struct slot *upstream, lull_id id)
{
    return (struct request){
        .upstream = id, .receives = upstream->receives, .upstream_held = upstream->holds > 0};
}

/* An upstream that asks another in turn does so for its client, if it has just one. Otherwise, or
 * on another thread, nothing says for which, and so its own end no longer proves anything. */
static lull_conn *client_behind(lull_runtime *runtime, lull_id upstream_id)
{
    const lull_conn *upstream = slot_own_conn(runtime, upstream_id);
    struct list *ties = upstream && upstream->tied ? &upstream->extras->ties : NULL;

    if (ties && !list_empty(ties) && ties->next == ties->prev)
        return tie_at_upstream(ties->next)->client;
    struct slot *slot = slot_find(runtime, upstream_id);
    if (slot->id == upstream_id && (!upstream || (ties && !list_empty(ties))))
        slot->asked_another = true;
    return NULL;
}

/* The client for which the running code asks. It is either one of this worker's, or in `*id`. */
static lull_conn *asker(lull_runtime *runtime, lull_id upstream, lull_id *id)
{
    const struct cause *cause = &here.cause;
    lull_conn *speaker =
        cause->flags & CAUSE_CALLBACK ? ((struct conn_set *)here.worker->net)->speaker : NULL;

    *id = 0;
    if (here.runtime != runtime || cause->flags & CAUSE_UNASKED)
        return NULL;
    if (speaker && !speaker->terms->dialled)
        return speaker;
    if (!(cause->flags & CAUSE_DIALLED)) {
        *id = cause->owners[0];
        return slot_own_conn(runtime, *id);
    }
    const lull_id origin = cause->owners[0]                ? cause->owners[0]
                           : speaker && conn_slot(speaker) ? conn_slot(speaker)->id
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
        tie_to(client, &request);
    else if (client_id)
        tell_client(runtime, &request);
}

void relay_note_request_by_id(lull_runtime *runtime, const struct slot *upstream, lull_id id)
{
    const struct request request = request_to(upstream, id);
    lull_id client_id;
    lull_conn *client = asker(runtime, id, &client_id);

    note_request(runtime, client, request, client_id);
}

bool relay_note_request(lull_conn *upstream)
{
    lull_runtime *runtime = conn_worker(upstream)->runtime;
    lull_id client_id;

    if (!conn_handler(upstream)->on_data)
        return false;
    lull_conn *client =
        asker(runtime, conn_slot(upstream) ? conn_slot(upstream)->id : 0, &client_id);
    if (client ? is_relay(client) && !ids_held_for_reply(client) : client_id != 0) {
        const lull_id id = lull_conn_id(upstream);
        if (id)
            note_request(runtime, client, request_to(upstream->extras->slot, id), client_id);
        else if (client)
            close_with_error(client, -ENOMEM);
        else
            ids_fail(runtime, client_id, -ENOMEM);
    }
    return conn_slot(upstream) || upstream->terms->set->serving || upstream->life < LIFE_OPEN;
}

void relay_note_input(lull_conn *upstream)
{
    struct slot *slot = upstream->extras->slot;

    atomic_store_explicit(&slot->receives, slot->receives + 1, memory_order_relaxed);
    atomic_store_explicit(&slot->received_ms, turn_ms(upstream), memory_order_relaxed);
}

void relay_note_reply(lull_conn *client)
{
    client->extras->relayed_ms = turn_ms(client);
}

static bool has_gone(const struct tie *tie)
{
    return upstream_slot(tie)->id != tie->upstream_id;
}

/* Silence proves nothing. Only the upstream's end does, or the release of holds on it. */
static bool is_complete(const struct tie *tie)
{
    const lull_conn *upstream = tie->upstream;
    const struct slot *slot = upstream_slot(tie);

    if (upstream && (upstream->input_over || upstream->close_wanted))
        return !upstream->error && !slot->owned && !slot->asked_another;
    return !tie->unheld && !slot->holds && !has_gone(tie);
}

/* The silence is not the upstream's own if it has input that nobody has taken, and a failure may
 * yet make its on_close answer the client. */
static bool has_news(const struct tie *tie)
{
    const lull_conn *upstream = tie->upstream;

    if (lull_conn_queued(tie->client) || upstream_slot(tie)->owned)
        return true;
    return upstream &&
           (upstream->error || input_waiting(upstream) ||
            (upstream->life == LIFE_OPEN && conn_kernel(upstream)->unread(upstream->fd) > 0));
}

static bool may_go_on(const struct tie *tie)
{
    lull_conn *client = tie->client;
    const struct slot *upstream = upstream_slot(tie);
    struct conn_set *set = client->terms->set;
    const uint64_t linger_ns = conn_config(client)->linger_ns;

    if (has_gone(tie) || is_complete(tie))
        return false;
    if (upstream->receives == tie->receives ||
        !conn_set_waited(set, client, client->extras->relayed_ms, linger_ns))
        return true;
    /* A shared upstream may be answering those who asked it earlier. */
    if (client->answer != ANSWER_GIVEN &&
        !conn_set_waited(set, client, upstream->received_ms, linger_ns))
        return true;
    return has_news(tie);
}

static bool is_relaying(const lull_conn *conn)
{
    return conn->tied && is_relay(conn) && conn->outlet == OUTLET_OPEN;
}

bool relay_may_go_on(lull_conn *conn)
{
    struct conn_set *set = conn->terms->set;

    if (!is_relaying(conn))
        return false;
    list_each (link, &conn->extras->ties) {
        if (!may_go_on(tie_at_client(link)))
            continue;
        const uint32_t still_ms = conn_set_now_ms(set) - conn->extras->relayed_ms;
        const uint32_t most_ms = set->order.verb == VERB_SERVE ? MAX_LOOK_MS : MAX_EXIT_LOOK_MS;
        conn_set_look_in(set, conn, (uint32_t)min_u64(still_ms / LOOK_FRACTION + 1, most_ms));
        return true;
    }
    return false;
}

static bool serves_no_other(const struct tie *tie)
{
    return tie->dedicated && tie->at_upstream.next == tie->at_upstream.prev;
}

void relay_conclude(lull_conn *conn)
{
    if (!is_relaying(conn))
        return;
    list_each (link, &conn->extras->ties) {
        const struct tie *tie = tie_at_client(link);
        if (is_complete(tie))
            continue;
        conn_explain(conn, "nothing shows that the reply from %s is whole",
                     tie->upstream ? dial_peer(tie->upstream) : "another worker's upstream");
        close_with_error(conn, -ECONNABORTED);
        if (conn->cut_short && serves_no_other(tie)) {
            conn_explain(tie->upstream, "shutdown cut the input that was being relayed to it");
            close_with_error(tie->upstream, -ECONNABORTED);
        }
    }
    if (conn->extras->reply_in_doubt) {
        conn_explain(conn, "nothing shows that the reply from an earlier upstream was whole");
        close_with_error(conn, -ECONNABORTED);
    }
}

void relay_untie(lull_conn *conn)
{
    if (!conn->tied)
        return;
    list_each (link, &conn->extras->ties) {
        struct tie *tie = conn->terms->dialled ? tie_at_upstream(link) : tie_at_client(link);
        if (conn->terms->dialled) {
            const bool awaited = tie->unheld || conn->extras->holds_lapsed;
            tie->client->extras->reply_in_doubt |= awaited && !is_complete(tie);
            conn_touch(tie->client);
        }
        sever(tie);
    }
}
