/* The program's sends, and its own count of what they accepted. */
#include "net/conn/conn.h"
#include "runtime/loop/worker.h"
#include "tests/sim/frames.h"
#include "tests/sim/program/program.h"
#include "tests/sim/system/driver.h"
#include "tests/sim/system/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { LONG_RECORD = 5000, LONGEST_RECORD = 40000, LONGEST_BURST = 24, LONGEST_NEWS = 2200 };

struct record {
    struct record_header header;
    unsigned char bytes[LONGEST_RECORD];
};

static unsigned this_thread(void)
{
    const lull_worker *worker = lull_current_worker();
    return worker ? lull_worker_index(worker) : here.runtime ? POOL_THREAD : OUTSIDER;
}

static size_t choose_len(void)
{
    if (world.bulk && one_in(3))
        return LARGE_TRANSFER + below(LONGEST_RECORD - LARGE_TRANSFER);
    return up_to(!one_in(8) ? 200 : world.bulk ? LONGEST_RECORD : LONG_RECORD) - 1;
}

static size_t compose(struct session *session, struct record *record, unsigned source)
{
    const size_t len = choose_len();
    record->header =
        (struct record_header){(uint16_t)source, (uint16_t)len, session->positions[source]};
    for (size_t i = 0; i < len; i++)
        record->bytes[i] = pattern_byte(session, record->header.position + i);
    return sizeof record->header + len;
}

static bool account(struct session *session, size_t len, int result, bool held)
{
    TRACE("session %u: a send of %zu gives %d", session->index, len, result);
    if (result) {
        REQUIRE(result == -EPIPE || result == -ENOBUFS || result == -ENOMEM || result == -EMFILE,
                "a send gave %d", result);
        session->refused_when_held |= held && !session->write_closed;
        return false;
    }
    REQUIRE(!session->closed && !session->write_closed,
            "session %u: a send was accepted after the end", session->index);
    session->accepted += len;
    session->answered |= here.cause.flags & CAUSE_INPUT && (here.cause.flags & CAUSE_DIALLED ||
                                                            session->was_held_back || session->eof);
    return true;
}

static void account_record(struct session *session, const struct record *record, int result,
                           bool held)
{
    if (account(session, sizeof record->header + record->header.len, result, held))
        session->positions[record->header.source] += record->header.len;
}

/* Set while the program drops a reference of its own, in the middle of its count of a send. */
static bool dropping;

static void drop(lull_buf *buf)
{
    dropping = true;
    lull_buf_unref(buf);
    dropping = false;
}

static void send_from_release(void)
{
    struct session *session = &program.sessions[below(program.session_count)];

    if (dropping || !program.actions_left || !session->conn ||
        session->worker != lull_current_worker())
        return;
    program.actions_left--;
    sends_record(session, false);
}

static void spoil(void *arg)
{
    struct record_header *copy = arg;
    const size_t len = sizeof *copy + copy->len;
    REQUIRE(!driver_holds(copy, len), "a buffer was released while the kernel held it");
    memset(copy, 0xee, len);
    free(copy);
    program.callbacks_due--;
    if (one_in(2))
        send_from_release();
}

/* NULL if there is no memory for it. */
static lull_buf *lend(const struct record *record, size_t len)
{
    lull_buf *buf;
    void *copy = world_alloc(len);
    if (lull_buf_wrap(&buf, memcpy(copy, record, len), len, spoil, copy)) {
        free(copy);
        return NULL;
    }
    program.callbacks_due++;
    return buf;
}

static int send_shared(lull_conn *conn, const struct record *record, size_t len)
{
    lull_buf *buf = lend(record, len);
    const int result = buf ? lull_send_buf(conn, buf) : lull_send(conn, record, len);
    drop(buf);
    return result;
}

static void note_backpressure(struct session *session)
{
    if (!lull_writable(session->conn))
        session->was_held_back = true;
}

void sends_record(struct session *session, bool held)
{
    struct record record;
    const size_t len = compose(session, &record, this_thread()), split = below(len);
    const struct iovec pieces[] = {
        {&record, split}, {NULL, 0}, {(char *)&record + split, len - split}};
    const int result = one_in(4)   ? lull_sendv(session->conn, pieces, 3)
                       : one_in(3) ? send_shared(session->conn, &record, len)
                       : one_in(8) ? files_send(session->conn, &record, len)
                                   : lull_send(session->conn, &record, len);
    account_record(session, &record, result, held);
    note_backpressure(session);
}

static void send_news(struct session *session, lull_buf *buf, uint32_t position)
{
    if (!session->conn || session->worker != lull_current_worker() ||
        session->broadcasts == MAX_BROADCASTS)
        return;
    if (account(session, lull_buf_len(buf), lull_send_buf(session->conn, buf), false))
        session->broadcast_positions[session->broadcasts++] = position;
    note_backpressure(session);
}

void sends_broadcast(void)
{
    const size_t longest = one_in(2) ? 100 : LONGEST_NEWS;
    for (uint64_t left = up_to(LONGEST_BURST); left; left--) {
        struct record record;
        record.header = (struct record_header){BROADCAST, (uint16_t)below(longest),
                                               (uint32_t)below(UINT32_MAX)};
        for (size_t i = 0; i < record.header.len; i++)
            record.bytes[i] = common_byte(record.header.position + i);
        lull_buf *buf = lend(&record, sizeof record.header + record.header.len);
        for (unsigned i = 0; buf && i < program.session_count; i++)
            for (uint64_t times = one_in(16) ? below(3) : 1; times; times--)
                send_news(&program.sessions[i], buf, record.header.position);
        drop(buf);
    }
}

void sends_record_by_id(struct session *session, bool held)
{
    struct record record;
    const size_t len = compose(session, &record, this_thread());
    lull_buf *buf = one_in(3) ? lend(&record, len) : NULL;
    const int result = buf ? lull_send_buf_to(program.runtime, session->id, buf)
                           : lull_send_to(program.runtime, session->id, &record, len);
    drop(buf);
    account_record(session, &record, result, held);
    session->was_held_back = true; /* for all that another thread can tell */
}

void sends_record_waiting(struct session *session, uint64_t timeout_ns)
{
    struct record record;
    const size_t len = compose(session, &record, WAITER);
    const uint64_t until_ns = sat_add(world.now_ns, timeout_ns);
    session->was_held_back = true;
    const int result = lull_send_wait(program.runtime, session->id, &record, len, timeout_ns);
    REQUIRE(result != -ETIMEDOUT || world.now_ns >= until_ns, "a wait for room ended early");
    if (result != -ETIMEDOUT)
        account_record(session, &record, result, false);
}

/* A message that lost its framing on the way in gets it back on the way out. */
void sends_echo(struct session *session, const void *input, size_t len)
{
    const size_t whole = len + frames_header(session) + frames_trailer(session);
    const bool framed = whole != len || session->dialect.framing == LULL_FRAMING_FIXED;
    const struct record_header header = {ECHO, (uint16_t)whole, (uint32_t)session->consumed};
    if (account(session, sizeof header, lull_send(session->conn, &header, sizeof header), false))
        session->torn =
            !account(session, whole,
                     (framed ? lull_send_message : lull_send)(session->conn, input, len), false);
    note_backpressure(session);
}
