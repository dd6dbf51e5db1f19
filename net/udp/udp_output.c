#include "net/udp/udp_output.h"

#include "net/udp/udp_memory.h"
#include "net/udp/udp_peer.h"

#include <errno.h>
#include <netinet/udp.h>

/* A turn's allowance for one socket is their product. */
enum { MESSAGES_PER_CALL = 64, CALLS_PER_TURN = 8 };

/* So that sockets which are stuck cannot stop the others. */
enum { ALWAYS_QUEUED = 64 << 10 };

struct envelope {
    struct iovec piece;
    union peer_name name;
    unsigned datagrams;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct in6_pktinfo)) +
                                          CMSG_SPACE(sizeof(uint16_t))];
};

static int refusal(lull_udp *udp, const lull_peer *to, size_t len)
{
    if (unlikely(udp->life != UDP_OPEN))
        return -EPIPE;
    if (unlikely(!to))
        return -EDESTADDRREQ;
    const bool ipv4 = host_is_ipv4(to->host);
    if (unlikely(!ipv4 && udp->family == AF_INET))
        return -EAFNOSUPPORT;
    if (unlikely(len > (size_t)(ipv4 ? DATAGRAM_MAX_IPV4 : LULL_DATAGRAM_MAX)))
        return -EMSGSIZE;
    const size_t cost = run_queue_cost(&udp->queue);
    if (unlikely(cost >= udp->handler.send_limit ||
                 (cost >= ALWAYS_QUEUED && udp_memory_is_full(&udp->worker->runtime->config)))) {
        udp->refused = true;
        udp->writable_at = min_u64(cost, udp->handler.send_limit) / 2;
        return -ENOBUFS;
    }
    return 0;
}

int lull_udp_send(lull_udp *udp, const lull_peer *to, const void *data, size_t len)
{
    lull_worker *worker = udp->worker;
    if (!to && udp->connected)
        to = &udp->peer;
    int error = refusal(udp, to, len);
    if (likely(!error) && !run_queue_push(&udp->queue, &worker->blocks, to, data, len))
        error = -ENOMEM;
    if (unlikely(error)) {
        counter_add_shared(COUNTER(worker, sends_refused), 1);
        return error;
    }
    udp->outcome.accepted += len;
    counter_add(COUNTER(worker, bytes_accepted), len);
    if (udp->handler.client && udp->handler.on_datagram && !here.background) {
        udp->awaiting = true;
        udp_begin_work(udp);
    }
    udp_touch(udp);
    return 0;
}

static void add_control(struct msghdr *header, int level, int type, const void *value, size_t len)
{
    struct cmsghdr *item = (void *)((char *)header->msg_control + header->msg_controllen);
    memset(item, 0, CMSG_SPACE(len));
    *item = (struct cmsghdr){.cmsg_len = CMSG_LEN(len), .cmsg_level = level, .cmsg_type = type};
    memcpy(CMSG_DATA(item), value, len);
    header->msg_controllen += CMSG_SPACE(len);
}

static void add_source(struct msghdr *header, const lull_peer *to)
{
    if (host_is_ipv4(to->local_host)) {
        struct in_pktinfo info = {0};
        memcpy(&info.ipi_spec_dst, to->local_host + PEER_IPV4_OFFSET, sizeof info.ipi_spec_dst);
        add_control(header, IPPROTO_IP, IP_PKTINFO, &info, sizeof info);
    } else if (!host_is_unset(to->local_host)) {
        struct in6_pktinfo info = {.ipi6_ifindex = to->local_zone};
        memcpy(&info.ipi6_addr, to->local_host, sizeof info.ipi6_addr);
        add_control(header, IPPROTO_IPV6, IPV6_PKTINFO, &info, sizeof info);
    }
}

/* Makes one message of the run's datagrams from `index` on, or of the first of them. */
static void wrap(const lull_udp *udp, struct run *run, unsigned index, struct envelope *envelope,
                 struct msghdr *header)
{
    envelope->datagrams = udp->segments && !run->singly ? run->count - index : 1;
    envelope->piece = (struct iovec){run->bytes + (size_t)index * run->size,
                                     run_span(run, index, envelope->datagrams)};
    *header = (struct msghdr){
        .msg_iov = &envelope->piece, .msg_iovlen = 1, .msg_control = envelope->control};
    /* Without a name, a connected socket uses the route that it has kept. */
    if (!udp->connected || memcmp(&run->to, &udp->peer, LULL_PEER_KEY_SIZE) != 0) {
        header->msg_name = &envelope->name;
        header->msg_namelen = peer_to_name(&run->to, udp->family, &envelope->name);
    }
    add_source(header, &run->to);
    if (envelope->datagrams > 1)
        add_control(header, SOL_UDP, UDP_SEGMENT, &run->size, sizeof run->size);
}

static unsigned gather(const lull_udp *udp, struct envelope *envelopes, struct mmsghdr *headers)
{
    struct run_cursor cursor = run_queue_begin(&udp->queue);
    unsigned count = 0;
    for (struct run *run; count < MESSAGES_PER_CALL && (run = run_cursor_next(&cursor));) {
        for (unsigned i = run->gone; i < run->count && count < MESSAGES_PER_CALL; count++) {
            wrap(udp, run, i, &envelopes[count], &headers[count].msg_hdr);
            i += envelopes[count].datagrams;
        }
    }
    return count;
}

static void lose_first(lull_udp *udp, int error)
{
    const struct run *run = run_queue_first(&udp->queue);
    const lull_datagram lost = {.data = run->bytes + (size_t)run->gone * run->size,
                                .len = run_span(run, run->gone, 1),
                                .from = run->to};
    udp->retried = false;
    udp->outcome.error = error;
    if (udp->handler.on_error)
        udp->handler.on_error(udp, error, &lost);
    counter_add(COUNTER(udp->worker, bytes_abandoned),
                run_queue_shift(&udp->queue, &udp->worker->blocks, 1));
}

/* Nothing of the first message has left, and the fault may not be its first datagram's. A route can
 * refuse to segment, a broadcast address is no source, and a connected socket fails whichever send
 * follows an ICMP error. */
static void on_failure(lull_udp *udp, const struct envelope *envelope, int error)
{
    const bool about_earlier = udp->connected && error == -ECONNREFUSED;
    lull_peer *to = &run_queue_first(&udp->queue)->to;
    if (about_earlier) {
        if (udp->handler.on_error)
            udp->handler.on_error(udp, error, NULL);
    } else if (host_is_ipv4(to->local_host) && to->local_zone == PEER_MAYBE_BROADCAST) {
        memset(to->local_host, 0, sizeof to->local_host);
    } else if (envelope->datagrams > 1) {
        run_queue_first(&udp->queue)->singly = true;
    } else if (udp->connected && !udp->retried) {
        udp->retried = true;
    } else {
        lose_first(udp, error);
    }
}

static void on_sent(lull_udp *udp, const struct envelope *envelopes, unsigned count)
{
    lull_worker *worker = udp->worker;
    size_t bytes = 0;
    for (unsigned i = 0; i < count; i++)
        bytes += run_queue_shift(&udp->queue, &worker->blocks, envelopes[i].datagrams);
    udp->retried = false;
    udp->outcome.delivered += bytes;
    counter_add(COUNTER(worker, sends_submitted), count);
    counter_add(COUNTER(worker, bytes_sent), bytes);
    counter_add(COUNTER(worker, bytes_delivered), bytes);
}

void udp_flush(lull_udp *udp)
{
    struct mmsghdr headers[MESSAGES_PER_CALL];
    struct envelope envelopes[MESSAGES_PER_CALL];
    const size_t before = udp->queue.datagrams;
    for (unsigned calls = 0; calls < CALLS_PER_TURN && !udp->blocked && !udp->aborted; calls++) {
        const unsigned count = gather(udp, envelopes, headers);
        if (count == 0)
            break;
        const int result = udp->kernel->send_many(udp->fd, headers, count);
        if (likely(result > 0))
            on_sent(udp, envelopes, (unsigned)min_u64((unsigned)result, count));
        else if (result == -EAGAIN)
            udp->blocked = true;
        else
            on_failure(udp, &envelopes[0], result);
    }
    if (udp->queue.datagrams < before && (udp->handler.client || udp->life != UDP_OPEN))
        udp->progress_ns = udp->worker->now();
}

void udp_drop_queue(lull_udp *udp, int error, _Atomic uint64_t *counter)
{
    if (udp->queue.first)
        udp->outcome.error = error;
    while (udp->queue.first) {
        const struct run *run = run_queue_first(&udp->queue);
        counter_add(counter,
                    run_queue_shift(&udp->queue, &udp->worker->blocks, run->count - run->gone));
    }
}

size_t lull_udp_queued(const lull_udp *udp)
{
    return udp->queue.bytes;
}
