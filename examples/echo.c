/* Sends back whatever it receives. On SIGTERM it delivers what it owes, then exits. */
#include <lull.h>

#include <stdio.h>

static size_t on_data(lull_conn *conn, const void *data, size_t len)
{
    lull_send(conn, data, len); /* a refused send ends the connection by itself */
    return len;
}

int main(int argc, char **argv)
{
    const lull_handler handler = {.on_data = on_data};
    lull_runtime *runtime;
    lull_listener *listener;
    int status = 1;

    if (argc != 2 || argv[1][0] == '-') {
        fputs("usage: echo ADDRESS, such as 127.0.0.1:7000\n", stderr);
        return 2;
    }
    if (lull_runtime_new(&runtime, NULL) < 0 || lull_handle_signals(runtime) < 0 ||
        lull_listen(runtime, argv[1], &handler, NULL, &listener) < 0) {
        fprintf(stderr, "echo: %s\n", lull_error());
    } else {
        printf("listening on %s\n", lull_listener_address(listener));
        fflush(stdout);
        status = lull_run(runtime);
    }
    lull_runtime_free(runtime);
    return status;
}
