/* lull's UDP server: the public API and default settings. */
#include "perf/udp/options.h"

#include <err.h>
#include <lull.h>
#include <stdio.h>

static udp_options options;

static void on_datagram(lull_udp *udp, const lull_datagram *datagram)
{
    for (size_t i = 0; i < options.copies; i++)
        if (lull_udp_send(udp, &datagram->from, datagram->data, datagram->len))
            errx(1, "a send was refused");
}

int main(int argc, char **argv)
{
    options = udp_parse_options(argc, argv, "lull", LULL_VERSION);
    const lull_udp_handler handler = {.on_datagram = on_datagram};
    lull_runtime *runtime;
    lull_udp *udp;
    if (lull_runtime_new(&runtime, NULL) ||
        lull_udp_bind(lull_worker_at(runtime, 0), options.address, &handler, NULL, &udp))
        errx(1, "%s", lull_error());
    printf("listening on %s\n", lull_udp_address(udp));
    const int status = lull_run(runtime);
    lull_runtime_free(runtime);
    return status;
}
