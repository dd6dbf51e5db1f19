/* The descriptors that keep files open while ranges of them wait in a worker's output queues. The
 * ranges of one file share one, so a crowd that asks for the same file does not use them all up. */
#ifndef NET_QUEUE_OPEN_FILE_H
#define NET_QUEUE_OPEN_FILE_H

#include <lull/base.h>

struct open_file;

/* Takes a reference to the file that `fd` is open on, and returns a descriptor for it that lasts
 * until the release. -EMFILE, -ENFILE, -ENOMEM. */
int open_file_get(struct open_file **out, lull_worker *worker, int fd);

/* On that worker. NULL is harmless. */
void open_file_release(struct open_file *file);

#endif
