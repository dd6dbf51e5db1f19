/* Whenever SIGTERM comes, the increments that were saved are exactly those that were answered. */
#include "tests/support/process/kv.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

#define INCR "*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n"

enum {
    ROUNDS = 200,
    BATCH = 25,
    CLIENTS = 6,
    INCR_LEN = sizeof INCR - 1,
    PIECE_MAX = 100 * INCR_LEN
};

struct drill {
    const char *snapshot;
    prng random;
    uint64_t replies, unanswered;
    char commands[PIECE_MAX + INCR_LEN + 1];
    struct pollfd clients[CLIENTS];
    uint64_t sent[CLIENTS], answered[CLIENTS];
};

/* Pieces end anywhere, so the signal meets half-sent commands too. */
static void send_piece(struct drill *drill, int i)
{
    const size_t len = 1 + prng_below(&drill->random, PIECE_MAX);
    const ssize_t count = send(drill->clients[i].fd, drill->commands + drill->sent[i] % INCR_LEN,
                               len, MSG_DONTWAIT | MSG_NOSIGNAL);

    if (count > 0)
        drill->sent[i] += (size_t)count;
}

/* False at the end of the stream. */
static bool count_replies(struct drill *drill, int i)
{
    char text[16384];
    const ssize_t count = recv(drill->clients[i].fd, text, sizeof text, 0);

    /* A connection that never got a reply may be reset. */
    if (count < 0 && drill->answered[i] > 0)
        fail_msg("a connection ended with errno %d", errno);
    for (ssize_t at = 0; at < count; at++)
        drill->answered[i] += text[at] == '\n';
    return count > 0;
}

/* Returns how many clients are still open. */
static int take_turn(struct drill *drill)
{
    int open = 0;

    assert_true(poll(drill->clients, CLIENTS, WAIT_LIMIT_S * 1000) > 0);
    for (int i = 0; i < CLIENTS; i++) {
        struct pollfd *client = &drill->clients[i];

        if (client->revents & POLLOUT)
            send_piece(drill, i);
        if ((client->revents & ~POLLOUT) && !count_replies(drill, i)) {
            close(client->fd);
            client->fd = -1;
            drill->replies += drill->answered[i];
            drill->unanswered += drill->sent[i] / INCR_LEN - drill->answered[i];
        }
        const bool room = drill->sent[i] / INCR_LEN - drill->answered[i] < 1000;
        client->events = room ? POLLIN | POLLOUT : POLLIN;
        open += client->fd >= 0;
    }
    return open;
}

static void expect_counter(const struct drill *drill, int fd)
{
    char number[32], reply[64];
    const int len = snprintf(number, sizeof number, "%" PRIu64, drill->replies);

    snprintf(reply, sizeof reply, "$%d\r\n%s\r\n", len, number);
    kv_ask(fd, "GET n\r\n", drill->replies > 0 ? reply : "$-1\r\n");
}

static void run_round(struct drill *drill)
{
    child *kv = child_spawn_example("kv", STRINGS("--snapshot", drill->snapshot),
                                    STRINGS("LULL_WORKERS=3", "LULL_QUIET_PERIOD=2ms"));
    const char *address = child_address(kv);

    for (int i = 0; i < CLIENTS; i++) {
        drill->clients[i] = (struct pollfd){client_try_connect(address, 0), POLLIN | POLLOUT, 0};
        assert_true(drill->clients[i].fd >= 0);
        drill->sent[i] = drill->answered[i] = 0;
    }
    expect_counter(drill, drill->clients[0].fd);
    for (uint64_t turns = prng_below(&drill->random, 40); turns > 0; turns--)
        assert_int_equal(take_turn(drill), CLIENTS);
    child_signal(kv, SIGTERM);
    while (take_turn(drill) > 0)
        continue;
    assert_int_equal(child_wait(kv), 0);
}

/* The rounds come in batches, each with a time limit of its own. */
TEST(the_counter_equals_the_replies)
{
    static uint64_t batches;
    struct drill *drill = guard_alloc(sizeof *drill);

    drill->snapshot = scratch_path("snapshot");
    drill->random = prng_new(batches++);
    for (size_t at = 0; at + 1 < sizeof drill->commands; at += INCR_LEN)
        stpcpy(drill->commands + at, INCR);
    for (int round = 0; round < BATCH; round++)
        run_round(drill);

    child *kv = kv_spawn(drill->snapshot);
    expect_counter(drill, kv_connect(kv));
    child_stop(kv);
    assert_true(drill->replies > 0 && drill->unanswered > 0);
}

int main(void)
{
    struct CMUnitTest tests[ROUNDS / BATCH] = {GUARDED(the_counter_equals_the_replies)};

    for (size_t i = 1; i < COUNT_OF(tests); i++)
        tests[i] = tests[0];
    return RUN_SUITE(tests);
}
