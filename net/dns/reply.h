/* What a DNS reply says. c-ares has matched it to its query. */
#ifndef NET_DNS_REPLY_H
#define NET_DNS_REPLY_H

#include "net/dns/answer.h"

/* What came of a query, from the most telling to the least. */
enum dns_result {
    DNS_ANSWERED, /* with addresses, or with the word that there are none */
    DNS_SERVER_FAILED,
    DNS_REFUSED,
    DNS_UNUSABLE, /* a referral, or a name that cannot be sent */
    DNS_TRUNCATED,
    DNS_TIMED_OUT,
    DNS_UNREACHABLE
};

/* Adds the reply's addresses to the answer. If memory runs out, that sets the answer's error. */
enum dns_result dns_reply_read(const unsigned char *reply, size_t len, struct dns_answer *answer);

#endif
