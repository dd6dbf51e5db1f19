/* Sets of signals, as LULL_SIGNAL() bits, to and from text. */
#ifndef RUNTIME_CONFIG_SIGNAL_NAMES_H
#define RUNTIME_CONFIG_SIGNAL_NAMES_H

#include "runtime/util/text.h"

#include <stdbool.h>
#include <stdint.h>

enum { LAST_SIGNAL = 64 };

/* "TERM,INT", "sigterm sighup", "15", "RTMIN+3" or "none". */
bool signal_names_parse(const char *text, uint64_t *set);
void signal_names_add(struct text *text, uint64_t set);

/* The signals that a handler can catch and then return from. */
uint64_t signal_names_catchable(void);

#endif
