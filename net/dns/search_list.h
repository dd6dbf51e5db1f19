/* The full names to ask for in turn, in the order of glibc's res_search(). */
#ifndef NET_DNS_SEARCH_LIST_H
#define NET_DNS_SEARCH_LIST_H

#include "net/dns/reply.h"
#include "net/dns/resolv_conf.h"

/* A name that has to be cut to fit is still too long for the DNS. */
enum { FULL_NAME_SIZE = HOST_NAME_SIZE + 1 };

struct search_list {
    const char *host;
    const char *domains;                               /* those that are left, or NULL */
    enum { AS_IS_NEXT, AS_IS_LAST, AS_IS_DONE } as_is; /* the host without a domain */
    bool in_domain;                                    /* the latest name had one */
};

/* The host and the settings must outlive the list. */
void search_list_init(struct search_list *list, const struct dns_conf *conf, const char *host);

/* False if the list is used up. */
bool search_list_next(struct search_list *list, char out[FULL_NAME_SIZE]);

/* The latest name gave no address, for this reason. */
void search_list_note(struct search_list *list, enum dns_result result);

#endif
