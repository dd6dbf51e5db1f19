/* A client with a pool of connections, driven from its main thread. It sends a line many times, and
 * prints the replies. On SIGTERM it asks no more, and waits for the replies that it is owed. */
#include <lull.h>

#include <ctype.h>
#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Without a window, the sockets would take more requests than an exit has time for. */
enum { POOL_SIZE = 4, WINDOW = 64, LONGEST_REPLY = 1 << 20, ALARM_MARGIN_S = 3 };

/* A request is counted before it is sent, so its reply finds it owed. */
struct member {
    lull_id id;
    atomic_ulong asked, answered;
};

static lull_runtime *runtime;
static struct member pool[POOL_SIZE];
static sem_t room;
static atomic_bool failed; /* orders nothing */

static unsigned long owed(const struct member *member)
{
    const unsigned long answered = member->answered;

    return member->asked - answered;
}

static void on_reply(lull_conn *conn, const void *line, size_t len)
{
    struct member *member = lull_conn_data(conn);

    if (!owed(member)) {
        fputs("pool: the server sent a line that answers nothing\n", stderr);
        lull_abort(conn);
        return;
    }
    flockfile(stdout);
    fwrite(line, 1, len, stdout);
    putchar('\n');
    if (ferror(stdout)) /* further requests would take effect, and their replies be lost */
        lull_shutdown(runtime);
    funlockfile(stdout);
    member->answered++;
    lull_release(runtime, lull_conn_id(conn));
    sem_post(&room);
}

/* No reply can follow, and the holds would keep the connection waiting for one. */
static void on_eof(lull_conn *conn)
{
    if (!atomic_exchange(&failed, true))
        fputs("pool: the server closed a connection\n", stderr);
    lull_abort(conn);
}

/* The pool does not dial again, so the loss of a connection ends the run. */
static void on_close(lull_conn *conn, const lull_outcome *outcome)
{
    (void)conn;
    if (outcome->error && !atomic_exchange(&failed, true))
        fprintf(stderr, "pool: %s\n", outcome->reason);
    lull_shutdown(runtime);
}

/* lull's deadline cannot interrupt a write to a pipe that nobody reads, so SIGALRM backs it up. */
static void wake(void *arg, lull_phase phase)
{
    const lull_config *config = arg;

    if (phase == LULL_DRAINING)
        alarm((unsigned)(config->shutdown_timeout_ns / LULL_SECONDS(1)) + ALARM_MARGIN_S);
    sem_post(&room);
}

static int dial(const char *address)
{
    const lull_handler handler = {.on_message = on_reply,
                                  .on_eof = on_eof,
                                  .on_close = on_close,
                                  .framing = LULL_LINES(LONGEST_REPLY)};
    int error = 0;

    for (unsigned i = 0; !error && i < POOL_SIZE; i++) {
        lull_worker *worker = lull_worker_at(runtime, i % lull_worker_count(runtime));

        error = lull_connect_id(worker, address, &handler, &pool[i], &pool[i].id);
    }
    return error;
}

/* The hold keeps the connection open for the reply, also through shutdown. */
static bool ask(const char *line, size_t len)
{
    struct member *member = pool;

    while (sem_wait(&room) < 0)
        continue;
    for (unsigned i = 1; i < POOL_SIZE; i++)
        if (owed(&pool[i]) < owed(member))
            member = &pool[i];
    if (lull_current_phase(runtime) != LULL_SERVING || lull_hold_id(runtime, member->id) < 0)
        return false;
    member->asked++;
    return lull_send_to(runtime, member->id, line, len) == 0;
}

/* Shutdown would wait for them too, but only until its deadline. */
static void await_replies(void)
{
    for (unsigned taken = 0; taken < WINDOW && lull_current_phase(runtime) == LULL_SERVING;)
        taken += sem_wait(&room) == 0;
}

static int run(const char *request, size_t len, unsigned long count)
{
    unsigned long asked = 0, answered = 0;

    while (asked < count && ask(request, len))
        asked++;
    await_replies();
    fflush(stdout); /* a slow reader has all the time it needs, until shutdown begins */
    lull_shutdown(runtime);
    lull_wait(runtime, NULL);
    for (unsigned i = 0; i < POOL_SIZE; i++)
        answered += pool[i].answered;
    fprintf(stderr, "pool: %lu asked, %lu answered\n", asked, answered);
    if (fflush(stdout) || ferror(stdout)) {
        fputs("pool: cannot write the replies to standard output\n", stderr);
        return 1;
    }
    return failed || answered != asked;
}

static bool parse_count(const char *text, unsigned long *count)
{
    char *end;

    errno = 0;
    *count = strtoul(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

int main(int argc, char **argv)
{
    lull_config config;
    unsigned long count;
    int status = 1;

    if (argc != 4 || !parse_count(argv[2], &count) || strchr(argv[3], '\n')) {
        fputs("usage: pool SERVER COUNT LINE, such as 127.0.0.1:6379 1000 'INCR hits'\n", stderr);
        return 2;
    }
    const size_t len = strlen(argv[3]);
    argv[3][len] = '\n'; /* over the terminator: a send by id adds no framing */
    sem_init(&room, 0, WINDOW);
    if (lull_config_init(&config) < 0 || lull_runtime_new(&runtime, &config) < 0 ||
        lull_handle_signals(runtime) < 0 || lull_subscribe(runtime, wake, &config) < 0 ||
        dial(argv[1]) < 0 || lull_start(runtime) < 0)
        fprintf(stderr, "pool: %s\n", lull_error());
    else
        status = run(argv[3], len + 1, count);
    lull_runtime_free(runtime);
    return status;
}
