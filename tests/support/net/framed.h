/* A server that records the messages of its connections, one connection at a time. */
#ifndef TESTS_SUPPORT_FRAMED_H
#define TESTS_SUPPORT_FRAMED_H

#include "tests/support/suite.h"

typedef struct {
    const char *data;
    size_t len;
} bytes;

#define BYTES(literal) ((bytes){literal, sizeof(literal) - 1})

typedef struct {
    fixture *f;
    char transcript[1024]; /* each message, then a bar */
    size_t transcript_len;
    int error;
    atomic_uint dials;  /* hands the transcript to the worker */
    atomic_uint closes; /* hands it back, with the error */
} framed;

framed *framed_serve(lull_framing framing);

/* Sends the bytes, and waits until the runtime has received them. */
void framed_feed(const fixture *f, int fd, bytes part);

/* Asserts that the stream and its EOF give these messages and this outcome: whole, split in two at
 * every position, and byte by byte. */
void framed_expect(framed *server, bytes stream, bytes transcript, int error);

#endif
