/* Bookings: the inbox keeps its order, loses nothing and never waits for a booker. */
#include "runtime/loop/cells.h"
#include "sched/booking.h"
#include "tests/support/suite.h"

enum { LENGTH = 8, TRY_EVERY = 4 * LENGTH, ITEMS = 1 << 20, WINDOW = 256 };

static struct {
    struct inbox inbox;
    struct inbox_node notes[WINDOW * 2];
    char senders[MOST_BOOKERS + 1];
    unsigned numbers[ITEMS]; /* plain, so that a sanitizer sees whether they are handed over */
    atomic_uint sent, received;
    uint64_t in_cells, taken, skipped, barriers;
} rig;

static void set_up(void)
{
    cells_free(&rig.inbox);
    memset(&rig, 0, sizeof rig);
    assert_true(cells_init(&rig.inbox));
    rig.inbox.booking_length = LENGTH;
}

static void receive(void *arg)
{
    const unsigned *number = arg;
    CHECK_EQUAL(*number, rig.received);
    atomic_store_explicit(&rig.received, *number + 1, memory_order_release);
}

/* No barrier comes of this, since one would hide the want of the owner's. */
static unsigned *next_number(void)
{
    const unsigned number = rig.sent;
    atomic_store_explicit(&rig.sent, number + 1, memory_order_relaxed);
    rig.numbers[number] = number;
    return &rig.numbers[number];
}

static bool take(unsigned sender, uint64_t *position)
{
    const bool taken = booking_take(&rig.inbox, &rig.senders[sender], position);
    rig.taken += taken;
    return taken;
}

static void fill(uint64_t position)
{
    rig.in_cells++;
    inbox_fill(&rig.inbox, position, receive, next_number());
}

static void post(unsigned sender)
{
    uint64_t position = 0;
    if (!take(sender, &position)) {
        CHECK_EQUAL(inbox_claim(&rig.inbox, &position), INBOX_OK);
        booking_consider(&rig.inbox, &rig.senders[sender], position);
    }
    fill(position);
}

static void push(void)
{
    struct inbox_node *note = &rig.notes[rig.sent % COUNT_OF(rig.notes)];
    *note = (struct inbox_node){.task = {receive, next_number(), 0}};
    inbox_push(&rig.inbox, note);
}

static unsigned run(unsigned most)
{
    unsigned count = 0;
    inbox_begin_pass(&rig.inbox);
    for (struct inbox_task task; count < most && inbox_next(&rig.inbox, &task); count++)
        task.run(task.arg);
    inbox_end_pass(&rig.inbox);
    return count;
}

static void count_barrier(void)
{
    rig.barriers++;
}

static unsigned pass(unsigned most)
{
    const unsigned count = run(most);
    rig.skipped += booking_settle(&rig.inbox, count == 0, count_barrier);
    inbox_grant(&rig.inbox);
    return count;
}

static void drain(void)
{
    for (unsigned passes = 0; !inbox_empty(&rig.inbox); passes++) {
        assert_true(passes < 4);
        pass(ITEMS);
    }
    assert_int_equal(rig.received, rig.sent);
    assert_int_equal(inbox_claimed(&rig.inbox), rig.in_cells + rig.skipped);
}

/* False if two tries came to nothing. */
static bool post_until_booked(unsigned sender)
{
    const uint64_t before = rig.taken;
    for (unsigned i = 0; i <= 2 * TRY_EVERY && rig.taken == before; i++)
        post(sender);
    return rig.taken > before;
}

static void set_up_booked(void)
{
    set_up();
    assert_true(post_until_booked(0));
    assert_int_equal(pass(ITEMS), rig.sent);
}

TEST(items_come_out_in_the_order_of_the_calls_whoever_made_them)
{
    prng random = prng_new(0);
    set_up();
    for (unsigned sender = 0; rig.sent < ITEMS;) {
        const uint64_t step = prng_below(&random, 64);
        if (step < 3 || rig.sent - rig.received >= WINDOW)
            pass(1 + (unsigned)prng_below(&random, 64));
        else if (step == 3)
            push();
        else if (step == 4)
            sender = (unsigned)prng_below(&random, 3);
        else
            post(sender);
    }
    drain();
    assert_true(rig.taken && rig.skipped && rig.barriers);
}

TEST(a_stream_goes_on_from_one_booking_to_the_next)
{
    set_up_booked();
    for (unsigned i = 0; i < WINDOW; i++)
        post(0);
    assert_int_equal(rig.taken, 1 + WINDOW);
    drain();
}

TEST(a_sender_that_the_owner_keeps_up_with_books_nothing)
{
    set_up();
    for (unsigned i = 0; i < WINDOW; i++) {
        post(0);
        assert_int_equal(pass(ITEMS), 1);
    }
    assert_int_equal(inbox_claimed(&rig.inbox), WINDOW);
}

TEST(a_booker_that_pauses_holds_nobody_up)
{
    set_up_booked();
    assert_false(inbox_may_sleep(&rig.inbox));
    post(1);
    assert_int_equal(pass(ITEMS), 0);
    assert_int_equal(rig.barriers, 1);
    assert_int_equal(pass(ITEMS), 1);
    assert_true(inbox_empty(&rig.inbox));
}

TEST(a_booker_that_sees_the_end_spares_the_owner_the_barrier)
{
    set_up_booked();
    push();
    post(0);
    drain();
    assert_int_equal(rig.barriers, 0);
}

TEST(a_cell_that_is_taken_is_not_skipped_however_late_it_is_filled)
{
    uint64_t position = 0;
    set_up_booked();
    assert_true(take(0, &position));
    for (unsigned i = 0; i < 3; i++)
        assert_int_equal(pass(ITEMS), 0);
    assert_int_equal(rig.skipped, 0);
    fill(position);
    drain();
}

TEST(a_cell_that_is_taken_during_a_pass_waits_for_the_next)
{
    set_up_booked();
    inbox_begin_pass(&rig.inbox);
    post(0);
    assert_false(inbox_next(&rig.inbox, &(struct inbox_task){0}));
    drain();
}

TEST(a_booking_that_another_claim_forestalls_skips_nothing)
{
    uint64_t first = 0, second = 0;
    set_up();
    while (rig.sent < TRY_EVERY)
        post(0);
    assert_int_equal(inbox_claim(&rig.inbox, &first), INBOX_OK);
    assert_int_equal(inbox_claim(&rig.inbox, &second), INBOX_OK);
    booking_consider(&rig.inbox, &rig.senders[0], first);
    fill(first);
    fill(second);
    drain();
    assert_int_equal(rig.skipped, 0);
}

TEST(a_stream_books_nothing_past_the_grant)
{
    uint64_t position = 0;
    set_up_booked();
    while (take(0, &position)) {
        assert_true(position < inbox_granted(&rig.inbox));
        fill(position);
    }
    drain();
}

TEST(closing_ends_a_booking)
{
    uint64_t position = 0;
    set_up_booked();
    inbox_close(&rig.inbox);
    assert_false(take(0, &position));
    drain();
}

TEST(senders_beyond_the_most_bookers_post_without_a_booking)
{
    set_up();
    for (unsigned sender = 0; sender <= MOST_BOOKERS; sender++) {
        assert_int_equal(post_until_booked(sender), sender < MOST_BOOKERS);
        drain();
    }
    assert_true(post_until_booked(0));
    drain();
}

/* Its pauses are about as long as a pass, so that it often resumes just as it is called off. */
static void post_haltingly(void *arg)
{
    (void)arg;
    prng random = prng_new(0);
    while (rig.sent < ITEMS && thread_is_wanted()) {
        if (rig.sent - rig.received >= WINDOW) {
            sleep_ns(1);
            continue;
        }
        post(0);
        if (prng_below(&random, 4) == 0)
            for (uint64_t delay = prng_below(&random, 256); delay; delay--)
                prng_next(&random);
    }
}

TEST(a_post_that_races_the_end_of_its_booking_comes_out)
{
    set_up();
    cells_prepare_process();
    test_thread *sender = thread_start(post_haltingly, NULL);
    for (unsigned fruitless = 0; rig.received < ITEMS;) {
        fruitless = run(ITEMS) ? 0 : fruitless + 1;
        rig.skipped += cells_grant(&rig.inbox, fruitless > 0);
        if (fruitless > 1024)
            sleep_ns(1);
    }
    thread_join(sender);
    drain();
    assert_true(rig.taken && rig.skipped);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(items_come_out_in_the_order_of_the_calls_whoever_made_them),
        GUARDED(a_stream_goes_on_from_one_booking_to_the_next),
        GUARDED(a_sender_that_the_owner_keeps_up_with_books_nothing),
        GUARDED(a_booker_that_pauses_holds_nobody_up),
        GUARDED(a_booker_that_sees_the_end_spares_the_owner_the_barrier),
        GUARDED(a_cell_that_is_taken_is_not_skipped_however_late_it_is_filled),
        GUARDED(a_cell_that_is_taken_during_a_pass_waits_for_the_next),
        GUARDED(a_booking_that_another_claim_forestalls_skips_nothing),
        GUARDED(a_stream_books_nothing_past_the_grant),
        GUARDED(closing_ends_a_booking),
        GUARDED(senders_beyond_the_most_bookers_post_without_a_booking),
        GUARDED(a_post_that_races_the_end_of_its_booking_comes_out),
    };
    return RUN_SUITE(tests);
}
