/* The hosts file, read as glibc does with `multi on`. Reading a long list of blocked names stalls
 * the worker, so answers are remembered for as long as the file stays the same. */
#ifndef NET_DNS_HOSTS_H
#define NET_DNS_HOSTS_H

#include "net/dns/answer.h"
#include "net/dns/file.h"
#include "sched/list.h"

enum { HOSTS_REMEMBERED = 256 /* names, listed or not */ };

struct hosts {
    struct list entries; /* the latest to be asked for first */
    unsigned count;
    struct dns_file file;
};

/* Gives an empty answer the address of every line that has the name. Fails as dns_file_read(). */
int hosts_find(struct hosts *hosts, const char *name, struct dns_answer *answer);

void hosts_forget(struct hosts *hosts);

#endif
