/* The settings table: defaults, parsing, checking and the dump. */
#ifndef RUNTIME_SETTINGS_H
#define RUNTIME_SETTINGS_H

#include "runtime/log.h"

#include <lull/config.h>

enum { SETTINGS_MAX_WORKERS = 1024 };

/* Fills `out` from a caller's struct of `size` bytes, or from the environment if that is NULL, and
 * checks every value. Fields that the caller's struct lacks come from the environment. */
int settings_resolve(lull_config *out, const lull_config *given, size_t size);

/* Warns of unknown LULL_ variables, and dumps the settings at debug level. */
void settings_announce(const lull_config *config, struct log *log);

/* The CPU for a worker, or -1 for none. `config` has passed settings_resolve(). */
int settings_pinned_cpu(const lull_config *config, unsigned worker_index);

#endif
