/* One driver on the test's own thread, with no runtime above it. */
#ifndef TESTS_SUPPORT_DRIVER_RIG_H
#define TESTS_SUPPORT_DRIVER_RIG_H

#include "runtime/kernel.h"
#include "tests/support/suite.h"

enum { RIG_BUFFERS = 16, RIG_BUFFER_SIZE = 4096 };

typedef struct {
    const char *name;
    const struct kernel *kernel;
    lull_backend backend;
} driver_kind;

typedef struct {
    struct driver *driver;
    const struct driver_calls *call;
    const struct kernel *kernel;
    struct log log;
    int wake_fd;
    bool dispatching;
} driver_rig;

/* An operation that keeps what its completions said. Received bytes must be the pattern. */
typedef struct record {
    struct op op;
    driver_rig *rig;
    unsigned completions, ends;
    int result; /* the latest */
    uint64_t received;
    void (*then)(struct record *, const struct completion *); /* if set, ends each completion */
    int fd;                                                   /* for `then` */
} record;

/* The two ends of a stream: the driver's, and a blocking one for the client_* calls. */
typedef struct {
    int near, far;
} stream_ends;

/* 0, or why that driver cannot be had here, which leaves a sentence. */
int driver_kind_check(const driver_kind *kind);

/* When the test ends, whatever is pending is cancelled and the driver is closed. */
driver_rig *driver_rig_open(const driver_kind *kind);

record *record_new(driver_rig *rig);

/* All of these descriptors are closed when the test ends. */
stream_ends ends_over_tcp(void);
stream_ends ends_over_unix(void);

/* Makes `fd` name what `source` does, which closes what it named before. */
void renumber(int source, int fd);

/* Polls, sleeps until `until_ns` if that found nothing, and dispatches. */
unsigned driver_turn(driver_rig *rig, uint64_t until_ns);

/* Takes turns until the condition holds. Sleeps last to the time limit, so a lost event fails. */
#define TURN_UNTIL(rig, condition)                                                                 \
    do {                                                                                           \
        const uint64_t turn_limit_ns = (rig)->kernel->now() + LULL_SECONDS(WAIT_LIMIT_S);          \
        while (!(condition)) {                                                                     \
            driver_turn(rig, turn_limit_ns);                                                       \
            if ((rig)->kernel->now() >= turn_limit_ns)                                             \
                fail_msg("no completion brought about %s", #condition);                            \
        }                                                                                          \
    } while (0)

/* Takes turns for a moment, for a wrong thing to happen in. Returns how many. */
unsigned driver_idle(driver_rig *rig);

/* Takes turns until the operation has ended once more, and returns its last result. */
int record_await(record *operation);

#endif
