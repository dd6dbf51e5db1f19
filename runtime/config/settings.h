/* The settings table: defaults, parsing, checking and the dump. */
#ifndef RUNTIME_CONFIG_SETTINGS_H
#define RUNTIME_CONFIG_SETTINGS_H

#include "runtime/config/settings_table.h"
#include "runtime/util/log.h"

#include <lull/config.h>

/* Fills `out` from a caller's struct of `size` bytes, or from the environment if that is NULL, and
 * checks every value. Fields that the caller's struct lacks come from the environment. */
int settings_resolve(lull_config *out, const lull_config *given, size_t size);

/* Shrinks the receive buffers that the environment leaves open, so that a flood, which touches them
 * all, cannot take more than a small part of `memory`. */
void settings_fit_buffers(lull_config *config, uint64_t memory);

/* Points the strings of `config` at copies without outer spaces, and makes those that are off NULL.
 * Returns the one block that holds the copies, for mem_free(); NULL if there is no memory. */
char *settings_copy_strings(lull_config *config);

/* Warns of unknown LULL_ variables, and dumps the settings at debug level. */
void settings_announce(const lull_config *config, struct log *log);

/* The CPU for a worker, or -1 for none. `config` has passed settings_resolve(). */
int settings_pinned_cpu(const lull_config *config, unsigned worker_index);

#endif
