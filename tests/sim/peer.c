#include "tests/sim/peer.h"

#include <errno.h>
#include <sys/socket.h>

enum { LONGEST_TALK = 3000 };

void peer_plan(struct session *session, bool calm, uint64_t span_ns)
{
    struct peer *peer = &session->peer;
    peer->connect_ns = world.now_ns + up_to(span_ns);
    peer->quit_ns = calm || !one_in(4) ? NEVER : world.now_ns + below(3 * span_ns);
    peer->talk_pause_ns = up_to(LULL_MS(4));
    peer->read_pause_ns = !calm && one_in(6) ? NEVER : one_in(2) ? 1 : up_to(LULL_MS(2));
    peer->to_send = one_in(8) ? 0 : one_in(3) ? NEVER : session->message_len * up_to(12);
    if (!calm && one_in(4) && peer->to_send != NEVER)
        peer->to_send += below(session->message_len);
    peer->half_closes = one_in(3);
    peer->resets = one_in(2);
    peer->stays = !calm && one_in(4);
    if (session->dialled && (calm || !one_in(8))) {
        peer->listener = tcp_new(AF_INET);
        peer->listener->tag = session;
        tcp_listen(peer->listener, (uint16_t)(FIRST_PEER_PORT + session->index));
    }
}

static void check_byte(struct session *session, unsigned char byte)
{
    struct peer *peer = &session->peer;
    const struct record_header *header = &peer->header;
    if (peer->record_at < sizeof *header)
        ((unsigned char *)&peer->header)[peer->record_at] = byte;
    else
        REQUIRE(byte == pattern_byte(session, header->position + peer->record_at - sizeof *header),
                "session %u: the peer got a spoiled byte", session->index);
    if (++peer->record_at == sizeof *header) {
        REQUIRE(header->source < SOURCES &&
                    (header->source == ECHO || header->position == peer->positions[header->source]),
                "session %u: the stream has a hole, or is out of order", session->index);
        peer->positions[header->source] += header->len;
    }
    if (peer->record_at >= sizeof *header && peer->record_at == sizeof *header + header->len)
        peer->record_at = 0;
}

static int read_some(struct session *session, size_t most)
{
    unsigned char bytes[TCP_BUFFER_MAX];
    const int result = tcp_read(session->peer.end, bytes, most);
    for (int i = 0; i < result && !session->torn; i++)
        check_byte(session, bytes[i]);
    return result;
}

void peer_finish(struct session *session)
{
    while (session->peer.end && read_some(session, TCP_BUFFER_MAX) > 0)
        ;
}

static void quit(struct session *session, bool reset)
{
    TRACE("session %u: the peer %s", session->index, reset ? "resets" : "closes");
    (reset ? tcp_reset : tcp_close)(session->peer.end);
    session->peer.finished = true;
}

static bool listen_step(struct session *session)
{
    struct peer *peer = &session->peer;
    if (peer->saw_eof || peer->read_pause_ns == NEVER || !tcp_readable(peer->end) ||
        !reached(peer->read_ns))
        return false;
    const int result = read_some(session, one_in(2) ? TCP_BUFFER_MAX : TCP_BUFFER_MAX / up_to(32));
    peer->read_ns = world.now_ns + below(peer->read_pause_ns);
    peer->saw_eof = result <= 0;
    if (result < 0 || (result == 0 && !peer->stays))
        quit(session, false);
    return true;
}

static bool talk_step(struct session *session)
{
    struct peer *peer = &session->peer;
    if (peer->end->out.fin || peer->end->dead)
        return false;
    if (peer->sent == peer->to_send)
        return peer->half_closes && tcp_shutdown(peer->end) == 0;
    if (!tcp_writable(peer->end) || !reached(peer->talk_ns))
        return false;
    unsigned char bytes[LONGEST_TALK];
    const uint64_t wanted =
        one_in(2) ? session->message_len : up_to(min_u64(4 * session->message_len, sizeof bytes));
    const struct iovec piece = {bytes, min_u64(wanted, peer->to_send - peer->sent)};
    for (size_t i = 0; i < piece.iov_len; i++)
        bytes[i] = pattern_byte(session, peer->sent + i);
    const int result = tcp_write(peer->end, &piece, 1, SIZE_MAX, false);
    peer->sent += result > 0 ? (unsigned)result : 0;
    peer->talk_ns = world.now_ns + LULL_US(200) + below(peer->talk_pause_ns);
    return true;
}

static bool connect_step(struct session *session)
{
    struct peer *peer = &session->peer;
    if (session->dialled)
        return peer->listener && (peer->end = tcp_accept(peer->listener));
    if (!reached(peer->connect_ns))
        return false;
    peer->end = tcp_new(AF_INET);
    peer->end->tag = session;
    peer->finished = tcp_connect(peer->end, SERVICE_PORT) != 0;
    TRACE("session %u: the peer %s", session->index, peer->finished ? "is refused" : "connects");
    return true;
}

bool peer_step(struct session *session)
{
    const struct peer *peer = &session->peer;
    if (peer->finished)
        return false;
    if (!peer->end)
        return connect_step(session);
    if (reached(peer->quit_ns)) {
        quit(session, peer->resets);
        return true;
    }
    const bool talked = talk_step(session);
    return listen_step(session) || talked;
}
