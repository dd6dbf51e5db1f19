#include "tests/support/name_server.h"

#include "tests/support/check.h"
#include "tests/support/client.h"
#include "tests/support/guard.h"
#include "tests/support/peer.h"
#include "tests/support/thread.h"

#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <fnmatch.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum { MAX_RULES = 8, MAX_HELD = 16, MESSAGE_MAX = 2048, POLL_MS = 2 };
enum { FLAGS_AT = 2, CODE_AT = 3, ANSWERS_AT = 7, IS_REPLY = 0x80, IS_TRUNCATED = 0x02 };

typedef struct {
    unsigned char bytes[MESSAGE_MAX];
    size_t len;
    struct sockaddr_in from;
} message;

typedef struct {
    name_server shown;
    name_rule rules[MAX_RULES + 1];
    int udp, listener, tcp;
    message held[MAX_HELD];
    unsigned held_count;
} server;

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
    memset(&m->bytes[ANSWERS_AT], 0, NS_HFIXEDSZ - ANSWERS_AT);
    return m->bytes[at + 2];
}

static void add_records(message *m, unsigned char type, const char *addresses)
{
    const unsigned char size = type == ns_t_a ? NS_INADDRSZ : NS_IN6ADDRSZ;
    const unsigned char record[] = {NS_CMPRSFLGS, NS_HFIXEDSZ, 0, type, 0, ns_c_in, 0, 0, 0, 0, 0,
                                    size};
    for (size_t len; (len = strcspn(addresses, " ")); addresses += len + (addresses[len] == ' ')) {
        char text[INET6_ADDRSTRLEN] = "";
        struct in6_addr ip;
        memcpy(text, addresses, len);
        if (inet_pton(type == ns_t_a ? AF_INET : AF_INET6, text, &ip) != 1)
            continue;
        append(m, record, sizeof record);
        append(m, &ip, size);
        m->bytes[ANSWERS_AT]++;
    }
}

/* Turns a query into its reply. */
static name_manner answer(server *s, message *m, bool over_tcp)
{
    char name[NS_MAXDNAME] = "";
    const unsigned char type = read_question(m, name);
    const name_rule *rule = s->rules;
    while (rule->name && fnmatch(rule->name, name, FNM_CASEFOLD) != 0)
        rule++;
    const name_manner manner = type == ns_t_a ? rule->a : rule->aaaa;
    m->bytes[FLAGS_AT] |= IS_REPLY;
    m->bytes[CODE_AT] = ns_r_noerror;
    if (!rule->name)
        m->bytes[CODE_AT] = ns_r_nxdomain;
    else if (manner == NAME_FAILURE)
        m->bytes[CODE_AT] = ns_r_servfail;
    else if (manner == NAME_TRUNCATED && !over_tcp)
        m->bytes[FLAGS_AT] |= IS_TRUNCATED;
    else
        add_records(m, type, rule->addresses);
    s->shown.queries++;
    return manner;
}

static void send_datagram(const server *s, const message *m)
{
    CHECK(sendto(s->udp, m->bytes, m->len, 0, (const struct sockaddr *)&m->from, sizeof m->from) >
          0);
}

static void serve_datagram(server *s)
{
    message m = {0};
    socklen_t len = sizeof m.from;
    if (recvfrom(s->udp, m.bytes, NS_PACKETSZ, 0, (struct sockaddr *)&m.from, &len) < NS_HFIXEDSZ)
        return;
    const name_manner manner = answer(s, &m, false);
    if (manner == NAME_HELD && CHECK(s->held_count < MAX_HELD))
        s->held[s->held_count++] = m;
    else if (manner != NAME_SILENCE)
        send_datagram(s, &m);
}

static void hang_up(server *s)
{
    if (s->tcp >= 0)
        close(s->tcp);
    s->tcp = -1;
}

static void serve_stream(server *s)
{
    message m = {0};
    uint16_t len;
    if (client_read(s->tcp, &len, sizeof len) || ntohs(len) > NS_PACKETSZ ||
        client_read(s->tcp, m.bytes, ntohs(len))) {
        hang_up(s);
        return;
    }
    answer(s, &m, true);
    len = htons((uint16_t)m.len);
    if (client_send(s->tcp, &len, sizeof len) || client_send(s->tcp, m.bytes, m.len))
        hang_up(s);
}

static void serve(void *arg)
{
    server *s = arg;
    while (thread_is_wanted()) {
        struct pollfd fds[] = {{s->udp, POLLIN, 0}, {s->tcp < 0 ? s->listener : s->tcp, POLLIN, 0}};
        poll(fds, COUNT_OF(fds), POLL_MS);
        if (fds[0].revents)
            serve_datagram(s);
        if (fds[1].revents && s->tcp < 0)
            s->tcp = accept4(s->listener, NULL, NULL, SOCK_CLOEXEC);
        else if (fds[1].revents)
            serve_stream(s);
        while (s->shown.released && s->held_count)
            send_datagram(s, &s->held[--s->held_count]);
    }
    hang_up(s);
}

name_server *name_server_start(const name_rule *rules)
{
    server *s = guard_alloc(sizeof *s);
    for (unsigned i = 0; rules[i].name; i++) {
        assert_true(i < MAX_RULES);
        s->rules[i] = rules[i];
    }
    s->tcp = -1;
    s->udp = guard_fd(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    /* A port that is free for TCP may be taken for UDP. */
    struct sockaddr_in address;
    socklen_t len = sizeof address;
    do {
        const peer *tcp = peer_listen();
        s->listener = tcp->fd;
        memcpy(s->shown.address, tcp->address, sizeof tcp->address);
        assert_int_equal(getsockname(tcp->fd, (struct sockaddr *)&address, &len), 0);
    } while (bind(s->udp, (struct sockaddr *)&address, len) < 0);
    thread_start(serve, s);
    return &s->shown;
}
