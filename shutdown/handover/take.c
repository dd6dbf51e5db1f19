#include "shutdown/handover/take.h"

#include "net/listen/listen_socket.h"
#include "net/net.h"
#include "runtime/util/error.h"
#include "shutdown/admin/health.h"
#include "shutdown/request.h"
#include "shutdown/service/notify.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

/* The offer is awaited on the thread that makes the runtime, before there is any loop. */
static int await_message(const struct handover *handover, struct message *out, uint64_t until_ns)
{
    for (int error;;) {
        if ((error = message_receive(handover->link, out)) != -EAGAIN)
            return error;
        const uint64_t left_ns = sat_sub(until_ns, handover->runtime->kernel->now());
        if (!left_ns)
            return -ETIMEDOUT;
        poll(&(struct pollfd){handover->link, POLLIN, 0}, 1, (int)(left_ns / LULL_MS(1) + 1));
    }
}

static int keep_sockets(struct handover *handover, const struct message *message)
{
    int fault = 0;
    for (size_t i = 0; i < message->fd_count; i++) {
        const uint64_t *numbers = &message->numbers[i * MESSAGE_NUMBERS_PER_FD];
        const struct lent_socket lent = {message->fds[i],
                                         {numbers[0] != 0, {numbers[1], numbers[2]}}};
        const int error = listen_table_offer(handover->runtime, &lent, handover->offered++);
        fault = error ? error : fault;
    }
    return handover->offered > HANDOVER_MAX_SOCKETS ? -EPROTO : fault;
}

/* A hang-up is no error here, since the other side's last message will give the reason. */
static int send_or_ignore_hang_up(const struct handover *handover, const struct message *message)
{
    const int error = message_send(handover->link, message);
    return error == -EPIPE || error == -ECONNRESET ? 0 : error;
}

/* -EPIPE, without setting lull_error(), if the predecessor has stopped meanwhile. */
static int receive_offer(struct handover *handover)
{
    const lull_runtime *runtime = handover->runtime;
    const uint64_t until_ns = runtime->kernel->now() + runtime->config.handover_timeout_ns;
    struct message message = {.kind = MESSAGE_ASK};
    int error = send_or_ignore_hang_up(handover, &message);
    if (error)
        return error_set_errno(error, "cannot write to the running process");
    while (!(error = await_message(handover, &message, until_ns)) &&
           message.kind == MESSAGE_SOCKETS)
        if ((error = keep_sockets(handover, &message)))
            break;
    if (!error && message.kind == MESSAGE_REFUSE)
        return error_set(-EPERM, "the running process refuses: %s", message.reason);
    if (!error && (message.kind != MESSAGE_END || !message.count))
        error = -EPROTO;
    if (!error)
        handover->watchdog_ns = message.numbers[0];
    return error && error != -EPIPE
               ? error_set(error, "the running process %s", message_fault(error))
               : error;
}

/* The kernel names whoever first listened on the control socket, which may have exited many
 * restarts ago and left its number to this process. That is told apart by this one's having opened
 * no control socket. */
static bool is_own_control_socket(const struct handover *handover)
{
    static _Atomic pid_t asker; /* publishes nothing */
    return atomic_exchange(&asker, getpid()) == getpid() && handover->peer == getpid();
}

static int ask(struct handover *handover, const struct address *control)
{
    const char *name = handover->runtime->config.handover;
    const int error = handover->runtime->kernel->connect_now(
        handover->link, (const struct sockaddr *)&control->storage, control->len);
    const bool trusted = !error && handover_trusts_peer(handover);
    if (is_own_control_socket(handover))
        return error_set(-EADDRINUSE,
                         "another runtime of this process has %s; give each a path of its own",
                         name);
    if (error == -ENOENT || error == -ECONNREFUSED)
        return -EPIPE;
    if (error == -EPROTOTYPE)
        return error_set(-EADDRINUSE, "%s is a socket with another purpose", name);
    if (error && error != -EACCES)
        return error_set_errno(error, "cannot connect to %s", name);
    if (!trusted)
        return error_set(-EACCES, "%s is not this user's, and only the same user may take over",
                         name);
    return receive_offer(handover);
}

int handover_take(struct handover *handover, const struct address *control)
{
    lull_runtime *runtime = handover->runtime;
    const int fd = runtime->kernel->socket(AF_UNIX, SOCK_SEQPACKET);
    if (fd < 0)
        return error_set_errno(fd, "cannot open a socket");
    handover->link = fd;
    const int error = ask(handover, control);
    if (!error) {
        handover->pending = true;
        net_hold_borrowed(runtime);
        return 0;
    }
    handover_hang_up(handover);
    listen_table_end_offer(runtime, NULL);
    return error == -EPIPE ? 0 : error;
}

/* The predecessor serves on, and a balancer must not be given notice that the service ends. */
static void fail(struct handover *handover, const char *what, const char *why)
{
    log_always(&handover->runtime->log, LULL_LOG_ERROR, "cannot take over: %s%s", what, why);
    handover->failed = true;
    request_as_replaced(handover->exit);
}

static void on_answer(struct handover *handover, const struct message *message, int error)
{
    lull_runtime *runtime = handover->runtime;
    if (message && message->kind == MESSAGE_REFUSE) {
        fail(handover, "the running process refuses: ", message->reason);
    } else {
        if (error)
            log_always(&runtime->log, LULL_LOG_WARN, "the previous process %s",
                       message_fault(error));
        log_always(&runtime->log, LULL_LOG_INFO, "took over the previous process's sockets");
        handover->pending = false;
        listen_table_keep_borrowed(runtime);
        net_release_borrowed(runtime);
        if (health_ready(handover->exit))
            notify_ready(handover->exit);
    }
    /* If it comes back to life, a hang-up would tell it that this process had died. */
    if (error && error != -EPIPE) {
        handover->unanswered_link = handover->link;
        handover->link = -1;
    }
    handover_hang_up(handover);
}

void handover_confirm(struct handover *handover)
{
    lull_runtime *runtime = handover->runtime;
    const unsigned own = runtime->config.admin ? 2 : 1; /* the control socket, too */
    struct message message;
    const int error = handover_receive(handover, &message);
    if (error && error != -EAGAIN && error != -EPIPE) {
        fail(handover, "the running process ", message_fault(error));
    } else if (error != -EAGAIN) {
        listen_table_end_offer(runtime, NULL);
        on_answer(handover, error ? NULL : &message, error);
    } else if (handover->offered > own && !listen_table_count_service(runtime, false)) {
        fail(handover, "this process listens on nothing; ", "listen before lull_start()");
    } else if (handover->offered > own && !listen_table_count_service(runtime, true)) {
        /* The predecessor would refuse too, but only after this one had begun to answer probes. */
        fail(handover, "this process ", HANDOVER_OTHER_SERVICE);
    } else {
        message = (struct message){.kind = MESSAGE_SERVING};
        message.count = listen_table_end_offer(runtime, message.numbers);
        const int send_error = send_or_ignore_hang_up(handover, &message);
        if (send_error) {
            fail(handover, "cannot write to the running process: ", strerrordesc_np(-send_error));
            return;
        }
        net_release_borrowed(runtime);
        handover_expect(handover, on_answer);
    }
}
