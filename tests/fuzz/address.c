/* The input is an address. It is refused with lull_error() set, or reads back from how it is shown.
 */
#include "net/address/address.h"
#include "tests/fuzz/fuzz.h"

#include <lull/udp.h>

#include <errno.h>

static void read_address(const char *text, enum address_use use)
{
    struct address address, again;
    struct host_name name;
    char shown[LULL_ADDRESS_MAX], shown_again[LULL_ADDRESS_MAX];
    const int result = address_parse_or_name(&address, &name, text, use);
    if (result == ADDRESS_IS_NAME) {
        MUST(*name.text && strstr(text, name.text) && (name.port || use == ADDRESS_LISTEN));
    } else if (result) {
        MUST(result == -EINVAL && strstr(lull_error(), "bad address"));
    } else {
        address_format(&address, shown);
        /* A path is shown with escapes, and loses two leading slashes each time that it is read. */
        if (address_is_unix(&address) && (strchr(shown, '\\') || strstr(shown, ":///")))
            return;
        MUST(address_parse(&again, shown, use) == 0);
        address_format(&again, shown_again);
        MUST(strcmp(shown, shown_again) == 0);
        /* An IPv4-mapped address comes back as plain IPv4. */
        MUST(address_equal(&address, &again) || again.storage.ss_family == AF_INET);
        MUST(use == ADDRESS_DIAL || address.any_host == again.any_host);
        MUST(address_port(&address) == address_port(&again));
    }
}

static void read_peer(const char *text)
{
    lull_peer peer, again;
    char shown[LULL_ADDRESS_MAX];
    if (lull_peer_parse(&peer, text))
        return;
    MUST(lull_peer_parse(&again, lull_peer_format(&peer, shown)) == 0);
    MUST(memcmp(&peer, &again, LULL_PEER_KEY_SIZE) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    char *text = text_copy(data, len);
    read_address(text, ADDRESS_LISTEN);
    read_address(text, ADDRESS_DIAL);
    read_peer(text);
    free(text);
    return 0;
}
