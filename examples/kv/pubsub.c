/* A message is encoded once, and posted to each worker that has subscribers for it. One thread's
 * posts keep their order, and so do one publisher's messages. A subscriber that does not read only
 * grows its own queue, until lull ends it at LULL_SEND_LIMIT. */
#include "examples/kv/pubsub.h"

#include "examples/kv/hash.h"
#include "examples/kv/reply.h"

#include <pthread.h>
#include <stdatomic.h>
#include <utlist.h>

#define HASH_FUNCTION(key, len, hash)                                                              \
    ((hash) = (unsigned)hash_bytes((struct bytes){(const char *)(key), (len)}))
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* How uthash reports that the last add ran out of memory. */
#define HASH_ADD_FAILED(item) ((item)->hh.tbl == NULL)

enum {
    MAX_SUBSCRIPTIONS = 1 << 16,
    MAX_CHANNEL_NAME = 4 << 10,
    MAX_BACKLOG = 16 << 20,
    DELIVERY_COST = 256 /* added to each length, which keeps posts far below LULL_MAX_WAITING */
};

#define THROTTLE_NS LULL_MS(1)

struct channel {
    UT_hash_handle hh;
    struct bytes name;
    size_t users;       /* subscriptions, and deliveries on their way */
    uint64_t published; /* messages so far */
    struct audience {
        size_t count;
        struct subscription *list; /* its worker's alone, and read without the lock */
    } by_worker[];                 /* followed by the name */
};

struct subscription {
    UT_hash_handle hh;
    struct subscription *prev, *next;
    struct channel *channel;
    lull_conn *conn;
    enum protocol protocol;
    uint64_t first_message; /* earlier ones may still be on their way to this worker */
};

struct delivery {
    struct channel *channel;
    lull_buf *message;
    uint64_t number;
};

/* Guards the table, and each channel's counts. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct channel *channels;

/* Bytes on their way between workers. A gauge that orders no other memory, so it is relaxed. */
static atomic_size_t backlog;

static struct audience *local_audience(struct channel *channel)
{
    return &channel->by_worker[lull_worker_index(lull_current_worker())];
}

static lull_runtime *current_runtime(void)
{
    return lull_worker_runtime(lull_current_worker());
}

static struct channel *find_channel_locked(struct bytes name)
{
    struct channel *channel;

    HASH_FIND(hh, channels, name.data, name.len, channel);
    return channel;
}

static struct channel *add_channel_locked(struct bytes name)
{
    const size_t size =
        sizeof(struct channel) + lull_worker_count(current_runtime()) * sizeof(struct audience);
    struct channel *channel = calloc(1, size + name.len);

    if (!channel)
        return NULL;
    channel->name = (struct bytes){memcpy((char *)channel + size, name.data, name.len), name.len};
    HASH_ADD_KEYPTR(hh, channels, channel->name.data, name.len, channel);
    if (HASH_ADD_FAILED(channel)) {
        free(channel);
        return NULL;
    }
    return channel;
}

static void release_channel(struct channel *channel, size_t subscribers_leaving)
{
    pthread_mutex_lock(&lock);
    local_audience(channel)->count -= subscribers_leaving;
    if (--channel->users == 0) {
        HASH_DELETE(hh, channels, channel);
        free(channel);
    }
    pthread_mutex_unlock(&lock);
}

static void send_to_audience(const struct delivery *delivery)
{
    lull_buf *push = NULL;

    for (struct subscription *each = local_audience(delivery->channel)->list; each;
         each = each->next) {
        if (delivery->number < each->first_message)
            continue;
        if (each->protocol == RESP2) {
            lull_send_buf(each->conn, delivery->message);
        } else if (push || (push = reply_shared_push(delivery->message))) {
            reply_encoded(each->conn, REPLY_PUSH_MARK);
            lull_send_buf(each->conn, push);
        } else {
            lull_close_reset(each->conn); /* or it would miss a message and not know */
        }
    }
    lull_buf_unref(push);
}

static size_t cost_of(const struct delivery *delivery)
{
    return lull_buf_len(delivery->message) + DELIVERY_COST;
}

static void free_delivery(struct delivery *delivery)
{
    atomic_fetch_sub_explicit(&backlog, cost_of(delivery), memory_order_relaxed);
    lull_buf_unref(delivery->message);
    free(delivery);
}

static void deliver(void *arg)
{
    struct delivery *delivery = arg;

    send_to_audience(delivery);
    release_channel(delivery->channel, 0);
    free_delivery(delivery);
}

static bool post_delivery_locked(lull_worker *worker, const struct delivery *model)
{
    struct delivery *delivery = malloc(sizeof *delivery);

    if (!delivery)
        return false;
    *delivery = *model;
    lull_buf_ref(delivery->message);
    atomic_fetch_add_explicit(&backlog, cost_of(delivery), memory_order_relaxed);
    if (lull_post(worker, deliver, delivery) < 0) {
        free_delivery(delivery);
        return false;
    }
    model->channel->users++;
    return true;
}

/* Returns how many subscribers the message is for. Those on a worker that could not be reached are
 * not counted. */
static size_t fan_out(struct bytes name, lull_buf *message)
{
    lull_runtime *runtime = current_runtime();
    struct delivery delivery = {.message = message};
    size_t local = 0, remote = 0;

    pthread_mutex_lock(&lock);
    delivery.channel = find_channel_locked(name);
    if (delivery.channel) {
        delivery.number = delivery.channel->published++;
        for (unsigned i = 0; i < lull_worker_count(runtime); i++) {
            lull_worker *worker = lull_worker_at(runtime, i);
            const size_t count = delivery.channel->by_worker[i].count;

            if (worker == lull_current_worker())
                local = count;
            else if (count > 0 && post_delivery_locked(worker, &delivery))
                remote += count;
        }
    }
    pthread_mutex_unlock(&lock);
    if (local > 0) /* these subscribers keep the channel alive */
        send_to_audience(&delivery);
    return local + remote;
}

static bool backlogged(void)
{
    return atomic_load_explicit(&backlog, memory_order_relaxed) > MAX_BACKLOG;
}

static void end_throttle(void *arg, int status)
{
    struct client *client = arg;

    if (status == 0 && (!backlogged() || lull_timer_start(client->throttle, THROTTLE_NS, 0) < 0))
        lull_resume(client->conn);
}

/* Publishers wait for a worker that has fallen behind, though never for a subscriber. */
static void throttle(struct client *client)
{
    if (!client->throttle &&
        lull_timer_new(&client->throttle, lull_current_worker(), end_throttle, client) < 0)
        return;
    if (lull_timer_start(client->throttle, THROTTLE_NS, 0) == 0)
        lull_pause(client->conn);
}

void pubsub_publish(struct client *client, struct bytes name, struct bytes payload)
{
    lull_buf *message =
        reply_shared_array((const struct bytes[]){BYTES("message"), name, payload}, 3);

    if (!message) {
        reply_error(client->conn, ERROR_NO_MEMORY);
        return;
    }
    reply_integer(client->conn, (int64_t)fan_out(name, message));
    lull_buf_unref(message);
    if (backlogged())
        throttle(client);
}

static bool join_channel(struct subscription *subscription, struct bytes name)
{
    pthread_mutex_lock(&lock);
    struct channel *channel = find_channel_locked(name);
    if (!channel)
        channel = add_channel_locked(name);
    if (channel) {
        struct audience *audience = local_audience(channel);

        channel->users++;
        audience->count++;
        DL_APPEND(audience->list, subscription);
        subscription->channel = channel;
        subscription->first_message = channel->published;
    }
    pthread_mutex_unlock(&lock);
    return channel != NULL;
}

static void leave_channel(struct subscription *subscription)
{
    struct audience *audience = local_audience(subscription->channel);

    DL_DELETE(audience->list, subscription);
    release_channel(subscription->channel, 1);
    free(subscription);
}

static struct subscription *find_subscription(const struct client *client, struct bytes name)
{
    struct subscription *subscription;

    HASH_FIND(hh, client->subscriptions, name.data, name.len, subscription);
    return subscription;
}

static bool add_subscription(struct client *client, struct bytes name)
{
    struct subscription *subscription = calloc(1, sizeof *subscription);

    if (!subscription || !join_channel(subscription, name)) {
        free(subscription);
        return false;
    }
    subscription->conn = client->conn;
    subscription->protocol = client->protocol;
    HASH_ADD_KEYPTR(hh, client->subscriptions, subscription->channel->name.data, name.len,
                    subscription);
    if (HASH_ADD_FAILED(subscription)) {
        leave_channel(subscription);
        return false;
    }
    return true;
}

static void remove_subscription(struct client *client, struct subscription *subscription)
{
    HASH_DELETE(hh, client->subscriptions, subscription);
    leave_channel(subscription);
}

static void confirm(const struct client *client, struct bytes verb, const struct bytes *name,
                    unsigned count)
{
    lull_conn *conn = client->conn;

    reply_push(conn, client->protocol, 3);
    reply_bulk(conn, verb);
    if (name)
        reply_bulk(conn, *name);
    else
        reply_null(conn, client->protocol);
    reply_integer(conn, count);
}

void pubsub_subscribe(struct client *client, struct bytes name)
{
    const bool is_new = !find_subscription(client, name);

    if (name.len > MAX_CHANNEL_NAME)
        reply_error(client->conn, "ERR a channel's name may have %d bytes at most",
                    MAX_CHANNEL_NAME);
    else if (is_new && HASH_COUNT(client->subscriptions) == MAX_SUBSCRIPTIONS)
        reply_error(client->conn, "ERR a client may have %d subscriptions at most",
                    MAX_SUBSCRIPTIONS);
    else if (is_new && !add_subscription(client, name))
        reply_error(client->conn, ERROR_NO_MEMORY);
    else
        confirm(client, BYTES("subscribe"), &name, HASH_COUNT(client->subscriptions));
}

void pubsub_unsubscribe(struct client *client, struct bytes name)
{
    struct subscription *subscription = find_subscription(client, name);

    /* The name may be the channel's own, which goes with its last subscription. */
    confirm(client, BYTES("unsubscribe"), &name,
            HASH_COUNT(client->subscriptions) - (subscription ? 1U : 0U));
    if (subscription)
        remove_subscription(client, subscription);
}

void pubsub_unsubscribe_all(struct client *client)
{
    if (!client->subscriptions)
        confirm(client, BYTES("unsubscribe"), NULL, 0);
    while (client->subscriptions)
        pubsub_unsubscribe(client, client->subscriptions->channel->name);
}

void pubsub_forget(struct client *client)
{
    struct subscription *subscription = client->subscriptions;

    HASH_CLEAR(hh, client->subscriptions);
    while (subscription) {
        struct subscription *next = subscription->hh.next;
        leave_channel(subscription);
        subscription = next;
    }
    lull_timer_free(client->throttle);
}
