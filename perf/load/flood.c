#include "perf/load/flood.h"

#include "perf/load/pattern.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/sendfile.h>
#include <sys/socket.h>

/* A piece fits in one loopback packet. */
enum { PIECE = 60 << 10, WINDOW = 1 << 20 };

typedef struct {
    int fd;
    size_t outstanding;
} sender;

static sender senders[FLOOD_SENDERS_MAX];
static size_t count, steps;
static int source;

void flood_add(int fd)
{
    if (count == 0)
        source = pattern_file(PIECE);
    if (fcntl(fd, F_SETFL, O_NONBLOCK))
        err(1, "cannot set up a sender");
    senders[count++].fd = fd;
}

static size_t moved(ssize_t result)
{
    if (result == 0)
        errx(1, "the server closed a connection early");
    if (result < 0 && errno != EAGAIN)
        err(1, "a connection failed");
    return result < 0 ? 0 : (size_t)result;
}

static size_t discard(sender *s)
{
    size_t len = moved(recv(s->fd, NULL, PIECE, MSG_TRUNC));
    if (len > s->outstanding)
        errx(1, "the server sent more than it was asked for");
    s->outstanding -= len;
    return len;
}

size_t flood_step(void)
{
    if (count == 0)
        return 0;
    sender *s = &senders[steps % count];
    bool may_send = steps++ / count % 2 == 0;
    if (!may_send || s->outstanding + PIECE > WINDOW)
        return discard(s);
    off_t from = 0;
    s->outstanding += moved(sendfile(s->fd, source, &from, PIECE));
    return 0;
}

void flood_finish(void)
{
    for (size_t i = 0; i < count; i++)
        while (senders[i].outstanding)
            discard(&senders[i]);
}
