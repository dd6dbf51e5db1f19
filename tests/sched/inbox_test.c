/* The inbox: order across its two lanes, its limits, closing, and the handshake before a sleep. */
#include "sched/inbox.h"
#include "tests/support/suite.h"

#include <semaphore.h>
#include <stdlib.h>
#include <time.h>

enum { SLOTS = 8, ADMISSIONS = 4, SENDERS = 4, ITEMS = 20000 };

struct item {
    struct inbox_node node;
    unsigned sender, number; /* plain, so that a sanitizer sees whether they are handed over */
};

struct rig {
    struct inbox inbox;
    struct inbox_slot slots[SLOTS];
    struct item items[SENDERS][ITEMS];
    unsigned received[SENDERS];
    unsigned refits;                      /* 0: the ring stays */
    atomic_uint senders, accepted, total; /* they order nothing but the test's own steps */
    sem_t wake;
};

static struct rig rig;

static void set_up(void)
{
    memset(&rig, 0, sizeof rig);
    inbox_init(&rig.inbox, rig.slots, SLOTS, ADMISSIONS);
    sem_init(&rig.wake, 0, 0);
}

static void receive(void *arg)
{
    const struct item *item = arg;
    CHECK_EQUAL(item->number, rig.received[item->sender]);
    rig.received[item->sender] = item->number + 1;
    rig.total++;
}

static struct item *item_at(unsigned sender, unsigned number)
{
    struct item *item = &rig.items[sender][number];
    *item = (struct item){{.task = {receive, item, 0}}, sender, number};
    return item;
}

enum lane { SLOT, ADMITTED_NODE, FORCED_NODE, LANES };

static enum inbox_verdict put(enum lane lane, unsigned sender, unsigned number)
{
    struct item *item = item_at(sender, number);
    uint64_t position = 0;
    enum inbox_verdict verdict = INBOX_OK;
    if (lane != FORCED_NODE)
        verdict = lane == SLOT ? inbox_claim(&rig.inbox, &position) : inbox_admit(&rig.inbox);
    if (verdict != INBOX_OK)
        return verdict;
    item->node.admitted = lane == ADMITTED_NODE;
    item->node.task.tag = lane == SLOT ? 0 : number;
    if (lane == SLOT)
        inbox_fill(&rig.inbox, position, receive, item);
    else
        inbox_push(&rig.inbox, &item->node);
    return INBOX_OK;
}

/* The old ring is freed, so that a sanitizer sees a sender that still has it. */
static void refit_if_possible(void)
{
    inbox_revoke(&rig.inbox);
    if (!inbox_may_refit(&rig.inbox))
        return;
    const unsigned capacity = 1U << ++rig.refits % 5;
    struct inbox_slot *old =
        inbox_refit(&rig.inbox, calloc(capacity, sizeof(struct inbox_slot)), capacity);
    if (old != rig.slots)
        free(old);
}

static unsigned finish_pass(unsigned most)
{
    unsigned count = 0;
    for (struct inbox_task task; count < most && inbox_next(&rig.inbox, &task); count++) {
        assert_int_equal(task.tag, ((const struct item *)task.arg)->node.task.tag);
        task.run(task.arg);
    }
    inbox_end_pass(&rig.inbox);
    if (rig.refits)
        refit_if_possible();
    inbox_grant(&rig.inbox);
    return count;
}

static unsigned pass(unsigned most)
{
    inbox_begin_pass(&rig.inbox);
    return finish_pass(most);
}

TEST(one_thread_follows_the_model_through_full_lanes_and_short_passes)
{
    static enum lane lanes[ITEMS];
    const unsigned limits[LANES] = {SLOTS, ADMISSIONS, ITEMS};
    unsigned waiting[LANES] = {0}, refusals[LANES] = {0}, in = 0, out = 0;
    prng random = prng_new(0);
    set_up();
    while (in < ITEMS) {
        const enum lane lane = (enum lane)prng_below(&random, LANES);
        const bool fits = waiting[lane] < limits[lane];
        assert_int_equal(put(lane, 0, in), fits ? INBOX_OK : INBOX_FULL);
        lanes[in] = lane;
        in += fits;
        waiting[lane] += fits;
        refusals[lane] += !fits;

        if (prng_below(&random, 8) == 0) {
            const unsigned most = (unsigned)prng_below(&random, 20);
            assert_int_equal(pass(most), min_u64(most, in - out));
        }
        while (out < rig.received[0])
            waiting[lanes[out++]]--;
        assert_int_equal(inbox_waiting(&rig.inbox), waiting[SLOT] + waiting[ADMITTED_NODE]);
        assert_int_equal(inbox_empty(&rig.inbox), in == out);
    }
    assert_true(refusals[SLOT] && refusals[ADMITTED_NODE]);
}

TEST(what_goes_in_during_a_pass_waits_for_the_next)
{
    for (enum lane lane = SLOT; lane < LANES; lane++) {
        set_up();
        put(lane, 0, 0);
        inbox_begin_pass(&rig.inbox);
        put(lane, 0, 1);
        assert_int_equal(finish_pass(ITEMS), 1);
        assert_int_equal(pass(ITEMS), 1);
    }
}

TEST(a_claimed_slot_holds_back_what_follows_until_it_is_filled)
{
    set_up();
    for (unsigned i = 0; i < SLOTS; i++) /* so that the slot bears an old stamp */
        put(SLOT, 1, i);
    assert_int_equal(pass(ITEMS), SLOTS);

    uint64_t position = 0;
    assert_int_equal(inbox_claim(&rig.inbox, &position), INBOX_OK);
    assert_false(inbox_may_sleep(&rig.inbox));
    put(FORCED_NODE, 0, 1);
    put(SLOT, 0, 2);
    assert_int_equal(pass(ITEMS), 0);
    inbox_fill(&rig.inbox, position, receive, item_at(0, 0));
    assert_int_equal(pass(ITEMS), 3);
}

TEST(a_closed_inbox_keeps_what_it_has_and_takes_only_forced_nodes)
{
    set_up();
    put(SLOT, 0, 0);
    put(ADMITTED_NODE, 0, 1);
    assert_false(inbox_closed(&rig.inbox));
    inbox_close(&rig.inbox);
    assert_int_equal(inbox_waiting(&rig.inbox), 2);
    put(FORCED_NODE, 0, 2);
    assert_int_equal(pass(ITEMS), 3);

    assert_int_equal(put(SLOT, 0, 3), INBOX_CLOSED);
    assert_int_equal(put(ADMITTED_NODE, 0, 3), INBOX_CLOSED);
    assert_true(inbox_closed(&rig.inbox));
    assert_true(inbox_empty(&rig.inbox));
}

TEST(a_node_is_newest_until_either_lane_takes_another_item)
{
    for (enum lane lane = SLOT; lane < LANES; lane++) {
        set_up();
        put(FORCED_NODE, 0, 0);
        assert_true(inbox_is_newest(&rig.inbox, &rig.items[0][0].node));
        put(lane, 0, 1);
        assert_false(inbox_is_newest(&rig.inbox, &rig.items[0][0].node));
    }
}

TEST(one_sender_wakes_a_sleeper_and_none_an_owner_that_is_awake)
{
    set_up();
    assert_false(inbox_must_wake(&rig.inbox));
    assert_true(inbox_may_sleep(&rig.inbox));
    assert_true(inbox_must_wake(&rig.inbox));
    assert_false(inbox_must_wake(&rig.inbox));

    put(FORCED_NODE, 0, 0);
    assert_false(inbox_may_sleep(&rig.inbox));
    inbox_awake(&rig.inbox);
    assert_false(inbox_must_wake(&rig.inbox));
}

static void wake_owner(void)
{
    if (inbox_must_wake(&rig.inbox))
        sem_post(&rig.wake);
}

/* Runs passes, and sleeps between them as a worker does. A lost wake-up ends in the time limit. */
static void serve_until(unsigned total)
{
    prng random = prng_new(SENDERS);
    while (rig.total < total) {
        if (pass(1 + (unsigned)prng_below(&random, 32)))
            continue;
        const struct timespec limit = {.tv_sec = time(NULL) + WAIT_LIMIT_S};
        if (inbox_may_sleep(&rig.inbox))
            assert_int_equal(sem_timedwait(&rig.wake, &limit), 0);
        inbox_awake(&rig.inbox);
    }
}

static void send_items(void *arg)
{
    const bool *may_force = arg;
    const unsigned sender = rig.senders++;
    prng random = prng_new(sender);
    unsigned number = 0;
    while (number < ITEMS && thread_is_wanted()) {
        const enum lane lane = (enum lane)prng_below(&random, *may_force ? LANES : FORCED_NODE);
        const enum inbox_verdict verdict = put(lane, sender, number);
        if (verdict == INBOX_CLOSED)
            break;
        if (verdict == INBOX_OK) {
            number++;
            wake_owner();
        } else if (prng_below(&random, 16) == 0) {
            sleep_ns(1);
        }
    }
    rig.accepted += number;
}

TEST(each_of_several_senders_keeps_its_order_across_the_lanes)
{
    static bool may_force = true;
    set_up();
    for (unsigned i = 0; i < SENDERS; i++)
        thread_start(send_items, &may_force);
    serve_until(SENDERS * ITEMS);
    for (unsigned i = 0; i < SENDERS; i++)
        assert_int_equal(rig.received[i], ITEMS);
    assert_true(inbox_empty(&rig.inbox));
}

TEST(no_item_is_lost_while_the_ring_is_exchanged)
{
    static bool may_force = false;
    set_up();
    rig.refits = 1;
    for (unsigned i = 0; i < SENDERS; i++)
        thread_start(send_items, &may_force);
    serve_until(SENDERS * ITEMS);
    assert_true(inbox_empty(&rig.inbox));
    assert_true(rig.refits > 1);
    free(rig.inbox.slots);
}

TEST(a_grant_is_revoked_only_from_an_empty_ring)
{
    set_up();
    put(SLOT, 0, 0);
    assert_int_equal(inbox_revoke(&rig.inbox), 0);
    assert_int_equal(pass(ITEMS), 1);
    assert_false(inbox_may_refit(&rig.inbox));
    assert_int_equal(inbox_revoke(&rig.inbox), SLOTS);
    assert_true(inbox_may_refit(&rig.inbox));
    assert_true(inbox_empty(&rig.inbox));
    assert_int_equal(put(SLOT, 0, 1), INBOX_FULL);
}

TEST(an_item_that_races_the_close_is_refused_or_comes_out)
{
    static bool may_force = false;
    prng random = prng_new(0);
    for (unsigned round = 0; round < 8; round++) {
        test_thread *threads[SENDERS];
        set_up();
        for (unsigned i = 0; i < SENDERS; i++)
            threads[i] = thread_start(send_items, &may_force);
        serve_until(1 + (unsigned)prng_below(&random, 300));
        inbox_close(&rig.inbox);
        while (inbox_waiting(&rig.inbox))
            pass(ITEMS);
        for (unsigned i = 0; i < SENDERS; i++)
            thread_join(threads[i]);
        assert_int_equal(rig.total, rig.accepted);
        assert_true(inbox_empty(&rig.inbox));
    }
}

/* Each item goes in just as the owner, which has taken the last, is on its way to sleep. */
static void send_in_lockstep(void *arg)
{
    (void)arg;
    prng random = prng_new(0);
    for (unsigned number = 0; number < ITEMS && thread_is_wanted(); number++) {
        for (uint64_t delay = prng_below(&random, 1U << number % 9); delay; delay--)
            prng_next(&random);
        CHECK_EQUAL(put((enum lane)(number % LANES), 0, number), INBOX_OK);
        wake_owner();
        for (unsigned looks = 1; rig.total <= number && thread_is_wanted(); looks++)
            if (looks % 1024 == 0)
                sleep_ns(1);
    }
}

TEST(no_wake_up_is_lost)
{
    set_up();
    thread_start(send_in_lockstep, NULL);
    serve_until(ITEMS);
    assert_int_equal(rig.received[0], ITEMS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(one_thread_follows_the_model_through_full_lanes_and_short_passes),
        GUARDED(what_goes_in_during_a_pass_waits_for_the_next),
        GUARDED(a_claimed_slot_holds_back_what_follows_until_it_is_filled),
        GUARDED(a_closed_inbox_keeps_what_it_has_and_takes_only_forced_nodes),
        GUARDED(a_node_is_newest_until_either_lane_takes_another_item),
        GUARDED(one_sender_wakes_a_sleeper_and_none_an_owner_that_is_awake),
        GUARDED(each_of_several_senders_keeps_its_order_across_the_lanes),
        GUARDED(no_item_is_lost_while_the_ring_is_exchanged),
        GUARDED(a_grant_is_revoked_only_from_an_empty_ring),
        GUARDED(an_item_that_races_the_close_is_refused_or_comes_out),
        GUARDED(no_wake_up_is_lost),
    };
    return RUN_SUITE(tests);
}
