/* Descriptors 0 to 2, which belong to the program. It may have closed or redirected them, and what
 * is behind them may have stalled. */
#ifndef RUNTIME_UTIL_STDERR_H
#define RUNTIME_UTIL_STDERR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Opens /dev/null on each of the three that is closed. A socket with that number would get the
 * program's output, or be closed by a later dup2() or daemon(). */
void stderr_reserve_standard_fds(void);

/* [any] Writes a line, and waits for room only until `until_ns` on the clock `now`. It raises no
 * signal and changes no flag of the descriptor. False if not all of the line went out, or if
 * descriptor 2 is not standard error. */
bool stderr_write(const char *line, size_t len, uint64_t (*now)(void), uint64_t until_ns);

#endif
