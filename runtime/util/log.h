/* A runtime's log: one printable line at a time, to standard error or the program's callback.
 * A line that standard error cannot take at once is dropped and counted. */
#ifndef RUNTIME_UTIL_LOG_H
#define RUNTIME_UTIL_LOG_H

#include <lull/config.h>

#include <pthread.h>

enum { LOG_LINE_MAX = 1024, LOG_LINES_PER_SECOND = 50 };

struct log {
    pthread_mutex_t lock;
    lull_log_level level;
    lull_log_fn *callback; /* NULL: standard error */
    void *arg;
    uint64_t (*now)(void);
    uint64_t window_began_ns, wait_until_ns;
    unsigned lines_in_window, suppressed;
};

void log_init(struct log *log, const lull_config *config, uint64_t (*now)(void));
void log_destroy(struct log *log);

/* Lets the lines of the next `total_ns` wait until then for room in standard error. It is for the
 * last lines, once no loop is left to be held up. */
void log_allow_waiting(struct log *log, uint64_t total_ns);

const char *log_level_name(lull_log_level level);

/* Rate-limited, for lines that a peer can provoke. */
__attribute__((format(printf, 3, 4))) void log_line(struct log *log, lull_log_level level,
                                                    const char *format, ...);

/* Not rate-limited, for lines whose number the runtime bounds itself. */
__attribute__((format(printf, 3, 4))) void log_always(struct log *log, lull_log_level level,
                                                      const char *format, ...);

#endif
