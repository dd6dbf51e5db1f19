#include "tests/support/net/client.h"

#include "net/address/address.h"
#include "tests/support/check.h"
#include "tests/support/guard.h"
#include "tests/support/pattern.h"
#include "tests/support/wait.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { CHUNK = 64 * 1024, SLOW_CHUNK = 16 * 1024 };

static size_t at_most(size_t len, size_t limit)
{
    return len < limit ? len : limit;
}

static struct addrinfo *resolve(const char *address)
{
    const char *colon = strrchr(address, ':');
    if (!colon)
        return NULL;
    int brackets = address[0] == '[';
    char host[LULL_ADDRESS_MAX];
    (void)snprintf(host, sizeof host, "%.*s", (int)(colon - address) - 2 * brackets,
                   address + brackets);
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    return getaddrinfo(host, colon + 1, &hints, &found) == 0 ? found : NULL;
}

void client_prepare(int fd)
{
    const struct timeval limit = {.tv_sec = WAIT_LIMIT_S};
    CHECK_EQUAL(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit), 0);
    CHECK_EQUAL(setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit), 0);
    CHECK(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0 ||
          errno == EOPNOTSUPP);
}

static int connect_to(const struct addrinfo *target, int receive_buffer)
{
    int fd = socket(target->ai_family, target->ai_socktype | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    client_prepare(fd);
    if (receive_buffer)
        CHECK_EQUAL(setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &receive_buffer, sizeof(int)), 0);
    if (TEMP_FAILURE_RETRY(connect(fd, target->ai_addr, target->ai_addrlen)) == 0)
        return fd;
    int error = -errno;
    close(fd);
    return error;
}

int client_try_unix(const char *address, int type)
{
    struct address parsed;
    const int error = address_parse(&parsed, address, ADDRESS_DIAL);
    const struct addrinfo target = {.ai_family = AF_UNIX,
                                    .ai_socktype = type,
                                    .ai_addr = (struct sockaddr *)&parsed.storage,
                                    .ai_addrlen = parsed.len};
    return error ? error : connect_to(&target, 0);
}

int client_try_connect(const char *address, int receive_buffer)
{
    if (strncmp(address, "unix:", strlen("unix:")) == 0)
        return client_try_unix(address, SOCK_STREAM);
    struct addrinfo *target = resolve(address);
    if (!target)
        return -EINVAL;
    int fd = connect_to(target, receive_buffer);
    freeaddrinfo(target);
    return fd;
}

static int connect_guarded(const char *address, int receive_buffer)
{
    int fd = client_try_connect(address, receive_buffer);
    if (fd < 0)
        fail_msg("cannot connect to %s: %s", address, strerror(-fd));
    return guard_fd(fd);
}

int client_connect(const char *address)
{
    return connect_guarded(address, 0);
}

int client_connect_small(const char *address)
{
    return connect_guarded(address, CLIENT_SMALL_BUFFER);
}

bool client_is_refused(const char *address)
{
    const int fd = client_try_connect(address, 0);
    if (fd >= 0)
        close(fd);
    return fd == -ECONNREFUSED;
}

const char *client_address(int fd)
{
    struct address address = {.len = sizeof address.storage};
    char *text = guard_alloc(LULL_ADDRESS_MAX);
    assert_int_equal(getsockname(fd, (struct sockaddr *)&address.storage, &address.len), 0);
    address_format(&address, text);
    return text;
}

void client_half_close(int fd)
{
    CHECK_EQUAL(shutdown(fd, SHUT_WR), 0);
}

void client_reset(int fd)
{
    const struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    CHECK_EQUAL(connect(fd, &nowhere, sizeof nowhere), 0);
}

int client_send(int fd, const void *data, size_t len)
{
    for (size_t done = 0; done < len;) {
        ssize_t sent =
            TEMP_FAILURE_RETRY(send(fd, (const char *)data + done, len - done, MSG_NOSIGNAL));
        if (sent < 0)
            return -errno;
        done += (size_t)sent;
    }
    return 0;
}

int client_send_text(int fd, const char *text)
{
    return client_send(fd, text, strlen(text));
}

int client_send_pattern(int fd, uint64_t offset, size_t len)
{
    char chunk[CHUNK];
    int error = 0;
    for (size_t done = 0; done < len && !error; done += CHUNK) {
        size_t step = at_most(len - done, CHUNK);
        pattern_fill(chunk, offset + done, step);
        error = client_send(fd, chunk, step);
    }
    return error;
}

int client_read(int fd, void *out, size_t len)
{
    for (size_t done = 0; done < len;) {
        ssize_t got = TEMP_FAILURE_RETRY(recv(fd, (char *)out + done, len - done, 0));
        if (got <= 0)
            return got < 0 ? -errno : -ENODATA;
        done += (size_t)got;
    }
    return 0;
}

bool client_receives(int fd, const char *text)
{
    char chunk[CHUNK];
    size_t len = strlen(text);
    return len <= CHUNK && client_read(fd, chunk, len) == 0 && memcmp(chunk, text, len) == 0;
}

bool client_receives_pattern(int fd, uint64_t offset, size_t len)
{
    char chunk[CHUNK];
    for (size_t done = 0; done < len; done += CHUNK) {
        size_t step = at_most(len - done, CHUNK);
        if (client_read(fd, chunk, step) != 0 || !pattern_matches(chunk, offset + done, step))
            return false;
    }
    return true;
}

bool client_receives_eof(int fd)
{
    char byte;
    return client_read(fd, &byte, 1) == -ENODATA;
}

bool client_is_silent(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) == 0;
}

bool client_is_acknowledged(int fd)
{
    int outstanding = -1;
    return ioctl(fd, SIOCOUTQ, &outstanding) == 0 && outstanding == 0;
}

/* Adds one read to the stream, and says whether more may follow. */
static bool read_more(int fd, uint64_t offset, size_t most, client_stream *stream)
{
    char chunk[CHUNK];
    ssize_t got = TEMP_FAILURE_RETRY(recv(fd, chunk, most, 0));
    if (got < 0)
        stream->error = -errno;
    if (got <= 0)
        return false;
    stream->intact &= pattern_matches(chunk, offset + stream->bytes, (size_t)got);
    stream->bytes += (uint64_t)got;
    return true;
}

client_stream client_read_to_end(int fd, uint64_t offset)
{
    client_stream stream = {.intact = true};
    while (read_more(fd, offset, CHUNK, &stream))
        continue;
    return stream;
}

client_stream client_read_slowly_talking(int fd)
{
    client_stream stream = {.intact = true};
    do {
        sleep_ns(LULL_US(200));
        /* The kernel reports a reset once, to whichever call comes first. */
        if (send(fd, ".", 1, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 && errno == ECONNRESET)
            stream.error = -ECONNRESET;
    } while (read_more(fd, 0, SLOW_CHUNK, &stream));
    return stream;
}
