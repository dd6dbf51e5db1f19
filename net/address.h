/* Socket addresses, to and from text. */
#ifndef NET_ADDRESS_H
#define NET_ADDRESS_H

#include <lull/conn.h>

#include <sys/socket.h>

struct address {
    struct sockaddr_storage storage;
    socklen_t len;
    bool any_host; /* the text named no host: [::] with IPv4 too, or 127.0.0.1 to dial */
};

enum address_use { ADDRESS_LISTEN, ADDRESS_DIAL };

/* -EINVAL, with a sentence. */
int address_parse(struct address *out, const char *text, enum address_use use);

/* Turns an any_host listening address into 0.0.0.0, for a kernel without IPv6. */
void address_narrow_to_ipv4(struct address *address);

/* An IPv4-mapped address is written as plain IPv4. */
void address_format(const struct address *address, char out[LULL_ADDRESS_MAX]);

#endif
