#include "net/address/unix_file.h"

#include "runtime/util/text.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

struct file_id unix_file_id(const struct address *address)
{
    const char *path = address_path(address);
    struct stat file;
    if (!path || stat(path, &file) < 0 || !S_ISSOCK(file.st_mode))
        return (struct file_id){0};
    return (struct file_id){file.st_dev, file.st_ino};
}

/* Two processes may find one stale file, and the slower must not remove what the faster has put in
 * its place. An abstract name is a lock that needs no file and that dies with its holder. */
static int lock_file(const struct kernel *kernel, int fd, struct file_id file)
{
    char name[LULL_ADDRESS_MAX];
    struct text text = text_over(name, sizeof name);
    struct address lock;
    text_add(&text, "@lull-stale-%" PRIu64 "-%" PRIu64, file.device, file.inode);
    const int error = address_parse(&lock, name, ADDRESS_LISTEN);
    return error ? error : kernel->bind(fd, (const struct sockaddr *)&lock.storage, lock.len);
}

int unix_file_remove_stale(const struct kernel *kernel, const struct address *address)
{
    const char *path = address_path(address);
    struct stat file;
    if (!path || lstat(path, &file) < 0)
        return 0;
    if (!S_ISSOCK(file.st_mode))
        return -EEXIST;
    /* A live stream socket answers a datagram socket with EPROTOTYPE. So it sees no client, and it
     * counts as live even with a full queue, or before it listens. */
    const int probe = kernel->socket(AF_UNIX, SOCK_DGRAM);
    if (probe < 0)
        return probe;
    const struct file_id id = {file.st_dev, file.st_ino};
    int error = 0;
    if (lock_file(kernel, probe, id) == 0 &&
        kernel->connect_now(probe, (const struct sockaddr *)&address->storage, address->len) ==
            -ECONNREFUSED &&
        unix_file_same(unix_file_id(address), id) && unlink(path) < 0)
        error = -errno;
    kernel->close(probe);
    return error;
}

void unix_file_remove(const struct address *address, struct file_id own)
{
    const char *path = address_path(address);
    if (path && unix_file_same(unix_file_id(address), own))
        unlink(path);
}

int unix_file_permit(const struct address *address, unsigned mode)
{
    const char *path = address_path(address);
    return path && mode && chmod(path, mode) < 0 ? -errno : 0;
}
