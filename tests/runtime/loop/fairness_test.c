/* No connection, timer or task source starves another. */
#include "tests/support/suite.h"

enum { PINGS = 50, CROWD = 10 };

static fixture *one_worker(void)
{
    fixture *f = fixture_new();
    f->config.workers = 1;
    return f;
}

static void send_flat_out(void *arg)
{
    const probe *p = arg;
    for (uint64_t offset = 0; thread_is_wanted(); offset += KIB(256))
        if (!CHECK_EQUAL(client_send_pattern(p->fd, offset, KIB(256)), 0))
            return;
}

/* Slower than any sender, so that input is always waiting. */
static size_t consume_slowly(lull_conn *conn, const void *data, size_t len)
{
    sleep_ns(LULL_US(1));
    return probe_on_data(conn, data, len);
}

static void set_flag(void *flag, int status)
{
    *(atomic_bool *)flag = status == 0;
}

static struct {
    _Atomic uint64_t taken, taken_at_ping; /* the test's thread reads them after the ping's reply */
    uint64_t ns_per_byte;
} flood;

static size_t consume_flood(lull_conn *conn, const void *data, size_t len)
{
    flood.taken += len;
    sleep_ns(flood.ns_per_byte * len);
    return consume_slowly(conn, data, len);
}

static size_t answer_ping(lull_conn *conn, const void *data, size_t len)
{
    flood.taken_at_ping = flood.taken;
    return echo_on_data(conn, data, len);
}

/* The delay is counted in bytes of the flood that go first, which no load on the machine changes.
 */
static bool ping_is_prompt(int fd)
{
    assert_int_equal(client_send_text(fd, "?"), 0);
    const uint64_t taken_before = flood.taken;
    assert_true(client_receives(fd, "?"));
    return flood.taken_at_ping <= taken_before + KIB(256);
}

static void expect_no_starving(uint64_t ns_per_byte)
{
    static atomic_bool fired;
    fired = false;
    flood.ns_per_byte = ns_per_byte;
    fixture *f = one_worker();
    f->config.recv_buffers = 16;
    probe *senders[4];
    for (size_t i = 0; i < COUNT_OF(senders); i++) {
        senders[i] = probe_accept(f, (lull_handler){.on_data = consume_flood});
        thread_start(send_flat_out, senders[i]);
        WAIT_UNTIL(senders[i]->received > MIB(1));
    }
    int fd = client_connect(fixture_listen(f, &(lull_handler){.on_data = answer_ping}, NULL));
    unsigned prompt = 0;
    for (int i = 0; i < PINGS; i++)
        prompt += ping_is_prompt(fd);
    assert_in_range(prompt, PINGS / 2, PINGS);
    assert_int_equal(lull_post_after(fixture_worker(f, 0), LULL_MS(1), 0, set_flag, &fired), 0);
    WAIT_UNTIL(fired);
    for (size_t i = 0; i < COUNT_OF(senders); i++) {
        uint64_t before = senders[i]->received;
        WAIT_UNTIL(senders[i]->received > before + MIB(1));
    }
}

TEST(flat_out_senders_starve_neither_a_ping_nor_a_timer_nor_each_other)
{
    expect_no_starving(0);
}

TEST(the_same_holds_when_a_buffer_takes_milliseconds_to_handle)
{
    expect_no_starving(10);
}

static struct {
    lull_conn *asker;
    atomic_uint pieces, overtook; /* of the flood, and those that went ahead of a reply */
} race;

static size_t answer_and_remember(lull_conn *conn, const void *data, size_t len)
{
    race.asker = conn;
    return echo_on_data(conn, data, len);
}

static size_t count_piece(lull_conn *conn, const void *data, size_t len)
{
    race.overtook += race.asker && lull_conn_queued(race.asker);
    race.asker = NULL;
    race.pieces++;
    return consume_slowly(conn, data, len);
}

/* A sender that the machine holds up stops being a flood, so not every ping can count. */
TEST(a_light_clients_reply_leaves_before_a_floods_next_piece)
{
    fixture *f = one_worker();
    probe *sender = probe_accept(f, (lull_handler){.on_data = count_piece});
    thread_start(send_flat_out, sender);
    WAIT_UNTIL(sender->received > MIB(1));
    int fd =
        client_connect(fixture_listen(f, &(lull_handler){.on_data = answer_and_remember}, NULL));
    for (int i = 0; i < PINGS; i++) {
        assert_true(echo_answers(fd));
        const unsigned pieces = race.pieces;
        WAIT_UNTIL(race.pieces > pieces + 1);
    }
    assert_in_range(race.overtook, 0, PINGS / 2);
}

static struct {
    unsigned pieces; /* since the last turn's task */
    atomic_uint turns, long_turns;
} crowd;

static size_t count_in_turn(lull_conn *conn, const void *data, size_t len)
{
    crowd.pieces++;
    sleep_ns(LULL_MS(1));
    return probe_on_data(conn, data, len);
}

static void end_turn(void *unused)
{
    crowd.long_turns += crowd.pieces > CROWD / 2;
    crowd.turns += crowd.pieces > 0;
    crowd.pieces = 0;
    if (crowd.turns < PINGS)
        CHECK_EQUAL(lull_post(lull_current_worker(), end_turn, unused), 0);
}

TEST(a_task_does_not_wait_for_a_piece_of_every_flood)
{
    fixture *f = one_worker();
    probe *senders[CROWD];
    for (size_t i = 0; i < CROWD; i++)
        senders[i] = probe_accept(f, (lull_handler){.on_data = count_in_turn});
    for (size_t i = 0; i < CROWD; i++)
        thread_start(send_flat_out, senders[i]);
    for (size_t i = 0; i < CROWD; i++)
        WAIT_UNTIL(senders[i]->received > MIB(4));
    fixture_call(f, 0, end_turn, NULL);
    WAIT_UNTIL(crowd.turns == PINGS);
    assert_in_range(crowd.long_turns, 0, PINGS / 2);
}

static void repost(void *runs)
{
    ++*(atomic_uint *)runs;
    int result = lull_post(lull_current_worker(), repost, runs);
    CHECK(result == 0 || result == -ESHUTDOWN);
}

static void rearm(void *runs, int status)
{
    if (status != 0)
        return;
    ++*(atomic_uint *)runs;
    int result = lull_post_after(lull_current_worker(), 0, 0, rearm, runs);
    CHECK(result == 0 || result == -ESHUTDOWN);
}

static void serve_beside_endless_work(unsigned io_ratio)
{
    fixture *f = one_worker();
    f->config.io_ratio = io_ratio;
    f->config.shutdown_timeout_ns = LULL_SECONDS(2); /* the close has only the last quarter */
    atomic_uint *runs = guard_alloc(2 * sizeof *runs);
    assert_int_equal(lull_post(fixture_worker(f, 0), repost, &runs[0]), 0);
    assert_int_equal(lull_post_after(fixture_worker(f, 0), 0, 0, rearm, &runs[1]), 0);
    probe *p = probe_accept(f, (lull_handler){.on_data = echo_on_data});
    for (int i = 0; i < PINGS; i++)
        assert_true(echo_answers(p->fd));
    WAIT_UNTIL(runs[0] > PINGS && runs[1] > PINGS);

    assert_int_equal(probe_send(p, 1000), 0);
    lull_shutdown(f->runtime);
    assert_whole_stream(client_read_to_end(p->fd, 0), 1000);
    assert_int_equal(fixture_wait(f)->bytes_cut, 0);
}

TEST(endless_tasks_and_timers_stop_neither_io_nor_shutdown)
{
    serve_beside_endless_work(50);
}

TEST(the_same_holds_when_tasks_have_no_time_limit)
{
    serve_beside_endless_work(100);
}

enum { BACKLOG = 100000 };

static struct {
    atomic_bool answered;
    atomic_uint runs;
} backlog;

/* Together these would take far longer than a client waits. */
static void dawdle(void *arg)
{
    (void)arg;
    if (!backlog.answered)
        sleep_ns(LULL_MS(1));
    backlog.runs++;
}

TEST(a_backlog_of_slow_tasks_leaves_room_for_io)
{
    fixture *f = one_worker();
    f->config.io_ratio = 50;
    fixture_listen(f, &echo_handler, NULL);
    for (unsigned i = 0; i < BACKLOG; i++)
        assert_int_equal(lull_post(fixture_worker(f, 0), dawdle, NULL), 0);
    fixture_start(f);
    CHECK(echo_answers(client_connect(f->address)));
    backlog.answered = true;
    WAIT_UNTIL(backlog.runs == BACKLOG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(flat_out_senders_starve_neither_a_ping_nor_a_timer_nor_each_other),
        GUARDED(the_same_holds_when_a_buffer_takes_milliseconds_to_handle),
        GUARDED(a_light_clients_reply_leaves_before_a_floods_next_piece),
        GUARDED(a_task_does_not_wait_for_a_piece_of_every_flood),
        GUARDED(endless_tasks_and_timers_stop_neither_io_nor_shutdown),
        GUARDED(the_same_holds_when_tasks_have_no_time_limit),
        GUARDED(a_backlog_of_slow_tasks_leaves_room_for_io),
    };
    return RUN_SUITE(tests);
}
