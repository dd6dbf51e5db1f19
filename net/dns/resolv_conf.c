#include "net/dns/resolv_conf.h"

#include "net/dns/file.h"
#include "runtime/config/scan.h"
#include "runtime/memory/alloc.h"
#include "runtime/util/error.h"
#include "sched/base.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DNS_PORT = 53, MAX_NDOTS = 15, MAX_TIMEOUT_S = 30, MAX_ATTEMPTS = 5 };

/* One server as people write it, with or without its port. */
static bool parse_server(struct address *out, const char *text, size_t len)
{
    char bare[LULL_ADDRESS_MAX], full[LULL_ADDRESS_MAX + sizeof "[]:53"];
    struct in6_addr v6;
    if (len >= sizeof bare)
        return false;
    *(char *)mempcpy(bare, text, len) = '\0';
    const bool lacks_brackets = inet_pton(AF_INET6, bare, &v6) == 1;
    const bool has_port = !lacks_brackets && strchr(bare, ':') && bare[len - 1] != ']';
    (void)snprintf(full, sizeof full, lacks_brackets ? "[%s]%s" : "%s%s", bare,
                   has_port ? "" : ":53");
    return address_parse(out, full, ADDRESS_DIAL) == 0 && !address_is_unix(out);
}

int dns_conf_use_servers(struct dns_conf *conf, const char *setting)
{
    static const char separators[] = "," SPACES;
    const char *item = setting + strspn(setting, separators);
    for (conf->server_count = 0; *item || !conf->server_count; conf->server_count++) {
        const size_t len = strcspn(item, separators);
        if (conf->server_count == DNS_MAX_SERVERS || !len ||
            !parse_server(&conf->servers[conf->server_count], item, len))
            return error_set(-EINVAL,
                             "LULL_DNS_SERVERS is \"%.120s\", but must list 1 to %d IP addresses, "
                             "each with a port or without, such as 10.0.0.2,[fd00::3]:5353",
                             setting, DNS_MAX_SERVERS);
        item += len + strspn(item + len, separators);
    }
    return 0;
}

/* The file allows what the setting does not, such as 127.1 or a zone that does not exist. */
static void add_nameserver(struct dns_conf *conf, char *text)
{
    struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = htons(DNS_PORT)};
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = htons(DNS_PORT)};
    if (conf->server_count == DNS_MAX_FILE_SERVERS)
        return;
    text[strcspn(text, DNS_BLANKS)] = '\0';
    if (inet_aton(text, &v4.sin_addr)) {
        address_set(&conf->servers[conf->server_count++], (struct sockaddr *)&v4, sizeof v4);
        return;
    }
    char *zone = text;
    if (inet_pton(AF_INET6, strsep(&zone, "%"), &v6.sin6_addr) != 1)
        return;
    if (zone && !(v6.sin6_scope_id = if_nametoindex(zone)))
        v6.sin6_scope_id = (uint32_t)strtoul(zone, NULL, 10);
    address_set(&conf->servers[conf->server_count++], (struct sockaddr *)&v6, sizeof v6);
}

static bool set_search(struct dns_conf *conf, const char *text, size_t len)
{
    mem_free(conf->search);
    conf->search = mem_alloc(len + 1);
    if (conf->search)
        *(char *)mempcpy(conf->search, text, len) = '\0';
    return conf->search;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void read_number(unsigned *out, const char *word, const char *prefix, unsigned least,
                        unsigned most)
{
    if (!starts_with(word, prefix))
        return;
    const long number = strtol(word + strlen(prefix), NULL, 10);
    *out = number < (long)least ? least : (unsigned)min_u64((uint64_t)number, most);
}

static void read_options(struct dns_conf *conf, const char *text)
{
    static const struct {
        const char *name;
        enum dns_option option;
    } flags[] = {{"rotate", DNS_ROTATE},
                 {"edns0", DNS_EDNS0},
                 {"single-request", DNS_SINGLE_REQUEST},
                 {"single-request-reopen", DNS_SINGLE_REQUEST_REOPEN},
                 {"use-vc", DNS_USE_VC},
                 {"no-tld-query", DNS_NO_TLD_QUERY},
                 {"no_tld_query", DNS_NO_TLD_QUERY},
                 {"no-aaaa", DNS_NO_AAAA}};
    for (; *(text += strspn(text, DNS_BLANKS)); text += strcspn(text, DNS_BLANKS)) {
        read_number(&conf->ndots, text, "ndots:", 0, MAX_NDOTS);
        read_number(&conf->timeout_s, text, "timeout:", 1, MAX_TIMEOUT_S);
        read_number(&conf->attempts, text, "attempts:", 1, MAX_ATTEMPTS);
        for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
            if (starts_with(text, flags[i].name))
                conf->options |= flags[i].option;
    }
}

/* A keyword counts only at the very start of its line, so comments need no handling. */
static bool take_line(void *arg, char *line)
{
    struct dns_conf *conf = arg;
    char *value = line + strcspn(line, DNS_BLANKS);
    const size_t gap = strspn(value, DNS_BLANKS);
    if (!value[gap])
        return true;
    *value = '\0';
    value += gap;
    if (strcmp(line, "search") == 0)
        return set_search(conf, value, strlen(value));
    if (strcmp(line, "domain") == 0)
        return set_search(conf, value, strcspn(value, DNS_BLANKS));
    if (strcmp(line, "nameserver") == 0)
        add_nameserver(conf, value);
    else if (strcmp(line, "options") == 0)
        read_options(conf, value);
    return true;
}

/* LOCALDOMAIN overrides the file, and the domain in the host's own name is the default. */
static bool settle_search(struct dns_conf *conf)
{
    char own[HOST_NAME_SIZE] = "";
    const char *domains = getenv("LOCALDOMAIN");
    if (!domains && !conf->search && gethostname(own, sizeof own - 1) == 0 && strchr(own, '.'))
        domains = strchr(own, '.') + 1;
    return !domains || set_search(conf, domains, strcspn(domains, "\n"));
}

int dns_conf_load(struct dns_conf **out, const char *servers)
{
    struct dns_conf *conf = mem_alloc(sizeof *conf);
    if (!conf)
        return -ENOMEM;
    *conf = (struct dns_conf){.refs = 1, .ndots = 1, .timeout_s = 5, .attempts = 2};
    int error = dns_file_read(DNS_CONF_PATH, take_line, conf);
    if (!error && !settle_search(conf))
        error = -ENOMEM;
    if (!error && (servers || !conf->server_count))
        error = dns_conf_use_servers(conf, servers ? servers : "127.0.0.1");
    if (error) {
        dns_conf_unref(conf);
        return error;
    }
    const char *options = getenv("RES_OPTIONS");
    if (options)
        read_options(conf, options);
    *out = conf;
    return 0;
}

bool dns_conf_equal(const struct dns_conf *a, const struct dns_conf *b)
{
    if (a->ndots != b->ndots || a->timeout_s != b->timeout_s || a->attempts != b->attempts ||
        a->options != b->options || a->server_count != b->server_count)
        return false;
    for (unsigned i = 0; i < a->server_count; i++)
        if (!address_equal(&a->servers[i], &b->servers[i]))
            return false;
    return a->search && b->search ? strcmp(a->search, b->search) == 0 : a->search == b->search;
}

void dns_conf_unref(struct dns_conf *conf)
{
    if (!conf || --conf->refs)
        return;
    mem_free(conf->search);
    mem_free(conf);
}
