/* The clients: connections that stay open from round to round, and send on a plan. */
#ifndef PERF_LOAD_TRAFFIC_H
#define PERF_LOAD_TRAFFIC_H

#include "perf/common/util.h"
#include "perf/load/histogram.h"

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    CLOSED_LOOP, /* each answer makes room for the next message */
    OPEN_LOOP,   /* messages are due at a fixed rate, whatever comes back */
    FANOUT,      /* one more connection publishes, each time that all have the last message */
    DOWNLOAD,    /* as a closed loop, but one byte asks for the start of the stream */
    CHURN        /* each message has a connection of its own, which the server closes */
} traffic_shape;

typedef struct {
    endpoint address;
    traffic_shape shape;
    size_t connections;
    size_t size;   /* of a message */
    size_t window; /* messages that a closed loop keeps outstanding on a connection */
    size_t rate;   /* messages a second over all connections of an open loop */
    size_t flood;  /* further connections that send flat out meanwhile */
    bool sleep;    /* wait in the kernel in place of spinning */
} traffic_plan;

typedef struct {
    uint64_t messages; /* answered in full */
    uint64_t elapsed_ns;
    uint64_t flooded; /* bytes that came back to the flood */
    histogram latency;
    histogram lateness; /* of an open loop's sends: the client's own share of the latency */
} traffic_result;

void traffic_connect(const traffic_plan *wanted);

/* Sends for that long, then waits for every answer. The result lasts until the next round. */
const traffic_result *traffic_round(uint64_t duration_ns);

#endif
