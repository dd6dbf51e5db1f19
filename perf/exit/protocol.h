/* The exit drills' protocol. A request is one 64-bit big-endian number:
 *
 *   0      chatter, which gets no reply
 *   1      adds one to the counter; the reply is its new value, in the same form
 *   other  the reply is that many bytes, of which byte i is i % 251
 *
 * A server takes a quiet period in milliseconds or "default", and perhaps a style. It
 * prints "listening on 127.0.0.1:PORT" once ready, and "applied COUNTER" as it exits. */
#ifndef PERF_EXIT_PROTOCOL_H
#define PERF_EXIT_PROTOCOL_H

#include "perf/common/util.h"

#include <endian.h>
#include <stdint.h>
#include <string.h>

enum { CHATTER = 0, INCREMENT = 1, REQUEST_SIZE = 8, LARGEST_REPLY = 64 << 20 };

static inline uint64_t read_request(const void *bytes)
{
    uint64_t wire;
    memcpy(&wire, bytes, sizeof wire);
    return be64toh(wire);
}

static inline void fill_reply(unsigned char *bytes, size_t len)
{
    for (size_t i = 0; i < len; i++)
        bytes[i] = (unsigned char)(i % 251);
}

static inline uint64_t parse_quiet_ms(const char *text, uint64_t default_ms)
{
    return strcmp(text, "default") == 0 ? default_ms : parse_number("QUIET_MS", text, 0, 5000);
}

#endif
