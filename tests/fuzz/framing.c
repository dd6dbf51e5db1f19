/* The input is a struct choice and then a stream, for a real connection. Its messages and outcome
 * do not depend on the split, and what lull_send_message() accepts is read back as it was. */
#include "net/stream/input.h"
#include "tests/fuzz/fuzz.h"

#include <lull.h>

#include <errno.h>
#include <semaphore.h>
#include <sys/socket.h>
#include <unistd.h>

enum { LONGEST_STREAM = 4096, LONGEST_WIRE = (LULL_DELIMITER_MAX + 1) * LONGEST_STREAM };

struct choice {
    uint8_t kind, max, width, little_endian, offset;
    int8_t adjustment;
    uint8_t delimiter_len;
    char delimiter[LULL_DELIMITER_MAX];
};

struct session {
    lull_handler handler;
    const uint8_t *data;
    size_t len, most;
    int fd;
    uint64_t digest;
    lull_outcome outcome;
    sem_t closed;
};

static lull_worker *the_worker(void)
{
    static lull_runtime *runtime;
    if (!runtime) {
        lull_config config;
        MUST(lull_config_init(&config) == 0);
        config.workers = 1;
        config.log_level = LULL_LOG_OFF;
        MUST(lull_runtime_new(&runtime, &config) == 0 && lull_start(runtime) == 0);
    }
    return lull_worker_at(runtime, 0);
}

/* A length within the message is left out, since the sender fills it in. */
static void note_message(lull_conn *conn, const void *message, size_t len)
{
    struct session *session = lull_conn_data(conn);
    const lull_framing *framing = &session->handler.framing;
    const size_t before = framing->kind == LULL_FRAMING_LENGTH ? framing->length_offset : 0;
    const size_t after = before ? before + framing->length_bytes : 0;
    MUST(len >= after && (!framing->max || len <= framing->max));
    digest_add(&session->digest, message, before);
    digest_add(&session->digest, (const char *)message + after, len - after);
}

/* A socket would join the pieces again, so they enter just behind the driver. */
static void feed(lull_conn *conn)
{
    const struct session *session = lull_conn_data(conn);
    for (size_t at = 0, end; at < session->len; at = end) {
        end = piece_end(session->data, session->len, at, session->most);
        char *piece = exact_copy(session->data + at, end - at);
        input_take(conn, piece, end - at);
        free(piece);
    }
}

/* Each message follows a byte that gives its length. */
static void send_messages(lull_conn *conn)
{
    const struct session *session = lull_conn_data(conn);
    for (size_t at = 1, len; at <= session->len; at += len + 1) {
        len = min_u64(session->data[at - 1], session->len - at);
        char *message = exact_copy(session->data + at, len);
        const int error = lull_send_message(conn, message, len);
        MUST(!error || error == -EINVAL || error == -EMSGSIZE);
        if (!error)
            note_message(conn, message, len);
        free(message);
    }
}

static void on_close(lull_conn *conn, const lull_outcome *outcome)
{
    struct session *session = lull_conn_data(conn);
    session->outcome = *outcome;
    sem_post(&session->closed);
}

static void adopt(void *arg)
{
    struct session *session = arg;
    MUST(lull_adopt(lull_current_worker(), session->fd, &session->handler, session, NULL) == 0);
}

/* Returns how many bytes the connection sent. `wire` takes them, and may be NULL. */
static size_t run(struct session *session, uint8_t *wire)
{
    int ends[2];
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && shutdown(ends[0], SHUT_WR) == 0);
    session->fd = ends[1];
    session->handler.on_message = note_message;
    session->handler.on_close = on_close;
    sem_init(&session->closed, 0, 0);
    MUST(lull_post(the_worker(), adopt, session) == 0);
    while (sem_wait(&session->closed))
        continue;
    const size_t len = session->outcome.accepted;
    MUST(!len || (wire && recv(ends[0], wire, LONGEST_WIRE, MSG_DONTWAIT) == (ssize_t)len));
    close(ends[0]);
    return len;
}

static struct session decode(lull_framing framing, const uint8_t *data, size_t len, size_t most)
{
    struct session session = {{.on_open = feed, .framing = framing}, data, len, .most = most};
    run(&session, NULL);
    return session;
}

static void split(lull_framing framing, const uint8_t *data, size_t len)
{
    static const size_t splits[] = {BYTEWISE, SMALL_PIECES, LARGE_PIECES};
    const struct session whole = decode(framing, data, len, WHOLE);
    const int error = whole.outcome.error;
    MUST(error ? error == -EMSGSIZE || error == -EPROTO : whole.outcome.discarded == 0);
    for (size_t i = 0; i < sizeof splits / sizeof *splits; i++) {
        const struct session other = decode(framing, data, len, splits[i]);
        MUST(other.digest == whole.digest && other.outcome.error == error);
        MUST(other.outcome.discarded == whole.outcome.discarded);
    }
}

static void round_trip(lull_framing framing, const uint8_t *data, size_t len)
{
    static uint8_t wire[LONGEST_WIRE];
    if (framing.kind != LULL_FRAMING_FIXED)
        framing.max = 0;
    struct session sender = {{.on_open = send_messages, .framing = framing}, data, .len = len};
    const struct session reader = decode(framing, wire, run(&sender, wire), LARGE_PIECES);
    MUST(!sender.outcome.error && !reader.outcome.error && reader.digest == sender.digest);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    struct choice choice;
    if (len < sizeof choice || len > sizeof choice + LONGEST_STREAM)
        return 0;
    memcpy(&choice, data, sizeof choice);
    lull_framing framing = {.kind = LULL_FRAMING_LINES + choice.kind % LULL_FRAMING_VARINT,
                            .max = choice.max,
                            .delimiter_len = 1 + choice.delimiter_len % LULL_DELIMITER_MAX,
                            .length_bytes = 1 << choice.width % 4,
                            .little_endian = choice.little_endian % 2,
                            .length_offset = choice.offset % 16,
                            .length_adjustment = (int32_t)choice.adjustment};
    memcpy(framing.delimiter, choice.delimiter, sizeof choice.delimiter);
    framing.max += framing.kind == LULL_FRAMING_FIXED;
    split(framing, data + sizeof choice, len - sizeof choice);
    round_trip(framing, data + sizeof choice, len - sizeof choice);
    return 0;
}
