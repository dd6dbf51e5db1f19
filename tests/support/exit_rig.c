#include "tests/support/exit_rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>

exit_rig *rig;

static bool starts_with(const char *line, size_t len, const char *text)
{
    return len >= strlen(text) && memcmp(line, text, strlen(text)) == 0;
}

static void obey(lull_conn *conn, const char *line, size_t len)
{
    if (starts_with(line, len, "hold\n"))
        lull_hold(conn);
    else if (starts_with(line, len, "pause\n"))
        lull_pause(conn);
    else if (starts_with(line, len, "manual\n"))
        lull_conn_set_drain(conn, LULL_DRAIN_MANUAL);
    else if (starts_with(line, len, "close\n"))
        lull_close(conn);
    else if (starts_with(line, len, "act\n"))
        atomic_load (&rig->act)(conn);
    else if (starts_with(line, len, "send "))
        CHECK_EQUAL(pattern_send(conn, 0, strtoul(line + strlen("send "), NULL, 10)), 0);
    else
        CHECK_EQUAL(lull_send(conn, line, len), 0);
}

static size_t take_line(lull_conn *conn, const void *data, size_t len)
{
    const char *end = memchr(data, '\n', len);
    if (!end) {
        rig->partials++;
        return 0;
    }
    size_t taken = (size_t)(end - (const char *)data) + 1;
    rig->id = lull_conn_id(conn);
    obey(conn, data, taken);
    rig->lines++;
    return taken;
}

static void count_open(lull_conn *conn)
{
    (void)conn;
    rig->opened++;
}

static void count_drain(lull_conn *conn)
{
    (void)conn;
    rig->drained++;
}

static void keep_outcome(lull_conn *conn, const lull_outcome *outcome)
{
    (void)conn;
    CHECK(outcome->error != 0 || outcome->delivered == outcome->accepted);
    unsigned place = rig->outcome_count++;
    if (place < RIG_MOST_OUTCOMES)
        rig->outcomes[place] = *outcome;
    rig->closed++;
}

static void unmap(void *memory)
{
    munmap(memory, sizeof *rig);
}

static void unblock(void *arg)
{
    ((exit_rig *)arg)->unblocked = true;
}

lull_config *rig_new(void)
{
    rig = mmap(NULL, sizeof *rig, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(rig != MAP_FAILED);
    guard_defer(unmap, rig);
    rig->f = fixture_new();
    guard_defer(unblock, rig);
    rig->handler = (lull_handler){.on_open = count_open,
                                  .on_data = take_line,
                                  .on_drain = count_drain,
                                  .on_close = keep_outcome};
    rig->run = lull_run;
    rig->f->config.shutdown_timeout_ns = NEVER;
    return &rig->f->config;
}

lull_runtime *rig_runtime(void)
{
    if (!rig->f->runtime) {
        rig->runtime = fixture_runtime(rig->f);
        rig->address = fixture_listen(rig->f, &rig->handler, NULL);
    }
    return rig->runtime;
}

lull_worker *rig_worker(unsigned index)
{
    return lull_worker_at(rig->runtime, index);
}

void rig_start(void)
{
    rig_runtime();
    fixture_start(rig->f);
}

static int serve(void *arg)
{
    void (*const *prepare)(void) = arg;
    lull_listener *listener = NULL;
    rig->f->config.log = NULL;
    if (!CHECK_EQUAL(lull_runtime_new(&rig->runtime, &rig->f->config), 0) ||
        !CHECK_EQUAL(lull_listen(rig->runtime, "127.0.0.1:0", &rig->handler, NULL, &listener), 0))
        return EXIT_FAILURE;
    if (*prepare)
        (*prepare)();
    dprintf(STDOUT_FILENO, "listening on %s\n", lull_listener_address(listener));
    int status = rig->run(rig->runtime);
    lull_runtime_free(rig->runtime);
    return status;
}

child *rig_fork(void (*prepare)(void))
{
    child *process = child_fork(serve, (void *)&prepare);
    rig->address = child_address(process);
    return process;
}

int rig_silent_client(void)
{
    unsigned before = rig->opened;
    int fd = client_connect(rig->address);
    WAIT_UNTIL(rig->opened > before);
    return fd;
}

int rig_client(void)
{
    int fd = client_connect(rig->address);
    rig_ask(fd, "hello\n");
    assert_true(client_receives(fd, "hello\n"));
    return fd;
}

int rig_slow_client(size_t len)
{
    char line[32];
    (void)snprintf(line, sizeof line, "send %zu\n", len);
    int fd = client_connect_small(rig->address);
    rig_ask(fd, line);
    return fd;
}

void rig_ask(int fd, const char *line)
{
    unsigned before = rig->lines;
    assert_int_equal(client_send_text(fd, line), 0);
    WAIT_UNTIL(rig->lines > before);
}

void rig_deposit(int fd, const char *text)
{
    assert_int_equal(client_send_text(fd, text), 0);
    WAIT_UNTIL(client_is_acknowledged(fd));
}

typedef struct {
    void (*action)(lull_conn *conn);
    atomic_bool done; /* hands what the action wrote to the test's thread */
} errand;

static void run_errand(lull_conn *conn, void *arg, int status)
{
    errand *asked = arg;
    if (CHECK(conn != NULL) && CHECK_EQUAL(status, 0))
        asked->action(conn);
    asked->done = true;
}

void rig_do(lull_id id, void (*action)(lull_conn *conn))
{
    errand *asked = guard_alloc(sizeof *asked);
    asked->action = action;
    assert_int_equal(lull_post_to(rig->runtime, id, run_errand, asked), 0);
    WAIT_UNTIL(asked->done);
}

bool rig_ends_with(int fd, const char *text)
{
    bool ends = client_receives(fd, text) && client_receives_eof(fd);
    shutdown(fd, SHUT_WR);
    return ends;
}

bool rig_ends_in_reset(int fd)
{
    client_stream stream = client_read_to_end(fd, 0);
    return stream.intact && stream.error == -ECONNRESET;
}

void rig_drain(void)
{
    unsigned open = rig->opened - rig->closed;
    lull_shutdown(rig->runtime);
    WAIT_UNTIL(rig_phase() >= LULL_DRAINING && rig->drained >= open);
}

void rig_hold_drain(void)
{
    assert_int_equal(lull_work_begin(rig->runtime), 0);
    rig_drain();
}

void rig_end_drain(void)
{
    lull_work_end(rig->runtime);
}

void rig_expire(void)
{
    lull_shutdown_within(rig->runtime, 0, 0);
}

lull_phase rig_phase(void)
{
    return lull_current_phase(rig->runtime);
}

bool rig_stays_in(lull_phase phase)
{
    if (!EVENTUALLY(rig_phase() >= phase))
        return false;
    sleep_ns(LULL_MS(80));
    return rig_phase() == phase;
}

const lull_report *rig_wait(void)
{
    WAIT_UNTIL(rig_phase() == LULL_STOPPED);
    return fixture_wait(rig->f);
}

const lull_report *rig_stop(void)
{
    lull_shutdown(rig->runtime);
    return rig_wait();
}

static void add_note(const char *mark, const char *word)
{
    char note[RIG_NOTES_MAX];
    size_t at = rig->notes_len;
    size_t len;
    do
        len = (size_t)snprintf(note, sizeof note, "%s%s%s", at ? " " : "", mark, word);
    while (!atomic_compare_exchange_weak(&rig->notes_len, &at, at + len));
    if (CHECK(at + len < RIG_NOTES_MAX))
        memcpy(rig->notes + at, note, len);
    rig->noted++;
}

void rig_note(void *word)
{
    add_note("", word);
}

void rig_note_done(void *word, int status)
{
    CHECK(status == 0 || status == -ECANCELED);
    add_note(status ? "!" : "", word);
}

int rig_note_final(void *word)
{
    rig_note(word);
    return 0;
}

size_t rig_count_input(lull_conn *conn, const void *data, size_t len)
{
    (void)conn;
    (void)data;
    rig->count += (unsigned)len;
    return len;
}

void rig_reply(void *text)
{
    CHECK_EQUAL(lull_send_to(rig->runtime, rig->id, text, strlen(text)), 0);
}

void rig_reply_done(void *text, int status)
{
    CHECK_EQUAL(status, 0);
    rig_reply(text);
}

void rig_block(void *arg)
{
    (void)arg;
    rig->blocked++;
    while (!rig->unblocked)
        sleep_ns(LULL_MS(1));
}

int rig_block_final(void *arg)
{
    rig_block(arg);
    return 0;
}

void rig_block_worker(unsigned index)
{
    unsigned before = rig->blocked;
    assert_int_equal(lull_post(rig_worker(index), rig_block, NULL), 0);
    WAIT_UNTIL(rig->blocked > before);
}
