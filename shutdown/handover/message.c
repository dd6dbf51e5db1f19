#include "shutdown/handover/message.h"

#include "runtime/config/scan.h"
#include "runtime/util/text.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define GREETING "lull-handover"

enum { PACKET_SIZE = 8192 };

static const char *const words[] = {
    [MESSAGE_ASK] = "ask",         [MESSAGE_SOCKETS] = "sockets", [MESSAGE_END] = "end",
    [MESSAGE_SERVING] = "serving", [MESSAGE_DONE] = "done",       [MESSAGE_REFUSE] = "refuse"};

struct rights {
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(MESSAGE_MAX_FDS * sizeof(int))];
};

int message_send(int link, const struct message *message)
{
    char packet[PACKET_SIZE];
    struct text text = text_over(packet, sizeof packet);
    text_add(&text, GREETING " %d %s", HANDOVER_VERSION, words[message->kind]);
    for (unsigned i = 0; i < message->count; i++)
        text_add(&text, " %" PRIu64, message->numbers[i]);
    if (message->kind == MESSAGE_REFUSE)
        text_add(&text, " %s", message->reason);

    struct rights rights = {0};
    struct msghdr header = {.msg_iov = &(struct iovec){packet, text.len}, .msg_iovlen = 1};
    const size_t size = message->fd_count * sizeof(int);
    if (size) {
        header.msg_control = &rights;
        header.msg_controllen = CMSG_SPACE(size);
        const struct cmsghdr control = {
            .cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(rights.space, &control, sizeof control);
        memcpy(rights.space + CMSG_LEN(0), message->fds, size);
    }
    return sendmsg(link, &header, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

static int parse(struct message *out, const char *at)
{
    uint64_t version = 0;
    if (!scan_word(&at, GREETING) || !scan_number(&at, &version) || version == 0)
        return -EPROTO;
    for (out->kind = MESSAGE_ASK; out->kind <= MESSAGE_REFUSE; out->kind++)
        if (scan_word(&at, words[out->kind]))
            break;
    /* These two mean the same in every version. */
    if (out->kind == MESSAGE_ASK)
        return 0;
    if (out->kind == MESSAGE_REFUSE) {
        struct text reason = text_over(out->reason, sizeof out->reason);
        text_add(&reason, "%s", at + strspn(at, SPACES));
        return 0;
    }
    if (version > HANDOVER_VERSION)
        return -EPROTONOSUPPORT;
    while (out->count < HANDOVER_MAX_SOCKETS && scan_number(&at, &out->numbers[out->count]))
        out->count++;
    return out->kind < MESSAGE_REFUSE && is_blank(at) ? 0 : -EPROTO;
}

static bool fds_agree(const struct message *message)
{
    return message->kind == MESSAGE_SOCKETS
               ? message->fd_count && message->count == message->fd_count * MESSAGE_NUMBERS_PER_FD
               : message->fd_count == 0;
}

int message_receive(int link, struct message *out)
{
    char packet[PACKET_SIZE];
    struct rights rights;
    struct msghdr header = {.msg_iov = &(struct iovec){packet, sizeof packet - 1},
                            .msg_iovlen = 1,
                            .msg_control = &rights,
                            .msg_controllen = sizeof rights};
    ssize_t len;
    /* A peer that closes with input unread causes this error once, ahead of its last words. */
    do
        len = recvmsg(link, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    while (len < 0 && errno == ECONNRESET);
    if (len < 0)
        return -errno;

    packet[len] = '\0';
    out->count = out->fd_count = 0;
    const struct cmsghdr *control = CMSG_FIRSTHDR(&header);
    if (control && control->cmsg_level == SOL_SOCKET && control->cmsg_type == SCM_RIGHTS) {
        out->fd_count = (unsigned)((control->cmsg_len - CMSG_LEN(0)) / sizeof(int));
        memcpy(out->fds, rights.space + CMSG_LEN(0), out->fd_count * sizeof(int));
    }
    int error = len ? parse(out, packet) : -EPIPE;
    if (!error && header.msg_flags & MSG_CTRUNC)
        error = -EMFILE;
    if (!error && (header.msg_flags & MSG_TRUNC || !fds_agree(out)))
        error = -EPROTO;
    while (error && out->fd_count)
        close(out->fds[--out->fd_count]);
    return error;
}

const char *message_fault(int error)
{
    switch (-error) {
    case ETIMEDOUT:
        return "did not answer within LULL_HANDOVER_TIMEOUT";
    case EPIPE:
        return "has gone";
    case EPROTONOSUPPORT:
        return "speaks a later version of the handover";
    case EMFILE:
        return "passed more sockets than the descriptor limit allows";
    default:
        return "did not follow the handover's protocol";
    }
}
