#include "examples/kv/snapshot.h"

#include "examples/kv/format.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SIBLING_MAX = PATH_MAX + sizeof ".lock" };

static bool fail_because(const char *action, const char *path, const char *reason)
{
    fprintf(stderr, "kv: cannot %s %s: %s\n", action, path, reason);
    return false;
}

static bool fail(const char *action, const char *path)
{
    char reason[128];

    snprintf(reason, sizeof reason, "%m");
    return fail_because(action, path, reason);
}

/* Saving must replace a link's target and not the link, and every name must lead to one lock. */
static bool resolve(struct snapshot *snapshot, const char *path)
{
    struct stat status;

    if (realpath(path, snapshot->path)) {
        if (stat(snapshot->path, &status) == 0 && !S_ISREG(status.st_mode))
            return fail_because("load", path, "it is not a regular file");
        return true;
    }
    if (errno != ENOENT)
        return fail("load", path);
    /* Its target may be on a volume that is not mounted, so this is no empty store. */
    if (lstat(path, &status) == 0)
        return fail_because("load", path, "it is a link to a file that does not exist");
    snprintf(snapshot->path, sizeof snapshot->path, "%s", path);
    return true;
}

/* The lock is a file of its own, because each save gives the snapshot a new inode. It is never
 * removed: that would let two processes lock two different files of one name. */
static bool lock(struct snapshot *snapshot)
{
    char path[SIBLING_MAX];

    snprintf(path, sizeof path, "%s.lock", snapshot->path);
    snapshot->lock_fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (snapshot->lock_fd < 0)
        return fail("create", path);
    if (flock(snapshot->lock_fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    return errno == EWOULDBLOCK ? fail_because("use", snapshot->path, "another kv is using it")
                                : fail("lock", path);
}

static bool load_from(int fd, const char *path)
{
    struct stat status;

    if (fstat(fd, &status) < 0)
        return fail("load", path);
    if (status.st_size == 0)
        return fail_because("load", path, "it is damaged: the file is empty");

    const size_t len = (size_t)status.st_size;
    void *data = mmap(NULL, len, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        return fail("load", path);
    const char *fault = format_read((struct bytes){data, len});
    munmap(data, len);
    return !fault || fail_because("load", path, fault);
}

static bool load(const char *path)
{
    /* Opened for writing too, so that a file that its owner made read-only is never replaced. */
    const int fd = open(path, O_RDWR | O_CLOEXEC);

    if (fd < 0)
        return errno == ENOENT || fail("read and write", path);
    const bool loaded = load_from(fd, path);
    close(fd);
    return loaded;
}

bool snapshot_open(struct snapshot *snapshot, const char *path)
{
    /* Only a real save shows that one can work: a full disk, a sticky directory and a bind-mounted
     * file all pass lesser checks, and at exit it is too late to find out. */
    return resolve(snapshot, path) && lock(snapshot) && load(snapshot->path) &&
           snapshot_save(snapshot);
}

static bool fill(FILE *file, const char *path, const char *replaced)
{
    struct stat status;

    if (stat(replaced, &status) == 0 && fchmod(fileno(file), status.st_mode & 0777) < 0)
        return fail("set the mode of", path);
    errno = -format_write(file);
    return (errno == 0 && fsync(fileno(file)) == 0) || fail("write", path);
}

static bool write_temporary(const char *path, const char *replaced)
{
    unlink(path); /* a save that was killed leaves one behind */

    const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    if (!file) {
        fail("create", path);
        if (fd >= 0)
            close(fd);
        return false;
    }
    const bool filled = fill(file, path, replaced);
    const bool closed = fclose(file) == 0;
    return filled && (closed || fail("write", path));
}

static bool sync_directory(const char *directory)
{
    const int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0)
        return fail("open", directory);
    const bool synced = fsync(fd) == 0 || fail("sync", directory);
    close(fd);
    return synced;
}

bool snapshot_save(const struct snapshot *snapshot)
{
    char temporary[SIBLING_MAX];

    snprintf(temporary, sizeof temporary, "%s.tmp", snapshot->path);
    if (!write_temporary(temporary, snapshot->path)) {
        unlink(temporary);
        return false;
    }
    if (rename(temporary, snapshot->path) < 0) {
        fail("replace", snapshot->path);
        unlink(temporary);
        return false;
    }
    return sync_directory(dirname(temporary));
}

void snapshot_close(struct snapshot *snapshot)
{
    if (snapshot->lock_fd >= 0)
        close(snapshot->lock_fd);
    snapshot->lock_fd = -1;
}
