/* Shutdown at a random moment, against threads and clients that do not let up. */
#include "tests/support/shutdown/exit_rig.h"

#include <sched.h>
#include <sys/socket.h>

enum { ROUNDS = 10, RACERS = 4, PIECE = 100, PIPELINE = 16 };

typedef struct {
    test_thread *thread;
    unsigned index;
    int fd;
    lull_id id;
    uint64_t bytes_sent, calls_taken, replies;
    client_stream stream;
} racer;

static void start_racers(racer *racers, void (*race)(void *arg))
{
    for (unsigned i = 0; i < RACERS; i++) {
        racers[i].index = i;
        racers[i].thread = thread_start(race, &racers[i]);
    }
}

static void join_racers(const racer *racers)
{
    for (unsigned i = 0; i < RACERS; i++)
        thread_join(racers[i].thread);
}

static void count_call(void *arg)
{
    (void)arg;
    rig->count++;
}

static void count_done(void *arg, int status)
{
    (void)status;
    count_call(arg);
}

static void count_on_conn(lull_conn *conn, void *arg, int status)
{
    (void)conn;
    count_done(arg, status);
}

static int call_at_random(const racer *self, prng *random)
{
    lull_worker *worker = rig_worker((unsigned)prng_below(random, 2));
    switch (prng_below(random, 4)) {
    case 0:
        return lull_post(worker, count_call, NULL);
    case 1:
        return lull_post_after(worker, prng_below(random, LULL_MS(1)), 0, count_done, NULL);
    case 2:
        return lull_add_hook(worker, count_call, NULL);
    default:
        return lull_post_to(rig->runtime, self->id, count_on_conn, NULL);
    }
}

static void send_a_piece(racer *self)
{
    char piece[PIECE];
    pattern_fill(piece, self->bytes_sent, PIECE);
    bool held = self->index % 2 && lull_hold_id(rig->runtime, self->id) == 0;
    int error = lull_send_to(rig->runtime, self->id, piece, PIECE);
    if (error == 0)
        self->bytes_sent += PIECE;
    CHECK(error == 0 || error == -EPIPE || error == -ENOBUFS);
    if (held)
        lull_release(rig->runtime, self->id);
}

static void send_and_post(void *arg)
{
    racer *self = arg;
    prng random = prng_new(self->index);
    while (rig_phase() != LULL_STOPPED) {
        send_a_piece(self);
        int error = call_at_random(self, &random);
        self->calls_taken += error == 0;
        CHECK(error == 0 || error == -ESHUTDOWN || error == -EAGAIN);
    }
}

static void read_to_end(void *arg)
{
    racer *self = arg;
    self->stream = client_read_to_end(self->fd, 0);
    shutdown(self->fd, SHUT_WR);
}

static void race_the_end(prng *random)
{
    racer *senders = guard_alloc(RACERS * sizeof *senders);
    racer *readers = guard_alloc(RACERS * sizeof *readers);
    rig->count = 0;
    rig_start();
    for (unsigned i = 0; i < RACERS; i++) {
        readers[i].fd = client_connect(rig->address);
        rig_ask(readers[i].fd, "send 0\n");
        senders[i].id = rig->id;
    }
    start_racers(readers, read_to_end);
    start_racers(senders, send_and_post);
    sleep_ns(prng_below(random, LULL_MS(3)));
    lull_shutdown_within(rig->runtime, prng_below(random, LULL_MS(1)),
                         prng_below(random, LULL_MS(30)));
    join_racers(senders);
    join_racers(readers);

    const lull_report *report = rig_wait();
    uint64_t calls = 0;
    uint64_t sent = 0;
    uint64_t received = 0;
    for (unsigned i = 0; i < RACERS; i++) {
        calls += senders[i].calls_taken;
        sent += senders[i].bytes_sent;
        received += readers[i].stream.bytes;
        assert_true(readers[i].stream.intact);
        if (readers[i].stream.error != -ECONNRESET)
            assert_whole_stream(readers[i].stream, senders[i].bytes_sent);
    }
    assert_int_equal(rig->count, calls);
    assert_int_equal(report->bytes_accepted, sent);
    assert_in_range(received, report->bytes_delivered, sent);
    fixture_free_runtime(rig->f);
}

TEST(each_call_from_another_thread_is_refused_or_takes_effect_once)
{
    prng random = prng_new(RACERS);
    rig_new();
    for (unsigned round = 0; round < ROUNDS; round++)
        race_the_end(&random);
}

/* Sends requests in pieces that end anywhere, and returns how many replies came. */
static uint64_t pipeline_on(int fd, prng *random)
{
    char requests[2 * PIPELINE + 1];
    char replies[KIB(4)];
    for (size_t i = 0; i < sizeof requests; i++)
        requests[i] = i % 2 ? '\n' : '+';
    uint64_t sent = 0;
    uint64_t received = 0;
    for (uint64_t bursts = 1 + prng_below(random, 20); bursts > 0; bursts--) {
        size_t len = 1 + prng_below(random, sizeof requests - 1);
        if (client_send(fd, requests + sent % 2, len) != 0)
            break;
        sent += len;
        sched_yield();
    }
    shutdown(fd, SHUT_WR);
    for (ssize_t got; (got = recv(fd, replies, sizeof replies, 0)) > 0;)
        received += (uint64_t)got;
    CHECK_EQUAL(received % 2, 0);
    return received / 2;
}

static void connect_and_pipeline(void *arg)
{
    racer *self = arg;
    prng random = prng_new(self->id);
    while (rig_phase() < LULL_FLUSHING) {
        int fd = client_try_connect(rig->address, 0);
        if (fd < 0)
            break;
        self->replies += pipeline_on(fd, &random);
        close(fd);
    }
}

static void race_the_intake(prng *random)
{
    racer *clients = guard_alloc(RACERS * sizeof *clients);
    rig->lines = 0;
    rig_start();
    for (unsigned i = 0; i < RACERS; i++)
        clients[i].id = prng_next(random);
    start_racers(clients, connect_and_pipeline);
    CHECK(EVENTUALLY(rig->lines > 0));
    sleep_ns(prng_below(random, LULL_MS(5)));
    lull_shutdown(rig->runtime);
    join_racers(clients);

    assert_true(rig_wait()->clean);
    uint64_t replies = 0;
    for (unsigned i = 0; i < RACERS; i++)
        replies += clients[i].replies;
    assert_int_equal(replies, rig->lines);
    assert_int_equal(rig->opened, rig->closed);
    fixture_free_runtime(rig->f);
}

TEST(every_request_that_took_effect_is_answered)
{
    prng random = prng_new(RACERS);
    lull_config *config = rig_new();
    for (unsigned round = 0; round < 6 * ROUNDS; round++) {
        config->workers = 1 + round % 3;
        config->quiet_period_ns = prng_below(&random, 2) * LULL_MS(2);
        rig->handler.drain = round % 2 ? LULL_DRAIN_EAGER : LULL_DRAIN_AUTO;
        race_the_intake(&random);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(each_call_from_another_thread_is_refused_or_takes_effect_once),
        GUARDED(every_request_that_took_effect_is_answered),
    };
    return RUN_SUITE(tests);
}
