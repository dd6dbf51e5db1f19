/* A runtime's log: one printable line at a time, to standard error or the program's callback. */
#ifndef RUNTIME_LOG_H
#define RUNTIME_LOG_H

#include <lull/config.h>

#include <pthread.h>

enum { LOG_LINE_MAX = 1024, LOG_LINES_PER_SECOND = 50 };

struct log {
    pthread_mutex_t lock;
    lull_log_level level;
    lull_log_fn *sink;
    void *arg;
    uint64_t (*now)(void);
    uint64_t window_began_ns;
    unsigned lines_in_window, suppressed;
};

void log_init(struct log *log, const lull_config *config, uint64_t (*now)(void));
void log_destroy(struct log *log);

const char *log_level_name(lull_log_level level);

/* Rate-limited, for lines that a peer can provoke. */
__attribute__((format(printf, 3, 4))) void log_line(struct log *log, lull_log_level level,
                                                    const char *format, ...);

/* Never dropped, for lines whose number the runtime bounds itself. */
__attribute__((format(printf, 3, 4))) void log_always(struct log *log, lull_log_level level,
                                                      const char *format, ...);

#endif
