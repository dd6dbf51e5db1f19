#include "tests/sim/system/udp.h"

#include "net/udp/udp.h"
#include "tests/sim/program/program.h"
#include "tests/sim/system/kernel.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <string.h>

enum { MOST_SENDS = 2048, LONGEST_DATAGRAM = 600, MOST_WAITING = 100 };

static struct flight {
    lull_udp *udp;
    lull_worker *worker;
    struct end *end;
    bool wanted, connected, paused, close_asked, drained, closed, owed_writable;
    lull_outcome outcome;

    uint32_t sent, gone, lost;
    uint64_t accepted, taken;
    uint32_t read, heard, arrived_before_request;
    uint64_t arrival_ns, longest_gap_ns;
} flight;

static uint16_t lengths[MOST_SENDS];

void udp_sim_begin(void)
{
    flight = (struct flight){.wanted = one_in(3)};
    flight.connected = one_in(3);
    flight.longest_gap_ns = LULL_US(500) + up_to(LULL_MS(20));
}

static uint32_t number_of(const void *datagram)
{
    uint32_t number;
    memcpy(&number, datagram, sizeof number);
    return number;
}

static void see_off(const void *datagram, size_t len)
{
    REQUIRE(flight.gone < flight.sent && len == lengths[flight.gone] &&
                number_of(datagram) == flight.gone,
            "a datagram was spoiled, doubled, skipped or out of order");
    flight.gone++;
}

static size_t segment_size(struct msghdr *header)
{
    for (struct cmsghdr *item = CMSG_FIRSTHDR(header); item; item = CMSG_NXTHDR(header, item)) {
        uint16_t size;
        if (item->cmsg_level != SOL_UDP)
            continue;
        memcpy(&size, CMSG_DATA(item), sizeof size);
        return size;
    }
    return header->msg_iov->iov_len;
}

int udp_sim_send_many(int fd, struct mmsghdr *messages, unsigned count)
{
    struct end *end = kernel_end(fd);
    if (one_in(6))
        end->out.next_ns = one_in(world.cut_short) ? NEVER : world.now_ns + up_to(LULL_MS(5));
    if (!tcp_writable(end))
        return -EAGAIN;
    if (one_in(world.cut_short))
        return flight.connected && one_in(2) ? -ECONNREFUSED : -ENETUNREACH;
    count = (unsigned)up_to(count);
    for (unsigned i = 0; i < count; i++) {
        const struct iovec *piece = messages[i].msg_hdr.msg_iov;
        const size_t size = segment_size(&messages[i].msg_hdr);
        for (size_t at = 0; at < piece->iov_len; at += size)
            see_off((const char *)piece->iov_base + at, min_u64(size, piece->iov_len - at));
        flight.taken += piece->iov_len;
    }
    return (int)count;
}

int udp_sim_receive_many(int fd, struct mmsghdr *messages, unsigned count)
{
    struct end *end = kernel_end(fd);
    const struct sockaddr_in from = {
        AF_INET, htons(FIRST_PEER_PORT), {htonl(INADDR_LOOPBACK)}, {0}};
    count = (unsigned)min_u64(count, end->datagrams_waiting);
    for (unsigned i = 0; i < count; i++, flight.read++) {
        memcpy(messages[i].msg_hdr.msg_iov->iov_base, &flight.read, sizeof flight.read);
        memcpy(messages[i].msg_hdr.msg_name, &from, sizeof from);
        messages[i].msg_hdr.msg_controllen = 0;
        messages[i].msg_len = sizeof flight.read;
    }
    end->datagrams_waiting -= count;
    return count ? (int)count : -EAGAIN;
}

bool udp_sim_step(void)
{
    if (!flight.udp || flight.end->datagrams_waiting > MOST_WAITING || !reached(flight.arrival_ns))
        return false;
    flight.end->datagrams_waiting += (unsigned)up_to(12);
    flight.arrival_ns = world.now_ns + up_to(flight.longest_gap_ns) + LULL_US(300);
    if (program.requested_ns == NEVER)
        flight.arrived_before_request = flight.read + flight.end->datagrams_waiting;
    return true;
}

static void send_some(void)
{
    unsigned char bytes[LONGEST_DATAGRAM] = {0};
    lull_peer to;
    size_t len = 0;
    lull_peer_parse(&to, "127.0.0.1:9000");
    for (uint64_t left = up_to(40); left && flight.sent < MOST_SENDS; left--) {
        if (!len || one_in(4))
            len = sizeof flight.sent - 1 + up_to(sizeof bytes - sizeof flight.sent);
        memcpy(bytes, &flight.sent, sizeof flight.sent);
        const int error = lull_udp_send(flight.udp, flight.connected ? NULL : &to, bytes, len);
        REQUIRE(error ? error == -ENOBUFS || error == -ENOMEM || error == -EPIPE
                      : !flight.close_asked && !flight.closed,
                "a UDP send gave %d", error);
        flight.owed_writable |= error == -ENOBUFS;
        if (error)
            return;
        lengths[flight.sent++] = (uint16_t)len;
        flight.accepted += len;
    }
}

static void enter(const char *callback)
{
    TRACE("UDP: %s", callback);
    REQUIRE(!flight.closed, "UDP: %s came after on_close", callback);
    program_enter(flight.worker);
}

static void maybe_act(unsigned odds)
{
    if (program.actions_left && one_in(odds)) {
        program.actions_left--;
        udp_sim_act();
    }
}

static void on_datagram(lull_udp *udp, const lull_datagram *datagram)
{
    (void)udp;
    enter("on_datagram");
    REQUIRE(!flight.paused && !flight.close_asked, "a datagram came when it must not");
    REQUIRE(number_of(datagram->data) == flight.heard++, "a datagram came out of order");
    maybe_act(8);
}

static void on_error(lull_udp *udp, int error, const lull_datagram *lost)
{
    (void)udp, (void)error;
    enter("on_error");
    if (lost) {
        see_off(lost->data, lost->len);
        flight.lost++;
    }
    maybe_act(2);
}

static void on_writable(lull_udp *udp)
{
    (void)udp;
    enter("on_writable");
    REQUIRE(flight.owed_writable, "UDP: a stray on_writable");
    flight.owed_writable = false;
    maybe_act(2);
}

static void on_drain(lull_udp *udp)
{
    (void)udp;
    enter("on_drain");
    REQUIRE(!flight.drained && program.requested_ns != NEVER, "UDP: a stray on_drain");
    flight.drained = true;
    maybe_act(2);
}

static void on_close(lull_udp *udp, const lull_outcome *outcome)
{
    (void)udp;
    enter("on_close");
    flight.closed = true;
    flight.outcome = *outcome;
    maybe_act(2);
    flight.udp = NULL;
}

static void open_socket(lull_worker *worker)
{
    lull_udp_handler handler = {on_datagram, on_error, on_writable, on_drain, .on_close = on_close};
    handler.send_limit = one_in(2) ? 0 : up_to(20000);
    const int error = flight.connected
                          ? lull_udp_connect(worker, "127.0.0.1:9000", &handler, NULL, &flight.udp)
                          : lull_udp_bind(worker, "127.0.0.1:6000", &handler, NULL, &flight.udp);
    TRACE("UDP: opening gives %d", error);
    if (error)
        return;
    flight.worker = worker;
    flight.end = kernel_end(flight.udp->fd);
}

static void resume(void *arg, int status)
{
    (void)arg, (void)status;
    program_enter(flight.worker);
    flight.paused = false;
    if (flight.udp)
        lull_udp_resume(flight.udp);
}

void udp_sim_act(void)
{
    lull_worker *worker = lull_current_worker();
    if (worker && flight.wanted && !flight.worker)
        open_socket(worker);
    if (!flight.udp || worker != flight.worker)
        return;
    const uint64_t what = below(16);
    TRACE("UDP: action %u", (unsigned)what);
    if (what < 12) {
        send_some();
    } else if (what == 15) {
        flight.close_asked = true;
        (program.calm || one_in(2) ? lull_udp_close : lull_udp_abort)(flight.udp);
    } else if (!flight.paused && !lull_post_after(worker, up_to(LULL_MS(5)), 0, resume, NULL)) {
        flight.paused = true;
        lull_udp_pause(flight.udp);
    }
}

lull_outcome udp_sim_finish(void)
{
    const lull_outcome *outcome = &flight.outcome;
    REQUIRE(flight.closed == (flight.worker != NULL), "UDP: on_close never came");
    REQUIRE(outcome->accepted == flight.accepted && outcome->delivered == flight.taken &&
                !outcome->error == (flight.accepted == flight.taken),
            "UDP: the outcome does not add up");
    REQUIRE(outcome->discarded == (flight.read - flight.heard) * sizeof flight.read,
            "UDP: input was dropped and not counted");
    if (!program.calm || flight.close_asked)
        return *outcome;
    REQUIRE(!outcome->error && !flight.owed_writable, "UDP: a calm run lost output");
    REQUIRE(flight.connected || flight.heard >= flight.arrived_before_request,
            "UDP: input from before the request was not delivered");
    return *outcome;
}
