#include "net/queue/open_file.h"

#include "net/conn/set.h"
#include "net/listen/admission.h"
#include "runtime/memory/alloc.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* Only the files that were queued most recently are searched. */
enum { MOST_SEARCHED = 256 };

struct open_file {
    struct list link; /* in the set's `files`, most recently queued first */
    lull_runtime *runtime;
    size_t references;
    int fd;
    struct stat status;
};

/* Some network and FUSE file systems give two files one inode number, so that is not enough. */
static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_dev == b->st_dev && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static struct open_file *find(const struct list *files, const struct stat *status)
{
    unsigned searched = 0;
    list_each (link, files) {
        struct open_file *file = container_of(link, struct open_file, link);
        if (is_same_file(&file->status, status))
            return file;
        if (++searched == MOST_SEARCHED)
            break;
    }
    return NULL;
}

static int make(struct open_file **out, lull_runtime *runtime, int fd, const struct stat *status)
{
    struct open_file *file = mem_alloc(sizeof *file);
    const int copy = file ? file_duplicate(fd) : -ENOMEM;
    if (copy < 0) {
        mem_free(file);
        return copy;
    }
    *file = (struct open_file){.runtime = runtime, .fd = copy, .status = *status};
    list_init(&file->link);
    admission_hold_descriptor(runtime);
    *out = file;
    return 0;
}

int open_file_get(struct open_file **out, lull_worker *worker, int fd)
{
    struct list *files = &set_of_worker(worker)->files;
    struct stat status;
    if (fstat(fd, &status))
        return -errno;
    struct open_file *file = find(files, &status);
    const int error = file ? 0 : make(&file, worker->runtime, fd, &status);
    if (!file)
        return error;
    list_unlink(&file->link);
    list_prepend(files, &file->link);
    file->references++;
    *out = file;
    return file->fd;
}

void open_file_release(struct open_file *file)
{
    if (!file || --file->references)
        return;
    list_unlink(&file->link);
    close(file->fd);
    admission_release_descriptor(file->runtime);
    mem_free(file);
}
