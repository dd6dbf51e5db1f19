/* Socket addresses, to and from text. */
#ifndef NET_ADDRESS_ADDRESS_H
#define NET_ADDRESS_ADDRESS_H

#include <lull/conn.h>

#include <sys/socket.h>

struct address {
    struct sockaddr_storage storage;
    socklen_t len;
    bool any_host; /* the text named no host: [::] with IPv4 too, or 127.0.0.1 to dial */
};

enum address_use { ADDRESS_LISTEN, ADDRESS_DIAL };

enum { HOST_NAME_SIZE = 255 /* the longest name in the DNS, its last dot, and a terminator */ };

struct host_name {
    char text[HOST_NAME_SIZE];
    uint16_t port; /* in host order */
};

enum { ADDRESS_IS_NAME = 1 };

/* An IP address and port, or a Unix socket. -EINVAL, with lull_error() set. */
int address_parse(struct address *out, const char *text, enum address_use use);

/* As address_parse(), but for a host name and port it fills `name` and returns ADDRESS_IS_NAME. */
int address_parse_or_name(struct address *out, struct host_name *name, const char *text,
                          enum address_use use);

/* Copies what the kernel or a resolver gave. */
void address_set(struct address *out, const struct sockaddr *from, socklen_t len);

static inline bool address_is_unix(const struct address *address)
{
    return address->storage.ss_family == AF_UNIX;
}

/* NULL unless it is a Unix socket with a file. */
const char *address_path(const struct address *address);

/* In host order; 0 for a Unix socket. */
uint16_t address_port(const struct address *address);
void address_set_port(struct address *address, uint16_t port);

bool address_equal(const struct address *a, const struct address *b);

/* Turns an any_host listening address into 0.0.0.0, for a kernel without IPv6. */
void address_narrow_to_ipv4(struct address *address);

/* An IPv4-mapped address is written as plain IPv4, and an unnamed Unix socket as "unix:". Every
 * interface of both families is ":7000", since "[::]:7000" means IPv6 alone. */
void address_format(const struct address *address, char out[LULL_ADDRESS_MAX]);

#endif
