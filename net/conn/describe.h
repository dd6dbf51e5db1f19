/* Says which connections hold up a shutdown, and why. */
#ifndef NET_CONN_DESCRIBE_H
#define NET_CONN_DESCRIBE_H

#include "runtime/util/text.h"

#include <lull/base.h>

enum { DESCRIBE_NAMED = 3 };

/* Zeroed at first. */
struct description {
    size_t count, holds;
    uint64_t bytes;
    const lull_conn *named[DESCRIBE_NAMED];
};

/* `arg` is the description. */
void describe_conn(lull_conn *conn, void *arg);
void describe_write(const struct description *description, struct text *text);

#endif
