/* A server in a process of its own, to be restarted. It is the test program itself, whose main()
 * must call service_main() when it has arguments. These are carried out in order:
 *
 *   listen=ADDRESS  answers each byte with a service_answer, and prints the bound address
 *   many=PREFIX     listens on PREFIX0, PREFIX1 and so on, SERVICE_MANY in all
 *   udp=ADDRESS     the same for each datagram; "udp=" takes the address of the last listener
 *   plain           later listeners have no keepalive
 *   finalizer       adds one that prints "saved"; a slow-finalizer stops the process first
 *   allow           lull_allow_handover()
 *   stop, die       the process stops itself with SIGSTOP, or is killed
 *   hang            the first worker never gets past its start-up tasks
 *   block           a "!" on a later listener blocks its worker for good
 *   child           prints how many sockets a program that it runs inherits
 *   nobody          gives up root, before the runtime is made; only as the first
 *
 * It then prints "running", and runs. */
#ifndef TESTS_SUPPORT_SERVICE_H
#define TESTS_SUPPORT_SERVICE_H

#include "tests/support/process/child.h"

#include <lull.h>

enum { SERVICE_MANY = 300 };

typedef struct {
    pid_t pid;
    int no_delay, keepalive; /* on the accepted socket */
    char address[LULL_ADDRESS_MAX];
} service_answer;

int service_main(char **args);

/* The path of this program. */
const char *service_program(void);

child *service_spawn(const char *const *args, const char *const *env);

/* A port, with its colon, that only a listener with SO_REUSEADDR can have until the test ends. */
const char *service_reserve_port(const char *address);

/* Waits until the process has printed the text. */
void service_await(const child *process, const char *text);

/* [any] Connects, asks and closes. 0 or a negative errno. */
int service_ask(const char *address, service_answer *out);

/* Asserts that the address is served by that process. */
void service_expect(const char *address, const child *process);

#endif
