/* Asking the servers for the A and AAAA records of one full name, with glibc's order of servers,
 * timeouts and retries. */
#ifndef NET_DNS_ARES_EXCHANGE_H
#define NET_DNS_ARES_EXCHANGE_H

#include "net/dns/ares_channel.h"
#include "net/dns/reply.h"

enum question_state {
    QUESTION_OVER,
    QUESTION_DEFERRED, /* AAAA waits for A to be answered */
    QUESTION_DUE,      /* the next server is to be asked */
    QUESTION_DUE_TCP,  /* the same server is to be asked, over TCP */
    QUESTION_ASKED
};

struct question {
    struct exchange *exchange;
    enum question_state state;
    enum dns_result result; /* the most telling so far */
    unsigned tries, server;
    bool over_tcp;
    struct list queries; /* one that has timed out may still be answered */
    struct internal_timer timeout;
};

struct exchange {
    /* The caller sets these, and zeroes the rest. */
    struct channels *channels;
    const struct dns_conf *conf;
    struct dns_answer *answer; /* gets the addresses, the errors and what is awaited */
    unsigned first_server;
    /* exchange_advance() is due, though not from within this call. */
    void (*on_news)(struct exchange *exchange);

    struct question of[DNS_FAMILIES];
    char name[HOST_NAME_SIZE];
};

/* Nothing may be awaited. A name that is too long, or has an empty label, is DNS_UNUSABLE. */
void exchange_begin(struct exchange *exchange, const char *name);

/* Sends what is due. */
void exchange_advance(struct exchange *exchange);

/* Afterwards nothing is awaited. */
void exchange_stop(struct exchange *exchange);

/* The more telling result of the two families. */
enum dns_result exchange_result(const struct exchange *exchange);

/* The answer's error lies with this host, so that it is no use to ask for another name. */
bool exchange_failed_locally(const struct exchange *exchange);

#endif
