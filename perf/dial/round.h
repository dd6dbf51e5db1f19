/* One round of dialling: connect, reset, and connect again, AT_ONCE at a time.
 *
 *   CLIENT literal|localhost|dns TCP_ADDRESS DNS_ADDRESS MILLISECONDS */
#ifndef PERF_DIAL_ROUND_H
#define PERF_DIAL_ROUND_H

#include <netinet/in.h>
#include <stdbool.h>

enum { AT_ONCE = 32, HOST_SIZE = 32 };

extern struct plan {
    enum { BY_LITERAL, BY_LOCALHOST, BY_DNS } by;
    struct sockaddr_in target;
    const char *dns_server;
} plan;

/* Fills in the plan, or answers --version and exits. */
void round_init(int argc, char **argv, const char *library, const char *version);

/* With BY_DNS every dial has a name of its own, so that no answer is shared or cached. */
void round_next_host(char out[HOST_SIZE]);

/* Counts a dial that has been closed. When the time is up, it prints the result and exits. */
void round_count(void);

#endif
