#include "net/address.h"

#include "runtime/error.h"
#include "runtime/scan.h"
#include "runtime/text.h"

#include <arpa/inet.h>
#include <errno.h>
#include <net/if.h>
#include <netinet/in.h>
#include <string.h>
#include <strings.h>

/* The functions that can fail return what is wrong, as the end of a sentence, or NULL. */

#define NO_PORT "it has no port; write HOST:PORT, as in 127.0.0.1:7000"
#define NO_BRACKETS "an IPv6 address needs brackets and a port, as in [::1]:7000"

enum { PORT_MAX = 65535, MAPPED_IPV4_OFFSET = 12 };

union ip {
    struct sockaddr_storage storage;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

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

static const char *parse_ipv6(struct address *out, char *host, in_port_t port)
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
    return fault ? fault : parse_ipv6(out, trim(inside), port);
}

static const char *parse_host(struct address *out, const char *host, enum address_use use,
                              in_port_t port)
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
        return "host names are not looked up; give an IP address, such as 127.0.0.1 or [::1]";
    return NULL;
}

static const char *parse(struct address *out, char *text, enum address_use use)
{
    char *colon = strchr(text, ':');
    in_port_t port = 0;

    if (*text == '\0')
        return "it is empty; write HOST:PORT, as in 127.0.0.1:7000";
    if (strncasecmp(text, "unix:", strlen("unix:")) == 0 || *text == '/')
        return "Unix sockets are not supported; give an IP address and a port";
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
    return fault ? fault : parse_host(out, trim(text), use, port);
}

int address_parse(struct address *out, const char *text, enum address_use use)
{
    char copy[LULL_ADDRESS_MAX];

    *out = (struct address){0};
    if (!text)
        return error_set(-EINVAL, "the address is NULL");
    if (!memccpy(copy, text, '\0', sizeof copy))
        return error_set(-EINVAL, "bad address \"%.40s...\": it is longer than %zu bytes", text,
                         sizeof copy - 1);
    const char *fault = parse(out, trim(copy), use);
    return fault ? error_set(-EINVAL, "bad address \"%s\": %s", text, fault) : 0;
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

void address_format(const struct address *address, char out[LULL_ADDRESS_MAX])
{
    union ip ip = {.storage = address->storage};
    struct text text = text_over(out, LULL_ADDRESS_MAX);

    if (ip.storage.ss_family == AF_INET)
        add_ipv4(&text, &ip.v4.sin_addr, ip.v4.sin_port);
    else if (ip.storage.ss_family != AF_INET6)
        text_add(&text, "unknown");
    else if (IN6_IS_ADDR_V4MAPPED(&ip.v6.sin6_addr))
        add_ipv4(&text, &ip.v6.sin6_addr.s6_addr[MAPPED_IPV4_OFFSET], ip.v6.sin6_port);
    else
        add_ipv6(&text, &ip.v6);
}
