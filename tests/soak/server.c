#include "tests/soak/server.h"

#include "runtime/loop/worker.h"
#include "tests/support/suite.h"
#include "tests/support/tls/tls_peer.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Replies that begin within this much of the stream can come from the file. */
enum { FILE_SIZE = 2 * MOST_REPLY };

typedef struct {
    request first;
    uint64_t promised;
} session;

typedef struct {
    lull_id id;
    size_t size;
    unsigned char bytes[];
} late_reply;

static ledger *books;
static lull_runtime *runtime;
static int pattern_file;
static atomic_long unclosed; /* read after the workers are joined */

static void on_open(lull_conn *conn)
{
    unclosed++;
    lull_conn_set_data(conn, calloc(1, sizeof(session)));
}

static late_reply *late_reply_new(uint64_t offset, size_t size)
{
    late_reply *reply = malloc(sizeof *reply + size);
    if (!reply)
        abort();
    reply->size = size;
    pattern_fill(reply->bytes, offset, size);
    return reply;
}

static void send_buffer(lull_conn *conn, late_reply *reply)
{
    lull_buf *buf;
    CHECK_EQUAL(lull_buf_wrap(&buf, reply->bytes, reply->size, free, reply), 0);
    lull_send_buf(conn, buf);
    lull_buf_unref(buf);
}

static void pretend_to_block(void *arg)
{
    (void)arg;
    sleep_ns(LULL_US(200));
}

static void send_after_job(lull_conn *conn, void *arg, int status)
{
    late_reply *reply = arg;
    CHECK_EQUAL(status, 0);
    if (conn)
        lull_send(conn, reply->bytes, reply->size);
    free(reply);
}

static void resume(lull_conn *conn, void *arg, int status)
{
    (void)arg, (void)status;
    if (conn)
        lull_resume(conn);
}

static void send_by_id(void *arg)
{
    late_reply *reply = arg;
    lull_send_to(runtime, reply->id, reply->bytes, reply->size);
    CHECK_EQUAL(lull_post_to(runtime, reply->id, resume, NULL), 0);
    lull_release(runtime, reply->id);
    free(reply);
}

static void send_after_delay(void *arg, int status)
{
    CHECK_EQUAL(status, 0);
    send_by_id(arg);
}

static void send_from_other_worker(lull_conn *conn, late_reply *reply, bool delayed)
{
    unsigned next = (lull_worker_index(lull_conn_worker(conn)) + 1) % lull_worker_count(runtime);
    lull_worker *other = lull_worker_at(runtime, next);

    reply->id = lull_hold(conn);
    lull_pause(conn);
    if (delayed)
        CHECK_EQUAL(lull_post_after(other, LULL_MS(2), 0, send_after_delay, reply), 0);
    else
        CHECK_EQUAL(lull_post(other, send_by_id, reply), 0);
}

/* A refused send shows at the client, as an account with fewer bytes accepted than promised. */
static void answer(lull_conn *conn, reply_way way, uint64_t offset, size_t size)
{
    if (way == BY_FILE && offset + size <= FILE_SIZE) {
        lull_send_file(conn, pattern_file, offset, size);
    } else if (way == BY_BUFFER) {
        send_buffer(conn, late_reply_new(offset, size));
    } else if (way == BY_JOB) {
        late_reply *reply = late_reply_new(offset, size);
        if (lull_offload_conn(conn, pretend_to_block, send_after_job, reply) < 0)
            free(reply);
    } else if (way == BY_OTHER_WORKER || way == BY_TIMER) {
        send_from_other_worker(conn, late_reply_new(offset, size), way == BY_TIMER);
    } else {
        pattern_send(conn, offset, size);
    }
}

static void on_message(lull_conn *conn, const void *message, size_t len)
{
    session *self = lull_conn_data(conn);
    request asked;

    if (!CHECK(len >= sizeof asked))
        return;
    memcpy(&asked, message, sizeof asked);
    CHECK(pattern_matches((const char *)message + sizeof asked, asked.size, len - sizeof asked));
    if (!self->first.serial)
        self->first = asked;
    CHECK(asked.client == self->first.client && asked.serial == self->first.serial);
    answer(conn, (reply_way)asked.way, self->promised, asked.size);
    self->promised += asked.size;
}

static void on_close(lull_conn *conn, const lull_outcome *outcome)
{
    session *self = lull_conn_data(conn);

    if (self->first.serial) {
        account *entry = &books->accounts[self->first.client];
        entry->promised = self->promised;
        entry->outcome = *outcome;
        entry->closed = self->first.serial;
    }
    free(self);
    unclosed--;
}

static uint64_t heap_bytes(void)
{
    int (*control)(const char *, void *, size_t *, void *, size_t) = dlsym(RTLD_DEFAULT, "mallctl");
    uint64_t epoch = 1;
    size_t bytes = 0, size = sizeof bytes;

    if (control) {
        CHECK_EQUAL(control("epoch", NULL, NULL, &epoch, sizeof epoch), 0);
        CHECK_EQUAL(control("stats.allocated", &bytes, &size, NULL, 0), 0);
    }
    return bytes;
}

/* Goes from worker to worker, so that their caches, which are bounded, cannot hide a leak. */
static void weigh_heap(void *arg)
{
    lull_worker *worker = arg;
    lull_worker *next = lull_worker_at(runtime, lull_worker_index(worker) + 1);

    blocks_free_spares(&worker->blocks);
    mem_trim(true);
    if (next) {
        CHECK_EQUAL(lull_post(next, weigh_heap, next), 0);
        return;
    }
    books->latest.heap_bytes = heap_bytes();
    books->samples++;
}

static void take_sample(void *arg, int number)
{
    (void)arg, (void)number;
    books->latest.resident_bytes = process_resident_bytes();
    books->latest.descriptors = process_fd_count();
    lull_runtime_stats(runtime, &books->latest.stats);
    weigh_heap(lull_current_worker());
}

static void make_pattern_file(void)
{
    pattern_file = memfd_create("pattern", MFD_CLOEXEC);
    CHECK_EQUAL(ftruncate(pattern_file, FILE_SIZE), 0);
    void *bytes = mmap(NULL, FILE_SIZE, PROT_WRITE, MAP_SHARED, pattern_file, 0);
    pattern_fill(bytes, 0, FILE_SIZE);
    munmap(bytes, FILE_SIZE);
}

static void listen_with(const lull_handler *handler, char address[LULL_ADDRESS_MAX])
{
    lull_listener *listener;
    if (CHECK_EQUAL(lull_listen(runtime, "127.0.0.1:0", handler, NULL, &listener), 0))
        (void)snprintf(address, LULL_ADDRESS_MAX, "%s", lull_listener_address(listener));
}

int server_run(const server_plan *plan)
{
    lull_handler handler = {.on_open = on_open,
                            .on_message = on_message,
                            .on_close = on_close,
                            .drain = plan->drain,
                            .framing = LULL_LENGTH(4, sizeof(request) + MOST_UPLOAD),
                            .idle_timeout_ns = LULL_SECONDS(600)};
    const lull_tls_options options = presenting(plan->identity);
    lull_config config;

    books = plan->books;
    make_pattern_file();
    CHECK_EQUAL(lull_config_init(&config), 0);
    config.workers = plan->workers;
    config.quiet_period_ns = plan->quiet_period_ns;
    config.log_level = LULL_LOG_ERROR;
    if (!CHECK_EQUAL(lull_runtime_new(&runtime, &config), 0))
        return 1;
    listen_with(&handler, books->plain_address);
    CHECK_EQUAL(lull_tls_server_new(&handler.tls, &options), 0);
    listen_with(&handler, books->tls_address);
    lull_tls_free(handler.tls);
    CHECK_EQUAL(lull_handle_signals(runtime), 0);
    CHECK_EQUAL(lull_on_signal(lull_worker_at(runtime, 0), SIGHUP, take_sample, NULL), 0);
    books->listening = true;

    int status = lull_run(runtime);
    CHECK_EQUAL(lull_wait(runtime, &books->report), 0);
    lull_runtime_free(runtime);
    CHECK_EQUAL(unclosed, 0);
    return check_take_failures() ? 1 : status;
}
