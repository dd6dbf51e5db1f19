/* The UDP servers' command line: ADDRESS COPIES [queued]. Each datagram goes back COPIES times,
 * with one send call for each. `queued` picks libuv's other way to send. */
#ifndef PERF_UDP_OPTIONS_H
#define PERF_UDP_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

enum { COPIES_MAX = 64, DATAGRAM_SIZE_MAX = 1472 };

typedef struct {
    const char *address;
    size_t copies;
    bool queued;
} udp_options;

/* Or answers --version and exits. */
udp_options udp_parse_options(int argc, char **argv, const char *library, const char *version);

#endif
