#include "runtime/util/log.h"

#include "runtime/util/stderr.h"
#include "runtime/util/text.h"

#include <errno.h>
#include <stdio.h>

enum { PREFIX_MAX = 16, TURN_LINES = 8 };

struct line {
    lull_log_level level;
    unsigned stands_for; /* lines that are lost if this one is */
    char text[LOG_LINE_MAX];
};

/* A thread's hold on a log's lock. Lines that the callback provokes wait here until it returns, so
 * that it is never entered twice; their number is bounded, so that it cannot feed itself. */
struct turn {
    struct log *log;
    struct turn *outer;
    unsigned count;
    struct line lines[TURN_LINES];
};

static _Thread_local struct turn *innermost;

const char *log_level_name(lull_log_level level)
{
    static const char *const names[] = {"off", "error", "warn", "info", "debug"};

    return names[level];
}

static bool to_stderr(const struct log *log, const struct line *line, uint64_t until_ns)
{
    char whole[PREFIX_MAX + LOG_LINE_MAX];
    int len =
        snprintf(whole, sizeof whole, "lull: %s: %s\n", log_level_name(line->level), line->text);

    return len > 0 && stderr_write(whole, (size_t)len, log->now, until_ns);
}

static bool within_rate(struct log *log)
{
    uint64_t now_ns = log->now();

    if (now_ns - log->window_began_ns >= LULL_SECONDS(1)) {
        log->window_began_ns = now_ns;
        log->lines_in_window = 0;
    }
    if (log->lines_in_window == LOG_LINES_PER_SECOND)
        return false;
    log->lines_in_window++;
    return true;
}

static void add_suppressed_count(struct turn *turn)
{
    struct log *log = turn->log;

    if (log->suppressed == 0)
        return;
    struct line *line = &turn->lines[turn->count++];
    struct text text = text_over(line->text, sizeof line->text);
    line->level = log->level < LULL_LOG_WARN ? log->level : LULL_LOG_WARN;
    text_add(&text, "log lines suppressed: %u", log->suppressed);
    line->stands_for = log->suppressed;
    log->suppressed = 0;
}

static void add_line(struct turn *turn, const struct line *line, bool limited)
{
    if (turn->count == TURN_LINES || (limited && !within_rate(turn->log))) {
        turn->log->suppressed++;
        return;
    }
    if (turn->count == 0)
        add_suppressed_count(turn);
    turn->lines[turn->count++] = *line;
}

/* From inside another log's callback, waiting for the lock could close a cycle. */
static bool begin_turn(struct turn *turn, struct log *log)
{
    if ((innermost ? pthread_mutex_trylock(&log->lock) : pthread_mutex_lock(&log->lock)) != 0)
        return false;
    turn->log = log;
    turn->outer = innermost;
    turn->count = 0;
    return true;
}

static void end_turn(struct turn *turn)
{
    struct log *log = turn->log;

    innermost = turn;
    for (unsigned i = 0; i < turn->count; i++) {
        const struct line *line = &turn->lines[i];

        if (log->callback)
            log->callback(log->arg, line->level, line->text);
        else if (!to_stderr(log, line, log->wait_until_ns))
            log->suppressed += line->stands_for;
    }
    innermost = turn->outer;
    pthread_mutex_unlock(&log->lock);
}

static void deliver(struct log *log, const struct line *line, bool limited)
{
    struct turn turn;

    for (struct turn *held = innermost; held; held = held->outer) {
        if (held->log == log) {
            add_line(held, line, limited);
            return;
        }
    }
    if (!begin_turn(&turn, log)) {
        to_stderr(log, line, 0);
        return;
    }
    add_line(&turn, line, limited);
    end_turn(&turn);
}

__attribute__((format(printf, 4, 0))) static void
emit(struct log *log, lull_log_level level, bool limited, const char *format, va_list args)
{
    if (level > log->level)
        return;

    int saved_errno = errno;
    struct line line = {.level = level, .stands_for = 1};
    struct text text = text_over(line.text, sizeof line.text);

    text_addv(&text, format, args);
    deliver(log, &line, limited);
    errno = saved_errno;
}

void log_init(struct log *log, const lull_config *config, uint64_t (*now)(void))
{
    *log = (struct log){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .level = config->log_level,
        .callback = config->log,
        .arg = config->log_arg,
        .now = now,
        .window_began_ns = now(),
    };
}

void log_destroy(struct log *log)
{
    int saved_errno = errno;
    struct turn turn;

    if (begin_turn(&turn, log)) {
        add_suppressed_count(&turn);
        end_turn(&turn);
    }
    pthread_mutex_destroy(&log->lock);
    errno = saved_errno;
}

void log_allow_waiting(struct log *log, uint64_t total_ns)
{
    struct turn turn;

    if (begin_turn(&turn, log)) {
        log->wait_until_ns = log->now() + total_ns;
        end_turn(&turn);
    }
}

void log_line(struct log *log, lull_log_level level, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    emit(log, level, true, format, args);
    va_end(args);
}

void log_always(struct log *log, lull_log_level level, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    emit(log, level, false, format, args);
    va_end(args);
}
