#include "shutdown/service/notify.h"

#include "runtime/config/scan.h"
#include "runtime/util/error.h"
#include "shutdown/admin/health.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RETRY_NS LULL_MS(10)
#define FINALIZERS_ALLOWANCE_NS LULL_SECONDS(10)

enum { MESSAGE_MAX = 256, PINGS_PER_PERIOD = 4 };

enum notice {
    NOTICE_READY = 1,
    NOTICE_STOPPING = 2,
    NOTICE_STATUS = 4,
    NOTICE_WATCHDOG = 8,
    NOTICE_MAIN_PID = 16
};

__attribute__((format(printf, 2, 3))) static void add_line(struct text *message, const char *format,
                                                           ...)
{
    va_list args;
    va_start(args, format);
    text_addv(message, format, args);
    va_end(args);
    text_add_literal(message, "\n");
}

static void compose(struct text *message, const struct exit *exit)
{
    const lull_runtime *runtime = exit->runtime;
    const unsigned owed = exit->notifier.owed;
    if (owed & NOTICE_READY)
        add_line(message, "READY=1");
    if (owed & NOTICE_STOPPING) {
        const uint64_t left_ns = sat_sub(runtime->deadline_ns, runtime->kernel->now());
        add_line(message, "STOPPING=1");
        add_line(message, "EXTEND_TIMEOUT_USEC=%" PRIu64,
                 (left_ns + FINALIZERS_ALLOWANCE_NS) / LULL_US(1));
    }
    if (owed & NOTICE_STATUS)
        add_line(message, "STATUS=%s", lull_phase_name(exit->phase));
    if (owed & NOTICE_WATCHDOG)
        add_line(message, "WATCHDOG=1");
    if (owed & NOTICE_MAIN_PID)
        add_line(message, "MAINPID=%d", (int)exit->notifier.successor);
}

static void flush(struct exit *exit)
{
    lull_runtime *runtime = exit->runtime;
    struct notifier *notifier = &exit->notifier;
    char lines[MESSAGE_MAX];
    struct text message = text_over(lines, sizeof lines);
    compose(&message, exit);
    if (!message.len)
        return;

    struct iovec piece = {lines, message.len};
    struct mmsghdr datagram = {.msg_hdr = {.msg_name = &notifier->address,
                                           .msg_namelen = notifier->address_len,
                                           .msg_iov = &piece,
                                           .msg_iovlen = 1}};
    const int result = runtime->kernel->send_many(notifier->fd, &datagram, 1);
    if (result == -EAGAIN) {
        internal_timer_start(group_boss(runtime), &notifier->retry,
                             runtime->kernel->now() + RETRY_NS);
        return;
    }
    notifier->owed = 0;
    if (result < 0 && !notifier->complained)
        log_line(&runtime->log, LULL_LOG_WARN, "cannot write to NOTIFY_SOCKET: %s",
                 strerrordesc_np(-result));
    notifier->complained = result < 0;
}

static void give(struct exit *exit, unsigned notices)
{
    struct notifier *notifier = &exit->notifier;
    /* Until a takeover is complete, the predecessor speaks for the service. */
    if (notifier->fd < 0 || !exit->runtime->started || exit->handover.pending)
        return;
    notifier->owed |= notices;
    if (exit->request.replaced) /* another process speaks for the service */
        notifier->owed &= NOTICE_MAIN_PID;
    flush(exit);
}

static void on_retry(struct internal_timer *timer)
{
    flush(container_of(timer, struct exit, notifier.retry));
}

static void feed_watchdog(struct internal_timer *timer)
{
    struct exit *exit = container_of(timer, struct exit, notifier.watchdog);
    lull_worker *boss = group_boss(exit->runtime);
    const uint64_t interval_ns = exit->notifier.watchdog_ns / PINGS_PER_PERIOD;
    if (health_alive(exit, interval_ns))
        give(exit, NOTICE_WATCHDOG);
    internal_timer_start(boss, timer, boss->now() + interval_ns);
}

void notify_ready(struct exit *exit)
{
    struct notifier *notifier = &exit->notifier;
    give(exit, NOTICE_READY | NOTICE_STATUS);
    if (notifier->fd >= 0 && notifier->watchdog_ns)
        feed_watchdog(&notifier->watchdog);
}

/* systemd kills a process that says STOPPING and stays, as a host that embeds a runtime may. */
void notify_phase(struct exit *exit)
{
    const bool stopping = exit->phase == LULL_NOTICE && exit->handles_signals;
    give(exit, NOTICE_STATUS | (stopping ? NOTICE_STOPPING : 0));
}

void notify_main_pid(struct exit *exit, pid_t successor)
{
    exit->notifier.successor = successor;
    give(exit, NOTICE_MAIN_PID);
}

void notify_inherit_watchdog(struct exit *exit, uint64_t watchdog_ns)
{
    if (watchdog_ns)
        exit->notifier.watchdog_ns = watchdog_ns;
}

static uint64_t watchdog_asked_ns(void)
{
    const uint64_t pid = scan_variable("WATCHDOG_PID");
    const uint64_t period_us = scan_variable("WATCHDOG_USEC");
    const bool ours = !pid || pid == (uint64_t)getpid();
    return ours && period_us < NEVER / LULL_US(1) ? LULL_US(period_us) : 0;
}

int notify_init(struct exit *exit)
{
    struct notifier *notifier = &exit->notifier;
    const char *name = getenv("NOTIFY_SOCKET");
    notifier->fd = -1;
    notifier->retry.fire = on_retry;
    notifier->watchdog.fire = feed_watchdog;
    if (!name || !*name)
        return 0;

    const size_t len = strlen(name);
    if (!strchr("/@", *name) || len >= sizeof notifier->address.sun_path) {
        log_line(&exit->runtime->log, LULL_LOG_WARN,
                 "NOTIFY_SOCKET is \"%s\", which is no Unix socket, and is ignored", name);
        return 0;
    }
    notifier->address.sun_family = AF_UNIX;
    notifier->address_len = (unsigned)(offsetof(struct sockaddr_un, sun_path) + len);
    memcpy(notifier->address.sun_path, name, len);
    if (*name == '@')
        notifier->address.sun_path[0] = '\0';
    notify_inherit_watchdog(exit, watchdog_asked_ns());
    notifier->fd = exit->runtime->kernel->socket(AF_UNIX, SOCK_DGRAM);
    return notifier->fd < 0 ? error_set_errno(notifier->fd, "cannot open NOTIFY_SOCKET") : 0;
}

void notify_destroy(struct exit *exit)
{
    if (exit->notifier.address_len && exit->notifier.fd >= 0)
        exit->runtime->kernel->close(exit->notifier.fd);
}
