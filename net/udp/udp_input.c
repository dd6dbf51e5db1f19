#include "net/udp/udp_input.h"

#include "net/udp/udp_memory.h"
#include "net/udp/udp_peer.h"

#include <errno.h>
#include <linux/sock_diag.h>
#include <netinet/udp.h>

enum {
    BATCH_MIN = 4,
    BATCH_MAX = 64,
    SLOT_SIZE = 64 << 10, /* any datagram fits, and so does whatever UDP_GRO has joined */
    CONTROL_SIZE = 256,   /* an inherited socket may have options of its own */
    /* Less than the kernel charges a socket for each message, beyond its bytes. */
    LEAST_CHARGE = 192,
    UNKNOWN_BACKLOG = 16 << 20
};

/* One datagram, or several that the kernel has joined. */
struct message {
    char *slot;
    size_t len, segment_size;
    bool truncated;
    lull_peer from;
};

struct udp_batch {
    unsigned count, next;
    size_t offset; /* into the next message */
    bool kept;     /* by a pause, and so counted in udp_memory_used */
    struct message messages[BATCH_MAX];
};

struct envelope {
    struct iovec piece;
    union peer_name name;
    _Alignas(struct cmsghdr) char control[CONTROL_SIZE];
};

/* A reply to a broadcast leaves from the interface's address, which is in ipi_spec_dst. That is
 * missing from what was queued before the option was set. */
static void read_ipv4_destination(lull_peer *peer, const void *data)
{
    struct in_pktinfo info;
    memcpy(&info, data, sizeof info);
    host_from_ipv4(peer->local_host, info.ipi_spec_dst.s_addr ? info.ipi_spec_dst : info.ipi_addr);
    peer->local_zone = info.ipi_spec_dst.s_addr ? 0 : PEER_MAYBE_BROADCAST;
}

static void read_ipv6_destination(lull_peer *peer, const void *data)
{
    struct in6_pktinfo info;
    memcpy(&info, data, sizeof info);
    if (IN6_IS_ADDR_V4MAPPED(&info.ipi6_addr) || IN6_IS_ADDR_MULTICAST(&info.ipi6_addr))
        return;
    memcpy(peer->local_host, &info.ipi6_addr, sizeof peer->local_host);
    if (IN6_IS_ADDR_LINKLOCAL(&info.ipi6_addr))
        peer->local_zone = info.ipi6_ifindex;
}

static void describe_message(struct message *message, struct mmsghdr *got)
{
    struct msghdr *header = &got->msg_hdr;
    int segment_size = 0;
    peer_from_name(&message->from, header->msg_name);
    for (struct cmsghdr *item = CMSG_FIRSTHDR(header); item; item = CMSG_NXTHDR(header, item)) {
        if (item->cmsg_level == SOL_UDP && item->cmsg_type == UDP_GRO)
            memcpy(&segment_size, CMSG_DATA(item), sizeof segment_size);
        else if (item->cmsg_level == IPPROTO_IP && item->cmsg_type == IP_PKTINFO)
            read_ipv4_destination(&message->from, CMSG_DATA(item));
        else if (item->cmsg_level == IPPROTO_IPV6 && item->cmsg_type == IPV6_PKTINFO)
            read_ipv6_destination(&message->from, CMSG_DATA(item));
    }
    message->slot = header->msg_iov->iov_base;
    message->truncated = got->msg_len > SLOT_SIZE;
    message->len = min_u64(got->msg_len, SLOT_SIZE);
    message->segment_size = segment_size > 0 ? (size_t)segment_size : message->len;
}

/* Returns how many messages it found buffers for. */
static unsigned prepare(struct blocks *blocks, struct mmsghdr *headers, struct envelope *envelopes,
                        unsigned wanted)
{
    for (unsigned i = 0; i < wanted; i++) {
        struct envelope *envelope = &envelopes[i];
        envelope->piece = (struct iovec){block_take_uncounted(blocks, SLOT_SIZE), SLOT_SIZE};
        if (!envelope->piece.iov_base)
            return i;
        headers[i].msg_hdr = (struct msghdr){.msg_name = &envelope->name,
                                             .msg_namelen = sizeof envelope->name,
                                             .msg_iov = &envelope->piece,
                                             .msg_iovlen = 1,
                                             .msg_control = envelope->control,
                                             .msg_controllen = sizeof envelope->control};
    }
    return wanted;
}

/* Returns 0 if more may be waiting, -EAGAIN if nothing is, or another error. */
static int fill(lull_udp *udp, struct udp_batch *batch)
{
    struct blocks *blocks = &udp->worker->blocks;
    struct mmsghdr headers[BATCH_MAX];
    struct envelope envelopes[BATCH_MAX];
    /* A pause would keep the whole batch. */
    const unsigned wanted = unlikely(udp_memory_is_full(&udp->worker->runtime->config))
                                ? 1
                                : (unsigned)max_u64(udp->batch_size, BATCH_MIN);
    const unsigned asked = prepare(blocks, headers, envelopes, wanted);
    const int result = asked ? udp->kernel->receive_many(udp->fd, headers, asked) : -ENOMEM;
    const unsigned got = result > 0 ? (unsigned)min_u64((unsigned)result, asked) : 0;

    size_t bytes = 0;
    for (unsigned i = 0; i < got; i++) {
        describe_message(&batch->messages[i], &headers[i]);
        bytes += batch->messages[i].len;
    }
    for (unsigned i = asked; i-- > got;)
        block_give_uncounted(blocks, envelopes[i].piece.iov_base, SLOT_SIZE);
    udp->skip_poll = got > (udp->skip_poll ? 0U : 1U);
    batch->count = got;
    batch->next = 0;
    batch->offset = 0;
    batch->kept = false;
    udp->batch_size = (unsigned)min_u64(max_u64(got * 4ULL, asked - asked / 8), BATCH_MAX);
    udp->before_cut = sat_sub(udp->before_cut, bytes + (size_t)got * LEAST_CHARGE);
    counter_add(COUNTER(udp->worker, bytes_received), bytes);
    if (result < 0)
        return result;
    return got < asked ? -EAGAIN : 0;
}

/* As fill(). The batch, even an empty one, is held afterwards. */
static int read_batch(lull_udp *udp)
{
    udp->held = block_take_uncounted(&udp->worker->blocks, block_size(sizeof *udp->held));
    return udp->held ? fill(udp, udp->held) : -ENOMEM;
}

static void discard(lull_udp *udp, size_t len)
{
    udp->outcome.discarded += len;
    counter_add(COUNTER(udp->worker, input_discarded), len);
}

static size_t batch_bytes(const struct udp_batch *batch)
{
    return sizeof *batch + (size_t)batch->count * SLOT_SIZE;
}

static void keep(struct udp_batch *batch)
{
    if (!batch->kept)
        udp_memory_add(batch_bytes(batch));
    batch->kept = true;
}

void udp_drop_held(lull_udp *udp)
{
    struct udp_batch *batch = udp->held;
    if (!batch)
        return;
    if (unlikely(batch->kept))
        udp_memory_remove(batch_bytes(batch));
    size_t left = 0;
    for (unsigned i = batch->count; i-- > 0;) {
        left += i >= batch->next ? batch->messages[i].len : 0;
        block_give_uncounted(&udp->worker->blocks, batch->messages[i].slot, SLOT_SIZE);
    }
    discard(udp, left - batch->offset);
    block_give_uncounted(&udp->worker->blocks, batch, block_size(sizeof *batch));
    udp->held = NULL;
}

static void deliver_next(lull_udp *udp, struct udp_batch *batch)
{
    const struct message *message = &batch->messages[batch->next];
    const size_t len = min_u64(message->segment_size, message->len - batch->offset);
    lull_datagram datagram = {.data = message->slot + batch->offset,
                              .len = min_u64(len, udp->handler.max_size),
                              .truncated = len > udp->handler.max_size,
                              .from = message->from};
    batch->offset += len;
    if (batch->offset == message->len) {
        datagram.truncated |= message->truncated;
        batch->next++;
        batch->offset = 0;
    }
    if (unlikely(datagram.truncated))
        discard(udp, len - datagram.len);
    udp->awaiting = false;
    udp->handler.on_datagram(udp, &datagram);
}

static void deliver(lull_udp *udp)
{
    struct udp_batch *batch = udp->held;
    unsigned calls = 0;
    for (; udp->handler.on_datagram && batch->next < batch->count; calls++) {
        if (unlikely(udp->paused || udp->life != UDP_OPEN)) {
            keep(batch);
            return;
        }
        deliver_next(udp, batch);
    }
    udp->worker->skip_spin |= calls > 1;
    udp_drop_held(udp);
}

void udp_receive(lull_udp *udp)
{
    if (udp->paused || udp->life != UDP_OPEN)
        return;
    int error = 0;
    if (!udp->held && udp->read_state != UDP_NOT_READING) {
        error = read_batch(udp);
        if (udp->read_state == UDP_CUTTING && (error || udp->before_cut == 0))
            udp->read_state = udp->after_cut;
    }
    if (udp->held)
        deliver(udp);
    if (unlikely(error == -ENOMEM)) {
        udp_back_off(udp, error);
    } else if (unlikely(error && error != -EAGAIN)) {
        udp->awaiting = false;
        if (udp->handler.on_error)
            udp->handler.on_error(udp, error, NULL);
    }
}

/* The kernel tells only what its queue is charged, which is more than the queue holds. Reading that
 * much misses nothing that is there now, and ends however fast more arrives. */
static size_t backlog(const lull_udp *udp)
{
    uint32_t memory[SK_MEMINFO_VARS] = {0};
    return udp->kernel->get_option(udp->fd, SOL_SOCKET, SO_MEMINFO, memory, sizeof memory) < 0
               ? UNKNOWN_BACKLOG
               : memory[SK_MEMINFO_RMEM_ALLOC];
}

void udp_cut_input(lull_udp *udp, enum udp_read_state afterwards)
{
    udp->after_cut = afterwards;
    udp->before_cut = backlog(udp);
    udp->read_state = udp->before_cut ? UDP_CUTTING : afterwards;
}

void udp_drop_unread(lull_udp *udp)
{
    int error = 0;
    for (udp->before_cut = backlog(udp); udp->before_cut && !error;) {
        error = read_batch(udp);
        udp_drop_held(udp);
    }
}
