/* A plain blocking TCP or Unix client. Each call gives up after WAIT_LIMIT_S without progress. */
#ifndef TESTS_SUPPORT_CLIENT_H
#define TESTS_SUPPORT_CLIENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A receive buffer that leaves nearly all of a large reply with the sender. */
enum { CLIENT_SMALL_BUFFER = 32 * 1024 };

/* What a reader saw of a pattern stream. */
typedef struct {
    uint64_t bytes;
    bool intact; /* every byte was the pattern's */
    int error;   /* 0 for EOF, or a negative errno such as -ECONNRESET; -EAGAIN at the limit */
} client_stream;

/* [any] A descriptor for the caller to close, or a negative errno. A receive_buffer of 0 leaves
 * the size to the kernel. */
int client_try_connect(const char *address, int receive_buffer);

/* [any] The same for a Unix socket of any type. */
int client_try_unix(const char *address, int type);

/* Each returns a descriptor that is closed when the test ends; the test must not close it. */
int client_connect(const char *address);
int client_connect_small(const char *address);

/* [any] Whether nothing listens there. */
bool client_is_refused(const char *address);

/* The own address of any socket. It lasts until the test ends. */
const char *client_address(int fd);

/* [any] End the connection and keep the descriptor: with a FIN, or with a reset. */
void client_half_close(int fd);
void client_reset(int fd);

/* [any] Each sends everything and returns 0, or returns a negative errno. */
int client_send(int fd, const void *data, size_t len);
int client_send_text(int fd, const char *text);
int client_send_pattern(int fd, uint64_t offset, size_t len);

/* [any] Reads exactly len bytes and returns 0. -ENODATA: EOF came first. Or another errno. */
int client_read(int fd, void *out, size_t len);

/* [any] Whether exactly these bytes come next. */
bool client_receives(int fd, const char *text);
bool client_receives_pattern(int fd, uint64_t offset, size_t len);

/* [any] Whether EOF comes next. */
bool client_receives_eof(int fd);

/* [any] Whether nothing, not even the end, can be read just now. */
bool client_is_silent(int fd);

/* [any] Whether the other end's kernel has all that was sent. */
bool client_is_acknowledged(int fd);

/* [any] Reads the pattern from offset on, until the stream ends. */
client_stream client_read_to_end(int fd, uint64_t offset);

/* [any] The same from offset 0, but it naps and sends a byte before each small read. A server that
 * closes with data still in its kernel answers that byte with a reset, and the data is lost. */
client_stream client_read_slowly_talking(int fd);

/* Asserts that a reader got exactly len bytes of the pattern, then EOF. */
#define assert_whole_stream(reading, len)                                                          \
    do {                                                                                           \
        client_stream whole_stream = (reading);                                                    \
        assert_int_equal(whole_stream.bytes, (len));                                               \
        assert_true(whole_stream.intact);                                                          \
        assert_int_equal(whole_stream.error, 0);                                                   \
    } while (0)

/* [any] Gives a connected socket the time limits, and turns off Nagle's delay. */
void client_prepare(int fd);

#endif
