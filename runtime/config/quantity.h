/* Times and sizes, to and from text. A quantity too large for 64 bits reads as UINT64_MAX. */
#ifndef RUNTIME_CONFIG_QUANTITY_H
#define RUNTIME_CONFIG_QUANTITY_H

#include "runtime/util/text.h"

#include <stdbool.h>
#include <stdint.h>

/* "250ms", "1.5 s" or "1m30s". Only 0 may lack a unit. */
bool quantity_parse_time(const char *text, uint64_t *ns);

/* "4096", "64k" or "1.5 MiB". Every unit is a power of 1024. */
bool quantity_parse_size(const char *text, uint64_t *bytes);

/* Both use the largest unit that is exact. */
void quantity_add_time(struct text *text, uint64_t ns);
void quantity_add_size(struct text *text, uint64_t bytes);

#endif
