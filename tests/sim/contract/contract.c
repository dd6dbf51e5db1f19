#include "tests/sim/contract/contract.h"

#include "tests/sim/system/driver.h"
#include "tests/sim/system/kernel.h"
#include "tests/sim/world.h"

driver_rig *rig;

/* As on loopback, nothing spends any time on the wire. */
static void settle(void)
{
    while (tcp_step())
        ;
}

static void on_sleep(struct driver *driver, uint64_t until_ns)
{
    for (;;) {
        world.next_ns = NEVER;
        settle();
        if (driver_has_news(driver) || reached(until_ns))
            return;
        REQUIRE(world.next_ns != NEVER, "the driver sleeps for good");
        world.now_ns = world.next_ns;
    }
}

static void begin(void)
{
    world_begin(1);
    tcp_begin(KIB(128));
    driver_hooks = (struct driver_hooks){.on_sleep = on_sleep};
}

static int write_far(int fd, const void *data, size_t len)
{
    const int result = tcp_write(kernel_end(fd), &(struct iovec){(void *)data, len}, 1, len, false);
    settle();
    return result;
}

static int read_far(int fd, void *out, size_t most)
{
    return tcp_read(kernel_end(fd), out, most);
}

static void nap(void)
{
    world.now_ns += LULL_MS(1);
    settle();
}

static const far_side simulated_far_side = {begin, write_far, read_far, nap};

static const driver_kind kinds[] = {
    {"epoll", &linux_kernel, LULL_BACKEND_EPOLL, &real_far_side},
    {"io_uring", &linux_kernel, LULL_BACKEND_IO_URING, &real_far_side},
    {"simulated", &sim_kernel, LULL_BACKEND_AUTO, &simulated_far_side},
};

static size_t kinds_begun;

int contract_set_up(void **state)
{
    const int result = guard_setup(state);
    rig = driver_rig_open(&kinds[kinds_begun - 1]);
    return result;
}

bool contract_next_driver(void)
{
    while (kinds_begun < COUNT_OF(kinds)) {
        const driver_kind *kind = &kinds[kinds_begun++];
        const bool missing = kind->backend == LULL_BACKEND_IO_URING && driver_kind_check(kind);
        print_message("The %s driver%s%s\n", kind->name, missing ? " is SKIPPED: " : "",
                      missing ? lull_error() : "");
        if (!missing)
            return true;
    }
    return false;
}
