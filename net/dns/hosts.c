#include "net/dns/hosts.h"

#include "runtime/memory/alloc.h"

#include <arpa/inet.h>
#include <string.h>
#include <strings.h>

#define HOSTS_PATH "/etc/hosts"

struct entry {
    struct list link;
    struct dns_answer answer;
    char name[];
};

static void free_entry(struct entry *entry)
{
    dns_clear(&entry->answer);
    mem_free(entry);
}

static void drop(struct hosts *hosts, struct list *link)
{
    list_unlink(link);
    hosts->count--;
    free_entry(container_of(link, struct entry, link));
}

void hosts_forget(struct hosts *hosts)
{
    list_each (link, &hosts->entries)
        drop(hosts, link);
}

static struct entry *recall(struct hosts *hosts, const char *name)
{
    list_each (link, &hosts->entries) {
        struct entry *entry = container_of(link, struct entry, link);
        if (strcasecmp(entry->name, name) != 0)
            continue;
        list_unlink(link);
        list_prepend(&hosts->entries, link);
        return entry;
    }
    return NULL;
}

static bool take_line(void *arg, char *line)
{
    struct entry *entry = arg;
    char *rest;
    line[strcspn(line, "#")] = '\0';
    const char *address = strtok_r(line, DNS_BLANKS, &rest);
    for (const char *name; address && (name = strtok_r(NULL, DNS_BLANKS, &rest));) {
        union dns_ip ip;
        if (strcasecmp(name, entry->name) != 0)
            continue;
        if (inet_pton(AF_INET, address, &ip) == 1)
            return dns_add(&entry->answer, DNS_IPV4, &ip);
        return inet_pton(AF_INET6, address, &ip) != 1 || dns_add(&entry->answer, DNS_IPV6, &ip);
    }
    return true;
}

static int read_entry(struct entry **out, struct hosts *hosts, const char *name)
{
    const size_t size = strlen(name) + 1;
    struct entry *entry = mem_zalloc(sizeof *entry + size);
    if (!entry)
        return -ENOMEM;
    memcpy(entry->name, name, size);
    const int error = dns_file_read(HOSTS_PATH, take_line, entry);
    if (error) {
        free_entry(entry);
        return error;
    }
    if (hosts->count++ == HOSTS_REMEMBERED)
        drop(hosts, hosts->entries.prev);
    list_prepend(&hosts->entries, &entry->link);
    *out = entry;
    return 0;
}

int hosts_find(struct hosts *hosts, const char *name, struct dns_answer *answer)
{
    if (dns_file_changed(&hosts->file, HOSTS_PATH))
        hosts_forget(hosts);
    struct entry *entry = recall(hosts, name);
    const int error = entry ? 0 : read_entry(&entry, hosts, name);
    if (entry)
        dns_copy(answer, &entry->answer);
    return error;
}
