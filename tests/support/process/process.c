#include "tests/support/process/process.h"

#include "tests/support/guard.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

unsigned process_count_entries(const char *path)
{
    DIR *directory = opendir(path);
    if (!directory)
        abort();
    unsigned count = 0;
    for (const struct dirent *entry; (entry = readdir(directory));)
        count += entry->d_name[0] != '.';
    closedir(directory);
    return count;
}

unsigned process_fd_count(void)
{
    return process_count_entries("/proc/self/fd") - 1; /* less the one that reads the list */
}

unsigned process_thread_count(void)
{
    return process_count_entries("/proc/self/task");
}

size_t process_resident_bytes(void)
{
    char text[128] = "";
    int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    assert_true(read(fd, text, sizeof text - 1) > 0);
    close(fd);
    const char *second_field = text + strcspn(text, " ");
    return strtoul(second_field, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

bool process_uses_jemalloc(void)
{
    return dlsym(RTLD_DEFAULT, "mallocx") != NULL;
}

static void restore_fd_limit(void *arg)
{
    setrlimit(RLIMIT_NOFILE, arg);
}

void process_limit_fds(unsigned limit)
{
    struct rlimit *old = guard_alloc(sizeof *old);
    assert_int_equal(getrlimit(RLIMIT_NOFILE, old), 0);
    if (old->rlim_max < limit)
        skip();
    guard_defer(restore_fd_limit, old);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit, old->rlim_max}), 0);
}
