/* runtime/driver/driver.h on the model of TCP. It does everything that the contract allows and a
 * kernel seldom does: completions out of order and late, short sends, multishots that end, buffers
 * that run out, a queue that fills, and cancels that lose the race. */
#ifndef TESTS_SIM_DRIVER_H
#define TESTS_SIM_DRIVER_H

#include "runtime/driver/kernel.h"

struct driver_hooks {
    /* Stands for the wait. It need not let any time pass, since a sleep may end early. */
    void (*on_sleep)(struct driver *driver, uint64_t until_ns);
    /* A send is cancelled, by itself or with everything else. */
    void (*on_send_cancelled)(int fd, bool with_all);
};

extern struct driver_hooks driver_hooks;

int driver_open(struct driver **out, const lull_config *config, struct log *log, int wake_fd);

/* Whether a sleep would end. */
bool driver_has_news(const struct driver *driver);

/* Over all drivers. */
bool driver_holds(const void *memory, size_t len);
bool driver_uses(int fd);

#endif
