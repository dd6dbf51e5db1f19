#include "tests/sim/system/files.h"

#include "net/listen/descriptors.h"
#include "tests/sim/world.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static int file = -1, lowest_copy = INT32_MAX, highest_copy;
static off_t used;

int files_send(lull_conn *conn, const void *data, size_t len)
{
    if (file < 0)
        file = memfd_create("simulated disk", MFD_CLOEXEC);
    REQUIRE(pwrite(file, data, len, used) == (ssize_t)len, "cannot write the simulated disk");
    used += (off_t)len;
    return lull_send_file(conn, file, (uint64_t)used - len, len);
}

void files_finish(void)
{
    for (int fd = lowest_copy; fd <= highest_copy; fd++)
        REQUIRE(fcntl(fd, F_GET_SEALS) < 0 || fd == file, "a file's descriptor leaked");
    lowest_copy = INT32_MAX;
    highest_copy = 0;
    used = 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names

__typeof__(file_duplicate) __real_file_duplicate, __wrap_file_duplicate;
__typeof__(preadv2) __wrap_preadv2;

int __wrap_file_duplicate(int fd)
{
    if (one_in(world.no_descriptor))
        return -EMFILE;
    const int copy = __real_file_duplicate(fd);
    REQUIRE(copy >= 0, "cannot duplicate the simulated disk's descriptor");
    lowest_copy = copy < lowest_copy ? copy : lowest_copy;
    highest_copy = copy > highest_copy ? copy : highest_copy;
    return copy;
}

ssize_t __wrap_preadv2(int fd, const struct iovec *pieces, int count, off_t offset, int flags)
{
    REQUIRE(count == 1, "a read of %d pieces is not simulated", count);
    errno = flags & RWF_NOWAIT ? EAGAIN : EIO;
    if (one_in(flags & RWF_NOWAIT ? 3 : world.cut_short * 2))
        return -1;
    if (one_in(world.cut_short * 2))
        return 0; /* it has shrunk */
    const size_t len = one_in(4) ? up_to(pieces->iov_len) : pieces->iov_len;
    const ssize_t result = pread(fd, pieces->iov_base, len, offset);
    REQUIRE(result == (ssize_t)len, "a file was read after it was closed, or beyond its end");
    return result;
}

// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
