#include "examples/h2/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define INDEX "index.html"

size_t file_memory_limit;
static atomic_size_t memory_used; /* it orders nothing */

static int open_resolving(int directory_fd, const char *path, unsigned flags, uint64_t resolve)
{
    const struct open_how how = {.flags = flags | O_CLOEXEC, .resolve = resolve};

    return (int)syscall(SYS_openat2, directory_fd, path, &how, sizeof how);
}

int file_open_root(const char *directory)
{
    return open_resolving(AT_FDCWD, directory, O_RDONLY | O_DIRECTORY, 0);
}

static int decode(const char *target, char path[PATH_MAX])
{
    size_t len = 0;

    if (*target != '/')
        return 400;
    for (const char *at = target; *at && *at != '?'; at++) {
        if (len == PATH_MAX - sizeof INDEX)
            return 414;
        path[len] = *at;
        if (*at == '%') {
            if (!isxdigit((unsigned char)at[1]) || !isxdigit((unsigned char)at[2]))
                return 400;
            path[len] = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        }
        if (!path[len++])
            return 400;
    }
    path[len] = '\0';
    if (path[len - 1] == '/')
        memcpy(path + len, INDEX, sizeof INDEX);
    return 200;
}

static const char *type_of(const char *path)
{
    static const char *const types[][2] = {
        {".html", "text/html"},        {".css", "text/css"},
        {".js", "text/javascript"},    {".txt", "text/plain; charset=utf-8"},
        {".json", "application/json"}, {".svg", "image/svg+xml"},
        {".png", "image/png"},         {".jpg", "image/jpeg"}};
    const char *suffix = strrchr(path, '.');

    for (size_t i = 0; suffix && i < sizeof types / sizeof *types; i++)
        if (strcasecmp(suffix, types[i][0]) == 0)
            return types[i][1];
    return "application/octet-stream";
}

static int status_of(int error)
{
    if (error == EMFILE || error == ENFILE || error == ENOMEM || error == EAGAIN)
        return 503;
    return error == EACCES ? 403 : error == EIO ? 500 : 404;
}

int file_open(struct file *file, int root_fd, const char *target)
{
    char path[PATH_MAX];
    struct stat status;
    const int decoded = decode(target, path);

    if (decoded != 200)
        return decoded;
    /* The kernel refuses every way out of the root, in the same step as it opens. Without
     * O_NONBLOCK, opening a FIFO would wait for a writer. */
    file->fd = open_resolving(root_fd, path + strspn(path, "/"), O_RDONLY | O_NONBLOCK | O_NOCTTY,
                              RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS);
    if (file->fd < 0 || fstat(file->fd, &status) < 0)
        return status_of(errno);
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) && target[strcspn(target, "?") - 1] != '/' ? 301 : 404;
    file->type = type_of(path);
    file->size = file->unread = (uint64_t)status.st_size;
    return 200;
}

static void close_descriptor(struct file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    file->fd = -1;
}

/* A client that takes nothing keeps a piece for each of its streams, which lull does not count. */
static bool allocate_piece(struct file *file, size_t size)
{
    if (atomic_fetch_add(&memory_used, size) < file_memory_limit)
        file->piece = malloc(size);
    if (file->piece)
        file->piece_size = size;
    else
        memory_used -= size;
    return file->piece != NULL;
}

int file_read(struct file *file)
{
    const size_t wanted = MIN(file->unread, FILE_PIECE);

    if (!file->piece && !allocate_piece(file, wanted))
        return 503;
    const ssize_t len = read(file->fd, file->piece, wanted);
    if (len <= 0)
        return 500;
    file->piece_len = (size_t)len;
    file->unread -= (size_t)len;
    if (!file->unread)
        close_descriptor(file);
    return 200;
}

void file_close(struct file *file)
{
    close_descriptor(file);
    free(file->piece);
    memory_used -= file->piece_size;
}
