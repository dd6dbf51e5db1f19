#include "perf/dial/round.h"

#include "perf/common/util.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { WARM_UP_DIALS = 8 * AT_ONCE, NS_PER_MS = 1000000 };

struct plan plan;
static uint64_t length_ns, began_ns, cpu_began_ns;
static unsigned dials, names;

void round_init(int argc, char **argv, const char *library, const char *version)
{
    if (argc == 2 && strcmp(argv[1], "--version") == 0) {
        printf("%s %s\n", library, version);
        exit(0);
    }
    if (argc == 5 && strcmp(argv[1], "dns") == 0)
        plan.by = BY_DNS;
    else if (argc == 5 && strcmp(argv[1], "localhost") == 0)
        plan.by = BY_LOCALHOST;
    else if (argc != 5 || strcmp(argv[1], "literal") != 0)
        errx(2, "usage: literal|localhost|dns TCP_ADDRESS DNS_ADDRESS MILLISECONDS");
    plan.target = parse_loopback(argv[2]);
    parse_loopback(argv[3]);
    plan.dns_server = argv[3];
    length_ns = parse_number("MILLISECONDS", argv[4], 1, 60000) * NS_PER_MS;
}

void round_next_host(char out[HOST_SIZE])
{
    if (plan.by == BY_DNS)
        (void)snprintf(out, HOST_SIZE, "n%u.test.", names++);
    else
        (void)snprintf(out, HOST_SIZE, "%s", plan.by == BY_LITERAL ? "127.0.0.1" : "localhost");
}

static uint64_t cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * NS_PER_SECOND + (uint64_t)used.tv_nsec;
}

void round_count(void)
{
    if (++dials == WARM_UP_DIALS) {
        began_ns = monotonic_ns();
        cpu_began_ns = cpu_ns();
    }
    const uint64_t elapsed_ns = monotonic_ns() - began_ns;
    if (dials <= WARM_UP_DIALS || elapsed_ns < length_ns)
        return;
    printf("{\"dials\": %u, \"elapsed_ns\": %" PRIu64 ", \"cpu_ns\": %" PRIu64 "}\n",
           dials - WARM_UP_DIALS, elapsed_ns, cpu_ns() - cpu_began_ns);
    _exit(fflush(stdout) != 0);
}
