#include "perf/servers/service.h"

#include "perf/common/util.h"
#include "perf/load/pattern.h"

#include <arpa/inet.h>
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct service service;

static const struct mode {
    const char *name;
    protocol protocol;
    bool batched, spin, timeout, on_loop;
    size_t *size; /* takes the argument SIZE */
} modes[] = {
    {"echo", .protocol = SERVE_ECHO},
    {"echo", SERVE_ECHO, .size = &service.read_size},
    {"echo-spin", SERVE_ECHO, .spin = true},
    {"echo-timeout", SERVE_ECHO, .timeout = true},
    {"once", .protocol = SERVE_ONCE},
    {"reply", .protocol = SERVE_REPLY},
    {"reply-batched", SERVE_REPLY, .batched = true},
    {"fanout", SERVE_FANOUT, .size = &service.message_size},
    {"fanout-batched", SERVE_FANOUT, .batched = true, .size = &service.message_size},
    {"file", SERVE_FILE, .size = &service.file_size},
    {"file-inline", SERVE_FILE, .on_loop = true, .size = &service.file_size},
    {"lines", .protocol = SERVE_LINES},
    {"lengths", .protocol = SERVE_LENGTHS},
};

void service_init(int argc, char **argv, const char *library, const char *version)
{
    if (argc == 2 && strcmp(argv[1], "--version") == 0) {
        printf("%s %s\n", library, version);
        exit(0);
    }
    (void)signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        const struct mode *mode = &modes[i];
        if (argc != (mode->size ? 4 : 3) || strcmp(argv[2], mode->name) != 0)
            continue;
        service.address = argv[1];
        service.protocol = mode->protocol;
        service.batched = mode->batched;
        service.spin = mode->spin;
        service.on_loop = mode->on_loop;
        service.timeout = mode->timeout;
        service.message_size = REQUEST_SIZE;
        service.read_size = READ_MAX;
        bool is_file = mode->protocol == SERVE_FILE;
        if (mode->size)
            *mode->size = parse_number("SIZE", argv[3], 1, is_file ? PATTERN_SPAN : MESSAGE_MAX);
        if (is_file) {
            pattern_init(PATTERN_PLAIN);
            service.file = pattern_file(service.file_size);
        }
        return;
    }
    errx(2, "usage: ADDRESS MODE [SIZE]; perf/servers/service.h lists the modes");
}

void service_announce(const char *address)
{
    if (printf("listening on %s\n", address) < 0 || fflush(stdout))
        err(1, "cannot write to standard output");
}

int service_listen(void)
{
    endpoint where = parse_endpoint(service.address);
    int fd = endpoint_socket(&where, SOCK_NONBLOCK);
    if (bind(fd, &where.any, where.len) || listen(fd, SOMAXCONN) ||
        getsockname(fd, &where.any, &where.len))
        err(1, "cannot listen on %s", service.address);
    if (where.any.sa_family == AF_UNIX) {
        service_announce(service.address);
        return fd;
    }
    char text[sizeof "127.255.255.255:65535"];
    (void)snprintf(text, sizeof text, "%s:%u", inet_ntoa(where.tcp.sin_addr),
                   ntohs(where.tcp.sin_port));
    service_announce(text);
    return fd;
}

void service_subscribe(void *conn)
{
    if (service.subscriber_count == SUBSCRIBERS_MAX)
        errx(1, "more than %d subscribers", SUBSCRIBERS_MAX);
    service.subscribers[service.subscriber_count++] = conn;
}

void service_unsubscribe(const void *conn)
{
    for (size_t i = 0; i < service.subscriber_count; i++) {
        if (service.subscribers[i] == conn) {
            service.subscribers[i] = service.subscribers[--service.subscriber_count];
            return;
        }
    }
}
