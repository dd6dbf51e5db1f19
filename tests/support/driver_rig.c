#include "tests/support/driver_rig.h"

#include <fcntl.h>
#include <sys/eventfd.h>

static int open_driver(driver_rig *rig, const driver_kind *kind)
{
    const lull_config config = {.backend = kind->backend,
                                .ring_entries = 64,
                                .recv_buffers = RIG_BUFFERS,
                                .recv_buffer_size = RIG_BUFFER_SIZE,
                                .log_level = LULL_LOG_INFO};
    rig->kernel = kind->kernel;
    rig->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    log_init(&rig->log, &config, kind->kernel->now);
    const int error = kind->kernel->open_driver(&rig->driver, &config, &rig->log, rig->wake_fd);
    if (error)
        return error;
    rig->call = rig->driver->call;
    rig->call->attach(rig->driver);
    return 0;
}

static void close_driver(void *arg)
{
    driver_rig *rig = arg;
    if (rig->driver) {
        rig->call->cancel_all(rig->driver);
        while (rig->call->pending(rig->driver))
            driver_turn(rig, NEVER);
        rig->call->close(rig->driver);
    }
    log_destroy(&rig->log);
    close(rig->wake_fd);
}

int driver_kind_check(const driver_kind *kind)
{
    driver_rig rig = {0};
    const int error = open_driver(&rig, kind);
    close_driver(&rig);
    return error;
}

driver_rig *driver_rig_open(const driver_kind *kind)
{
    driver_rig *rig = guard_alloc(sizeof *rig);
    guard_defer(close_driver, rig);
    if (open_driver(rig, kind))
        fail_msg("%s", lull_error());
    return rig;
}

static void on_completion(struct op *op, const struct completion *completion)
{
    record *operation = container_of(op, record, op);
    CHECK(operation->rig->dispatching);
    operation->completions++;
    operation->ends += !completion->more;
    operation->result = completion->result;
    if (completion->lease && completion->result > 0) {
        CHECK_EQUAL(completion->lease->len, completion->result);
        CHECK(
            pattern_matches(completion->lease->data, operation->received, completion->lease->len));
        operation->received += completion->lease->len;
    }
    if (operation->then)
        operation->then(operation, completion);
}

record *record_new(driver_rig *rig)
{
    record *operation = guard_alloc(sizeof *operation);
    operation->op.complete = on_completion;
    operation->rig = rig;
    return operation;
}

stream_ends ends_over_tcp(void)
{
    const peer *listener = peer_listen();
    const int far = client_connect(listener->address);
    return (stream_ends){peer_accept(listener), far};
}

stream_ends ends_over_unix(void)
{
    int fds[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds), 0);
    return (stream_ends){guard_fd(fds[0]), guard_fd(fds[1])};
}

void renumber(int source, int fd)
{
    assert_int_equal(dup3(source, fd, O_CLOEXEC), fd);
}

unsigned driver_turn(driver_rig *rig, uint64_t until_ns)
{
    if (!rig->call->poll(rig->driver))
        rig->call->sleep(rig->driver, rig->kernel->now(), until_ns);
    rig->dispatching = true;
    const unsigned count = rig->call->dispatch(rig->driver);
    rig->dispatching = false;
    return count;
}

unsigned driver_idle(driver_rig *rig)
{
    unsigned turns = 0;
    for (const uint64_t until_ns = rig->kernel->now() + LULL_MS(5); rig->kernel->now() < until_ns;
         turns++)
        driver_turn(rig, until_ns);
    return turns;
}

int record_await(record *operation)
{
    const unsigned before = operation->ends;
    TURN_UNTIL(operation->rig, operation->ends > before);
    assert_int_equal(operation->ends, before + 1);
    return operation->result;
}
