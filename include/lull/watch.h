/* Watching a descriptor that something else owns, so that a library such as libpq can run on a
 * worker. */
#ifndef LULL_WATCH_H
#define LULL_WATCH_H

#include <lull/base.h>

LULL_BEGIN_DECLS

typedef struct lull_watch lull_watch;

enum { LULL_READABLE = 1, LULL_WRITABLE = 2 };

/* `ready` holds those of the wanted events that apply. An error or a hang-up on the descriptor
 * makes all of them apply, so that the next read or write finds it. A negative `ready` means that
 * the watch has stopped: -ECANCELED because the runtime stops, or another errno, such as -EBADF. */
typedef void lull_watch_fn(void *arg, int ready);

/* Makes a stopped watch. -ENOMEM. */
LULL_API int lull_watch_new(lull_watch **out, lull_worker *worker, lull_watch_fn *on_ready,
                            void *arg);

/* Starts the watch, or changes its descriptor or events. on_ready is called once a loop turn for as
 * long as the descriptor is ready, and now and then when it no longer is, so the descriptor should
 * be non-blocking. It may have one watch at a time. A watch never holds up shutdown.
 *
 * Whoever closes the descriptor stops or restarts the watch before returning to the loop, even if
 * a new descriptor has the same number.
 * -EINVAL: no events, or unknown ones. -EBADF: fd is negative. -ESHUTDOWN. A refusal leaves the
 * watch as it was. */
LULL_API int lull_watch_start(lull_watch *watch, int fd, unsigned events);

/* No callback follows, and the descriptor may be closed at once. Harmless on a stopped watch. */
LULL_API void lull_watch_stop(lull_watch *watch);

/* Stops and frees the watch; allowed in its own callback. Once the runtime has stopped, any thread
 * may call this, even after lull_runtime_free(). NULL is harmless. */
LULL_API void lull_watch_free(lull_watch *watch);

LULL_END_DECLS

#endif
