/* The library's allocator, and what tests/sweep.mk puts in the place of its calls. */
#include "runtime/memory/alloc.h"
#include "sched/base.h"
#include "tests/sweep/faults.h"

#include <errno.h>
#include <fcntl.h>
#include <liburing.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <unistd.h>

const bool mem_may_cache = false;

static void *allocate(size_t size, size_t alignment)
{
    void *memory = NULL;
    if (faults_starving() || fault_strikes("mem_alloc", ENOMEM) ||
        posix_memalign(&memory, max_u64(alignment, sizeof memory), size))
        return NULL;
    holdings.blocks++;
    return memory;
}

void *mem_alloc(size_t size)
{
    return allocate(size, _Alignof(max_align_t));
}

void *mem_zalloc(size_t size)
{
    return mem_zalloc_aligned(size, _Alignof(max_align_t));
}

void *mem_zalloc_aligned(size_t size, size_t alignment)
{
    void *memory = allocate(size, alignment);
    return memory ? memset(memory, 0, size) : NULL;
}

void mem_free(void *memory)
{
    holdings.blocks -= memory != NULL;
    free(memory);
}

void mem_thread_begin(void)
{
}

void mem_thread_end(void)
{
}

void mem_trim(bool all)
{
    (void)all;
}

#define STAND_IN(type, name, parameters)                                                           \
    type fallible_##name parameters;                                                               \
    type fallible_##name parameters

#define FALLIBLE(type, name, error, failure, parameters, arguments)                                \
    STAND_IN(type, name, parameters)                                                               \
    {                                                                                              \
        return fault_strikes(#name, error) ? (failure) : name arguments;                           \
    }

// clang-format off
FALLIBLE(int, socket, EMFILE, -1, (int family, int type, int protocol), (family, type, protocol))
FALLIBLE(int, accept4, EMFILE, -1, (int fd, struct sockaddr *to, socklen_t *len, int flags),
         (fd, to, len, flags))
FALLIBLE(int, bind, ENOMEM, -1, (int fd, const struct sockaddr *to, socklen_t len), (fd, to, len))
FALLIBLE(int, connect, ENOMEM, -1, (int fd, const struct sockaddr *to, socklen_t len),
         (fd, to, len))
FALLIBLE(int, listen, ENOMEM, -1, (int fd, int backlog), (fd, backlog))
FALLIBLE(int, getsockname, ENOBUFS, -1, (int fd, struct sockaddr *to, socklen_t *len),
         (fd, to, len))
FALLIBLE(int, getpeername, ENOBUFS, -1, (int fd, struct sockaddr *to, socklen_t *len),
         (fd, to, len))
FALLIBLE(int, setsockopt, ENOMEM, -1, (int fd, int level, int name, const void *in, socklen_t len),
         (fd, level, name, in, len))
FALLIBLE(int, getsockopt, ENOMEM, -1, (int fd, int level, int name, void *out, socklen_t *len),
         (fd, level, name, out, len))
FALLIBLE(ssize_t, sendmsg, ENOMEM, -1, (int fd, const struct msghdr *message, int flags),
         (fd, message, flags))
FALLIBLE(ssize_t, recvmsg, ENOMEM, -1, (int fd, struct msghdr *message, int flags),
         (fd, message, flags))
FALLIBLE(int, getaddrinfo, ENOMEM, EAI_MEMORY,
         (const char *host, const char *port, const struct addrinfo *hints, struct addrinfo **out),
         (host, port, hints, out))
FALLIBLE(int, eventfd, EMFILE, -1, (unsigned count, int flags), (count, flags))
FALLIBLE(int, timerfd_create, EMFILE, -1, (int clock, int flags), (clock, flags))
FALLIBLE(int, epoll_create1, EMFILE, -1, (int flags), (flags))
FALLIBLE(FILE *, fopen, EMFILE, NULL, (const char *path, const char *mode), (path, mode))
FALLIBLE(int, chmod, ENOMEM, -1, (const char *path, mode_t mode), (path, mode))
FALLIBLE(int, pthread_setaffinity_np, ENOMEM, ENOMEM,
         (pthread_t thread, size_t size, const cpu_set_t *cpus), (thread, size, cpus))
FALLIBLE(int, io_uring_queue_init_params, EMFILE, -EMFILE,
         (unsigned entries, struct io_uring *ring, struct io_uring_params *params),
         (entries, ring, params))
FALLIBLE(int, io_uring_register_buf_ring, ENOMEM, -ENOMEM,
         (struct io_uring *ring, struct io_uring_buf_reg *buffers, unsigned flags),
         (ring, buffers, flags))
FALLIBLE(int, io_uring_register_ring_fd, ENOMEM, -ENOMEM, (struct io_uring *ring), (ring))
FALLIBLE(int, io_uring_ring_dontfork, ENOMEM, -ENOMEM, (struct io_uring *ring), (ring))
// clang-format on

/* Of these two, only the operations that take something from the kernel can fail. */
STAND_IN(int, epoll_ctl, (int epoll, int operation, int fd, struct epoll_event *event))
{
    return operation == EPOLL_CTL_ADD && fault_strikes("epoll_ctl", ENOMEM)
               ? -1
               : epoll_ctl(epoll, operation, fd, event);
}

STAND_IN(int, fcntl, (int fd, int command, ...))
{
    if (command == F_DUPFD_CLOEXEC && fault_strikes("fcntl", EMFILE))
        return -1;
    va_list rest;
    va_start(rest, command);
    const int argument = command == F_GETFL || command == F_GETFD ? 0 : va_arg(rest, int);
    va_end(rest);
    return fcntl(fd, command, argument);
}

STAND_IN(void *, mmap, (void *at, size_t len, int protection, int flags, int fd, off_t offset))
{
    if (faults_starving() || fault_strikes("mmap", ENOMEM)) {
        errno = ENOMEM;
        return MAP_FAILED;
    }
    void *memory = mmap(at, len, protection, flags, fd, offset);
    holdings.mapped_bytes += memory == MAP_FAILED ? 0 : (long)len;
    return memory;
}

STAND_IN(int, munmap, (void *at, size_t len))
{
    holdings.mapped_bytes -= (long)len;
    return munmap(at, len);
}

STAND_IN(int, pthread_create,
         (pthread_t * out, const pthread_attr_t *attributes, void *(*run)(void *), void *arg))
{
    const int error = fault_strikes("pthread_create", EAGAIN)
                          ? EAGAIN
                          : pthread_create(out, attributes, run, arg);
    holdings.threads += !error;
    return error;
}

STAND_IN(int, pthread_join, (pthread_t thread, void **result))
{
    holdings.threads--;
    return pthread_join(thread, result);
}

/* A runtime refuses to take over from one in its own process. This hides that it would. */
STAND_IN(pid_t, getpid, (void))
{
    return getpid() + 1;
}
