#include "net/dial/happy_eyeballs.h"

#include "net/address/socket_options.h"
#include "net/conn/close.h"
#include "net/dns/dns.h"
#include "net/listen/admission.h"
#include "runtime/memory/alloc.h"

#include <errno.h>
#include <string.h>

#define RESOLUTION_DELAY_NS LULL_MS(50)
#define ATTEMPT_DELAY_NS LULL_MS(250)
#define FIRST_UNIX_RETRY_NS LULL_MS(1)
#define LONGEST_UNIX_RETRY_NS LULL_MS(100)

struct attempt {
    struct op op;
    struct list link;
    struct race *race;
    int fd;
    struct address address;
};

struct race {
    lull_conn *conn;
    struct target *target;
    struct list attempts;
    struct internal_timer alarm;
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

static bool is_named(const struct race *race)
{
    return race->target->address.len == 0;
}

static unsigned total_tried(const struct race *race)
{
    return race->tried[DNS_IPV6] + race->tried[DNS_IPV4];
}

static void free_if_over(struct race *race)
{
    if (!race->stopped || !list_empty(&race->attempts))
        return;
    race->target->race = NULL;
    mem_free(race);
}

void race_stop(struct race *race)
{
    lull_worker *worker = conn_worker(race->conn);
    if (race->stopped)
        return;
    race->stopped = true;
    dns_abandon(&race->lookup);
    internal_timer_stop(worker, &race->alarm);
    list_each (link, &race->attempts)
        worker->driver->call->cancel(worker->driver, &container_of(link, struct attempt, link)->op);
    free_if_over(race);
}

static void win(struct race *race, int fd, int family)
{
    struct conn_set *set = race->conn->terms->set;
    if (family == AF_INET && race->lead == DNS_IPV6 && race->tried[DNS_IPV6])
        history_note(&set->history, race->target->peer, set->worker->now());
    const char *tls_name = conn_handler(race->conn)->tls_name;
    conn_connected(race->conn, fd, tls_name ? tls_name : race->target->host);
    race_stop(race);
}

/* These say only that this host has no way to that family, as is common for IPv6. */
static bool is_vague(int error)
{
    return error == -ENETUNREACH || error == -EAFNOSUPPORT || error == -EADDRNOTAVAIL;
}

static void note_failure(struct race *race, const struct address *address, int error)
{
    race->next_attempt_ns = 0;
    if ((race->error && is_vague(error)) || descriptors_ran_out(race->error))
        return;
    race->error = error;
    race->failed = *address;
}

static void lose(struct race *race)
{
    lull_conn *conn = race->conn;
    const char *peer = race->target->peer;
    const unsigned tried = total_tried(race);
    const int error = race->error ? race->error : race->lookup.answer.error;
    const char *why = race->error ? strerrordesc_np(-error) : race->lookup.answer.reason;
    if (race->target->postpone(conn, error, why)) {
        race_stop(race);
        return;
    }
    char address[LULL_ADDRESS_MAX];
    address_format(&race->failed, address);
    if (!race->error || !is_named(race))
        conn_explain(conn, "cannot connect to %s: %s", peer, why);
    else if (tried == 1)
        conn_explain(conn, "cannot connect to %s at %s: %s", peer, address, why);
    else
        conn_explain(conn, "cannot connect to %s: all %u of its addresses failed, such as %s: %s",
                     peer, tried, address, why);
    close_abruptly(conn, error);
    race_stop(race);
}

/* With nobody listening on a port of this host, the kernel may pick that very port to dial from.
 * TCP then connects the socket to itself, which would echo all it sends and keep the server out. */
static bool met_itself(const struct attempt *attempt)
{
    const struct kernel *kernel = conn_kernel(attempt->race->conn);
    struct address near = {0}, far = {0};
    return !kernel->local_address(attempt->fd, &near.storage, &near.len) &&
           address_port(&near) == address_port(&attempt->address) &&
           !kernel->peer_address(attempt->fd, &far.storage, &far.len) && address_equal(&near, &far);
}

static void on_connect(struct op *op, const struct completion *completion)
{
    struct attempt *attempt = container_of(op, struct attempt, op);
    struct race *race = attempt->race;
    lull_conn *conn = race->conn;
    struct driver *driver = conn_worker(conn)->driver;
    const int fd = attempt->fd, family = attempt->address.storage.ss_family;
    const int result = completion->result;
    const int error = !result && met_itself(attempt) ? -ECONNREFUSED : result;
    if (error)
        note_failure(race, &attempt->address, error);
    list_unlink(&attempt->link);
    mem_free(attempt);
    if (!error && !race->stopped && conn->life == LIFE_DIALLING) {
        win(race, fd, family);
        return;
    }
    /* A cancelled attempt may have got through. Its peer must not see an empty, whole stream. */
    driver->call->forget(driver, fd);
    (result && result != -ECANCELED ? conn_kernel(conn)->close : conn_kernel(conn)->reset)(fd);
    conn_touch(conn);
    free_if_over(race);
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
static bool start_attempt(struct race *race, const struct address *address)
{
    struct driver *driver = conn_worker(race->conn)->driver;
    struct attempt *attempt = mem_alloc(sizeof *attempt);
    const int fd = attempt ? open_socket(race->conn, address->storage.ss_family) : -ENOMEM;
    if (fd < 0) {
        mem_free(attempt);
        note_failure(race, address, fd);
        return !descriptors_ran_out(fd);
    }
    *attempt =
        (struct attempt){.op.complete = on_connect, .race = race, .fd = fd, .address = *address};
    list_append(&race->attempts, &attempt->link);
    driver->call->connect(driver, &attempt->op, fd, (const struct sockaddr *)&address->storage,
                          address->len);
    return true;
}

static bool has_untried(const struct race *race, enum dns_family family)
{
    return race->tried[family] < race->lookup.answer.of[family].count;
}

static enum dns_family other(enum dns_family family)
{
    return family == DNS_IPV6 ? DNS_IPV4 : DNS_IPV6;
}

/* When the next address may be tried, given that there is one. */
static uint64_t next_due_ns(struct race *race, uint64_t now_ns)
{
    if (total_tried(race) || !race->lookup.answer.of[race->lead].awaited)
        return race->next_attempt_ns;
    if (!race->patience_ends_ns)
        race->patience_ends_ns = now_ns + RESOLUTION_DELAY_NS;
    return race->patience_ends_ns;
}

static void try_addresses(struct race *race)
{
    lull_worker *worker = conn_worker(race->conn);
    while (has_untried(race, DNS_IPV6) || has_untried(race, DNS_IPV4)) {
        const uint64_t now_ns = worker->now(), due_ns = next_due_ns(race, now_ns);
        if (now_ns < due_ns) {
            internal_timer_start(worker, &race->alarm, due_ns);
            return;
        }
        const enum dns_family family =
            has_untried(race, race->turn) ? race->turn : other(race->turn);
        struct address address;
        dns_address(&address, &race->lookup.answer, family, race->tried[family]++,
                    race->target->port);
        race->turn = other(family);
        race->next_attempt_ns = now_ns + ATTEMPT_DELAY_NS;
        /* The attempts under way may never end, so this address must not be passed over. */
        if (!start_attempt(race, &address) && !list_empty(&race->attempts)) {
            race->tried[family]--;
            race->next_attempt_ns = now_ns + ATTEMPT_DELAY_NS;
        }
    }
    internal_timer_stop(worker, &race->alarm);
}

void race_advance(struct race *race)
{
    if (race->stopped || address_is_unix(&race->target->address))
        return;
    try_addresses(race);
    if (list_empty(&race->attempts) && !wheel_started(&race->alarm.node) &&
        !dns_awaited(&race->lookup.answer))
        lose(race);
}

static void on_alarm(struct internal_timer *alarm)
{
    conn_touch(container_of(alarm, struct race, alarm)->conn);
}

static void on_answer(struct lookup *lookup)
{
    conn_touch(container_of(lookup, struct race, lookup)->conn);
}

/* A Unix socket connects at once or not at all. A full backlog gives EAGAIN, and no event tells of
 * room, so it is tried again until the connect timeout, as TCP would. */
static void try_unix(struct internal_timer *alarm)
{
    struct race *race = container_of(alarm, struct race, alarm);
    lull_conn *conn = race->conn;
    const struct address *address = &race->target->address;
    if (conn->life != LIFE_DIALLING)
        return;
    const int fd = open_socket(conn, AF_UNIX);
    const int error = fd < 0 ? fd
                             : conn_kernel(conn)->connect_now(
                                   fd, (const struct sockaddr *)&address->storage, address->len);
    if (!error) {
        win(race, fd, AF_UNIX);
        return;
    }
    if (fd >= 0)
        conn_kernel(conn)->close(fd);
    if (error != -EAGAIN) {
        note_failure(race, address, error);
        lose(race);
        return;
    }
    race->unix_retry_ns =
        min_u64(max_u64(2 * race->unix_retry_ns, FIRST_UNIX_RETRY_NS), LONGEST_UNIX_RETRY_NS);
    internal_timer_start(conn_worker(conn), alarm, conn_worker(conn)->now() + race->unix_retry_ns);
}

void race_begin(lull_conn *conn, struct target *target)
{
    struct race *race = target->race = mem_alloc(sizeof *race);
    if (!race) {
        close_abruptly(conn, -ENOMEM);
        return;
    }
    *race = (struct race){.conn = conn, .target = target, .alarm.fire = on_alarm};
    list_init(&race->attempts);
    if (is_named(race)) {
        if (history_has(&conn->terms->set->history, target->peer, conn_worker(conn)->now()))
            race->lead = race->turn = DNS_IPV4;
        dns_lookup(&race->lookup, conn_worker(conn), target->host, on_answer);
    } else if (address_is_unix(&target->address)) {
        /* Not from here: a connection must not open in the middle of being reconciled. */
        race->alarm.fire = try_unix;
        internal_timer_start(conn_worker(conn), &race->alarm, 0);
    } else {
        start_attempt(race, &target->address);
    }
}
