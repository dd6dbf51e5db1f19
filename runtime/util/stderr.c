#include "runtime/util/stderr.h"

#include "sched/base.h"

#include <lull/base.h>

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A way to write to standard error without blocking. O_NONBLOCK cannot be set on descriptor 2,
 * since its flags are shared with the program and with other processes. */
struct output {
    int fd;
    mode_t type;
    size_t piece_max;
    uint64_t (*now)(void);
    uint64_t until_ns;
};

/* What descriptor 2 was when the library was loaded; all zero if it was not standard error. */
static struct stat inherited;

/* The last line went out in part. It publishes nothing. */
static atomic_bool line_is_open;

void stderr_reserve_standard_fds(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) >= 0)
            continue;
        const int null = open("/dev/null", O_RDWR); /* children are to inherit it */
        if (null > STDERR_FILENO)                   /* another thread took the number */
            close(null);
    }
}

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_network_socket(const struct stat *status)
{
    int family = 0;
    socklen_t len = sizeof family;
    return S_ISSOCK(status->st_mode) &&
           (getsockopt(STDERR_FILENO, SOL_SOCKET, SO_DOMAIN, &family, &len) < 0 ||
            family != AF_UNIX);
}

/* inetd and its kin put the client's socket on all three descriptors. */
__attribute__((constructor)) static void note_inherited(void)
{
    struct stat error, input;
    if (fstat(STDERR_FILENO, &error) == 0 &&
        !(is_network_socket(&error) && fstat(STDIN_FILENO, &input) == 0 &&
          same_file(&input, &error)))
        inherited = error;
}

/* Tells a redirection from a descriptor that merely got the number after a close(). dup2(),
 * freopen() and daemon() leave close-on-exec clear, while lull and most libraries set it on all
 * that they open. Of the rest, a network socket is some peer's stream, and an eventfd or a disk is
 * no place for text. */
static bool is_standard_error(const struct stat *status)
{
    const mode_t mode = status->st_mode;
    if ((fcntl(STDERR_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return false;
    if (inherited.st_mode && same_file(status, &inherited))
        return true;
    return fcntl(STDERR_FILENO, F_GETFD) == 0 && !is_network_socket(status) &&
           (S_ISREG(mode) || S_ISFIFO(mode) || S_ISCHR(mode) || S_ISSOCK(mode));
}

/* A pipe or a terminal is opened anew, which gives it flags of its own. Without /proc, permission
 * or a free descriptor, only poll() stands before the write. That promises room for a whole line
 * in a pipe, but for just one character in a terminal. */
static void open_output(struct output *output)
{
    const bool terminal = S_ISCHR(output->type) && isatty(STDERR_FILENO);
    const int own = terminal || S_ISFIFO(output->type)
                        ? open("/proc/self/fd/2", O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
                        : -1;
    output->fd = own >= 0 ? own : STDERR_FILENO;
    output->piece_max = terminal && own < 0 ? 1 : SIZE_MAX;
}

static bool await_room(const struct output *output)
{
    for (;;) {
        const uint64_t left_ms = sat_sub(output->until_ns, output->now()) / LULL_MS(1);
        const int ready = poll(&(struct pollfd){output->fd, POLLOUT, 0}, 1, (int)left_ms);
        if (ready >= 0 || errno != EINTR)
            return ready > 0;
    }
}

/* Tries first wherever that cannot block, since poll() calls a socket full well before it is. */
static ssize_t write_piece(const struct output *output, const char *bytes, size_t len)
{
    if (S_ISSOCK(output->type))
        return send(output->fd, bytes, len, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (output->fd == STDERR_FILENO && poll(&(struct pollfd){output->fd, POLLOUT, 0}, 1, 0) <= 0) {
        errno = EAGAIN;
        return -1;
    }
    return write(output->fd, bytes, min_u64(len, output->piece_max));
}

/* Returns 0 or an errno. */
static int write_all(const struct output *output, const char *bytes, size_t len)
{
    while (len) {
        const ssize_t written = TEMP_FAILURE_RETRY(write_piece(output, bytes, len));
        const int error = written < 0 ? errno : EIO;
        if (written > 0) {
            line_is_open = bytes[written - 1] != '\n';
            bytes += written;
            len -= (size_t)written;
        } else if (error != EAGAIN || output->now() >= output->until_ns || !await_room(output)) {
            return error;
        }
    }
    return 0;
}

/* A closed pipe and a file at its size limit raise a signal in the writing thread, which can block
 * it and take it back. One that was already pending belongs to the program. */
static int write_without_signals(const struct output *output, const char *line, size_t len)
{
    sigset_t set, before, pending;
    sigemptyset(&set);
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &set, &before);
    sigpending(&pending);

    int error = line_is_open ? write_all(output, "\n", 1) : 0;
    if (!error)
        error = write_all(output, line, len);

    const int raised = error == EPIPE ? SIGPIPE : error == EFBIG ? SIGXFSZ : 0;
    if (raised && !sigismember(&pending, raised)) {
        sigemptyset(&set);
        sigaddset(&set, raised);
        TEMP_FAILURE_RETRY(sigtimedwait(&set, NULL, &(struct timespec){0}));
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

bool stderr_write(const char *line, size_t len, uint64_t (*now)(void), uint64_t until_ns)
{
    struct stat status;
    if (fstat(STDERR_FILENO, &status) < 0 || !is_standard_error(&status))
        return false;
    struct output output = {.type = status.st_mode, .now = now, .until_ns = until_ns};
    open_output(&output);
    const int error = write_without_signals(&output, line, len);
    if (output.fd != STDERR_FILENO)
        close(output.fd);
    return !error;
}
