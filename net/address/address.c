#include "net/address/address.h"

#include "runtime/config/scan.h"
#include "runtime/util/error.h"
#include "runtime/util/text.h"
#include "sched/base.h"

#include <arpa/inet.h>
#include <errno.h>
#include <net/if.h>
#include <netinet/in.h>
#include <string.h>
#include <strings.h>
#include <sys/un.h>

/* The functions that can fail return what is wrong, as the end of a sentence, or NULL. */

#define NO_PORT "it has no port; write HOST:PORT, as in 127.0.0.1:7000"
#define NO_BRACKETS "an IPv6 address needs brackets and a port, as in [::1]:7000"

#define UNIX_PREFIX "unix:"
#define PATH_OFFSET offsetof(struct sockaddr_un, sun_path)

enum { PORT_MAX = 65535, MAPPED_IPV4_OFFSET = 12, LABEL_MAX = 63, TEXT_SIZE = 320 };

union ip {
    struct sockaddr_storage storage;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

_Static_assert(offsetof(struct sockaddr_in, sin_port) == offsetof(struct sockaddr_in6, sin6_port),
               "both families keep the port in one place");

static void set_ipv4(struct address *out, in_addr_t host, in_port_t port)
{
    struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = port, .sin_addr.s_addr = host};

    memset(&out->storage, 0, sizeof out->storage);
    memcpy(&out->storage, &v4, sizeof v4);
    out->len = sizeof v4;
}

static void set_ipv6(struct address *out, struct sockaddr_in6 v6, in_port_t port)
{
    v6.sin6_family = AF_INET6;
    v6.sin6_port = port;
    memcpy(&out->storage, &v6, sizeof v6);
    out->len = sizeof v6;
}

static char *trim(char *text)
{
    text += strspn(text, SPACES);
    for (size_t len = strlen(text); len > 0 && strchr(SPACES, text[len - 1]); len--)
        text[len - 1] = '\0';
    return text;
}

static const char *parse_port(const char *text, enum address_use use, in_port_t *out)
{
    uint64_t port = 0;

    if (is_blank(text))
        return NO_PORT;
    if (!scan_number(&text, &port) || !is_blank(text) || port > PORT_MAX)
        return use == ADDRESS_DIAL ? "the port must be a number from 1 to 65535"
                                   : "the port must be a number from 0 to 65535";
    if (port == 0 && use == ADDRESS_DIAL)
        return "port 0 cannot be dialled";
    *out = htons((uint16_t)port);
    return NULL;
}

static uint32_t zone_index(const char *zone)
{
    const char *rest = zone;
    uint64_t index = 0;

    if (scan_number(&rest, &index) && is_blank(rest))
        return index <= UINT32_MAX ? (uint32_t)index : 0;
    return if_nametoindex(zone);
}

static const char *parse_ipv6(struct address *out, char *host, enum address_use use, in_port_t port)
{
    struct sockaddr_in6 v6 = {0};
    char *zone = strchr(host, '%');

    if (zone)
        *zone++ = '\0';
    if (inet_pton(AF_INET6, host, &v6.sin6_addr) != 1)
        return "what is in the brackets is not an IPv6 address";
    if (zone) {
        v6.sin6_scope_id = zone_index(zone);
        if (v6.sin6_scope_id == 0)
            return "the zone after % names no network interface";
    } else if (IN6_IS_ADDR_LINKLOCAL(&v6.sin6_addr)) {
        return "a link-local address needs a zone, as in [fe80::1%eth0]:7000";
    }
    /* An IPV6_V6ONLY socket cannot bind a mapped address. */
    if (use == ADDRESS_LISTEN && IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr))
        set_ipv4(out, v6.sin6_addr.s6_addr32[MAPPED_IPV4_OFFSET / sizeof(in_addr_t)], port);
    else
        set_ipv6(out, v6, port);
    return NULL;
}

static const char *parse_bracketed(struct address *out, char *inside, enum address_use use)
{
    char *end = strchr(inside, ']');
    in_port_t port = 0;

    if (!end)
        return "its closing bracket is missing";
    *end = '\0';
    const char *rest = end + 1;
    if (!scan_char(&rest, ':'))
        return "it has no port; write [HOST]:PORT, as in [::1]:7000";
    const char *fault = parse_port(rest, use, &port);
    return fault ? fault : parse_ipv6(out, trim(inside), use, port);
}

static const char *parse_name(struct host_name *name, const char *host, in_port_t port)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";

    if (!name)
        return "a host name will not do here; give an IP address, such as 127.0.0.1 or [::1]";
    if (host[strspn(host, allowed)] != '\0')
        return "a host name has only ASCII letters, digits, hyphens, underscores and dots";
    for (const char *label = host; *label;) {
        const size_t len = strcspn(label, ".");
        if (len == 0 || len > LABEL_MAX)
            return "each part of a host name has 1 to 63 characters";
        label += len + (label[len] == '.');
    }
    if (!memccpy(name->text, host, '\0', sizeof name->text))
        return "a host name has at most 253 characters";
    name->port = ntohs(port);
    return NULL;
}

static const char *parse_unix(struct address *out, const char *path)
{
    struct sockaddr_un un = {.sun_family = AF_UNIX};

    if (strncmp(path, "///", 3) == 0) /* the URL form that Docker and gRPC have taught */
        path += 2;
    const bool abstract = *path == '@';
    const size_t len = strlen(path);
    if (len == abstract)
        return "it names no socket; write unix:/path or unix:@name";
    if (len + !abstract > sizeof un.sun_path)
        return "the path or name of a Unix socket has at most 107 bytes";
    memcpy(un.sun_path + abstract, path + abstract, len - abstract);
    address_set(out, (const struct sockaddr *)&un, (socklen_t)(PATH_OFFSET + len + !abstract));
    return NULL;
}

static const char *parse_host(struct address *out, struct host_name *name, const char *host,
                              enum address_use use, in_port_t port)
{
    struct in_addr v4;

    out->any_host = *host == '\0' || strcmp(host, "*") == 0;
    if (out->any_host && use == ADDRESS_LISTEN)
        set_ipv6(out, (struct sockaddr_in6){.sin6_addr = in6addr_any}, port);
    else if (out->any_host)
        set_ipv4(out, htonl(INADDR_LOOPBACK), port);
    else if (inet_pton(AF_INET, host, &v4) == 1)
        set_ipv4(out, v4.s_addr, port);
    else if (host[strspn(host, "0123456789.")] == '\0')
        return "an IPv4 address is four numbers from 0 to 255, without leading zeros";
    else
        return parse_name(name, host, port);
    return NULL;
}

static const char *parse(struct address *out, struct host_name *name, char *text,
                         enum address_use use)
{
    char *colon = strchr(text, ':');
    in_port_t port = 0;

    if (*text == '\0')
        return "it is empty; write HOST:PORT, as in 127.0.0.1:7000";
    if (strncasecmp(text, UNIX_PREFIX, strlen(UNIX_PREFIX)) == 0)
        return parse_unix(out, trim(text + strlen(UNIX_PREFIX)));
    if (*text == '/' || *text == '@' || strncmp(text, "./", 2) == 0)
        return parse_unix(out, text);
    if (strstr(text, "://"))
        return "it is a URL; write only HOST:PORT, as in 127.0.0.1:7000";
    if (*text == '[')
        return parse_bracketed(out, text + 1, use);
    if (text[strspn(text, "0123456789")] == '\0')
        return "a port needs a colon before it, as in :7000 or 127.0.0.1:7000";
    if (!colon)
        return NO_PORT;
    if (strchr(colon + 1, ':'))
        return NO_BRACKETS;
    *colon = '\0';
    const char *fault = parse_port(colon + 1, use, &port);
    return fault ? fault : parse_host(out, name, trim(text), use, port);
}

int address_parse_or_name(struct address *out, struct host_name *name, const char *text,
                          enum address_use use)
{
    char copy[TEXT_SIZE];

    *out = (struct address){0};
    if (!text)
        return error_set(-EINVAL, "the address is NULL");
    if (!memccpy(copy, text, '\0', sizeof copy))
        return error_set(-EINVAL, "bad address \"%.40s...\": it is longer than %zu bytes", text,
                         sizeof copy - 1);
    const char *fault = parse(out, name, trim(copy), use);
    if (fault)
        return error_set(-EINVAL, "bad address \"%.120s\": %s", text, fault);
    return out->len ? 0 : ADDRESS_IS_NAME;
}

int address_parse(struct address *out, const char *text, enum address_use use)
{
    return address_parse_or_name(out, NULL, text, use);
}

void address_set(struct address *out, const struct sockaddr *from, socklen_t len)
{
    *out = (struct address){.len = (socklen_t)min_u64(len, sizeof out->storage)};
    memcpy(&out->storage, from, out->len);
}

static const char *unix_name(const struct address *address)
{
    return (const char *)&address->storage + PATH_OFFSET;
}

const char *address_path(const struct address *address)
{
    const bool named = address_is_unix(address) && address->len > PATH_OFFSET;

    return named && *unix_name(address) ? unix_name(address) : NULL;
}

uint16_t address_port(const struct address *address)
{
    const union ip ip = {.storage = address->storage};

    return address_is_unix(address) ? 0 : ntohs(ip.v4.sin_port);
}

void address_set_port(struct address *address, uint16_t port)
{
    union ip ip = {.storage = address->storage};

    ip.v4.sin_port = htons(port);
    if (!address_is_unix(address))
        address->storage = ip.storage;
}

bool address_equal(const struct address *a, const struct address *b)
{
    return a->len == b->len && memcmp(&a->storage, &b->storage, a->len) == 0;
}

void address_narrow_to_ipv4(struct address *address)
{
    union ip ip = {.storage = address->storage};

    if (address->any_host && ip.storage.ss_family == AF_INET6)
        set_ipv4(address, htonl(INADDR_ANY), ip.v6.sin6_port);
}

static void add_ipv4(struct text *text, const void *host, in_port_t port)
{
    char digits[INET_ADDRSTRLEN];

    text_add(text, "%s:%d", inet_ntop(AF_INET, host, digits, sizeof digits), ntohs(port));
}

static void add_ipv6(struct text *text, const struct sockaddr_in6 *v6)
{
    char digits[INET6_ADDRSTRLEN];
    char zone[IF_NAMESIZE];

    text_add(text, "[%s", inet_ntop(AF_INET6, &v6->sin6_addr, digits, sizeof digits));
    if (v6->sin6_scope_id != 0 && if_indextoname(v6->sin6_scope_id, zone))
        text_add(text, "%%%s", zone);
    else if (v6->sin6_scope_id != 0)
        text_add(text, "%%%u", v6->sin6_scope_id);
    text_add(text, "]:%d", ntohs(v6->sin6_port));
}

/* A peer chooses its own name, which may hold any byte. */
static void add_unix(struct text *text, const struct address *address)
{
    const char *name = unix_name(address);
    size_t len = sat_sub(address->len, PATH_OFFSET);

    if (address_path(address))
        len = strnlen(name, len);
    text_add(text, UNIX_PREFIX);
    for (size_t done = 0; done < len;) {
        const size_t run = strnlen(name + done, len - done);
        text_add(text, "%.*s", run ? (int)run : 1, run ? name + done : "@");
        done += run ? run : 1;
    }
}

void address_format(const struct address *address, char out[LULL_ADDRESS_MAX])
{
    union ip ip = {.storage = address->storage};
    struct text text = text_over(out, LULL_ADDRESS_MAX);

    if (ip.storage.ss_family == AF_INET)
        add_ipv4(&text, &ip.v4.sin_addr, ip.v4.sin_port);
    else if (address_is_unix(address))
        add_unix(&text, address);
    else if (ip.storage.ss_family != AF_INET6)
        text_add(&text, "unknown");
    else if (address->any_host)
        text_add(&text, ":%d", ntohs(ip.v6.sin6_port));
    else if (IN6_IS_ADDR_V4MAPPED(&ip.v6.sin6_addr))
        add_ipv4(&text, &ip.v6.sin6_addr.s6_addr[MAPPED_IPV4_OFFSET], ip.v6.sin6_port);
    else
        add_ipv6(&text, &ip.v6);
}
