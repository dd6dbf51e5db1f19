/* The input is a digit, which says how many descriptors come along, and then a packet. A refusal
 * keeps no descriptor, and a message that is taken is the same after it has been sent on. */
#include "shutdown/handover/message.h"
#include "tests/fuzz/fuzz.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_FDS = 3 };

static void send_packet(int link, const uint8_t *data, size_t len, unsigned fd_count)
{
    const int fds[MOST_FDS] = {link, link, link};
    const size_t size = fd_count * sizeof *fds;
    _Alignas(struct cmsghdr) char rights[CMSG_SPACE(sizeof fds)] = {0};
    const struct cmsghdr control = {CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS};
    memcpy(rights, &control, sizeof control);
    memcpy(rights + CMSG_LEN(0), fds, size);
    const struct msghdr header = {.msg_iov = &(struct iovec){(void *)data, len},
                                  .msg_iovlen = 1,
                                  .msg_control = rights,
                                  .msg_controllen = size ? CMSG_SPACE(size) : 0};
    MUST(sendmsg(link, &header, 0) == (ssize_t)len);
}

static void close_fds(const struct message *message)
{
    for (unsigned i = 0; i < message->fd_count; i++)
        MUST(close(message->fds[i]) == 0);
}

static void send_on(const int ends[2], const struct message *message)
{
    struct message again;
    MUST(message_send(ends[0], message) == 0);
    MUST(message_receive(ends[1], &again) == 0);
    MUST(again.kind == message->kind && again.count == message->count &&
         again.fd_count == message->fd_count);
    MUST(!memcmp(again.numbers, message->numbers, again.count * sizeof *again.numbers));
    MUST(again.kind != MESSAGE_REFUSE || strcmp(again.reason, message->reason) == 0);
    close_fds(&again);
}

static int first_free_fd(void)
{
    const int fd = dup(STDERR_FILENO);
    close(fd);
    return fd;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    static int ends[2];
    if (!ends[1])
        MUST(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
    if (!len)
        return 0;
    const int free_before = first_free_fd();
    const unsigned fd_count = data[0] % (MOST_FDS + 1);
    struct message message;
    send_packet(ends[0], data + 1, len - 1, fd_count);
    const int error = message_receive(ends[1], &message);
    MUST(!error || error == -EPROTO || error == -EPROTONOSUPPORT || (error == -EPIPE && len == 1));
    if (!error) {
        MUST(message.kind <= MESSAGE_REFUSE && message.fd_count == fd_count);
        MUST((message.kind == MESSAGE_SOCKETS) == (fd_count > 0));
        send_on(ends, &message);
        close_fds(&message);
    }
    MUST(first_free_fd() == free_before);
    return 0;
}
