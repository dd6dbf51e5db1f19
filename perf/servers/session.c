#include "perf/servers/session.h"

#include "perf/common/util.h"
#include "perf/servers/service.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    size_t len;
    unsigned char data[];
} leftover;

/* The room in front takes a connection's leftover, which joins it to what was just read. */
static _Alignas(64) unsigned char input[MESSAGE_MAX + READ_MAX];
unsigned char *const session_input = input + MESSAGE_MAX;

kept *payload_keep(payload *out)
{
    if (!out->kept) {
        out->kept = malloc(sizeof *out->kept + out->len);
        if (!out->kept)
            err(1, "cannot queue a send");
        out->kept->references = 1;
        memcpy(out->kept->data, out->data, out->len);
    }
    out->kept->references++;
    return out->kept;
}

void kept_release(kept *copy)
{
    if (copy && --copy->references == 0)
        free(copy);
}

static void send_to_all(void *const *conns, size_t count, payload out)
{
    for (size_t i = 0; i < count; i++)
        peer_send(conns[i], &out);
    kept_release(out.kept);
}

static void answer(void *conn, unsigned char *data, size_t len)
{
    static unsigned char replies[sizeof input];
    if (service.protocol == SERVE_FANOUT) {
        send_to_all(service.subscribers, service.subscriber_count, (payload){data, len, NULL});
        return;
    }
    for (size_t at = 0; at < len; at += REQUEST_SIZE)
        make_reply(replies + at, data + at);
    send_to_all(&conn, 1, (payload){replies, len, NULL});
}

static void read_messages(void *conn, leftover *rest, unsigned char *data, size_t len)
{
    data -= rest->len;
    len += rest->len;
    memcpy(data, rest->data, rest->len);
    rest->len = len % service.message_size;
    size_t whole = len - rest->len;
    memcpy(rest->data, data + whole, rest->len);

    size_t step = service.batched ? whole : service.message_size;
    for (size_t at = 0; at < whole; at += step)
        answer(conn, data + at, step);
}

bool session_read(void *conn, void **state, size_t len)
{
    unsigned char *data = session_input;
    if (service.protocol == SERVE_ECHO || service.protocol == SERVE_ONCE) {
        send_to_all(&conn, 1, (payload){data, len, NULL});
        return service.protocol == SERVE_ECHO;
    }
    if (service.protocol != SERVE_REPLY && service.protocol != SERVE_FANOUT)
        errx(2, "this server lacks that mode");
    if (!*state && service.protocol == SERVE_FANOUT) {
        if (*data == 'S') {
            service_subscribe(conn);
            send_to_all(&conn, 1, (payload){data, 1, NULL});
            return true;
        }
        data++;
        len--;
    }
    if (!*state)
        *state = allocate(sizeof(leftover) + service.message_size);
    read_messages(conn, *state, data, len);
    return true;
}

void session_end(const void *conn, void *state)
{
    service_unsubscribe(conn);
    free(state);
}
