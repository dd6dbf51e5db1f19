/* Files that last until the test ends. */
#ifndef TESTS_SUPPORT_SCRATCH_H
#define TESTS_SUPPORT_SCRATCH_H

#include "tests/support/child.h"

#include <stddef.h>

/* The text lasts until the test ends. */
__attribute__((format(printf, 1, 2))) char *scratch_text(const char *format, ...);

/* A path in a new, empty directory. */
const char *scratch_path(const char *name);

void scratch_write(const char *path, const void *data, size_t len);
char *scratch_read(const char *path, size_t *len);

/* As child_spawn(), but permissions bind the child even if the test runs as root. */
child *spawn_unprivileged(const char *const *argv);

#endif
