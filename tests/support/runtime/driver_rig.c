#include "tests/support/runtime/driver_rig.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/eventfd.h>

static int real_write(int fd, const void *data, size_t len)
{
    const ssize_t result = send(fd, data, len, MSG_DONTWAIT | MSG_NOSIGNAL);
    return result < 0 ? -errno : (int)result;
}

static int real_read(int fd, void *out, size_t most)
{
    const ssize_t result = recv(fd, out, most, MSG_DONTWAIT);
    return result < 0 ? -errno : (int)result;
}

static void real_nap(void)
{
    sleep_ns(LULL_US(100));
}

const far_side real_far_side = {NULL, real_write, real_read, real_nap};

static int open_driver(driver_rig *rig, const driver_kind *kind)
{
    const lull_config config = {.backend = kind->backend,
                                .ring_entries = 64,
                                .recv_buffers = RIG_BUFFERS,
                                .recv_buffer_size = RIG_BUFFER_SIZE,
                                .log_level = LULL_LOG_INFO};
    rig->kernel = kind->kernel;
    rig->far = kind->far;
    if (rig->far->begin)
        rig->far->begin();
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
    while (rig->socket_count)
        rig->kernel->close(rig->sockets[--rig->socket_count]);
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
    if (completion->buffer && completion->result > 0) {
        CHECK_EQUAL(completion->buffer->len, completion->result);
        CHECK(pattern_matches(completion->buffer->data, operation->received,
                              completion->buffer->len));
        operation->received += completion->buffer->len;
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

void rig_needs_real_descriptors(const driver_rig *rig)
{
    if (rig->far != &real_far_side)
        skip();
}

static int keep(driver_rig *rig, int fd)
{
    assert_true(fd >= 0 && rig->socket_count < RIG_MAX_SOCKETS);
    rig->kernel->set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1); /* which a Unix socket refuses */
    return rig->sockets[rig->socket_count++] = fd;
}

static int let_go(driver_rig *rig, int fd)
{
    for (unsigned i = 0; i < rig->socket_count; i++)
        if (rig->sockets[i] == fd)
            rig->sockets[i] = rig->sockets[--rig->socket_count];
    rig->call->forget(rig->driver, fd);
    return fd;
}

int rig_socket(driver_rig *rig, int family)
{
    return keep(rig, rig->kernel->socket(family, SOCK_STREAM));
}

/* A Unix socket that is bound to the family alone gets a free abstract name. */
int rig_bind(driver_rig *rig, int family)
{
    const struct sockaddr_in address = {(sa_family_t)family, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    const socklen_t len = family == AF_UNIX ? sizeof address.sin_family : sizeof address;
    const int fd = rig_socket(rig, family);
    assert_int_equal(rig->kernel->bind(fd, (const struct sockaddr *)&address, len), 0);
    return fd;
}

int rig_listen(driver_rig *rig, int family)
{
    const int fd = rig_bind(rig, family);
    assert_int_equal(rig->kernel->listen(fd), 0);
    return fd;
}

int rig_connect(driver_rig *rig, int listener)
{
    struct sockaddr_storage address;
    socklen_t len;
    assert_int_equal(rig->kernel->local_address(listener, &address, &len), 0);
    const int fd = rig_socket(rig, address.ss_family);
    const int error = rig->kernel->connect_now(fd, (const struct sockaddr *)&address, len);
    assert_true(!error || error == -EINPROGRESS);
    NAP_UNTIL(rig, rig->kernel->peer_address(fd, &address, &len) == 0);
    return fd;
}

int rig_accept(driver_rig *rig, int listener)
{
    int fd;
    NAP_UNTIL(rig, (fd = rig->kernel->accept_queued(listener)) != -EAGAIN);
    return keep(rig, fd);
}

stream_ends rig_pair(driver_rig *rig, int family)
{
    const int listener = rig_listen(rig, family), far = rig_connect(rig, listener);
    return (stream_ends){rig_accept(rig, listener), far};
}

void rig_close(driver_rig *rig, int fd)
{
    rig->kernel->close(let_go(rig, fd));
}

void rig_reset(driver_rig *rig, int fd)
{
    rig->kernel->reset(let_go(rig, fd));
}

void rig_say(driver_rig *rig, int fd, uint64_t offset, size_t len)
{
    char bytes[KIB(32)];
    for (size_t done = 0; done < len;) {
        const size_t step = min_u64(len - done, sizeof bytes);
        int result;
        pattern_fill(bytes, offset + done, step);
        NAP_UNTIL(rig, (result = rig->far->write(fd, bytes, step)) != -EAGAIN);
        assert_true(result > 0);
        done += (size_t)result;
    }
}

client_stream rig_hear(driver_rig *rig, int fd, uint64_t offset, uint64_t most)
{
    client_stream heard = {.intact = true};
    char bytes[KIB(32)];
    for (int result = 1; result > 0 && heard.bytes < most;) {
        const size_t step = min_u64(most - heard.bytes, sizeof bytes);
        NAP_UNTIL(rig, (result = rig->far->read(fd, bytes, step)) != -EAGAIN);
        const size_t len = result > 0 ? (size_t)result : 0;
        heard.intact &= pattern_matches(bytes, offset + heard.bytes, len);
        heard.bytes += len;
        heard.error = result < 0 ? result : 0;
    }
    return heard;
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
