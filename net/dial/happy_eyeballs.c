#include "net/dial/happy_eyeballs.h"

#include "net/address/socket_options.h"
#include "net/conn/drive.h"
#include "net/dns/dns.h"
#include "net/listen/admission.h"
#include "net/socket/close.h"
#include "runtime/driver/op.h"
#include "runtime/memory/alloc.h"

#include <errno.h>
#include <string.h>

#define RESOLUTION_DELAY_NS LULL_MS(50)
#define ATTEMPT_DELAY_NS LULL_MS(250)
#define FIRST_UNIX_RETRY_NS LULL_MS(1)
#define LONGEST_UNIX_RETRY_NS LULL_MS(100)

struct attempt {
    struct op op;
    enum op_state op_state; /* never idle: its completion frees it */
    struct list link;
    struct eyeballs *eyeballs;
    int fd;
    struct address address;
};

struct eyeballs {
    lull_conn *conn;
    struct target *target;
    struct list attempts;
    struct internal_timer timer;
    uint64_t next_attempt_ns;  /* 0: at once */
    uint64_t patience_ends_ns; /* for the answer of the family that leads; 0: it has not begun */
    uint64_t unix_retry_ns;
    unsigned tried[DNS_FAMILIES];
    enum dns_family lead, turn;
    bool stopped;
    int error; /* the most telling so far, and the address that gave it */
    struct address failed;
    struct lookup lookup;
};

static bool is_named(const struct eyeballs *eyeballs)
{
    return eyeballs->target->address.len == 0;
}

static unsigned total_tried(const struct eyeballs *eyeballs)
{
    return eyeballs->tried[DNS_IPV6] + eyeballs->tried[DNS_IPV4];
}

static void free_if_over(struct eyeballs *eyeballs)
{
    if (!eyeballs->stopped || !list_empty(&eyeballs->attempts))
        return;
    eyeballs->target->eyeballs = NULL;
    mem_free(eyeballs);
}

void eyeballs_stop(struct eyeballs *eyeballs)
{
    lull_worker *worker = conn_worker(eyeballs->conn);
    if (eyeballs->stopped)
        return;
    eyeballs->stopped = true;
    dns_abandon(&eyeballs->lookup);
    internal_timer_stop(worker, &eyeballs->timer);
    list_each (link, &eyeballs->attempts) {
        struct attempt *attempt = container_of(link, struct attempt, link);
        attempt->op_state = op_cancel(worker->driver, &attempt->op, attempt->op_state);
    }
    free_if_over(eyeballs);
}

static void succeed(struct eyeballs *eyeballs, int fd, int family)
{
    struct conn_set *set = conn_set(eyeballs->conn);
    if (family == AF_INET && eyeballs->lead == DNS_IPV6 && eyeballs->tried[DNS_IPV6])
        history_note(&set->history, eyeballs->target->peer, set->worker->now());
    const char *tls_name = conn_handler(eyeballs->conn)->tls_name;
    drive_connected(eyeballs->conn, fd, tls_name ? tls_name : eyeballs->target->host);
    eyeballs_stop(eyeballs);
}

/* These say only that this host has no way to that family, as is common for IPv6. */
static bool is_vague(int error)
{
    return error == -ENETUNREACH || error == -EAFNOSUPPORT || error == -EADDRNOTAVAIL;
}

static void note_failure(struct eyeballs *eyeballs, const struct address *address, int error)
{
    eyeballs->next_attempt_ns = 0;
    if ((eyeballs->error && is_vague(error)) || descriptors_ran_out(eyeballs->error))
        return;
    eyeballs->error = error;
    eyeballs->failed = *address;
}

static void fail(struct eyeballs *eyeballs)
{
    lull_conn *conn = eyeballs->conn;
    const char *peer = eyeballs->target->peer;
    const unsigned tried = total_tried(eyeballs);
    const int error = eyeballs->error ? eyeballs->error : eyeballs->lookup.answer.error;
    const char *why = eyeballs->error ? strerrordesc_np(-error) : eyeballs->lookup.answer.reason;
    if (eyeballs->target->postpone(conn, error, why)) {
        eyeballs_stop(eyeballs);
        return;
    }
    char address[LULL_ADDRESS_MAX];
    address_format(&eyeballs->failed, address);
    if (!eyeballs->error || !is_named(eyeballs))
        conn_explain(conn, "cannot connect to %s: %s", peer, why);
    else if (tried == 1)
        conn_explain(conn, "cannot connect to %s at %s: %s", peer, address, why);
    else
        conn_explain(conn, "cannot connect to %s: all %u of its addresses failed, such as %s: %s",
                     peer, tried, address, why);
    close_now(conn, error);
    eyeballs_stop(eyeballs);
}

/* With nobody listening on a port of this host, the kernel may pick that very port to dial from.
 * TCP then connects the socket to itself, which would echo all it sends and keep the server out. */
static bool met_itself(const struct attempt *attempt)
{
    const struct kernel *kernel = conn_kernel(attempt->eyeballs->conn);
    struct address near = {0}, far = {0};
    return !kernel->local_address(attempt->fd, &near.storage, &near.len) &&
           address_port(&near) == address_port(&attempt->address) &&
           !kernel->peer_address(attempt->fd, &far.storage, &far.len) && address_equal(&near, &far);
}

static void on_connect(struct op *op, const struct completion *completion)
{
    struct attempt *attempt = container_of(op, struct attempt, op);
    struct eyeballs *eyeballs = attempt->eyeballs;
    lull_conn *conn = eyeballs->conn;
    struct driver *driver = conn_worker(conn)->driver;
    const int fd = attempt->fd, family = attempt->address.storage.ss_family;
    const int result = completion->result;
    const int error = !result && met_itself(attempt) ? -ECONNREFUSED : result;
    if (error)
        note_failure(eyeballs, &attempt->address, error);
    list_unlink(&attempt->link);
    mem_free(attempt);
    if (!error && !eyeballs->stopped && conn_is_dialling(conn)) {
        succeed(eyeballs, fd, family);
        return;
    }
    /* A cancelled attempt may have got through. Its peer must not see an empty, whole stream. */
    driver->call->forget(driver, fd);
    (result && result != -ECANCELED ? conn_kernel(conn)->close : conn_kernel(conn)->reset)(fd);
    conn_touch(conn);
    free_if_over(eyeballs);
}

static int open_socket(const lull_conn *conn, int family)
{
    const struct kernel *kernel = conn_kernel(conn);
    const int fd = admission_open_socket(conn_worker(conn)->runtime, family);
    const int error =
        fd < 0 ? 0 : options_apply(kernel, fd, family, SOCK_STREAM, conn_handler(conn));
    if (error)
        kernel->close(fd);
    return error ? error : fd;
}

/* False if there was no descriptor for it. */
static bool start_attempt(struct eyeballs *eyeballs, const struct address *address)
{
    struct driver *driver = conn_worker(eyeballs->conn)->driver;
    struct attempt *attempt = mem_alloc(sizeof *attempt);
    const int fd = attempt ? open_socket(eyeballs->conn, address->storage.ss_family) : -ENOMEM;
    if (fd < 0) {
        mem_free(attempt);
        note_failure(eyeballs, address, fd);
        return !descriptors_ran_out(fd);
    }
    *attempt = (struct attempt){.op.complete = on_connect,
                                .op_state = OP_ARMED,
                                .eyeballs = eyeballs,
                                .fd = fd,
                                .address = *address};
    list_append(&eyeballs->attempts, &attempt->link);
    driver->call->connect(driver, &attempt->op, fd, (const struct sockaddr *)&address->storage,
                          address->len);
    return true;
}

static bool has_untried(const struct eyeballs *eyeballs, enum dns_family family)
{
    return eyeballs->tried[family] < eyeballs->lookup.answer.of[family].count;
}

static enum dns_family other(enum dns_family family)
{
    return family == DNS_IPV6 ? DNS_IPV4 : DNS_IPV6;
}

/* When the next address may be tried, given that there is one. */
static uint64_t next_due_ns(struct eyeballs *eyeballs, uint64_t now_ns)
{
    if (total_tried(eyeballs) || !eyeballs->lookup.answer.of[eyeballs->lead].awaited)
        return eyeballs->next_attempt_ns;
    if (!eyeballs->patience_ends_ns)
        eyeballs->patience_ends_ns = now_ns + RESOLUTION_DELAY_NS;
    return eyeballs->patience_ends_ns;
}

static void try_addresses(struct eyeballs *eyeballs)
{
    lull_worker *worker = conn_worker(eyeballs->conn);
    while (has_untried(eyeballs, DNS_IPV6) || has_untried(eyeballs, DNS_IPV4)) {
        const uint64_t now_ns = worker->now(), due_ns = next_due_ns(eyeballs, now_ns);
        if (now_ns < due_ns) {
            internal_timer_start(worker, &eyeballs->timer, due_ns);
            return;
        }
        const enum dns_family family =
            has_untried(eyeballs, eyeballs->turn) ? eyeballs->turn : other(eyeballs->turn);
        struct address address;
        dns_address(&address, &eyeballs->lookup.answer, family, eyeballs->tried[family]++,
                    eyeballs->target->port);
        eyeballs->turn = other(family);
        eyeballs->next_attempt_ns = now_ns + ATTEMPT_DELAY_NS;
        /* The attempts under way may never end, so this address must not be passed over. */
        if (!start_attempt(eyeballs, &address) && !list_empty(&eyeballs->attempts)) {
            eyeballs->tried[family]--;
            eyeballs->next_attempt_ns = now_ns + ATTEMPT_DELAY_NS;
        }
    }
    internal_timer_stop(worker, &eyeballs->timer);
}

void eyeballs_advance(struct eyeballs *eyeballs)
{
    if (eyeballs->stopped || address_is_unix(&eyeballs->target->address))
        return;
    try_addresses(eyeballs);
    if (list_empty(&eyeballs->attempts) && !wheel_started(&eyeballs->timer.node) &&
        !dns_awaited(&eyeballs->lookup.answer))
        fail(eyeballs);
}

static void on_timer(struct internal_timer *timer)
{
    conn_touch(container_of(timer, struct eyeballs, timer)->conn);
}

static void on_answer(struct lookup *lookup)
{
    conn_touch(container_of(lookup, struct eyeballs, lookup)->conn);
}

/* A Unix socket connects at once or not at all. A full backlog gives EAGAIN, and no event tells of
 * room, so it is tried again until the connect timeout, as TCP would. */
static void try_unix(struct internal_timer *timer)
{
    struct eyeballs *eyeballs = container_of(timer, struct eyeballs, timer);
    lull_conn *conn = eyeballs->conn;
    const struct address *address = &eyeballs->target->address;
    if (!conn_is_dialling(conn))
        return;
    const int fd = open_socket(conn, AF_UNIX);
    const int error = fd < 0 ? fd
                             : conn_kernel(conn)->connect_now(
                                   fd, (const struct sockaddr *)&address->storage, address->len);
    if (!error) {
        succeed(eyeballs, fd, AF_UNIX);
        return;
    }
    if (fd >= 0)
        conn_kernel(conn)->close(fd);
    if (error != -EAGAIN) {
        note_failure(eyeballs, address, error);
        fail(eyeballs);
        return;
    }
    eyeballs->unix_retry_ns =
        min_u64(max_u64(2 * eyeballs->unix_retry_ns, FIRST_UNIX_RETRY_NS), LONGEST_UNIX_RETRY_NS);
    internal_timer_start(conn_worker(conn), timer,
                         conn_worker(conn)->now() + eyeballs->unix_retry_ns);
}

void eyeballs_begin(lull_conn *conn, struct target *target)
{
    struct eyeballs *eyeballs = target->eyeballs = mem_alloc(sizeof *eyeballs);
    if (!eyeballs) {
        close_now(conn, -ENOMEM);
        return;
    }
    *eyeballs = (struct eyeballs){.conn = conn, .target = target, .timer.fire = on_timer};
    list_init(&eyeballs->attempts);
    if (is_named(eyeballs)) {
        if (history_has(&conn_set(conn)->history, target->peer, conn_worker(conn)->now()))
            eyeballs->lead = eyeballs->turn = DNS_IPV4;
        dns_lookup(&eyeballs->lookup, conn_worker(conn), target->host, on_answer);
    } else if (address_is_unix(&target->address)) {
        /* Not from here: a connection must not open in the middle of being reconciled. */
        eyeballs->timer.fire = try_unix;
        internal_timer_start(conn_worker(conn), &eyeballs->timer, 0);
    } else {
        start_attempt(eyeballs, &target->address);
    }
}
