/* An HTTP/2 file server on nghttp2. On SIGTERM it says GOAWAY, and completes every stream that it
 * took. docs/examples.md is its manual. */
#include "examples/h2/file.h"
#include "examples/h2/session.h"

#include <lull.h>

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define USAGE                                                                                      \
    "usage: h2 ADDRESS DIRECTORY [--cert FILE --key FILE]\n"                                       \
    "  ADDRESS      where to listen, such as 127.0.0.1:8080\n"                                     \
    "  DIRECTORY    the files to serve\n"                                                          \
    "  --cert FILE  speak TLS, with this certificate chain in PEM\n"                               \
    "  --key FILE   its private key, unless that is in the same file\n"

struct options {
    const char *address, *directory;
    lull_tls_options tls;
    bool help;
};

static bool parse_options(int argc, char **argv, struct options *options)
{
    static const struct option known[] = {{"cert", required_argument, NULL, 'c'},
                                          {"key", required_argument, NULL, 'k'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};

    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'h')
            options->help = true;
        else if (option == 'c' && !options->tls.cert_file)
            options->tls.cert_file = optarg;
        else if (option == 'k' && !options->tls.key_file)
            options->tls.key_file = optarg;
        else
            return false;
    }
    if (argc - optind != 2)
        return options->help;
    options->address = argv[optind];
    options->directory = argv[optind + 1];
    return options->tls.cert_file || !options->tls.key_file;
}

static int serve(const struct options *options, int *root_fd)
{
    lull_handler handler = session_handler;
    lull_config config;
    lull_runtime *runtime = NULL;
    lull_listener *listener;
    int status = 1;

    if (lull_config_init(&config) < 0 || lull_runtime_new(&runtime, &config) < 0 ||
        lull_handle_signals(runtime) < 0 ||
        (options->tls.cert_file && lull_tls_server_new(&handler.tls, &options->tls) < 0) ||
        lull_listen(runtime, options->address, &handler, root_fd, &listener) < 0) {
        fprintf(stderr, "h2: %s\n", lull_error());
    } else {
        file_memory_limit = config.memory_limit / 4;
        printf("listening on %s\n", lull_listener_address(listener));
        fflush(stdout);
        status = lull_run(runtime);
    }
    lull_runtime_free(runtime);
    lull_tls_free(handler.tls);
    return status;
}

int main(int argc, char **argv)
{
    struct options options = {.tls.alpn = "h2"};

    if (!parse_options(argc, argv, &options)) {
        fputs(USAGE, stderr);
        return 2;
    }
    if (options.help) {
        fputs(USAGE, stdout);
        return 0;
    }
    int root_fd = file_open_root(options.directory);
    if (root_fd < 0) {
        fprintf(stderr, "h2: cannot open %s with openat2: %s\n", options.directory,
                strerror(errno));
        return 1;
    }
    const int status = serve(&options, &root_fd);
    close(root_fd);
    return status;
}
