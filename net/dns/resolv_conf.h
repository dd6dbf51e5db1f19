/* The resolver's settings: resolv.conf, LOCALDOMAIN and RES_OPTIONS as glibc reads them, and
 * LULL_DNS_SERVERS. Neither library can be asked for them: res_ninit() shows only six search
 * domains, and each release of c-ares reads the file in its own way. */
#ifndef NET_DNS_RESOLV_CONF_H
#define NET_DNS_RESOLV_CONF_H

#include "net/address/address.h"

#define DNS_CONF_PATH "/etc/resolv.conf"

enum { DNS_MAX_SERVERS = 8, DNS_MAX_FILE_SERVERS = 3 /* MAXNS */ };

enum dns_option {
    DNS_ROTATE = 1,
    DNS_EDNS0 = 2,
    DNS_SINGLE_REQUEST = 4,
    DNS_SINGLE_REQUEST_REOPEN = 8,
    DNS_USE_VC = 16,
    DNS_NO_TLD_QUERY = 32,
    DNS_NO_AAAA = 64
};

/* It never changes once it is loaded. */
struct dns_conf {
    unsigned refs;
    unsigned ndots, timeout_s, attempts, options;
    char *search; /* domains with blanks between them, or NULL */
    unsigned server_count;
    struct address servers[DNS_MAX_SERVERS];
};

/* Replaces the servers with those of LULL_DNS_SERVERS. -EINVAL, and sets lull_error(). */
int dns_conf_use_servers(struct dns_conf *conf, const char *setting);

/* `servers` is LULL_DNS_SERVERS, or NULL. Fails as dns_file_read(). */
int dns_conf_load(struct dns_conf **out, const char *servers);

bool dns_conf_equal(const struct dns_conf *a, const struct dns_conf *b);

/* NULL is harmless. */
void dns_conf_unref(struct dns_conf *conf);

#endif
