/* The limits that this process's control groups set, in version 1 or 2. */
#ifndef RUNTIME_CONFIG_CGROUP_H
#define RUNTIME_CONFIG_CGROUP_H

#include <stdbool.h>
#include <stdint.h>

/* The tightest CPU quota of its group and of those above it, rounded up to whole CPUs; UINT_MAX if
 * there is none. `proc` is the directory with the process's `cgroup` and `mountinfo` files. */
unsigned cgroup_cpu_quota(const char *proc);

/* Likewise the tightest memory limit, in bytes; UINT64_MAX if there is none. */
uint64_t cgroup_memory_limit(const char *proc);

struct cgroup_cpu {
    bool has_quota; /* its group, or one above that it can see */
    /* Grows while any quota throttles its group, even one that it cannot see. 0 before Linux 6.6.
     */
    uint64_t throttled;
};

/* False if the files cannot be read just now, as without a free descriptor or after chroot(). */
bool cgroup_read_cpu(const char *proc, struct cgroup_cpu *out);

#endif
