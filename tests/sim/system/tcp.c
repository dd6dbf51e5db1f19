#include "tests/sim/system/tcp.h"

#include "tests/sim/world.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define CORK_NS LULL_MS(200)

enum { SMALLEST_BUFFER = 64 };

static struct end ends[TCP_MAX_ENDS];
static unsigned end_count;
static unsigned char *rings;
static size_t ring_size, largest_ring, fixed_size;

void tcp_begin(size_t buffer_size)
{
    const size_t wanted = 2 * (buffer_size ? buffer_size : TCP_BUFFER_MAX);
    if (wanted > largest_ring) {
        free(rings);
        largest_ring = wanted;
        rings = world_alloc(TCP_MAX_ENDS * wanted);
    }
    ring_size = wanted;
    fixed_size = buffer_size;
    end_count = 0;
}

static size_t draw_room(void)
{
    return fixed_size ? fixed_size : max_u64(TCP_BUFFER_MAX >> below(6), SMALLEST_BUFFER);
}

struct end *tcp_new(int family)
{
    if (end_count == TCP_MAX_ENDS)
        return NULL;
    struct end *end = &ends[end_count];
    *end = (struct end){
        .family = family, .reset_ns = NEVER, .out.bytes = rings + ring_size * end_count++};
    end->out.send_room = draw_room();
    end->out.receive_room = draw_room();
    return end;
}

static bool is_local(const struct end *end)
{
    return end->family == AF_UNIX;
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
    if (listener_at(port) && listener_at(port) != end)
        return -EADDRINUSE;
    end->port = port;
    end->listening = true;
    return 0;
}

void tcp_join(struct end *one, struct end *other)
{
    one->other = other;
    other->other = one;
    one->out.last_arrival_ns = other->out.last_arrival_ns = world.now_ns;
}

int tcp_connect(struct end *end, uint16_t port)
{
    struct end *listener = listener_at(port);
    struct end *far = listener && !listener->refusing ? tcp_new(end->family) : NULL;
    if (!far)
        return -ECONNREFUSED;
    tcp_join(end, far);
    far->port = port;
    far->tag = end->tag = end->tag ? end->tag : listener->tag;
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

bool tcp_hung_up(const struct end *end)
{
    return end->dead || (end->out.fin && end->other->out.fin_arrived);
}

bool tcp_readable(const struct end *end)
{
    if (end->listening || end->datagrams)
        return end->queued || end->datagrams_waiting;
    return !end->other || end->dead || end->other->out.fin_arrived || tcp_unread(end);
}

static size_t room_to_send(const struct flow *flow)
{
    return flow->send_room - (flow->written - flow->acknowledged);
}

bool tcp_writable(const struct end *end)
{
    if (end->datagrams)
        return reached(end->out.next_ns);
    return !end->other || end->dead || end->out.fin || room_to_send(&end->out);
}

int tcp_take_error(struct end *end)
{
    const int error = end->error;
    end->error = 0;
    return error;
}

/* What has arrived stays readable after a reset, and in TCP a FIN hides the reset's error. */
int tcp_read(struct end *end, void *out, size_t most)
{
    if (!end->other)
        return -ENOTCONN;
    struct flow *flow = &end->other->out;
    const size_t len = min_u64(tcp_unread(end), most);
    if (!len && is_local(end) && end->error)
        return tcp_take_error(end);
    if (!len)
        return flow->fin_arrived ? 0 : end->dead ? tcp_take_error(end) : -EAGAIN;
    const size_t at = flow->read & (ring_size - 1), first = min_u64(len, ring_size - at);
    memcpy(mempcpy(out, flow->bytes + at, first), flow->bytes, len - first);
    flow->read += len;
    if (is_local(end))
        flow->acknowledged = flow->read;
    return (int)len;
}

static void put_on_wire(struct flow *flow)
{
    if (flow->acknowledged == flow->written)
        flow->next_ns = world.now_ns + below(world.latency_ns + 1);
}

static size_t append(struct flow *flow, const unsigned char *bytes, size_t len)
{
    const size_t at = flow->written & (ring_size - 1), first = min_u64(len, ring_size - at);
    memcpy(flow->bytes + at, bytes, first);
    memcpy(flow->bytes, bytes + first, len - first);
    flow->written += len;
    return len;
}

int tcp_write(struct end *end, const struct iovec *pieces, unsigned count, size_t most, bool more)
{
    struct flow *flow = &end->out;
    if (end->error && !is_local(end))
        return tcp_take_error(end);
    if (!end->other || end->dead || flow->fin)
        return -EPIPE;
    const size_t room = min_u64(room_to_send(flow), most);
    if (!room)
        return -EAGAIN;
    put_on_wire(flow);
    size_t len = 0;
    for (unsigned i = 0; i < count && len < room; i++)
        if (pieces[i].iov_len)
            len += append(flow, pieces[i].iov_base, min_u64(pieces[i].iov_len, room - len));
    if (is_local(end))
        flow->arrived = flow->written;
    flow->corked_until_ns = more && room_to_send(flow) ? world.now_ns + CORK_NS : 0;
    return (int)len;
}

static void close_local(struct end *end, bool never_accepted)
{
    if (end->other && !end->dead) {
        end->other->dead = true;
        end->other->error = never_accepted || tcp_unread(end) ? -ECONNRESET : 0;
    }
    end->dead = end->closed = true;
}

void tcp_reset(struct end *end)
{
    if (is_local(end))
        close_local(end, false);
    else if (end->other && !end->dead)
        end->other->reset_ns = world.now_ns + below(world.latency_ns + 1);
    end->dead = end->closed = true;
}

static void stop_listening(struct end *end)
{
    end->listening = false;
    for (struct end *queued; (queued = tcp_accept(end));) {
        if (is_local(end))
            close_local(queued, true);
        else
            tcp_reset(queued);
    }
}

int tcp_shutdown(struct end *end)
{
    if (end->listening) {
        if (is_local(end))
            end->refusing = true;
        else
            stop_listening(end);
        return 0;
    }
    if (!end->other || (end->dead && !is_local(end)))
        return -ENOTCONN;
    if (!end->out.fin)
        put_on_wire(&end->out);
    end->out.fin = true;
    end->out.fin_arrived |= is_local(end);
    end->out.corked_until_ns = 0;
    return 0;
}

void tcp_close(struct end *end)
{
    if (end->listening)
        stop_listening(end);
    else if (tcp_unread(end) || is_local(end))
        tcp_reset(end);
    else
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
    if (!end->other || end->dead || is_local(end))
        return false;
    if (reached(end->reset_ns)) {
        end->dead = true;
        end->error = end->other->out.fin_arrived && !flow->fin ? -EPIPE : -ECONNRESET;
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
