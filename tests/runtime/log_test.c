#include "tests/support/suite.h"

#include "runtime/util/error.h"
#include "runtime/util/log.h"
#include "runtime/util/text.h"

#include <signal.h>
#include <sys/socket.h>

enum { THREADS = 4, LINES_EACH = 500 };

struct recorder {
    struct log log;
    struct log *relay; /* where the callback logs in turn */
    pthread_barrier_t *meeting;
    unsigned count, depth;
    char previous[LOG_LINE_MAX], last[LOG_LINE_MAX];
};

static uint64_t clock_ns;

static uint64_t fake_now(void)
{
    return clock_ns;
}

static void record(void *arg, lull_log_level level, const char *line)
{
    struct recorder *recorder = arg;

    CHECK_EQUAL(++recorder->depth, 1);
    recorder->count++;
    memcpy(recorder->previous, recorder->last, LOG_LINE_MAX);
    CHECK(memccpy(recorder->last, line, '\0', LOG_LINE_MAX) != NULL);
    if (recorder->meeting)
        pthread_barrier_wait(recorder->meeting);
    if (recorder->relay)
        log_always(recorder->relay, level, "relayed");
    if (recorder->meeting)
        pthread_barrier_wait(recorder->meeting);
    recorder->depth--;
}

static struct recorder *recorder_new(lull_log_level level)
{
    struct recorder *recorder = guard_alloc(sizeof *recorder);

    log_init(&recorder->log, &(lull_config){.log_level = level, .log = record, .log_arg = recorder},
             fake_now);
    return recorder;
}

TEST(the_level_filters_lines)
{
    struct recorder *warn = recorder_new(LULL_LOG_WARN);
    struct recorder *off = recorder_new(LULL_LOG_OFF);

    log_line(&warn->log, LULL_LOG_WARN, "kept %d", 1);
    log_always(&warn->log, LULL_LOG_INFO, "dropped");
    log_always(&off->log, LULL_LOG_ERROR, "dropped");
    assert_int_equal(warn->count, 1);
    assert_string_equal(warn->last, "kept 1");
    assert_int_equal(off->count, 0);
}

TEST(text_stays_text)
{
    struct recorder *recorder = recorder_new(LULL_LOG_INFO);

    log_line(&recorder->log, LULL_LOG_INFO, "%s%c", "a\n\033[2J\x7f caf\u00e9 \xc2\x9b \u2028 \xe2",
             0);
    assert_string_equal(recorder->last,
                        "a\\x0a\\x1b[2J\\x7f caf\u00e9 \\xc2\\x9b \\xe2\\x80\\xa8 \\xe2\\x00");
    log_line(&recorder->log, LULL_LOG_INFO, "%5000s", "end");
    assert_int_equal(strlen(recorder->last), LOG_LINE_MAX - 1);
    assert_string_equal(recorder->last + LOG_LINE_MAX - 5, " ...");
}

TEST(a_cut_splits_no_character_and_is_final)
{
    char buffer[8];
    struct text text = text_over(buffer, sizeof buffer);

    text_add(&text, "abc\u00e9de");
    assert_string_equal(buffer, "abc\u00e9de");
    text_add(&text, "f");
    text_add(&text, "g");
    assert_string_equal(buffer, "abc....");
}

TEST(a_flood_is_limited_and_counted)
{
    struct recorder *recorder = recorder_new(LULL_LOG_INFO);

    for (int i = 0; i < LOG_LINES_PER_SECOND + 7; i++)
        log_line(&recorder->log, LULL_LOG_WARN, "flood");
    assert_int_equal(recorder->count, LOG_LINES_PER_SECOND);
    log_always(&recorder->log, LULL_LOG_INFO, "summary");
    assert_string_equal(recorder->previous, "log lines suppressed: 7");
    assert_string_equal(recorder->last, "summary");

    clock_ns += LULL_SECONDS(1) - 1;
    log_line(&recorder->log, LULL_LOG_WARN, "too soon");
    clock_ns++;
    log_line(&recorder->log, LULL_LOG_WARN, "later");
    assert_string_equal(recorder->previous, "log lines suppressed: 1");
    assert_string_equal(recorder->last, "later");

    for (int i = 0; i < LOG_LINES_PER_SECOND + 1; i++)
        log_line(&recorder->log, LULL_LOG_WARN, "flood");
    log_destroy(&recorder->log);
    assert_string_equal(recorder->last, "log lines suppressed: 2");
}

static void log_many(void *log)
{
    for (int i = 0; i < LINES_EACH; i++)
        log_always(log, LULL_LOG_INFO, "line %d", i);
}

TEST(threads_enter_the_callback_one_at_a_time)
{
    struct recorder *recorder = recorder_new(LULL_LOG_INFO);
    test_thread *threads[THREADS];

    for (size_t i = 0; i < THREADS; i++)
        threads[i] = thread_start(log_many, &recorder->log);
    for (size_t i = 0; i < THREADS; i++)
        thread_join(threads[i]);
    assert_int_equal(recorder->count, THREADS * LINES_EACH);
}

TEST(a_callback_that_always_logs_is_not_reentered_and_ends)
{
    struct recorder *recorder = recorder_new(LULL_LOG_INFO);

    recorder->relay = &recorder->log;
    log_line(&recorder->log, LULL_LOG_INFO, "first");
    assert_in_range(recorder->count, 2, LOG_LINES_PER_SECOND);
    assert_string_equal(recorder->last, "relayed");
}

static void log_once(void *log)
{
    log_always(log, LULL_LOG_INFO, "once");
}

static void restore_stderr(void *saved)
{
    dup2(*(int *)saved, STDERR_FILENO);
}

/* Returns the far end of a socket that keeps each write apart. */
static int capture_stderr(void)
{
    int *saved = guard_alloc(sizeof *saved);
    int ends[2];

    *saved = guard_fd(dup(STDERR_FILENO));
    guard_defer(restore_stderr, saved);
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends), 0);
    dup2(guard_fd(ends[1]), STDERR_FILENO);
    return guard_fd(ends[0]);
}

static void expect_write(int fd, const char *line)
{
    char got[LOG_LINE_MAX] = "";

    assert_int_equal(read(fd, got, sizeof got - 1), strlen(line));
    assert_string_equal(got, line);
}

TEST(two_callbacks_that_log_to_each_other_do_not_deadlock)
{
    static pthread_barrier_t meeting;
    struct recorder *one = recorder_new(LULL_LOG_INFO);
    struct recorder *other = recorder_new(LULL_LOG_INFO);
    int captured = capture_stderr();

    pthread_barrier_init(&meeting, NULL, 2);
    one->meeting = other->meeting = &meeting;
    one->relay = &other->log;
    other->relay = &one->log;
    test_thread *thread = thread_start(log_once, &one->log);
    log_once(&other->log);
    thread_join(thread);
    expect_write(captured, "lull: info: relayed\n");
    expect_write(captured, "lull: info: relayed\n");
}

static void log_to_stderr(void)
{
    struct log log;

    log_init(&log, &(lull_config){.log_level = LULL_LOG_INFO}, fake_now);
    log_line(&log, LULL_LOG_WARN, "peer %s", "gone");
    log_destroy(&log);
}

TEST(stderr_gets_one_prefixed_write_a_line)
{
    int captured = capture_stderr();

    log_to_stderr();
    expect_write(captured, "lull: warn: peer gone\n");
}

static int log_to_a_closed_pipe(void *arg)
{
    sigset_t set;
    int ends[2];

    (void)arg;
    if (signal(SIGPIPE, SIG_DFL) == SIG_ERR || pipe(ends) != 0)
        return 1;
    close(ends[0]);
    dup2(ends[1], STDERR_FILENO);
    errno = EDOM;
    log_to_stderr();
    CHECK_EQUAL(errno, EDOM);
    pthread_sigmask(SIG_BLOCK, NULL, &set);
    CHECK(!sigismember(&set, SIGPIPE));

    sigaddset(&set, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    CHECK_EQUAL(raise(SIGPIPE), 0);
    log_to_stderr();
    sigpending(&set);
    CHECK(sigismember(&set, SIGPIPE));
    return 0;
}

TEST(a_closed_pipe_neither_raises_sigpipe_nor_takes_the_programs)
{
    assert_int_equal(child_wait(child_fork(log_to_a_closed_pipe, NULL)), 0);
}

static void fail_elsewhere(void *arg)
{
    (void)arg;
    CHECK(*lull_error() == '\0');
    error_set(-EIO, "elsewhere");
}

TEST(an_error_sentence_is_the_threads_own_and_keeps_its_cause)
{
    assert_int_equal(error_set_errno(-EADDRINUSE, "cannot bind"), -EADDRINUSE);
    assert_int_equal(error_set(-EIO, "listener: %s", lull_error()), -EIO);
    thread_join(thread_start(fail_elsewhere, NULL));
    assert_string_equal(lull_error(), "listener: cannot bind: Address already in use");

    error_set_errno(-EADDRINUSE, "%5000s", "");
    assert_holds(lull_error(), "...: Address already in use");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(the_level_filters_lines),
        GUARDED(text_stays_text),
        GUARDED(a_cut_splits_no_character_and_is_final),
        GUARDED(a_flood_is_limited_and_counted),
        GUARDED(threads_enter_the_callback_one_at_a_time),
        GUARDED(a_callback_that_always_logs_is_not_reentered_and_ends),
        GUARDED(two_callbacks_that_log_to_each_other_do_not_deadlock),
        GUARDED(stderr_gets_one_prefixed_write_a_line),
        GUARDED(a_closed_pipe_neither_raises_sigpipe_nor_takes_the_programs),
        GUARDED(an_error_sentence_is_the_threads_own_and_keeps_its_cause),
    };

    return RUN_SUITE(tests);
}
