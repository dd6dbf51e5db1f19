#include "net/conn/drive.h"

#include "net/conn/callback.h"
#include "net/conn/ending.h"
#include "net/conn/pace.h"
#include "net/conn/timeout.h"
#include "net/memory/throttle.h"
#include "net/queue/file.h"
#include "net/queue/output.h"
#include "net/queue/share.h"
#include "net/socket/close.h"
#include "net/socket/liveness.h"
#include "net/socket/write.h"
#include "net/stream/drain.h"
#include "net/stream/input.h"
#include "net/stream/pause.h"
#include "net/stream/send.h"

/* Timers run right after the completions, when no received byte is on its way. */
static void on_timer(struct internal_timer *timer)
{
    lull_conn *conn = container_of(timer, lull_conn, timer);

    drain_mark(conn);
    conn->woken = true;
    conn_touch(conn);
}

lull_conn *drive_new(struct conn_origin *origin, int fd, void *data)
{
    lull_conn *conn = mem_alloc(sizeof *conn);

    if (!conn)
        return NULL;
    *conn = (lull_conn){.origin = origin,

                        .transport = origin->new_transport(),
                        .data = data,
                        .fd = fd,
                        .pauses = PAUSE_OPENING,
                        .timer.fire = on_timer,
                        .dirty = true /* not to be reconciled until it is started */};
    if (conn->transport && timeouts_prepare(conn))
        return conn;
    drive_discard(conn);
    return NULL;
}

void drive_discard(lull_conn *conn)
{
    if (conn->slot)
        slot_give(&conn_set(conn)->slots, conn->slot);
    if (conn->transport)
        conn->transport->ops->free(conn);
    mem_free(conn->timeouts);
    mem_free(conn->reason);
    mem_free(conn);
}

void drive_start(lull_conn *conn)
{
    struct conn_set *set = conn_set(conn);

    counter_add(COUNTER(set->worker, connections_opened), 1);
    set->worker->skip_spin = true;
    list_append(&set->lists[LIST_REST], &conn->link);
    set->count++;
    set->serving += !conn_is_dialled(conn);
    conn->dirty = false;
    conn_touch(conn);
    timeouts_begin_stage(conn);
    if (conn->fd >= 0)
        conn->transport->ops->start(conn, NULL);
    drain_start(conn);
}

void drive_connected(lull_conn *conn, int fd, const char *host)
{
    assert(conn_is_dialling(conn));
    conn->fd = fd;
    conn_touch(conn);
    timeouts_begin_stage(conn);
    conn->transport->ops->start(conn, host);
}

static void destroy(lull_conn *conn)
{
    struct conn_origin *origin = conn->origin;

    assert(!conn->drain.working && !conn->inbuf && !conn->output);
    if (conn->pauses & PAUSE_OPENING && origin->ops->opening_over)
        origin->ops->opening_over(origin->worker);
    if (conn->has_turn && !conn->close.error)
        throttle_end_turn(conn);
    internal_timer_stop(origin->worker, &conn->timer);
    list_unlink(&conn->link);
    origin->set->count--;
    if (!conn_is_dialled(conn))
        atomic_fetch_sub_explicit(&origin->set->load, 1, memory_order_relaxed);
    drive_discard(conn);
    origin->ops->release(origin);
}

/* Up: socket, transport, protocol, program. This is the one completion that runs callbacks, so that
 * input is seen in place. */
static void on_received(lull_conn *conn, struct recv_buffer *buffer)
{
    pace_note_receive(conn, buffer->len);
    conn_restart_read_timeouts(conn);
    if (unlikely(!conn->calm || !conn->drain.heard || conn->drain.awaiting))
        drain_before_receive(conn);
    conn_set(conn)->buffer = buffer;
    conn->transport->ops->decode(conn, buffer->data, buffer->len, input_take);
    conn_set(conn)->buffer = NULL;
    if (unlikely(conn->drain.cut == CUT_AHEAD))
        drain_after_receive(conn);
    if (unlikely(conn->has_turn) && !conn->inbuf && !conn->transport->holds_input)
        throttle_end_turn(conn);
}

static void on_received_eof(lull_conn *conn)
{
    conn->heard_ms = set_turn_ms(conn_set(conn));
    conn->transport->ops->decode_eof(conn);
}

static void on_sent(lull_conn *conn, size_t len)
{
    conn->transport->ops->sent(conn, len);
    send_note_progress(conn);
}

/* Down: queue, transport, socket. */
static void submit(lull_conn *conn)
{
    struct output *output = conn->output;

    if (!output)
        return;
    output_revoke_room(output);
    output_count_accepted(output);
    if (unlikely(output->segments.files) && output->op_state == OP_IDLE && !output->reading &&
        !output->wire.first)
        file_read_ahead(conn);
    const bool may_send =
        output->op_state == OP_IDLE && !output->reading && conn->close.phase != CLOSE_DONE;
    const struct segments *from = may_send ? conn->transport->ops->encode(conn) : NULL;
    send_note_progress(conn);
    if (unlikely(!from || !from->first || conn->close.phase == CLOSE_DONE)) {
        output_tidy(conn);
        return;
    }
    if (unlikely(conn->timeouts))
        timeouts_note_send(conn);
    liveness_note_send(conn);
    write_submit(conn, from);
}

static void open_if_ready(lull_conn *conn)
{
    if (!(conn->pauses & PAUSE_OPENING) || conn->fd < 0 || !conn->transport->ready)
        return;
    if (conn_is_unseen(conn))
        lull_conn_set_drain(conn, conn_handler(conn)->drain);
    if (conn->origin->ops->opening_over)
        conn->origin->ops->opening_over(conn_worker(conn));
    drain_set_awaiting(conn, conn->drain.awaiting && lull_conn_queued(conn) > 0);
    pause_clear(conn, PAUSE_OPENING);
    timeouts_begin_stage(conn);
    conn->touched = false; /* all that follows is about to be done */
    callback_run(conn, conn_handler(conn)->on_open, 0);
}

static void run_callbacks(lull_conn *conn, bool woken)
{
    open_if_ready(conn);
    if (woken && conn->timeouts)
        timeouts_check(conn);
    if (conn->pauses & PAUSE_OPENING)
        return;
    if (drain_announce(conn))
        callback_run(conn, conn_handler(conn)->on_drain, CAUSE_UNASKED);
    send_run_on_writable(conn);
    input_catch_up(conn);
}

static void arm(lull_conn *conn, bool woken)
{
    submit(conn);
    const enum read_mode mode = pace_read_mode(conn, woken);
    read_reconcile(conn, mode, woken);
    if (mode == READ_NOTHING)
        liveness_watch_unread(conn, woken);
    if (woken)
        liveness_check(conn);
}

static bool is_calm(const lull_conn *conn)
{
    return conn->fd >= 0 && conn->close.phase == CLOSE_NONE && conn->write.phase == WRITE_OPEN &&
           !conn_peer_ended(conn) && !conn->bulk && conn_command(conn) == COMMAND_SERVE;
}

static __attribute__((noinline)) void reconcile(lull_conn *conn)
{
    const bool woken = conn->woken;

    conn->woken = conn->touched = false;
    run_callbacks(conn, woken);
    const bool touched_by_callbacks = conn->touched;
    drain_advance(conn);
    ending_advance(conn, woken);
    if (conn_is_dialling(conn))
        conn->origin->ops->connect(conn);
    drain_count_work(conn);
    if (conn->close.phase == CLOSE_DONE && ending_finish(conn)) {
        destroy(conn);
        return;
    }
    conn->touched = false;
    if (conn->fd >= 0 && conn->close.phase != CLOSE_DONE)
        arm(conn, woken);
    conn->dirty = false;
    conn->calm = is_calm(conn);
    if (touched_by_callbacks || conn->touched)
        conn_touch(conn);
}

/* Sends are started before pieces are read, so that the kernel sees a light client's reply first.
 */
static void on_end_of_turn(struct deferred *deferred)
{
    struct conn_set *set = container_of(deferred, struct conn_set, end_of_turn);

    share_run_releases(set);
    bulletin_clear(&set->bulletin);
    struct queue dirty = queue_take(&set->dirty);
    for (struct queue_link *link; (link = queue_pop(&dirty));) {
        lull_conn *conn = container_of(link, lull_conn, dirty_link);
        if (likely(conn->calm)) {
            conn->dirty = false;
            submit(conn);
        } else {
            reconcile(conn);
        }
    }
    pace_start_reads(set);
}

void drive_init(struct conn_set *set, lull_worker *worker)
{
    static const struct socket_events events = {on_received, on_received_eof, on_sent,
                                                close_on_socket_error};

    set->worker = worker;
    set->events = &events;
    set->end_of_turn.run = on_end_of_turn;
    for (unsigned list = 0; list < LISTS; list++)
        list_init(&set->lists[list]);
    list_init(&set->files);
    list_init(&set->waiting_dials);
    slot_table_init(&set->slots, worker);
}

void drive_destroy(struct conn_set *set)
{
    assert(set->count == 0);
    bulletin_clear(&set->bulletin);
    slot_table_destroy(&set->slots);
}
