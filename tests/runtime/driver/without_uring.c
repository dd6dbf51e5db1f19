/* Runs a command as Docker's default seccomp profile would: with io_uring refused. */
#include "tests/support/process/filter.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: without_uring COMMAND [ARGUMENT...]\n", stderr);
        return 2;
    }
    if (!filter_refuse_io_uring(EPERM)) {
        perror("without_uring: cannot install a seccomp filter");
        return 1;
    }
    execvp(argv[1], argv + 1);
    perror(argv[1]);
    return 127;
}
