#include "net/dns/search_list.h"

#include "net/dns/file.h"

#include <stdio.h>
#include <string.h>

void search_list_init(struct search_list *list, const struct dns_conf *conf, const char *host)
{
    unsigned dots = 0;
    for (const char *at = host; *at; at++)
        dots += *at == '.';
    const bool is_absolute = host[strlen(host) - 1] == '.';
    *list = (struct search_list){.host = host, .domains = is_absolute ? NULL : conf->search};
    if (dots >= conf->ndots || !list->domains)
        list->as_is = AS_IS_NEXT;
    else
        list->as_is = !dots && conf->options & DNS_NO_TLD_QUERY ? AS_IS_DONE : AS_IS_LAST;
}

bool search_list_next(struct search_list *list, char out[FULL_NAME_SIZE])
{
    const char *domain = "";
    size_t len = 0;
    list->in_domain = list->domains && list->as_is != AS_IS_NEXT;
    if (!list->in_domain && list->as_is == AS_IS_DONE)
        return false;
    if (list->in_domain) {
        domain = list->domains + (*list->domains == '.');
        len = strcspn(domain, DNS_BLANKS);
        const char *rest = domain + len + strspn(domain + len, DNS_BLANKS);
        list->domains = *rest ? rest : NULL;
    }
    if (!len)
        list->as_is = AS_IS_DONE;
    return snprintf(out, FULL_NAME_SIZE, "%s%s%.*s", list->host, len ? "." : "",
                    (int)min_u64(len, FULL_NAME_SIZE), domain) > 0;
}

/* After anything but an answer or SERVFAIL, glibc skips to the name as it is. The other domains
 * still follow here if the servers replied. If they did not, the name may well exist, and the next
 * domain's host of that name would be the wrong one. */
void search_list_note(struct search_list *list, enum dns_result result)
{
    if (!list->in_domain || result <= DNS_SERVER_FAILED)
        return;
    if (list->as_is == AS_IS_LAST)
        list->as_is = AS_IS_NEXT;
    if (result > DNS_UNUSABLE)
        list->domains = NULL;
}
