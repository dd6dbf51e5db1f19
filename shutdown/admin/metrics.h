/* lull_stats in Prometheus's text format. */
#ifndef SHUTDOWN_ADMIN_METRICS_H
#define SHUTDOWN_ADMIN_METRICS_H

#include "runtime/util/text.h"

#include <lull/stats.h>

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Room for the page with every figure at its largest. */
enum { METRICS_MAX = 16 << 10 };

void metrics_write(struct text *page, const lull_stats *stats);

#endif
