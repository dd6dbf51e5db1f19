#include "net/throttle.h"

#include "net/evict.h"
#include "net/input.h"
#include "net/secure.h"
#include "runtime/post.h"

/* The pressure is looked at this often while anyone waits, and while nobody does. */
#define BUSY_TICK_NS LULL_MS(2)
#define IDLE_TICK_NS LULL_MS(100)

/* With all input stopped, output has this long to drain, and may stand still for this long. */
#define LONGEST_STOP_NS LULL_SECONDS(1)
#define LONGEST_STANDSTILL_NS LULL_MS(100)

/* If no large message is finished for this long, more are let in. */
#define ROUND_NS LULL_MS(50)

/* Fractions of the limit, for all workers together. */
enum { SPARE_FRACTION = 32, PURGE_FRACTION = 32, MOST_SPARE_BYTES = 8 << 20 };

static struct memory_budget *budget_of(const struct conn_set *set)
{
    return set->throttle.budget;
}

static void tick_within(struct conn_set *set, uint64_t delay_ns)
{
    struct alarm *tick = &set->throttle.tick;
    const uint64_t due_ns = set->worker->now() + delay_ns;

    if (!wheel_started(&tick->node) || due_ns < tick->node.due_ns)
        alarm_start(set->worker, tick, due_ns);
}

/* Without memory for a place in the line, it goes on. */
static void wait_in(lull_conn *conn, struct list *line)
{
    if (conn->stalls & (STALL_MEMORY | STALL_ENDED) || !conn_extras(conn))
        return;
    conn->stalls |= STALL_MEMORY;
    list_append(line, &conn->extras->waiting);
    tick_within(conn->terms->set, BUSY_TICK_NS);
}

static lull_conn *wake_first(struct list *line)
{
    lull_conn *conn = container_of(list_shift(line), struct extras, waiting)->conn;

    input_unstall(conn, STALL_MEMORY);
    conn_touch(conn);
    return conn;
}

static void wake_all(struct list *line)
{
    while (!list_empty(line))
        wake_first(line);
}

/* Gives that many of the waiting readers their turn. One turn is kept if nobody waits. */
static void give_turns(struct throttle *throttle, size_t count)
{
    for (; count && !list_empty(&throttle->readers); count--)
        wake_first(&throttle->readers)->has_turn = true;
    throttle->turn_free = count > 0;
}

static void stop_receiving(lull_conn *conn, void *arg)
{
    (void)arg;
    if (conn->armed == ARMED_STREAM)
        conn_touch(conn);
}

static uint64_t bytes_sent(const lull_runtime *runtime)
{
    uint64_t sent = 0;

    for (unsigned i = 0; i < runtime->config.workers; i++)
        sent +=
            atomic_load_explicit(COUNTER(&runtime->members[i], bytes_sent), memory_order_relaxed);
    return sent;
}

static void purge_as_it_frees(struct conn_set *set)
{
    const lull_config *config = &set->worker->runtime->config;

    set->worker->blocks.purge_after = config->memory_limit / PURGE_FRACTION / config->workers;
}

/* This may run inside any allocation, so it only marks connections. */
static void set_pressure(struct conn_set *set, enum pressure pressure)
{
    struct throttle *throttle = &set->throttle;
    const enum pressure before = throttle->pressure;

    if (pressure == before)
        return;
    throttle->share.pressure = throttle->pressure = pressure;
    set->worker->blocks.tight = pressure != PRESSURE_NONE;
    if (before == PRESSURE_NONE) {
        conn_set_each(set, stop_receiving, NULL);
        purge_as_it_frees(set);
        mem_trim(true);
        throttle->turn_free = true;
        throttle->round_began_ns = set->worker->now();
        throttle->turns_per_round = 1;
    }
    if (pressure == PRESSURE_FULL)
        throttle->stopped_ns = throttle->moved_ns = set->worker->now();
    else
        wake_all(&throttle->stopped);
    if (pressure == PRESSURE_NONE)
        wake_all(&throttle->readers);
    tick_within(set, BUSY_TICK_NS);
}

static bool is_worth_waiting(struct conn_set *set, size_t held, uint64_t now_ns)
{
    const struct throttle *throttle = &set->throttle;

    return !budget_is_overrun(budget_of(set), held) &&
           now_ns >= budget_of(set)->impatient_until_ns &&
           now_ns - throttle->stopped_ns < LONGEST_STOP_NS &&
           now_ns - throttle->moved_ns < LONGEST_STANDSTILL_NS;
}

/* Takes in the total, and evicts if stopping input has not brought it down. */
static void react(struct conn_set *set, size_t held)
{
    struct memory_budget *budget = budget_of(set);

    set_pressure(set, budget_judge(budget, held));
    if (set->throttle.pressure != PRESSURE_FULL)
        return;
    const uint64_t now_ns = set->worker->now();
    if (is_worth_waiting(set, held, now_ns))
        return;
    budget->largest_reply = 0;
    if (held <= budget->runtime->config.memory_limit)
        return;
    budget->impatient_until_ns = now_ns + LONGEST_STOP_NS;
    evict_until_within_limit(budget);
}

static void on_note(void *arg)
{
    struct conn_set *set = arg;

    set->throttle.share.noted = false;
    react(set, budget_held(budget_of(set)));
}

/* Readers that have their turn and have fallen silent must not keep the line waiting, so the number
 * that is let in doubles. While they go on sending, it pays to let them finish. */
static void begin_round(struct throttle *throttle, uint64_t now_ns)
{
    const bool silent = now_ns - throttle->read_ns >= ROUND_NS / 2;

    if (silent && !list_empty(&throttle->readers))
        throttle->turns_per_round *= 2;
    give_turns(throttle, silent ? throttle->turns_per_round : 1);
    throttle->round_began_ns = now_ns;
}

static void on_tick(struct alarm *alarm)
{
    struct conn_set *set = container_of(alarm, struct conn_set, throttle.tick);
    struct throttle *throttle = &set->throttle;
    const uint64_t now_ns = set->worker->now();
    const uint64_t sent = bytes_sent(set->worker->runtime);

    if (sent != throttle->sent)
        throttle->moved_ns = now_ns;
    throttle->sent = sent;
    react(set, budget_held(budget_of(set)));
    if (throttle->pressure == PRESSURE_NONE)
        return;
    if (throttle->pressure == PRESSURE_TIGHT && now_ns - throttle->round_began_ns >= ROUND_NS)
        begin_round(throttle, now_ns);
    const bool awaited = throttle->pressure == PRESSURE_FULL || !list_empty(&throttle->readers);
    tick_within(set, awaited ? BUSY_TICK_NS : IDLE_TICK_NS);
}

/* Stopping input can keep further replies from being made, but not one that has been begun. */
static void note_reply(struct memory_budget *budget, size_t size)
{
    if (size > budget->largest_reply && size > budget->step)
        budget->largest_reply = size;
}

static bool review(struct blocks *blocks, size_t size)
{
    lull_worker *worker = container_of(blocks, lull_worker, blocks);
    struct conn_set *set = worker->net;
    struct memory_budget *budget = budget_of(set);
    const lull_config *config = &worker->runtime->config;
    const size_t held = budget_held(budget);
    const bool refused = budget_refuses(budget, held, size);

    if (!refused)
        blocks->review_above = blocks_held(blocks) + blocks->step;
    if (set->speaker && !refused)
        note_reply(budget, size);
    /* Each worker's allocator keeps its own freed pages, so their peaks could add up. */
    if (blocks_held(blocks) > config->memory_limit / 2 / config->workers)
        purge_as_it_frees(set);
    else if (set->throttle.pressure == PRESSURE_NONE &&
             held <= config->memory_limit / 4 / config->workers)
        blocks->purge_after = SIZE_MAX;
    react(set, refused ? held - size : held);
    if (set->speaker)
        throttle_holds_back(set->speaker);
    set->throttle.refused = refused;
    return !refused;
}

void throttle_init(struct conn_set *set, struct memory_budget *budget)
{
    const lull_config *config = &set->worker->runtime->config;
    struct throttle *throttle = &set->throttle;
    struct blocks *blocks = &set->worker->blocks;

    throttle->budget = budget;
    throttle->tick.fire = on_tick;
    throttle->share.note.task = (struct inbox_task){on_note, set, TASK_BACKGROUND | TASK_INTERNAL};
    list_init(&throttle->stopped);
    list_init(&throttle->readers);
    /* The boss serves only LULL_ADMIN, which has limits of its own. */
    blocks->review_above = blocks->step = set->aside ? SIZE_MAX / 2 : budget->step;
    blocks->review = review;
    blocks->purge_after = SIZE_MAX;
    blocks->spare_limit =
        min_u64(config->memory_limit / SPARE_FRACTION / config->workers, MOST_SPARE_BYTES);
}

void throttle_stop_input(lull_conn *conn)
{
    wait_in(conn, &conn->terms->set->throttle.stopped);
}

static bool is_light(const lull_conn *conn)
{
    const int unread = conn_kernel(conn)->unread(conn->fd);

    /* With nothing unread it has an EOF or an error to hear of. */
    return unread <= 0 ||
           (input_stashed(conn) + (size_t)unread <= LIGHT_BYTES && !secure_holds_input(conn));
}

size_t throttle_allow_read(lull_conn *conn, size_t wanted)
{
    struct throttle *throttle = &conn->terms->set->throttle;

    if (!throttle_is_on(conn) || conn->stalls & STALL_ENDED)
        return wanted;
    if (throttle_holds_back(conn))
        return 0;
    if (is_light(conn))
        return min_u64(wanted, LIGHT_BYTES);
    if (!conn->has_turn && throttle->turn_free) {
        throttle->turn_free = false;
        conn->has_turn = true;
    }
    if (!conn->has_turn)
        wait_in(conn, &throttle->readers);
    else
        throttle->read_ns = conn_worker(conn)->io_began_ns;
    return conn->stalls & STALL_MEMORY ? 0 : wanted;
}

void throttle_end_turn(lull_conn *conn)
{
    struct throttle *throttle = &conn->terms->set->throttle;

    conn->has_turn = false;
    throttle->turns_per_round = 1;
    throttle->round_began_ns = conn_worker(conn)->io_began_ns;
    give_turns(throttle, 1);
}

void throttle_forget(lull_conn *conn)
{
    if (conn->stalls & STALL_MEMORY)
        list_unlink(&conn->extras->waiting);
}
