#include "tests/support/thread.h"

#include "tests/support/guard.h"

#include <pthread.h>
#include <stdatomic.h>

struct test_thread {
    pthread_t handle;
    void (*body)(void *arg);
    void *arg;
    atomic_bool wanted; /* cleared by thread_join(); publishes nothing else */
};

static _Thread_local test_thread *current;

static void *run(void *arg)
{
    current = arg;
    current->body(current->arg);
    return NULL;
}

static void join_at_end(void *arg)
{
    thread_join(arg);
}

test_thread *thread_start(void (*body)(void *arg), void *arg)
{
    test_thread *thread = guard_alloc(sizeof *thread);
    thread->body = body;
    thread->arg = arg;
    thread->wanted = true;
    assert_int_equal(pthread_create(&thread->handle, NULL, run, thread), 0);
    guard_defer(join_at_end, thread);
    return thread;
}

bool thread_is_wanted(void)
{
    return current->wanted;
}

void thread_join(test_thread *thread)
{
    if (atomic_exchange(&thread->wanted, false))
        pthread_join(thread->handle, NULL);
}
