/* One driver on the test's own thread, with no runtime above it. */
#ifndef TESTS_SUPPORT_DRIVER_RIG_H
#define TESTS_SUPPORT_DRIVER_RIG_H

#include "runtime/driver/kernel.h"
#include "tests/support/suite.h"

enum { RIG_BUFFERS = 16, RIG_BUFFER_SIZE = 4096, RIG_MAX_SOCKETS = 256 };

/* What the far side of a test needs beyond struct kernel. Reads and writes do not wait. */
typedef struct {
    void (*begin)(void);
    int (*write)(int fd, const void *data, size_t len);
    int (*read)(int fd, void *out, size_t most);
    void (*nap)(void);
} far_side;

extern const far_side real_far_side;

typedef struct {
    const char *name;
    const struct kernel *kernel;
    lull_backend backend;
    const far_side *far;
} driver_kind;

typedef struct {
    struct driver *driver;
    const struct driver_calls *call;
    const struct kernel *kernel;
    const far_side *far;
    int sockets[RIG_MAX_SOCKETS];
    unsigned socket_count;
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

/* The two ends of a stream: the driver's, and the test's. */
typedef struct {
    int near, far;
} stream_ends;

/* 0, or why that driver cannot be had here, which leaves a sentence. */
int driver_kind_check(const driver_kind *kind);

/* When the test ends, whatever is pending is cancelled and the driver is closed. */
driver_rig *driver_rig_open(const driver_kind *kind);

record *record_new(driver_rig *rig);

/* Skips a test that is about real descriptors, if these are simulated. */
void rig_needs_real_descriptors(const driver_rig *rig);

/* The family is AF_INET or AF_UNIX. These sockets are closed when the test ends, or earlier by
 * rig_close() or rig_reset(). */
int rig_socket(driver_rig *rig, int family);
int rig_bind(driver_rig *rig, int family);
int rig_listen(driver_rig *rig, int family);
int rig_connect(driver_rig *rig, int listener);
int rig_accept(driver_rig *rig, int listener);
stream_ends rig_pair(driver_rig *rig, int family);
void rig_close(driver_rig *rig, int fd);
void rig_reset(driver_rig *rig, int fd);

/* Writes that part of the pattern. */
void rig_say(driver_rig *rig, int fd, uint64_t offset, size_t len);

/* Reads the pattern from `offset` on, until it has `most` bytes or the stream ends. */
client_stream rig_hear(driver_rig *rig, int fd, uint64_t offset, uint64_t most);

/* Lets the network work, without the driver, until the condition holds. */
#define NAP_UNTIL(rig, condition)                                                                  \
    do {                                                                                           \
        const uint64_t nap_limit_ns = (rig)->kernel->now() + LULL_SECONDS(WAIT_LIMIT_S);           \
        while (!(condition)) {                                                                     \
            (rig)->far->nap();                                                                     \
            if ((rig)->kernel->now() >= nap_limit_ns)                                              \
                fail_msg("it never came about that %s", #condition);                               \
        }                                                                                          \
    } while (0)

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
