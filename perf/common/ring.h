/* One ring with provided receive buffers, for the floor and the load generator. */
#ifndef PERF_COMMON_RING_H
#define PERF_COMMON_RING_H

#include <liburing.h>

/* The stride spreads the starts of the buffers over the cache sets. */
enum { RING_BUFFERS = 4096, RING_BUFFER_SIZE = 65536, RING_STRIDE = RING_BUFFER_SIZE + 4096 + 64 };

typedef enum { RING_OPEN, RING_RECV, RING_SEND } ring_op;

/* owner is what the operation was made with; it must be aligned to 4 bytes. */
typedef void ring_handler(ring_op op, void *owner, const struct io_uring_cqe *cqe);

void ring_init(void);

/* Prepare the result with io_uring_prep_*(), then name it with ring_tag(). */
struct io_uring_sqe *ring_sqe(void);
void ring_tag(struct io_uring_sqe *sqe, ring_op op, void *owner);

/* Starts a multishot receive. */
void ring_recv(int fd, void *owner);

unsigned char *ring_buffer(unsigned id);
void ring_recycle(unsigned id);

/* Buffers are used in turn, so few stay in cache, but running out costs more than a miss. The ring
 * starts with few; this adds one after a shortage, up to RING_BUFFERS. */
void ring_add_buffer(void);
unsigned ring_buffer_count(void);

/* Submits and runs the kernel's deferred work. With a wait, it sleeps until something completes. */
void ring_enter(bool wait);

/* As with a wait, but no later than this time of monotonic_ns(). */
void ring_enter_until(uint64_t deadline_ns);

/* Handles the completions that are there, and returns their number. */
unsigned ring_reap(ring_handler *handle);

#endif
