#include "tests/sim/system/tls.h"

#include "runtime/memory/alloc.h"
#include "tests/sim/world.h"

#include <errno.h>
#include <string.h>

enum { LONGEST_SIGNAL = 200, HANDSHAKE_BYTES = 1024 };

lull_tls tls_context;

int tls_check(const lull_tls *tls, bool client)
{
    (void)client;
    return tls == &tls_context ? 0 : -EINVAL;
}

void tls_outlive_exit(void)
{
}

void tls_ref(lull_tls *tls)
{
    tls->references++;
}

void tls_unref(lull_tls *tls)
{
    REQUIRE(tls->references--, "a TLS context was let go twice");
}

void tls_init(struct tls_session *session, bool client, tls_sink *sink, void *arg)
{
    memset(session, 0, offsetof(struct tls_session, record));
    session->client = client;
    session->sink = sink;
    session->arg = arg;
}

int tls_open(struct tls_session **out, lull_tls *tls, const char *host, tls_sink *sink, void *arg)
{
    REQUIRE(tls->references, "a TLS context was used after it was let go");
    *out = mem_alloc(sizeof **out);
    if (!*out)
        return -ENOMEM;
    tls_init(*out, host != NULL, sink, arg);
    return 0;
}

void tls_close(struct tls_session *session)
{
    mem_free(session);
}

static int emit(struct tls_session *session, enum tls_kind kind, const void *data, size_t len)
{
    unsigned char record[TLS_HEADER + TLS_RECORD_MAX];
    REQUIRE(!session->failed, "a TLS session was written to after it had failed");
    record[0] = (unsigned char)kind;
    record[1] = (unsigned char)(len >> 8);
    record[2] = (unsigned char)len;
    for (size_t i = 0; i < len; i++)
        record[TLS_HEADER + i] = (unsigned char)~((const unsigned char *)data)[i];
    session->failed = !session->sink(session->arg, record, TLS_HEADER + len);
    return session->failed ? -ENOMEM : 0;
}

int tls_signal(struct tls_session *session, enum tls_kind kind)
{
    static const unsigned char filler[LONGEST_SIGNAL];
    return emit(session, kind, filler, up_to(sizeof filler));
}

void tls_feed(struct tls_session *session, const void *bytes, size_t len)
{
    REQUIRE(!session->fed_len, "ciphertext was fed before the last was used up");
    session->fed = bytes;
    session->fed_len = len;
}

static bool gather(struct tls_session *session, size_t wanted)
{
    const size_t len = min_u64(sat_sub(wanted, session->have), session->fed_len);
    if (len) {
        memcpy(session->record + session->have, session->fed, len);
        session->have += len;
        session->fed += len;
        session->fed_len -= len;
    }
    return session->have >= wanted;
}

/* Only a record that is out of place is answered with an alert. */
static int obey(struct tls_session *session, enum tls_kind kind)
{
    if (kind == TLS_HELLO && !session->established && session->greeted == session->client) {
        session->greeted = true;
        session->established = session->client;
        return tls_signal(session, session->client ? TLS_FINISHED : TLS_HELLO);
    }
    if (kind == TLS_FINISHED && !session->established && session->greeted && !session->client) {
        session->established = true;
        return 0;
    }
    if (session->established && kind >= TLS_ASK && kind <= TLS_GOODBYE) {
        session->peer_said_goodbye = kind == TLS_GOODBYE;
        return kind == TLS_ASK && !session->said_goodbye ? tls_signal(session, TLS_ANSWER) : 0;
    }
    if (kind != TLS_ALERT && !session->said_goodbye)
        tls_signal(session, TLS_ALERT);
    session->failed = true;
    return -EPROTO;
}

int tls_read(struct tls_session *session, void *out)
{
    int error = 0;
    REQUIRE(!session->failed, "a TLS session was read after it had failed");
    if (session->client && !session->greeted) {
        session->greeted = true;
        error = tls_signal(session, TLS_HELLO);
    }
    while (!error && !session->peer_said_goodbye && gather(session, TLS_HEADER)) {
        const size_t len = (size_t)session->record[1] << 8 | session->record[2];
        REQUIRE(len && len <= TLS_RECORD_MAX, "the ciphertext has a hole");
        if (!gather(session, TLS_HEADER + len))
            break;
        session->have = 0;
        if (session->record[0] == TLS_DATA && session->established) {
            for (size_t i = 0; i < len; i++)
                ((unsigned char *)out)[i] = (unsigned char)~session->record[TLS_HEADER + i];
            return (int)len;
        }
        error = obey(session, session->record[0]);
    }
    session->fed_len = 0;
    return error;
}

int tls_write(struct tls_session *session, const void *data, size_t len)
{
    REQUIRE(session->established && !session->said_goodbye && len && len <= TLS_RECORD_MAX,
            "a TLS record of %zu bytes was made out of turn", len);
    return emit(session, TLS_DATA, data, len);
}

int tls_goodbye(struct tls_session *session)
{
    REQUIRE(session->established && !session->said_goodbye, "close_notify came out of turn");
    session->said_goodbye = true;
    return tls_signal(session, TLS_GOODBYE);
}

void tls_rest(struct tls_session *session)
{
    (void)session;
}

/* It rises and falls as a real session's does. */
size_t tls_memory(const struct tls_session *session)
{
    return sizeof *session + (session->established ? 0 : HANDSHAKE_BYTES) + session->have;
}

bool tls_established(const struct tls_session *session)
{
    return session->established;
}

bool tls_peer_said_goodbye(const struct tls_session *session)
{
    return session->peer_said_goodbye;
}

bool tls_inside_record(const struct tls_session *session)
{
    return session->have != 0;
}

bool tls_inside_message(const struct tls_session *session)
{
    (void)session;
    return false;
}

const char *tls_failure(const struct tls_session *session)
{
    (void)session;
    return "a record was out of place";
}
