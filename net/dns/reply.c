#include "net/dns/reply.h"

#include <arpa/nameser.h>
#include <errno.h>
#include <resolv.h>
#include <string.h>

enum { TYPE_AT = 0, CLASS_AT = 2, DATA_LEN_AT = 8 }; /* in a record, after its name */

static unsigned read_u16(const unsigned char *at)
{
    return (unsigned)at[0] << 8 | at[1];
}

/* Moves past a name and `fixed` more bytes, and returns those. NULL if the message ends first. */
static const unsigned char *skip_entry(const unsigned char **at, const unsigned char *end,
                                       int fixed)
{
    const int name_len = dn_skipname(*at, end);
    if (name_len < 0 || end - *at < name_len + fixed)
        return NULL;
    *at += name_len + fixed;
    return *at - fixed;
}

/* False if the answer section is cut short. c-ares 1.18 cuts a long datagram at 512 bytes, and
 * ares_parse_a_reply() would then give none of its addresses. */
static bool take_addresses(const HEADER *header, const unsigned char *at, const unsigned char *end,
                           struct dns_answer *answer)
{
    for (unsigned left = ntohs(header->qdcount); left; left--)
        if (!skip_entry(&at, end, NS_QFIXEDSZ))
            return false;
    for (unsigned left = ntohs(header->ancount); left; left--) {
        const unsigned char *record = skip_entry(&at, end, NS_RRFIXEDSZ);
        if (!record || read_u16(record + DATA_LEN_AT) > (size_t)(end - at))
            return false;
        const unsigned type = read_u16(record + TYPE_AT), len = read_u16(record + DATA_LEN_AT);
        const bool is_v6 = type == ns_t_aaaa && len == NS_IN6ADDRSZ;
        const bool is_v4 = type == ns_t_a && len == NS_INADDRSZ;
        if (read_u16(record + CLASS_AT) == ns_c_in && (is_v6 || is_v4) &&
            !dns_add(answer, is_v6 ? DNS_IPV6 : DNS_IPV4, at))
            dns_set_error(answer, -ENOMEM, "there is no memory for its addresses");
        at += len;
    }
    return true;
}

enum dns_result dns_reply_read(const unsigned char *reply, size_t len, struct dns_answer *answer)
{
    HEADER header;
    if (len < sizeof header)
        return DNS_REFUSED;
    memcpy(&header, reply, sizeof header);
    if (header.rcode == ns_r_servfail)
        return DNS_SERVER_FAILED;
    if (header.rcode != ns_r_noerror && header.rcode != ns_r_nxdomain)
        return DNS_REFUSED;
    if (header.tc)
        return DNS_TRUNCATED;
    if (header.rcode == ns_r_nxdomain)
        return DNS_ANSWERED;
    if (!header.ancount && !header.aa && !header.ra && !header.arcount)
        return DNS_UNUSABLE;
    return take_addresses(&header, reply + sizeof header, reply + len, answer) ? DNS_ANSWERED
                                                                               : DNS_TRUNCATED;
}
