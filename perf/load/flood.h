/* Senders that keep an echo server as busy as they can, at little cost to their own CPU: they lend
 * the kernel pages to send, and have it drop the answers. So those are counted, not compared. */
#ifndef PERF_LOAD_FLOOD_H
#define PERF_LOAD_FLOOD_H

#include <stddef.h>

enum { FLOOD_SENDERS_MAX = 64 };

/* Takes a connected TCP socket. */
void flood_add(int fd);

/* Makes one short system call at most, and returns the number of bytes that came back. */
size_t flood_step(void);

/* Waits for all that is outstanding. */
void flood_finish(void);

#endif
