/* What this process holds, as the kernel sees it. */
#ifndef TESTS_SUPPORT_PROCESS_H
#define TESTS_SUPPORT_PROCESS_H

#include <stdbool.h>
#include <stddef.h>

/* Of a directory in /proc. */
unsigned process_count_entries(const char *path);

unsigned process_fd_count(void);
unsigned process_thread_count(void);
size_t process_resident_bytes(void);

/* Other allocators, the sanitizers' above all, keep what was freed. */
bool process_uses_jemalloc(void);

/* Sets the soft limit on descriptors until the test ends. Skips it if the hard limit is lower. */
void process_limit_fds(unsigned limit);

#endif
