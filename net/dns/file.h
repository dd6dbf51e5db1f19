/* Reading /etc/hosts and /etc/resolv.conf, and noticing when they change. */
#ifndef NET_DNS_FILE_H
#define NET_DNS_FILE_H

#include <errno.h>
#include <stdbool.h>
#include <sys/stat.h>

struct dns_file {
    struct stat status;
    bool settled; /* its next change will get another time stamp */
};

/* What separates the words of a line. */
#define DNS_BLANKS " \t\r\n\v\f"

static inline bool is_scarcity(int number)
{
    return number == EMFILE || number == ENFILE || number == ENOMEM || number == ENOBUFS;
}

/* Whether the file may have changed since the last call. True for a zeroed `file`. */
bool dns_file_changed(struct dns_file *file, const char *path);

/* Passes each line to `take`, which may alter it, and returns false if it has no memory. Fails only
 * for want of descriptors or memory: a file that is missing or forbidden has no lines. */
int dns_file_read(const char *path, bool (*take)(void *arg, char *line), void *arg);

#endif
