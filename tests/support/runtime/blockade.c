#include "tests/support/runtime/blockade.h"

#include "tests/support/guard.h"
#include "tests/support/wait.h"

static void release(void *arg)
{
    ((blockade *)arg)->released = true;
}

blockade *blockade_new(void)
{
    blockade *made = guard_alloc(sizeof *made);
    guard_defer(release, made);
    return made;
}

void blockade_enter(void *arg)
{
    blockade *self = arg;
    self->entered = true;
    while (!self->released)
        sleep_ns(LULL_MS(1));
}

blockade *blockade_post(fixture *f, unsigned worker)
{
    lull_worker *target = fixture_worker(f, worker);
    blockade *made = blockade_new();
    assert_int_equal(lull_post(target, blockade_enter, made), 0);
    return made;
}

blockade *blockade_hold(fixture *f, unsigned worker)
{
    blockade *made = blockade_post(f, worker);
    WAIT_UNTIL(made->entered);
    return made;
}
