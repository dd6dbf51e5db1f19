/* The snapshot's bytes, which docs/examples.md describes. */
#ifndef KV_FORMAT_H
#define KV_FORMAT_H

#include "examples/kv/bytes.h"

#include <stdio.h>

/* Writes the whole store and flushes. 0 or a negative errno. */
int format_write(FILE *file);

/* Adds a snapshot's keys to the store. Returns NULL, or what is wrong with it. */
const char *format_read(struct bytes snapshot);

#endif
