#include "tests/support/dns/name_server.h"

#include "net/address/address.h"
#include "sched/base.h"
#include "tests/support/check.h"
#include "tests/support/guard.h"
#include "tests/support/net/client.h"
#include "tests/support/net/peer.h"
#include "tests/support/thread.h"

#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <errno.h>
#include <fnmatch.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MAX_RULES = 16, MAX_HELD = 64, MAX_STREAMS = 4, MESSAGE_MAX = 8192, POLL_MS = 2 };
enum { TTL_S = 200, EDNS_SIZE = 1200 };

typedef struct {
    union {
        HEADER header;
        unsigned char bytes[MESSAGE_MAX];
    };
    size_t len;
    struct address from;
    int stream;      /* -1 for a datagram */
    uint64_t due_ns; /* of one that is held; NEVER until it is released */
} message;

typedef struct {
    name_server shown;
    pthread_mutex_t lock; /* over the rules and their texts */
    name_rule rules[MAX_RULES + 1];
    int udp, listener, streams[MAX_STREAMS];
    uint16_t last_port;
    message held[MAX_HELD];
    unsigned held_count;
} server;

static const unsigned char asked_name[] = {NS_CMPRSFLGS, NS_HFIXEDSZ};
static const unsigned char alias_target[] = "\6target\4test";

static void append(message *m, const void *data, size_t len)
{
    if (!CHECK(m->len + len <= sizeof m->bytes))
        return;
    memcpy(m->bytes + m->len, data, len);
    m->len += len;
}

/* Returns the type, and drops whatever follows the question. */
static unsigned char read_question(message *m, char name[NS_MAXDNAME])
{
    size_t at = NS_HFIXEDSZ;
    for (char *end = name; m->bytes[at]; at += m->bytes[at] + 1U) {
        end = mempcpy(end, &m->bytes[at + 1], m->bytes[at]);
        *end++ = m->bytes[at + m->bytes[at] + 1] ? '.' : '\0';
    }
    m->len = at + 1 + NS_QFIXEDSZ;
    m->header.arcount = 0;
    return m->bytes[at + 2];
}

static void add_record(message *m, bool of_target, unsigned char type, const void *data,
                       unsigned char size)
{
    const unsigned char fixed[] = {0, type, 0, ns_c_in, 0, 0, 0, TTL_S, 0, size};
    append(m, of_target ? alias_target : asked_name,
           of_target ? sizeof alias_target : sizeof asked_name);
    append(m, fixed, sizeof fixed);
    append(m, data, size);
    m->header.ancount = htons((uint16_t)(ntohs(m->header.ancount) + 1));
}

static void add_records(message *m, unsigned char type, const char *addresses, name_manner manner)
{
    if (manner == NAME_ALIAS)
        add_record(m, false, ns_t_cname, alias_target, sizeof alias_target);
    for (size_t len; (len = strcspn(addresses, " ")); addresses += len + (addresses[len] == ' ')) {
        char text[INET6_ADDRSTRLEN] = "";
        struct in6_addr ip;
        memcpy(text, addresses, len);
        if (inet_pton(type == ns_t_a ? AF_INET : AF_INET6, text, &ip) == 1)
            add_record(m, manner == NAME_ALIAS, type, &ip,
                       type == ns_t_a ? NS_INADDRSZ : NS_IN6ADDRSZ);
    }
}

static unsigned code_for(name_manner manner)
{
    switch (manner) {
    case NAME_FAILURE:
    case NAME_BARE_FAILURE:
        return ns_r_servfail;
    case NAME_REFUSAL:
        return ns_r_refused;
    case NAME_UNIMPLEMENTED:
        return ns_r_notimpl;
    case NAME_MALFORMED:
        return ns_r_formerr;
    case NAME_DENIAL:
        return ns_r_nxdomain;
    default:
        return ns_r_noerror;
    }
}

static name_manner manner_for(const server *s, const name_rule *rule, unsigned char type, bool edns)
{
    if (edns && s->shown.habits & (NAME_IGNORES_EDNS | NAME_REJECTS_EDNS))
        return s->shown.habits & NAME_IGNORES_EDNS ? NAME_SILENCE : NAME_MALFORMED;
    if (!rule->name)
        return NAME_DENIAL;
    return type == ns_t_a ? rule->a : rule->aaaa;
}

/* Turns a query into its reply. */
static name_manner answer(server *s, message *m)
{
    char name[NS_MAXDNAME] = "";
    const bool edns = m->header.arcount;
    const unsigned char type = read_question(m, name);
    const size_t question_end = m->len, room = edns ? EDNS_SIZE : NS_PACKETSZ;
    const name_rule *rule = s->rules;
    while (rule->name && fnmatch(rule->name, name, FNM_CASEFOLD) != 0)
        rule++;
    const name_manner manner = manner_for(s, rule, type, edns);
    m->header.qr = 1;
    m->header.ra = manner != NAME_REFERRAL;
    m->header.rcode = code_for(manner);
    m->header.arcount = htons(manner == NAME_FLAWED);
    if (rule->name && m->header.rcode == ns_r_noerror && manner != NAME_REFERRAL)
        add_records(m, type, rule->addresses, manner);
    if (m->stream < 0 && manner != NAME_OVERSIZED && (manner == NAME_TRUNCATED || m->len > room)) {
        m->header.tc = 1;
        m->header.ancount = 0;
        m->len = question_end;
    }
    if (m->stream < 0 && manner == NAME_CUT && m->len > question_end) {
        m->header.tc = 1;
        m->len--;
    }
    if (m->stream < 0 && manner == NAME_BARE_FAILURE) {
        m->header.qdcount = 0;
        m->len = NS_HFIXEDSZ;
    }
    s->shown.aaaa_queries += type == ns_t_aaaa;
    s->shown.queries++;
    return manner;
}

static void send_reply(const server *s, const message *m)
{
    const uint16_t len = htons((uint16_t)m->len);
    if (m->stream < 0)
        CHECK(sendto(s->udp, m->bytes, m->len, 0, (const struct sockaddr *)&m->from.storage,
                     m->from.len) > 0);
    else if (!client_send(m->stream, &len, sizeof len))
        client_send(m->stream, m->bytes, m->len);
}

static void reply(server *s, message *m)
{
    pthread_mutex_lock(&s->lock);
    const name_manner manner = answer(s, m);
    pthread_mutex_unlock(&s->lock);
    m->due_ns = manner == NAME_SLOW ? now_ns() + LULL_MS(NAME_SLOW_MS) : NEVER;
    if ((manner == NAME_HELD || manner == NAME_SLOW) && CHECK(s->held_count < MAX_HELD))
        s->held[s->held_count++] = *m;
    else if (manner != NAME_SILENCE)
        send_reply(s, m);
}

static void serve_datagram(server *s)
{
    message m = {.from.len = sizeof m.from.storage, .stream = -1};
    if (recvfrom(s->udp, m.bytes, NS_PACKETSZ, 0, (struct sockaddr *)&m.from.storage, &m.from.len) <
        NS_HFIXEDSZ)
        return;
    const bool repeats = address_port(&m.from) == s->last_port;
    s->last_port = address_port(&m.from);
    if (!(s->shown.habits & (NAME_IGNORES_UDP | (repeats ? NAME_ONCE_A_PORT : 0))))
        reply(s, &m);
}

static void hang_up(server *s, int *stream)
{
    if (*stream < 0)
        return;
    for (unsigned i = s->held_count; i--;)
        if (s->held[i].stream == *stream)
            s->held[i] = s->held[--s->held_count];
    close(*stream);
    *stream = -1;
}

static void serve_stream(server *s, int *stream)
{
    message m = {.stream = *stream};
    uint16_t len;
    if (s->shown.habits & NAME_HANGS_UP_TCP || client_read(*stream, &len, sizeof len) ||
        ntohs(len) > NS_PACKETSZ || client_read(*stream, m.bytes, ntohs(len)))
        hang_up(s, stream);
    else
        reply(s, &m);
}

static void send_what_is_due(server *s)
{
    for (unsigned i = s->held_count; i--;) {
        if (s->held[i].due_ns == NEVER ? !s->shown.released : now_ns() < s->held[i].due_ns)
            continue;
        send_reply(s, &s->held[i]);
        s->held[i] = s->held[--s->held_count];
    }
}

static void serve(void *arg)
{
    server *s = arg;
    while (thread_is_wanted()) {
        struct pollfd fds[MAX_STREAMS + 1] = {[MAX_STREAMS] = {s->udp, POLLIN, 0}};
        for (unsigned i = 0; i < MAX_STREAMS; i++)
            fds[i] = (struct pollfd){s->streams[i] < 0 ? s->listener : s->streams[i], POLLIN, 0};
        poll(fds, COUNT_OF(fds), POLL_MS);
        if (fds[MAX_STREAMS].revents)
            serve_datagram(s);
        for (unsigned i = 0; i < MAX_STREAMS; i++) {
            if (fds[i].revents && s->streams[i] >= 0) {
                serve_stream(s, &s->streams[i]);
            } else if (fds[i].revents) {
                s->streams[i] = accept4(s->listener, NULL, NULL, SOCK_CLOEXEC);
                break;
            }
        }
        send_what_is_due(s);
    }
    for (unsigned i = 0; i < MAX_STREAMS; i++)
        hang_up(s, &s->streams[i]);
}

void name_server_replace(name_server *shown, const name_rule *rules)
{
    server *s = container_of(shown, server, shown);
    size_t count = 0;
    while (rules[count].name)
        count++;
    assert_true(count <= MAX_RULES);
    pthread_mutex_lock(&s->lock);
    memcpy(s->rules, rules, (count + 1) * sizeof *rules);
    pthread_mutex_unlock(&s->lock);
}

/* An earlier test's connections to the same port may still be in TIME_WAIT. */
static int listen_at(const char *text)
{
    const int on = 1;
    struct address address;
    assert_int_equal(address_parse(&address, text, ADDRESS_LISTEN), 0);
    const int fd = guard_fd(socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), 0);
    assert_int_equal(bind(fd, (struct sockaddr *)&address.storage, address.len), 0);
    assert_int_equal(listen(fd, SOMAXCONN), 0);
    client_prepare(fd);
    return fd;
}

name_server *name_server_start_at(const char *address, const name_rule *rules)
{
    server *s = guard_alloc(sizeof *s);
    pthread_mutex_init(&s->lock, NULL);
    name_server_replace(&s->shown, rules);
    memset(s->streams, -1, sizeof s->streams);
    /* A port that is free for TCP may be taken for UDP. */
    do {
        s->listener = listen_at(address);
        (void)snprintf(s->shown.address, sizeof s->shown.address, "%s",
                       client_address(s->listener));
    } while ((s->udp = peer_try_bind(s->shown.address, SOCK_DGRAM)) == -EADDRINUSE);
    guard_fd(s->udp);
    thread_start(serve, s);
    return &s->shown;
}

name_server *name_server_start(const name_rule *rules)
{
    return name_server_start_at("127.0.0.1:0", rules);
}
