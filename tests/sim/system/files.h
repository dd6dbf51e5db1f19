/* The disk: one real file in memory, whose reads the linker diverts so that they come short, miss
 * the cache or fail. */
#ifndef TESTS_SIM_FILES_H
#define TESTS_SIM_FILES_H

#include <lull.h>

/* Sends the bytes by way of the file. */
int files_send(lull_conn *conn, const void *data, size_t len);

/* Checks that every duplicate of its descriptor was closed, and makes ready for the next run. */
void files_finish(void);

#endif
