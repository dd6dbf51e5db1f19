#include "net/dns/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

bool dns_file_changed(struct dns_file *file, const char *path)
{
    const time_t now = time(NULL);
    struct stat status;
    if (stat(path, &status) < 0)
        status = (struct stat){0};
    const bool same = file->settled && status.st_dev == file->status.st_dev &&
                      status.st_ino == file->status.st_ino &&
                      status.st_ctim.tv_sec == file->status.st_ctim.tv_sec &&
                      status.st_ctim.tv_nsec == file->status.st_ctim.tv_nsec;
    /* Some file systems stamp all changes within a second alike. */
    *file = (struct dns_file){.status = status, .settled = status.st_ctim.tv_sec != now};
    return !same;
}

int dns_file_read(const char *path, bool (*take)(void *arg, char *line), void *arg)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return is_scarcity(errno) ? -errno : 0;
    char *line = NULL;
    size_t size = 0;
    int error = 0;
    while (!error && getline(&line, &size, file) >= 0)
        error = take(arg, line) ? 0 : -ENOMEM;
    if (!error && !feof(file) && is_scarcity(errno))
        error = -errno;
    free(line);
    (void)fclose(file);
    return error;
}
