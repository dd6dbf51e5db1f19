/* kv's commands, from a socket and from Redis's own clients. */
#include "tests/support/process/kv.h"

#include <stdio.h>

#define SET_K "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n"
#define NOT_AN_INTEGER "-ERR value is not an integer or out of range\r\n"

TEST(commands_answer_as_redis_does)
{
    static const char *const dialogue[][2] = {
        {"PING\r\n", "+PONG\r\n"},
        {"ping hello\n", "$5\r\nhello\r\n"},
        {"\r\nEcho \"a b\"\r\n", "$3\r\na b\r\n"},
        {"GET a\r\n", "$-1\r\n"},
        {"SET a 1\r\nSET b ''\r\nSET '' c\r\n", "+OK\r\n+OK\r\n+OK\r\n"},
        {"GET a\r\nGET b\r\nGET ''\r\nGET A\r\n", "$1\r\n1\r\n$0\r\n\r\n$1\r\nc\r\n$-1\r\n"},
        {"INCR a\r\nINCR new\r\n", ":2\r\n:1\r\n"},
        {"INCRBY a 40\r\nINCRBY a -50\r\nGET a\r\n", ":42\r\n:-8\r\n$2\r\n-8\r\n"},
        {"INCRBY a 1.5\r\n", NOT_AN_INTEGER},
        {"INCRBY a -9223372036854775801\r\nINCRBY a 0\r\n",
         "-ERR increment or decrement would overflow\r\n:-8\r\n"},
        {"DEL a b a missing\r\nGET a\r\n", ":2\r\n$-1\r\n"},
        {"GET\r\n", "-ERR wrong number of arguments for 'get' command\r\n"},
        {"INCR a b\r\n", "-ERR wrong number of arguments for 'incr' command\r\n"},
        {"SET a 1 EX 5\r\nGET a\r\n",
         "-ERR syntax error: SET takes no options; quote a value that has spaces\r\n$-1\r\n"},
        {"\"no\\r\\n+OK\"\r\n", "-ERR unknown command 'no  +OK'\r\n"},
        {"SET a \"b\r\n", "-ERR Protocol error: unbalanced quotes in request\r\n"},
        {"CONFIG GET save\r\n", "*2\r\n$4\r\nsave\r\n$0\r\n\r\n"},
        {"CONFIG GET other\r\n", "*0\r\n"},
        {"CONFIG GET\r\n", "-ERR wrong number of arguments for 'config|get' command\r\n"},
        {"CONFIG SET a b\r\n", "-ERR unknown subcommand 'SET'\r\n"},
        {"COMMAND DOCS\r\n", "*0\r\n"},
        {"QUIT\r\nSET after quit\r\n", "+OK\r\n"},
    };
    child *kv = kv_spawn(NULL);
    const int fd = kv_connect(kv);

    for (size_t i = 0; i < COUNT_OF(dialogue); i++)
        kv_ask(fd, dialogue[i][0], dialogue[i][1]);
    assert_true(client_receives_eof(fd));
    kv_ask(kv_connect(kv), "GET after\r\n", "$-1\r\n");
    child_stop(kv);
}

TEST(incr_takes_whole_numbers_only)
{
    static const char *const cases[][2] = {
        {"-1", ":0\r\n"},
        {"0", ":1\r\n"},
        {"99999999", ":100000000\r\n"},
        {"-9223372036854775808", ":-9223372036854775807\r\n"},
        {"9223372036854775806", ":9223372036854775807\r\n"},
        {"9223372036854775807", "-ERR increment or decrement would overflow\r\n"},
    };
    static const char *const others[] = {"",
                                         "-",
                                         "-0",
                                         "+1",
                                         "01",
                                         " 1",
                                         "1 ",
                                         "1.0",
                                         "1e3",
                                         "x",
                                         "9223372036854775808",
                                         "-9223372036854775809",
                                         "18446744073709551617"};
    child *kv = kv_spawn(NULL);
    const int fd = kv_connect(kv);

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        kv_ask(fd, scratch_text("SET n %s\r\n", cases[i][0]), "+OK\r\n");
        kv_ask(fd, "INCR n\r\n", cases[i][1]);
    }
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        kv_ask(fd, scratch_text("SET n '%s'\r\nINCR n\r\n", others[i]), "+OK\r\n" NOT_AN_INTEGER);
        kv_ask(fd, "GET n\r\n", scratch_text("$%zu\r\n%s\r\n", strlen(others[i]), others[i]));
    }
    child_stop(kv);
}

TEST(incr_stores_each_number_that_it_answers)
{
    child *kv = kv_spawn(NULL);
    const int fd = kv_connect(kv);

    kv_ask(fd, "SET n -22\r\n", "+OK\r\n");
    for (int n = -21; n <= 101; n++) {
        const char *text = scratch_text("%d", n);
        kv_ask(fd, "INCR n\r\nGET n\r\n",
               scratch_text(":%d\r\n$%zu\r\n%d\r\n", n, strlen(text), n));
    }
    child_stop(kv);
}

TEST(values_grow_and_shrink_up_to_the_limit)
{
    static const size_t sizes[] = {0,           47,      48,      46, 256,      257,    255,
                                   KIB(16) - 1, KIB(16), MIB(32), 1,  KIB(100), KIB(99)};
    child *kv = kv_spawn(NULL);
    const int fd = kv_connect(kv);

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        kv_send_pattern(fd, SET_K, sizes[i]);
        kv_ask(fd, "GET k\r\n", "+OK\r\n");
        kv_expect_pattern(fd, "", sizes[i]);
    }
    child_stop(kv);
}

/* Enough keys for every shard's table to grow. */
TEST(many_keys_survive_growth_replacement_and_deletion)
{
    enum { KEYS = 6000, BATCH = 500 };
    static const struct {
        const char *command, *rest, *reply;
        int first, end;
    } passes[] = {
        {"INCR", "", ":1\r\n", 0, KEYS},
        {"INCR", "", ":2\r\n", 0, KEYS},
        {"SET", " 100000000000", "+OK\r\n", 0, KEYS},
        {"DEL", "", ":1\r\n", KEYS / 2, KEYS},
        {"INCR", "", ":1\r\n", KEYS, 2 * KEYS},
        {"GET", "", "$-1\r\n", KEYS / 2, KEYS},
        {"INCR", "", ":100000000001\r\n", 0, KEYS / 2},
    };
    child *kv = kv_spawn(NULL);
    const int fd = kv_connect(kv);

    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        for (int first = passes[i].first; first < passes[i].end; first += BATCH) {
            for (int key = first; key < first + BATCH; key++)
                assert_true(dprintf(fd, "%s k%d%s\n", passes[i].command, key, passes[i].rest) > 0);
            for (int key = first; key < first + BATCH; key++)
                assert_true(client_receives(fd, passes[i].reply));
        }
    }
    child_stop(kv);
}

/* The second client is on another worker, and asks while the first one's DEL is under way. */
TEST(no_client_sees_a_del_half_done)
{
    enum { FILLERS = 400000 };
    static const char filler[] = "$1\r\n-\r\n";
    char *fillers = guard_alloc(FILLERS * sizeof filler), *end = fillers;
    child *kv = kv_spawn(NULL);
    const int deleter = kv_connect(kv), watcher = kv_connect(kv);
    char first[sizeof "$-1\r\n" - 1];

    for (int i = 0; i < FILLERS; i++)
        end = stpcpy(end, filler);
    kv_ask(deleter, "SET a ''\r\nSET z ''\r\n", "+OK\r\n+OK\r\n");
    assert_true(
        dprintf(deleter, "*%d\r\n$3\r\nDEL\r\n$1\r\na\r\n%s$1\r\nz\r\n", FILLERS + 3, fillers) > 0);
    for (;;) {
        assert_int_equal(client_send_text(watcher, "GET a\r\n"), 0);
        assert_int_equal(client_read(watcher, first, sizeof first), 0);
        if (first[1] == '-')
            break;
        kv_expect(watcher, "\n");
    }
    kv_ask(watcher, "GET z\r\n", "$-1\r\n");
    kv_expect(deleter, ":2\r\n");
    child_stop(kv);
}

TEST(a_command_past_the_limit_is_told_why)
{
    child *kv = kv_spawn(NULL);
    const int fd = kv_connect(kv);

    kv_send_pattern(fd, "*3\r\n$3\r\nSET\r\n", MIB(32));
    kv_ask(fd, "$16777216\r\n", "-ERR Protocol error: a command may have 48 MiB at most\r\n");
    assert_true(client_receives_eof(fd));
    child_stop(kv);
}

TEST(a_pipeline_may_be_split_anywhere)
{
    static const char stream[] = SET_K "$2\r\n41\r\nINCR \"k\"\r\n*2\r\n$3\r\nGET\r\n$1\r\nk\r\n";
    child *kv = kv_spawn(NULL);
    const int fd = kv_connect(kv);

    for (int cut = 0; stream[cut]; cut++) {
        /* The first reply shows that the server has read the first piece. */
        kv_ask(fd, scratch_text("PING\r\n%.*s", cut, stream), "+PONG\r\n");
        kv_ask(fd, stream + cut, "+OK\r\n:42\r\n$2\r\n42\r\n");
    }
    child_stop(kv);
}

#define FOUR_KEYS "$1\r\nw\r\n$1\r\nx\r\n$1\r\ny\r\n$1\r\nz\r\n"

/* kv reads some of these ahead and not others, and meets them at the same addresses again. */
TEST(each_command_of_a_mixed_pipeline_is_read_afresh)
{
    static const char *const pairs[][2] = {{"*2\r\n$4\r\nECHO\r\n$1\r\na\r\n", "$1\r\na\r\n"},
                                           {"*1\r\n$4\r\nPING\r\n", "+PONG\r\n"},
                                           {"ECHO bbbbbbb\r\n", "$7\r\nbbbbbbb\r\n"},
                                           {"*0\r\n", ""},
                                           {"*9\r\n$3\r\nDEL\r\n" FOUR_KEYS FOUR_KEYS, ":0\r\n"}};
    enum { ROUNDS = 2000, DEPTH = 4, LONGEST = 80 };
    child *kv = kv_spawn(NULL);
    const int fd = kv_connect(kv);
    prng random = prng_new(0);

    for (int round = 0; round < ROUNDS; round++) {
        char pipeline[DEPTH * LONGEST], replies[DEPTH * LONGEST];
        char *asked = pipeline, *answered = replies;

        for (int i = 0; i < DEPTH; i++) {
            const char *const *pair = pairs[prng_below(&random, i ? COUNT_OF(pairs) : 3)];
            asked = stpcpy(asked, pair[0]);
            answered = stpcpy(answered, pair[1]);
        }
        kv_ask(fd, pipeline, replies);
    }
    child_stop(kv);
}

TEST(nothing_runs_after_a_broken_frame_or_http)
{
    static const char *const cases[][2] = {
        {"PING\r\n*1\r\n$x\r\nSET k v\r\n",
         "+PONG\r\n-ERR Protocol error: invalid bulk length\r\n"},
        {"POST / HTTP/1.1\r\nHost: localhost\r\n\r\nSET k v\r\n",
         "-ERR this port speaks the Redis protocol, not HTTP\r\n"},
    };
    child *kv = kv_spawn(NULL);

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const int fd = kv_connect(kv);
        kv_ask(fd, cases[i][0], cases[i][1]);
        assert_true(client_receives_eof(fd));
    }
    kv_ask(kv_connect(kv), "GET k\r\n", "$-1\r\n");
    child_stop(kv);
}

TEST(a_command_that_eof_cuts_short_is_reported_and_not_run)
{
    child *kv = kv_spawn(NULL);
    const int fd = kv_connect(kv);

    kv_ask(fd, "SET k 1\nSET k 2", "+OK\r\n");
    client_half_close(fd);
    kv_expect(fd, "-ERR Protocol error: the last command is incomplete, or has no newline\r\n");
    assert_true(client_receives_eof(fd));
    kv_ask(kv_connect(kv), "GET k\n", "$1\r\n1\r\n");
    child_stop(kv);
}

/* These replies add up to twice the send limit, so only backpressure keeps the client alive. */
TEST(a_pipeline_of_large_replies_waits_for_its_reader)
{
    enum { GETS = 128 };
    char pipeline[GETS * sizeof "GET k\n"], *end = pipeline;
    child *kv = kv_spawn(NULL);
    const int fd = kv_connect(kv);

    kv_send_pattern(fd, SET_K, MIB(1));
    kv_expect(fd, "+OK\r\n");
    for (int i = 0; i < GETS; i++)
        end = stpcpy(end, "GET k\n");
    assert_int_equal(client_send_text(fd, pipeline), 0);
    client_half_close(fd);
    for (int i = 0; i < GETS; i++)
        kv_expect_pattern(fd, "", MIB(1));
    assert_true(client_receives_eof(fd));
    child_stop(kv);
}

/* Runs a shell command in which $0 is kv's port, and returns its output. */
static const char *run_with_port(const child *kv, const char *command)
{
    const char *port = strrchr(child_address(kv), ':') + 1;
    child *shell = child_spawn(STRINGS("sh", "-c", command, port), NULL);
    const int status = child_wait(shell);

    assert_string_equal(child_stderr(shell), "");
    assert_int_equal(status, 0);
    return child_stdout(shell);
}

TEST(redis_cli_holds_a_session)
{
    child *kv = kv_spawn(NULL);

    assert_string_equal(run_with_port(kv, "printf '%s\\n' ping 'set a \"b c\"' 'get a' 'incr n' "
                                          "'del a n' 'get a' | redis-cli -p $0 --no-raw"),
                        "PONG\nOK\n\"b c\"\n(integer) 1\n(integer) 2\n(nil)\n");
    assert_holds(run_with_port(kv, "seq 5000 | sed 's/.*/SET key& &/' | redis-cli -p $0 --pipe"),
                 "errors: 0, replies: 5000");
    assert_string_equal(run_with_port(kv, "redis-cli -p $0 get key4321"), "4321\n");
    assert_string_equal(run_with_port(kv, "redis-cli -p $0 del $(seq -f key%g 6000)"), "5000\n");
    child_stop(kv);
}

TEST(redis_benchmark_runs_without_a_warning)
{
    child *kv = kv_spawn(NULL);

    assert_holds(run_with_port(kv, "exec redis-benchmark -p $0 --csv -c 8 -n 32000 -P 32 "
                                   "-t ping_inline,ping_mbulk,set,get,incr"),
                 "\"INCR\"");
    kv_ask(kv_connect(kv), "GET counter:__rand_int__\r\n", "$5\r\n32000\r\n");
    child_stop(kv);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(commands_answer_as_redis_does),
        GUARDED(incr_takes_whole_numbers_only),
        GUARDED(incr_stores_each_number_that_it_answers),
        GUARDED(values_grow_and_shrink_up_to_the_limit),
        GUARDED(many_keys_survive_growth_replacement_and_deletion),
        GUARDED(no_client_sees_a_del_half_done),
        GUARDED(a_command_past_the_limit_is_told_why),
        GUARDED(a_pipeline_may_be_split_anywhere),
        GUARDED(each_command_of_a_mixed_pipeline_is_read_afresh),
        GUARDED(nothing_runs_after_a_broken_frame_or_http),
        GUARDED(a_command_that_eof_cuts_short_is_reported_and_not_run),
        GUARDED(a_pipeline_of_large_replies_waits_for_its_reader),
        GUARDED(redis_cli_holds_a_session),
        GUARDED(redis_benchmark_runs_without_a_warning),
    };
    return RUN_SUITE(tests);
}
