/* echo over TLS. On SIGTERM it delivers what it owes and says close_notify, then exits. */
#include <lull.h>

#include <stdio.h>
#include <string.h>

static size_t on_data(lull_conn *conn, const void *data, size_t len)
{
    lull_send(conn, data, len); /* a refused send ends the connection by itself */
    return len;
}

static bool parse(int argc, char **argv, const char **address, lull_tls_options *options)
{
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "--cert") && i + 1 < argc)
            options->cert_file = argv[++i];
        else if (!strcmp(argv[i], "--key") && i + 1 < argc)
            options->key_file = argv[++i];
        else if (argv[i][0] != '-' && !*address)
            *address = argv[i];
        else
            return false;
    }
    return *address && options->cert_file;
}

int main(int argc, char **argv)
{
    lull_handler handler = {.on_data = on_data};
    lull_tls_options options = {0};
    const char *address = NULL;
    lull_runtime *runtime = NULL;
    lull_listener *listener;
    int status = 1;

    if (!parse(argc, argv, &address, &options)) {
        fputs("usage: tls_echo ADDRESS --cert FILE --key FILE\n", stderr);
        return 2;
    }
    if (lull_tls_server_new(&handler.tls, &options) < 0 || lull_runtime_new(&runtime, NULL) < 0 ||
        lull_handle_signals(runtime) < 0 ||
        lull_listen(runtime, address, &handler, NULL, &listener) < 0) {
        fprintf(stderr, "tls_echo: %s\n", lull_error());
    } else {
        printf("listening on %s\n", lull_listener_address(listener));
        fflush(stdout);
        status = lull_run(runtime);
    }
    lull_runtime_free(runtime);
    lull_tls_free(handler.tls);
    return status;
}
