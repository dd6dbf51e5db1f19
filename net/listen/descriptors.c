#include "net/listen/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <unistd.h>

/* Accepting leaves three shares free. Newcomers may dial into the first, so that the last clients
 * are accepted as fast as the others. The second is for later dials. The third is reserved for
 * LULL_ADMIN, name lookups, a handover and files. */
enum { SHARE = 16, SHARES = 3, DESCRIPTORS_PER_SHARED_ONE = 12 };

enum { MOST_FREE_COUNTED = 1024 };

static size_t share_of(size_t available)
{
    return min_u64(SHARE, available / DESCRIPTORS_PER_SHARED_ONE);
}

void descriptors_read_limit(struct descriptors *descriptors)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &limit);
    descriptors->limit = min_u64(limit.rlim_cur, INT_MAX);
}

static size_t room_beside(const struct descriptors *descriptors, size_t clients, size_t newcomers)
{
    const size_t available = sat_sub(descriptors->limit, descriptors->others);
    const size_t share = share_of(available);
    const size_t expected = sat_sub(min_u64(newcomers, clients), share);
    const size_t room = sat_sub(available, clients + descriptors->held + expected + SHARES * share);
    /* With no client to leave, nothing says that room will ever come. */
    return max_u64(room, clients == 0);
}

size_t descriptors_room(const struct descriptors *descriptors, size_t clients)
{
    const bool may_dial = !descriptors->out_of_patience || descriptors->ever_held;
    return room_beside(descriptors, clients, may_dial ? descriptors->newcomers : 0);
}

bool descriptors_exhausted(const struct descriptors *descriptors, size_t clients)
{
    return room_beside(descriptors, clients, 0) == 0;
}

void descriptors_record_accept(struct descriptors *descriptors, size_t clients, int fd)
{
    if ((size_t)fd < descriptors->limit)
        descriptors->others =
            max_u64(descriptors->others, sat_sub((size_t)fd, clients + descriptors->held));
}

/* Holds one at a time, so that nobody else goes without. */
static size_t count_free(int any_fd)
{
    size_t count = 0;
    for (int fd = -1; count < MOST_FREE_COUNTED; count++) {
        if ((fd = fcntl(any_fd, F_DUPFD_CLOEXEC, fd + 1)) < 0)
            break;
        close(fd);
    }
    return count;
}

void descriptors_recount(struct descriptors *descriptors, size_t clients, int any_fd)
{
    descriptors_read_limit(descriptors);
    const size_t unused = count_free(any_fd);
    /* With many free, the next accepts tell how many are not. */
    descriptors->others = unused == MOST_FREE_COUNTED
                              ? 0
                              : sat_sub(descriptors->limit, unused + clients + descriptors->held);
}

static bool is_among_last(size_t limit, size_t fd)
{
    return fd < limit && fd >= limit - share_of(limit);
}

bool descriptors_is_reserved(struct descriptors *descriptors, int fd)
{
    if (likely(!is_among_last(descriptors->limit, (size_t)fd)))
        return false;
    descriptors_read_limit(descriptors); /* the program may have raised it */
    return is_among_last(descriptors->limit, (size_t)fd);
}

bool descriptors_ran_out(int error)
{
    return error == -EMFILE || error == -ENFILE;
}

int file_duplicate(int fd)
{
    const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return copy < 0 ? -errno : copy;
}
