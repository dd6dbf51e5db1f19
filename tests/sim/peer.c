#include "tests/sim/peer.h"

#include "tests/sim/frames.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

static unsigned char unsent[MAX_SESSIONS][LONGEST_TALK + 1000];

static struct end *new_end(struct session *session)
{
    struct end *end = tcp_new(session->dialect.local ? AF_UNIX : AF_INET);
    REQUIRE(end, "too many sockets to simulate");
    end->tag = session;
    return end;
}

void peer_plan(struct session *session, bool calm, uint64_t span_ns)
{
    struct peer *peer = &session->peer;
    peer->unsent = unsent[session->index];
    peer->connect_ns = world.now_ns + up_to(span_ns);
    peer->quit_ns = calm || !one_in(4) ? NEVER : world.now_ns + below(3 * span_ns);
    peer->talk_pause_ns = up_to(LULL_MS(4));
    peer->read_pause_ns = !calm && one_in(6) ? NEVER : one_in(2) ? 1 : up_to(LULL_MS(2));
    peer->to_send = one_in(8)                  ? 0
                    : !world.bulk && one_in(3) ? NEVER
                                               : session->message_len * up_to(12);
    if (!calm && one_in(4) && peer->to_send != NEVER)
        peer->to_send += below(session->message_len);
    /* A client that has asked an upstream waits for its answer, and then for its silence. */
    peer->answers = calm && session->origin == DIALLED;
    if (peer->answers && (!peer->to_send || peer->to_send == NEVER))
        peer->to_send = session->message_len * up_to(30);
    peer->half_closes = one_in(3);
    peer->resets = one_in(2);
    peer->stays = !calm && one_in(4);
    peer->garbles = !calm && one_in(6);
    if (session->origin == DIALLED && (calm || !one_in(8))) {
        peer->listener = new_end(session);
        tcp_listen(peer->listener, (uint16_t)(FIRST_PEER_PORT + session->index));
    }
}

static bool queue_for_wire(void *arg, const void *bytes, size_t len)
{
    struct peer *peer = arg;
    REQUIRE(len <= sizeof *unsent - peer->unsent_len, "a peer has too much to say at once");
    memcpy(peer->unsent + peer->unsent_len, bytes, len);
    peer->unsent_len += len;
    return true;
}

static bool byte_matches(const struct session *session, uint64_t position, unsigned char byte)
{
    const unsigned source = session->peer.header.source;
    if (source == ECHO)
        return frames_match(session, position, &byte, 1);
    return byte == (source == BROADCAST ? common_byte(position) : pattern_byte(session, position));
}

static bool header_is_next(struct session *session)
{
    struct peer *peer = &session->peer;
    const struct record_header *header = &peer->header;
    if (header->source == BROADCAST)
        return peer->broadcasts < session->broadcasts &&
               header->position == session->broadcast_positions[peer->broadcasts++];
    return header->source < SOURCES &&
           (header->source == ECHO || header->position == peer->positions[header->source]);
}

static void check_byte(struct session *session, unsigned char byte)
{
    struct peer *peer = &session->peer;
    const struct record_header *header = &peer->header;
    const uint64_t position = header->position + peer->record_at - sizeof *header;
    if (peer->record_at < sizeof *header)
        ((unsigned char *)&peer->header)[peer->record_at] = byte;
    else
        REQUIRE(byte_matches(session, position, byte), "session %u: the peer got a spoiled byte",
                session->index);
    if (++peer->record_at == sizeof *header) {
        REQUIRE(header_is_next(session), "session %u: the stream has a hole, or is out of order",
                session->index);
        peer->positions[header->source] += header->len;
    }
    if (peer->record_at >= sizeof *header && peer->record_at == sizeof *header + header->len)
        peer->record_at = 0;
}

static void take_plaintext(struct session *session, const unsigned char *bytes, size_t len)
{
    session->peer.received += len;
    for (size_t i = 0; i < len && !session->torn; i++)
        check_byte(session, bytes[i]);
}

static void take_ciphertext(struct session *session, const unsigned char *bytes, size_t len)
{
    struct tls_session *tls = &session->peer.tls;
    unsigned char plain[TLS_RECORD_MAX];
    if (tls->failed)
        return;
    tls_feed(tls, bytes, len);
    for (int got; (got = tls_read(tls, plain)) > 0;)
        take_plaintext(session, plain, (size_t)got);
}

static void begin(struct session *session, struct end *end)
{
    struct peer *peer = &session->peer;
    peer->end = end;
    if (!session->dialect.secure)
        return;
    tls_init(&peer->tls, session->origin != DIALLED, queue_for_wire, peer);
    if (peer->garbles && one_in(4))
        tls_signal(&peer->tls, TLS_ASK);
    take_ciphertext(session, NULL, 0);
}

struct end *peer_make_pair(struct session *session)
{
    struct end *near = new_end(session), *far = new_end(session);
    tcp_join(near, far);
    begin(session, far);
    return near;
}

static int read_some(struct session *session, size_t most)
{
    unsigned char bytes[TCP_BUFFER_MAX];
    const int result = tcp_read(session->peer.end, bytes, most);
    if (result > 0)
        (session->dialect.secure ? take_ciphertext : take_plaintext)(session, bytes,
                                                                     (size_t)result);
    return result;
}

static bool accept_step(struct session *session)
{
    struct end *end = session->peer.listener ? tcp_accept(session->peer.listener) : NULL;
    if (end)
        begin(session, end);
    return end != NULL;
}

void peer_finish(struct session *session)
{
    if (!session->peer.end && !accept_step(session))
        return;
    while (read_some(session, TCP_BUFFER_MAX) > 0)
        ;
}

uint64_t peer_plaintext_arrived(const struct session *session)
{
    const struct peer *peer = &session->peer;
    const uint64_t wire = peer->end ? peer->end->out.arrived : 0;
    if (!session->dialect.secure)
        return wire;
    uint64_t plain = 0;
    for (unsigned i = 0; i < peer->mark_count && peer->marks[i].wire <= wire; i++)
        plain = peer->marks[i].plain;
    return plain;
}

bool peer_ended_its_stream(const struct session *session)
{
    const struct end *end = session->peer.end;
    if (!end)
        return false;
    if (session->dialect.secure)
        return session->peer.tls.said_goodbye;
    return end->out.fin_arrived || (session->dialect.local && end->closed);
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
    peer->saw_eof = result <= 0 || peer->tls.peer_said_goodbye || peer->tls.failed;
    if (result < 0 || (peer->saw_eof && !peer->stays))
        quit(session, false);
    return true;
}

static bool flush_step(struct peer *peer)
{
    if (!tcp_writable(peer->end))
        return false;
    const struct iovec piece = {peer->unsent, peer->unsent_len};
    const int result = tcp_write(peer->end, &piece, 1, SIZE_MAX, false);
    const size_t len = result > 0 ? (size_t)result : 0;
    peer->unsent_len -= len;
    memmove(peer->unsent, peer->unsent + len, peer->unsent_len);
    return true;
}

static bool end_stream_step(struct session *session)
{
    struct peer *peer = &session->peer;
    if (!peer->half_closes)
        return false;
    if (!session->dialect.secure || peer->tls.said_goodbye || (peer->garbles && one_in(2)))
        return tcp_shutdown(peer->end) == 0;
    peer->half_closes = one_in(2); /* a FIN need not follow */
    return tls_goodbye(&peer->tls) == 0;
}

static void say_in_a_record(struct peer *peer, const void *bytes, size_t len)
{
    if (one_in(16))
        tls_signal(&peer->tls, peer->garbles ? TLS_HELLO : TLS_ASK);
    tls_write(&peer->tls, bytes, len);
    if (peer->mark_count < PEER_MARKS)
        peer->marks[peer->mark_count++] =
            (struct peer_mark){peer->end->out.written + peer->unsent_len, peer->sent};
}

static bool talk_step(struct session *session)
{
    struct peer *peer = &session->peer;
    if (peer->end->out.fin || peer->end->dead)
        return false;
    if (peer->unsent_len)
        return flush_step(peer);
    if (session->dialect.secure && (!peer->tls.established || peer->tls.failed))
        return false;
    if (peer->sent == peer->to_send && peer->answers && !peer->half_closes &&
        !peer->tls.said_goodbye && peer->answered < peer->received) {
        peer->answered = peer->received;
        peer->to_send += session->message_len;
    }
    if (peer->sent == peer->to_send)
        return end_stream_step(session);
    if (!reached(peer->talk_ns))
        return false;
    unsigned char bytes[LONGEST_TALK];
    const uint64_t wanted =
        one_in(2) ? session->message_len : up_to(min_u64(4 * session->message_len, sizeof bytes));
    const size_t len = min_u64(min_u64(wanted, peer->to_send - peer->sent),
                               session->dialect.secure ? TLS_RECORD_MAX : sizeof bytes);
    frames_fill(session, peer->sent, bytes, len);
    peer->sent += len;
    if (session->dialect.secure)
        say_in_a_record(peer, bytes, len);
    else
        queue_for_wire(peer, bytes, len);
    peer->talk_ns = world.now_ns + LULL_US(200) + below(peer->talk_pause_ns);
    flush_step(peer);
    return true;
}

static bool connect_step(struct session *session)
{
    struct peer *peer = &session->peer;
    if (session->origin != ACCEPTED)
        return accept_step(session);
    if (!reached(peer->connect_ns))
        return false;
    begin(session, new_end(session));
    peer->finished = tcp_connect(peer->end, session->service->port) != 0;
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
