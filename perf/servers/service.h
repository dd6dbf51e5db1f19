/* The command line and the protocols that every server shares.
 *
 *   echo              every byte comes back
 *   echo SIZE         the same, from a peer that reads no more than this at a time
 *   echo-timeout      the same, from lull with an idle timeout
 *   echo-spin         the same, from a floor that polls before it sleeps
 *   once              what the first read gave comes back, then the server closes
 *   reply             each 16-byte request is answered with its bytes inverted, one call each
 *   reply-batched     the same, with one call for all the replies to a read
 *   lines, lengths    each line, or frame with a 4-byte length, is decoded and sent back
 *   file SIZE         each byte is answered with a file of that size
 *   file-inline SIZE  the same, from a peer that lets its loop wait for the disk
 *   fanout SIZE       a first byte of 'S' subscribes, and is answered with 'S'; after a first byte
 *                     of 'P', each SIZE-byte message goes to every subscriber, one call each
 *   fanout-batched SIZE   the same, with one call to each subscriber for all messages of a read */
#ifndef PERF_SERVERS_SERVICE_H
#define PERF_SERVERS_SERVICE_H

#include <stdbool.h>
#include <stddef.h>

enum { REQUEST_SIZE = 16, MESSAGE_MAX = 65536, READ_MAX = 256 * 1024, SUBSCRIBERS_MAX = 16384 };

typedef enum {
    SERVE_ECHO,
    SERVE_ONCE,
    SERVE_REPLY,
    SERVE_FANOUT,
    SERVE_LINES,
    SERVE_LENGTHS,
    SERVE_FILE
} protocol;

extern struct service {
    const char *address;
    protocol protocol;
    bool batched, spin, timeout, on_loop;
    size_t message_size, read_size, file_size;
    int file;
    size_t subscriber_count;
    void *subscribers[SUBSCRIBERS_MAX];
} service;

/* Fills in the service, or answers --version and exits. */
void service_init(int argc, char **argv, const char *library, const char *version);

/* A non-blocking listener, announced on standard output. Its connections inherit TCP_NODELAY. */
int service_listen(void);
void service_announce(const char *address);

void service_subscribe(void *conn);
void service_unsubscribe(const void *conn);

static inline void make_reply(unsigned char *restrict reply, const unsigned char *restrict request)
{
    for (size_t i = 0; i < REQUEST_SIZE; i++)
        reply[i] = (unsigned char)~request[i];
}

#endif
