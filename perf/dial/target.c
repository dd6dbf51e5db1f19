/* What is dialled: a listener that closes whatever it accepts, and a DNS server for which every
 * name has the address 127.0.0.1 and no other. */
#include "perf/common/util.h"

#include <arpa/nameser.h>
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { FLAGS_AT = 2, ANSWERS_AT = 7, IS_REPLY = 0x80, IS_AUTHORITATIVE = 0x04 };

static int bind_loopback(int fd)
{
    struct sockaddr_in address = parse_loopback("127.0.0.1:0");
    socklen_t len = sizeof address;
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, len) ||
        getsockname(fd, (struct sockaddr *)&address, &len))
        err(1, "cannot bind");
    printf(" 127.0.0.1:%d", ntohs(address.sin_port));
    return fd;
}

static void *serve_names(void *arg)
{
    static const unsigned char record[] = {
        NS_CMPRSFLGS, NS_HFIXEDSZ, 0, ns_t_a, 0, ns_c_in, 0, 0, 0, 0, 0, NS_INADDRSZ, 127, 0, 0, 1};
    const int fd = *(const int *)arg;
    unsigned char message[2 * NS_PACKETSZ] = {0};
    struct sockaddr_in from;
    socklen_t from_len = sizeof from;
    while (recvfrom(fd, message, NS_PACKETSZ, 0, (struct sockaddr *)&from, &from_len) >= 0) {
        size_t len = NS_HFIXEDSZ + strnlen((char *)message + NS_HFIXEDSZ, NS_MAXCDNAME) + 1;
        const unsigned char answers = message[len + 1] == ns_t_a;
        len += NS_QFIXEDSZ;
        message[FLAGS_AT] |= IS_REPLY | IS_AUTHORITATIVE;
        memset(message + ANSWERS_AT, 0, NS_HFIXEDSZ - ANSWERS_AT);
        message[ANSWERS_AT] = answers;
        memcpy(message + len, record, sizeof record);
        sendto(fd, message, len + answers * sizeof record, 0, (struct sockaddr *)&from, from_len);
    }
    err(1, "cannot receive");
}

int main(void)
{
    pthread_t thread;
    printf("listening on");
    const int listener = bind_loopback(tcp_socket(0));
    int names = bind_loopback(socket(AF_INET, SOCK_DGRAM, 0));
    if (listen(listener, SOMAXCONN) || pthread_create(&thread, NULL, serve_names, &names) ||
        puts("") == EOF || fflush(stdout))
        err(1, "cannot start");
    for (int fd; (fd = accept(listener, NULL, NULL)) >= 0;)
        close(fd);
    err(1, "cannot accept");
}
