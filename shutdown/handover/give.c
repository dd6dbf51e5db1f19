#include "shutdown/handover/give.h"

#include "net/listen/listen_socket.h"
#include "shutdown/request.h"
#include "shutdown/service/notify.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

#define BARRED                                                                                     \
    "it saves its state when it stops, and its successor would start without that; "               \
    "stop it first, or have it call lull_allow_handover()"

bool handover_is_barred(struct handover *handover)
{
    pthread_mutex_lock(&handover->exit->lock);
    const bool saves = handover->exit->finalizers != NULL;
    pthread_mutex_unlock(&handover->exit->lock);
    return saves && !handover->allowed;
}

void lull_allow_handover(lull_runtime *runtime)
{
    VISIT(runtime);
    exit_of(runtime)->handover.allowed = true;
}

/* The sockets are this process's again before the successor can learn so. */
static void refuse(struct handover *handover, const char *what, const char *why)
{
    struct message message = {.kind = MESSAGE_REFUSE};
    struct text reason = text_over(message.reason, sizeof message.reason);
    text_add(&reason, "%s%s", what, why);
    listen_table_end_lending(handover->runtime, NULL, 0);
    message_send(handover->link, &message);
    log_line(&handover->runtime->log, LULL_LOG_WARN, "no handover to process %d, serving on: %s",
             handover->peer, message.reason);
    handover_hang_up(handover);
}

static bool may_go_on(struct handover *handover, const struct message *message, int error,
                      enum message_kind expected)
{
    if (!message || message->kind != expected)
        refuse(handover, "the successor ", message_fault(error));
    else if (handover_is_barred(handover))
        refuse(handover, BARRED, "");
    return handover->link >= 0;
}

static bool has_hung_up(const struct handover *handover)
{
    return poll(&(struct pollfd){handover->link, POLLRDHUP, 0}, 1, 0) > 0;
}

static void on_serving(struct handover *handover, const struct message *message, int error)
{
    if (message && has_hung_up(handover)) {
        message = NULL;
        error = -EPIPE;
    }
    if (!may_go_on(handover, message, error, MESSAGE_SERVING) || !message)
        return;
    if (listen_table_service_is_left_behind(handover->runtime, message->numbers, message->count)) {
        refuse(handover, "the successor ", HANDOVER_OTHER_SERVICE);
        return;
    }
    listen_table_end_lending(handover->runtime, message->numbers, message->count);
    notify_main_pid(handover->exit, handover->peer);
    message_send(handover->link, &(struct message){.kind = MESSAGE_DONE});
    log_always(&handover->runtime->log, LULL_LOG_INFO, "handed over to process %d", handover->peer);
    handover->given = true;
    request_as_replaced(handover->exit);
}

static int send_sockets(int link, const struct lent_socket *sockets, unsigned count)
{
    struct message message = {.kind = MESSAGE_SOCKETS};
    for (const struct lent_socket *lent = sockets; lent < sockets + count; lent++) {
        message.fds[message.fd_count++] = lent->fd;
        message.numbers[message.count++] = lent->provenance.foreign;
        message.numbers[message.count++] = lent->provenance.file.device;
        message.numbers[message.count++] = lent->provenance.file.inode;
    }
    return message_send(link, &message);
}

/* The largest offer fits the link's buffer, so no send waits. */
static int offer(struct handover *handover)
{
    struct lent_socket sockets[HANDOVER_MAX_SOCKETS];
    const int lent = listen_table_lend(handover->runtime, sockets, HANDOVER_MAX_SOCKETS);
    if (lent < 0)
        return lent;
    const unsigned count = (unsigned)lent;
    int error = 0;
    for (unsigned i = 0; !error && i < count; i += MESSAGE_MAX_FDS)
        error = send_sockets(handover->link, &sockets[i],
                             (unsigned)min_u64(count - i, MESSAGE_MAX_FDS));
    for (unsigned i = 0; i < count; i++)
        handover->runtime->kernel->close(sockets[i].fd);
    const struct message end = {
        .kind = MESSAGE_END, .count = 1, .numbers = {handover->exit->notifier.watchdog_ns}};
    return error ? error : message_send(handover->link, &end);
}

static void on_ask(struct handover *handover, const struct message *message, int error)
{
    if (handover->draining || !may_go_on(handover, message, error, MESSAGE_ASK))
        return;
    error = offer(handover);
    if (error == -E2BIG)
        refuse(handover, "it has more than 1024 listening sockets", "");
    else if (error)
        refuse(handover, "cannot pass the sockets: ", strerrordesc_np(-error));
    else
        handover_expect(handover, on_serving);
}

void handover_give(struct handover *handover)
{
    if (handover_trusts_peer(handover))
        handover_expect(handover, on_ask);
    else
        refuse(handover, "only the same user may take over", "");
}
