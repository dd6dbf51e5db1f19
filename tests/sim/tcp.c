#include "tests/sim/tcp.h"

#include "tests/sim/world.h"

#include <errno.h>

#define CORK_NS LULL_MS(200)

enum { RING = 2 * TCP_BUFFER_MAX, SMALLEST_BUFFER = 64 };

static struct end ends[TCP_MAX_ENDS];
static unsigned char rings[TCP_MAX_ENDS][RING];
static unsigned end_count;

void tcp_begin(void)
{
    end_count = 0;
}

struct end *tcp_new(void)
{
    if (end_count == TCP_MAX_ENDS)
        return NULL;
    struct end *end = &ends[end_count];
    *end = (struct end){.reset_ns = NEVER, .out.bytes = rings[end_count++]};
    end->out.send_room = max_u64(TCP_BUFFER_MAX >> below(6), SMALLEST_BUFFER);
    end->out.receive_room = max_u64(TCP_BUFFER_MAX >> below(6), SMALLEST_BUFFER);
    return end;
}

static struct end *listener_at(uint16_t port)
{
    for (struct end *end = ends; end < ends + end_count; end++)
        if (end->listening && end->port == port)
            return end;
    return NULL;
}

int tcp_listen(struct end *end, uint16_t port)
{
    if (listener_at(port))
        return -EADDRINUSE;
    end->port = port;
    end->listening = true;
    return 0;
}

int tcp_connect(struct end *end, uint16_t port)
{
    struct end *listener = listener_at(port);
    struct end *far = listener ? tcp_new() : NULL;
    if (!far)
        return -ECONNREFUSED;
    far->other = end;
    end->other = far;
    far->port = port;
    far->tag = end->tag = end->tag ? end->tag : listener->tag;
    far->out.last_arrival_ns = end->out.last_arrival_ns = world.now_ns;
    struct end **last = &listener->queued;
    while (*last)
        last = &(*last)->next_queued;
    *last = far;
    return 0;
}

struct end *tcp_accept(struct end *listener)
{
    struct end *end = listener->queued;
    if (end)
        listener->queued = end->next_queued;
    return end;
}

size_t tcp_unread(const struct end *end)
{
    return end->other ? end->other->out.arrived - end->other->out.read : 0;
}

bool tcp_readable(const struct end *end)
{
    if (end->listening)
        return end->queued != NULL;
    return !end->other || end->dead || end->other->out.fin_arrived || tcp_unread(end);
}

static size_t room_to_send(const struct flow *flow)
{
    return flow->send_room - (flow->written - flow->acknowledged);
}

bool tcp_writable(const struct end *end)
{
    return !end->other || end->dead || end->out.fin || room_to_send(&end->out);
}

int tcp_take_error(struct end *end)
{
    const int error = end->error;
    end->error = 0;
    return error;
}

/* What has arrived stays readable after a reset, and a FIN hides the reset's error. */
int tcp_read(struct end *end, void *out, size_t most)
{
    if (!end->other)
        return -ENOTCONN;
    struct flow *flow = &end->other->out;
    const size_t len = min_u64(tcp_unread(end), most);
    if (!len)
        return flow->fin_arrived ? 0 : end->dead ? tcp_take_error(end) : -EAGAIN;
    for (size_t i = 0; i < len; i++)
        ((unsigned char *)out)[i] = flow->bytes[flow->read++ % RING];
    return (int)len;
}

static void put_on_wire(struct flow *flow)
{
    if (flow->acknowledged == flow->written)
        flow->next_ns = world.now_ns + below(world.latency_ns + 1);
}

int tcp_write(struct end *end, const struct iovec *pieces, unsigned count, size_t most, bool more)
{
    struct flow *flow = &end->out;
    if (end->error)
        return tcp_take_error(end);
    if (!end->other || end->dead || flow->fin)
        return -EPIPE;
    const size_t room = min_u64(room_to_send(flow), most);
    if (!room)
        return -EAGAIN;
    put_on_wire(flow);
    size_t len = 0;
    for (unsigned i = 0; i < count; i++)
        for (size_t at = 0; at < pieces[i].iov_len && len < room; at++, len++)
            flow->bytes[flow->written++ % RING] = ((const unsigned char *)pieces[i].iov_base)[at];
    flow->corked_until_ns = more && room_to_send(flow) ? world.now_ns + CORK_NS : 0;
    return (int)len;
}

void tcp_reset(struct end *end)
{
    if (end->other && !end->dead)
        end->other->reset_ns = world.now_ns + below(world.latency_ns + 1);
    end->dead = end->closed = true;
}

int tcp_shutdown(struct end *end)
{
    if (end->listening) {
        end->listening = false;
        for (struct end *queued; (queued = tcp_accept(end));)
            tcp_reset(queued);
        return 0;
    }
    if (!end->other || end->dead)
        return -ENOTCONN;
    if (!end->out.fin)
        put_on_wire(&end->out);
    end->out.fin = true;
    end->out.corked_until_ns = 0;
    return 0;
}

void tcp_close(struct end *end)
{
    if (tcp_unread(end))
        tcp_reset(end);
    tcp_shutdown(end);
    end->closed = true;
}

static size_t sendable(const struct flow *flow)
{
    return min_u64(flow->written - flow->arrived,
                   flow->receive_room - (flow->arrived - flow->read));
}

static bool awaits_acknowledgement(const struct flow *flow)
{
    return flow->acknowledged < flow->arrived || flow->fin_arrived != flow->fin_acknowledged;
}

static void transmit(struct end *from)
{
    struct flow *flow = &from->out;
    const size_t len = sendable(flow);
    if (len && from->other->closed) {
        tcp_reset(from->other);
        return;
    }
    if (len) {
        flow->arrived += one_in(4) ? up_to(len) : len;
        flow->last_arrival_ns = world.now_ns;
    }
    flow->fin_arrived = flow->fin && flow->arrived == flow->written;
}

static bool step(struct end *end)
{
    struct flow *flow = &end->out;
    if (!end->other || end->dead)
        return false;
    if (reached(end->reset_ns)) {
        end->dead = true;
        end->error = end->other->out.fin_arrived ? -EPIPE : -ECONNRESET;
        return true;
    }
    const bool fin_due = flow->fin && !flow->fin_arrived && flow->arrived == flow->written;
    if (end->other->dead || !(sendable(flow) || fin_due || awaits_acknowledgement(flow)) ||
        !reached(max_u64(flow->next_ns, flow->corked_until_ns)))
        return false;
    if (awaits_acknowledgement(flow) && (!sendable(flow) || one_in(2))) {
        flow->acknowledged = flow->arrived;
        flow->fin_acknowledged = flow->fin_arrived;
    } else {
        transmit(end);
    }
    flow->next_ns = world.now_ns + below(world.latency_ns + 1);
    return true;
}

bool tcp_step(void)
{
    bool moved = false;
    for (struct end *end = ends; end < ends + end_count; end++)
        moved |= step(end);
    return moved;
}
