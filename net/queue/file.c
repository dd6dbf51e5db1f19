#include "net/queue/file.h"

#include "net/memory/throttle.h"
#include "net/queue/output.h"
#include "net/socket/close.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

enum { PIECE_BLOCK = 256 << 10 }; /* a piece, with its header */

int file_check(int fd, uint64_t offset, uint64_t len)
{
    struct stat status;
    const int flags = fcntl(fd, F_GETFL);
    if (flags < 0 || flags & O_PATH || (flags & O_ACCMODE) == O_WRONLY || fstat(fd, &status))
        return -EBADF;
    /* O_DIRECT would need aligned buffers, and always waits for the disk. */
    return S_ISREG(status.st_mode) && !(flags & O_DIRECT) &&
                   sat_add(offset, len) <= (uint64_t)status.st_size
               ? 0
               : -EINVAL;
}

static size_t piece_size(const lull_conn *conn)
{
    return throttle_size(conn, PIECE_BLOCK) - sizeof(struct segment);
}

static ssize_t read_piece(const struct file_range *range, struct segment *piece, int flags)
{
    const struct iovec room = {piece->start, min_u64(range->len, piece->size - sizeof *piece)};
    ssize_t result;
    do
        result = preadv2(range->fd, &room, 1, (off_t)range->offset, flags);
    while (result < 0 && errno == EINTR);
    return result < 0 ? -errno : result;
}

/* A short range costs less to copy than to keep a descriptor for. */
bool file_read_short(int fd, uint64_t offset, uint64_t len, void *out)
{
    const struct iovec room = {out, len};

    return len <= SHORT_RANGE && preadv2(fd, &room, 1, (off_t)offset, RWF_NOWAIT) == (ssize_t)len;
}

/* Puts a piece that has been read in front of the rest of its file, to which `link` points. */
static void insert(lull_conn *conn, struct segment **link, struct segment *piece, size_t len)
{
    struct output *output = conn->output;
    struct file_range *range = segment_file(*link);
    piece->end += len;
    range->offset += len;
    range->len -= len;
    output->on_disk -= len;
    if (range->len == 0) {
        segments_replace(&output->segments, conn_blocks(conn), link, piece);
    } else {
        piece->next = *link;
        *link = piece;
    }
}

struct file_job {
    struct job job;
    struct file_read read;
    struct file_range range;
    struct segment *piece;
    ssize_t result; /* 0 if it never ran */
};

static void read_on_pool(void *arg)
{
    struct file_job *reading = arg;
    reading->result = read_piece(&reading->range, reading->piece, 0);
}

static void resume(const struct file_job *reading, int status)
{
    lull_conn *conn = reading->read.conn;
    const ssize_t result = reading->result;
    conn->output->reading = NULL;
    if (status) {
        close_now(conn, -ETIMEDOUT); /* only the deadline cancels a job */
    } else if (result > 0) {
        insert(conn, &conn->output->segments.first, reading->piece, (size_t)result);
    } else {
        conn_explain(conn, "cannot read a file at offset %" PRIu64 ": %s", reading->range.offset,
                     result ? strerrordesc_np((int)-result) : "it has shrunk");
        close_dropping_output(conn, result ? (int)result : -ENODATA);
    }
    conn_touch(conn);
}

static void on_read(struct job *job, int status)
{
    struct file_job *reading = container_of(job, struct file_job, job);
    if (!reading->read.conn || reading->result <= 0)
        segment_free(&job->worker->blocks, reading->piece);
    if (reading->read.conn)
        resume(reading, status);
    else
        open_file_release(reading->range.file);
    mem_free(reading);
}

static int start_job(lull_conn *conn, struct segment *piece)
{
    struct file_job *reading = mem_alloc(sizeof *reading);
    if (!reading)
        return -ENOMEM;
    *reading =
        (struct file_job){.job = {.blocking = read_on_pool, .arg = reading, .finish = on_read},
                          .read.conn = conn,
                          .range = *segment_file(conn->output->segments.first),
                          .piece = piece};
    /* Like any other output, it is waited for by its connection and is not work. */
    here.background = true;
    const int error = job_accept(conn_worker(conn), &reading->job, false);
    here.background = false;
    if (error) {
        mem_free(reading);
        return error == -ESHUTDOWN ? -ETIMEDOUT : error;
    }
    conn->output->reading = &reading->read;
    return 0;
}

/* True if it has read a piece. Whatever goes wrong is left for the pool to find again, when the
 * file has come to the front. */
static bool read_cached(lull_conn *conn, struct segment **link)
{
    struct blocks *blocks = conn_blocks(conn);
    const struct file_range *range = segment_file(*link);
    struct segment *piece = segment_new(blocks, min_u64(range->len, piece_size(conn)));
    const ssize_t result = piece ? read_piece(range, piece, RWF_NOWAIT) : -ENOMEM;
    if (result > 0) {
        insert(conn, link, piece, (size_t)result);
        return true;
    }
    const bool at_front = link == &conn->output->segments.first;
    const int error = !at_front ? 0 : piece ? start_job(conn, piece) : -ENOMEM;
    if (piece && (error || !at_front))
        segment_free(blocks, piece);
    if (error)
        close_now(conn, error);
    return false;
}

void file_read_ahead(lull_conn *conn)
{
    size_t ahead = 0;
    unsigned pieces = 0;
    for (struct segment **link = &conn->output->segments.first;
         *link && ahead < piece_size(conn) && pieces < DRIVER_MAX_PIECES;
         link = &(*link)->next, pieces++) {
        if ((*link)->kind == SEGMENT_FILE && !read_cached(conn, link))
            return;
        ahead += segment_len(*link);
    }
}
