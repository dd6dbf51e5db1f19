#include "perf/servers/service.h"

#include "perf/common/util.h"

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
    bool batched, spin;
} modes[] = {
    {"echo", SERVE_ECHO, false, false},
    {"echo-spin", SERVE_ECHO, false, true},
    {"once", SERVE_ONCE, false, false},
    {"reply", SERVE_REPLY, false, false},
    {"reply-batched", SERVE_REPLY, true, false},
    {"fanout", SERVE_FANOUT, false, false},
    {"fanout-batched", SERVE_FANOUT, true, false},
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
        bool sized = mode->protocol == SERVE_FANOUT;
        if (argc != 3 + sized || strcmp(argv[2], mode->name) != 0)
            continue;
        service.address = argv[1];
        service.protocol = mode->protocol;
        service.batched = mode->batched;
        service.spin = mode->spin;
        service.message_size = sized ? parse_number("SIZE", argv[3], 1, MESSAGE_MAX) : REQUEST_SIZE;
        return;
    }
    errx(2, "usage: ADDRESS echo[-spin] | once | reply[-batched] | fanout[-batched] SIZE");
}

void service_announce(const char *address)
{
    if (printf("listening on %s\n", address) < 0 || fflush(stdout))
        err(1, "cannot write to standard output");
}

int service_listen(void)
{
    struct sockaddr_in address = parse_loopback(service.address);
    socklen_t size = sizeof address;
    int fd = tcp_socket(SOCK_NONBLOCK);
    set_nodelay(fd);
    if (bind(fd, (struct sockaddr *)&address, size) || listen(fd, SOMAXCONN) ||
        getsockname(fd, (struct sockaddr *)&address, &size))
        err(1, "cannot listen on %s", service.address);
    char text[sizeof "127.255.255.255:65535"];
    (void)snprintf(text, sizeof text, "%s:%u", inet_ntoa(address.sin_addr),
                   ntohs(address.sin_port));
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
