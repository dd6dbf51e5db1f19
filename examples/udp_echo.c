/* Sends every datagram back. On SIGTERM it answers those that had arrived, then exits. */
#include <lull.h>

#include <stdio.h>

static void on_datagram(lull_udp *udp, const lull_datagram *datagram)
{
    lull_udp_send(udp, &datagram->from, datagram->data, datagram->len); /* a refusal is a loss */
}

int main(int argc, char **argv)
{
    const lull_udp_handler handler = {.on_datagram = on_datagram};
    lull_runtime *runtime;
    lull_udp *udp;
    int status = 1;

    if (argc != 2 || argv[1][0] == '-') {
        fputs("usage: udp_echo ADDRESS, such as 127.0.0.1:7000\n", stderr);
        return 2;
    }
    if (lull_runtime_new(&runtime, NULL) < 0 || lull_handle_signals(runtime) < 0 ||
        lull_udp_bind(lull_worker_at(runtime, 0), argv[1], &handler, NULL, &udp) < 0) {
        fprintf(stderr, "udp_echo: %s\n", lull_error());
    } else {
        printf("listening on %s\n", lull_udp_address(udp));
        fflush(stdout);
        status = lull_run(runtime);
    }
    lull_runtime_free(runtime);
    return status;
}
