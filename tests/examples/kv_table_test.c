/* kv's table against a plain array, with hashes that collide far more than real ones. */
#include "examples/kv/table.h"
#include "tests/support/suite.h"

#include <stdio.h>

enum { KEYS = 200, LONGEST_VALUE = 90, STEPS = 4000 };

struct record {
    char name[64], value[LONGEST_VALUE];
    struct key key;
    size_t value_len;
    bool present;
};

struct trial {
    struct table table;
    struct record records[KEYS];
    size_t present;
    prng random;
};

static void count_visit(void *visits, struct bytes key, struct bytes value)
{
    (void)key;
    (void)value;
    ++*(size_t *)visits;
}

static void expect_agreement(const struct trial *trial)
{
    size_t visits = 0;

    for (const struct record *record = trial->records; record < trial->records + KEYS; record++) {
        const struct value value = table_get(&trial->table, record->key);

        assert_int_equal(value.data != NULL, record->present);
        assert_int_equal(value.len, record->present ? record->value_len : 0);
        assert_true(!value.data || memcmp(value.data, record->value, value.len) == 0);
    }
    table_each(&trial->table, count_visit, &visits);
    assert_int_equal(visits, trial->present);
}

static void share(struct trial *trial, const struct record *record)
{
    lull_buf *buf;

    assert_int_equal(lull_buf_new(&buf, record->value, record->value_len), 0);
    const struct value value = {lull_buf_data(buf), record->value_len, buf};
    assert_int_equal(table_share(&trial->table, record->key, value), 0);
    assert_ptr_equal(table_get(&trial->table, record->key).shared, buf);
    lull_buf_unref(buf);
}

static void set(struct trial *trial, struct record *record)
{
    if (prng_below(&trial->random, 2))
        record->value_len = prng_below(&trial->random, LONGEST_VALUE + 1);
    for (size_t i = 0; i < record->value_len; i++)
        record->value[i] = (char)prng_below(&trial->random, 256);
    if (record->value_len > CACHE_LINE && prng_below(&trial->random, 2))
        share(trial, record);
    else
        assert_int_equal(
            table_set(&trial->table, record->key, (struct bytes){record->value, record->value_len}),
            0);
    trial->present += !record->present;
    record->present = true;
}

static void erase(struct trial *trial, struct record *record)
{
    assert_int_equal(table_delete(&trial->table, record->key), record->present);
    trial->present -= record->present;
    record->present = false;
}

/* The hashes lie on both sides of 0, so runs of taken slots wrap around the table's end. */
static struct trial *start_trial(uint32_t hashes)
{
    struct trial *trial = guard_alloc(sizeof *trial);

    trial->random = prng_new(hashes);
    for (int i = 0; i < KEYS; i++) {
        struct record *record = &trial->records[i];
        const int len = snprintf(record->name, sizeof record->name, "%.*d", i % 60, i);

        record->key = (struct key){{record->name, (size_t)len},
                                   (uint32_t)prng_below(&trial->random, hashes) - hashes / 2};
    }
    return trial;
}

TEST(it_agrees_with_an_array_as_it_grows_and_shrinks)
{
    static const uint32_t hashes[] = {2, 40, 1000};

    for (size_t i = 0; i < COUNT_OF(hashes); i++) {
        struct trial *trial = start_trial(hashes[i]);

        for (uint64_t step = 0; step < STEPS; step++) {
            struct record *record = &trial->records[prng_below(&trial->random, KEYS)];

            (prng_below(&trial->random, STEPS) > step ? set : erase)(trial, record);
            if (step % 8 == 0)
                expect_agreement(trial);
        }
        table_free(&trial->table);
    }
}

TEST(deleting_gives_the_slots_back)
{
    struct trial *trial = start_trial(1000);

    for (int i = 0; i < KEYS; i++)
        set(trial, &trial->records[i]);
    for (int i = 0; i < KEYS; i++) {
        erase(trial, &trial->records[i]);
        expect_agreement(trial);
    }
    assert_in_range(trial->table.capacity, 0, 8);
    table_free(&trial->table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(it_agrees_with_an_array_as_it_grows_and_shrinks),
        GUARDED(deleting_gives_the_slots_back),
    };
    return RUN_SUITE(tests);
}
