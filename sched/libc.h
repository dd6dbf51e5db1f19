/* What lull uses of glibc and musl lacks. The Makefile includes this ahead of each of the library's
 * files, and `make musl` checks that it is enough. With glibc it is empty. */
#ifndef SCHED_LIBC_H
#define SCHED_LIBC_H

#include <features.h>

#ifndef __GLIBC__

/* These come first, so that the macros below do not rename their declarations. */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#ifndef ACCESSPERMS
#define ACCESSPERMS (S_IRWXU | S_IRWXG | S_IRWXO)
#endif

#ifndef RWF_NOWAIT
#define RWF_NOWAIT 0x00000008
#endif

#define __SIGRTMIN 32

#define TEMP_FAILURE_RETRY(call)                                                                   \
    __extension__({                                                                                \
        long retry_result;                                                                         \
        while ((retry_result = (long)(call)) == -1 && errno == EINTR)                              \
            continue;                                                                              \
        retry_result;                                                                              \
    })

/* musl's allocator gives memory back as it is freed. */
#define malloc_trim(pad) ((void)(pad))

/* musl's texts are constant, so any thread may ask for one. */
#define strerrordesc_np(code) ((const char *)strerror(code))
#define strerror_r(code, buffer, size) ((void)(buffer), (void)(size), strerror(code))

static inline const char *sigabbrev_np(int number)
{
#define NAMED(name) [SIG##name] = #name
    static const char *const names[__SIGRTMIN] = {
        NAMED(HUP),  NAMED(INT),    NAMED(QUIT), NAMED(ILL),   NAMED(TRAP), NAMED(ABRT),
        NAMED(BUS),  NAMED(FPE),    NAMED(KILL), NAMED(USR1),  NAMED(SEGV), NAMED(USR2),
        NAMED(PIPE), NAMED(ALRM),   NAMED(TERM), NAMED(CHLD),  NAMED(CONT), NAMED(STOP),
        NAMED(TSTP), NAMED(TTIN),   NAMED(TTOU), NAMED(URG),   NAMED(XCPU), NAMED(XFSZ),
        NAMED(PROF), NAMED(VTALRM), NAMED(POLL), NAMED(WINCH), NAMED(PWR),  NAMED(SYS),
    };
#undef NAMED
    return number > 0 && number < __SIGRTMIN ? names[number] : NULL;
}

/* musl has it from 1.2.5 on. */
static inline ssize_t libc_preadv2(int fd, const struct iovec *pieces, int count, off_t offset,
                                   int flags)
{
    return syscall(SYS_preadv2, fd, pieces, count, (long)offset, (long)(offset >> 32), flags);
}
#define preadv2 libc_preadv2

/* A default condition variable waits by the calendar clock, which may be set back. So this waits a
 * second at most, and then returns as from a spurious wake-up. */
static inline int libc_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *lock,
                                      clockid_t clock, const struct timespec *until)
{
    const int64_t second_ns = 1000000000;
    struct timespec now, end;

    clock_gettime(clock, &now);
    const int64_t left_s = until->tv_sec - now.tv_sec;
    const int64_t left_ns =
        left_s > 1 ? second_ns : left_s * second_ns + (until->tv_nsec - now.tv_nsec);
    if (left_ns <= 0)
        return ETIMEDOUT;
    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_sec += (end.tv_nsec + left_ns) / second_ns;
    end.tv_nsec = (end.tv_nsec + left_ns) % second_ns;
    const int error = pthread_cond_timedwait(condition, lock, &end);
    return error == ETIMEDOUT ? 0 : error;
}
#define pthread_cond_clockwait libc_cond_clockwait

/* musl's default stack is 128 KiB, most of which lull's own buffers could take from a callback.
 * This gives each thread glibc's usual size. A caller that gives attributes sets its own. */
static inline int libc_thread_create(pthread_t *thread, const pthread_attr_t *given,
                                     void *(*run)(void *), void *arg)
{
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 8 << 20);
    const int error = pthread_create(thread, given ? given : &attributes, run, arg);
    pthread_attr_destroy(&attributes);
    return error;
}
#define pthread_create libc_thread_create

#endif

#endif
