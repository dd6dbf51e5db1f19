/* Addresses that are local only by a route. The suite runs in a network namespace of its own. */
#include "tests/support/net/datagram.h"
#include "tests/support/suite.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <net/route.h>
#include <sched.h>
#include <sys/ioctl.h>

enum { ROUTE_TYPE_LOCAL = 2 }; /* RTN_LOCAL, whose header clashes with these */

static bool has_own_network;

/* As `ip link set lo up && ip route add local 2001:db8::/64 dev lo`. */
static void route_prefix_to_loopback(void)
{
    const int fd = has_own_network ? socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
    struct ifreq up = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    struct in6_rtmsg route = {.rtmsg_dst_len = 64,
                              .rtmsg_type = ROUTE_TYPE_LOCAL,
                              .rtmsg_flags = RTF_UP | RTF_LOCAL,
                              .rtmsg_ifindex = (int)if_nametoindex("lo")};

    assert_int_equal(inet_pton(AF_INET6, "2001:db8::", &route.rtmsg_dst), 1);
    if (fd >= 0 && ioctl(guard_fd(fd), SIOCSIFFLAGS, &up) == 0 && ioctl(fd, SIOCADDRT, &route) == 0)
        return;
    print_message("a network namespace with IPv6 is not permitted here\n");
    skip();
}

TEST(a_request_to_an_anyip_address_is_answered_from_it)
{
    route_prefix_to_loopback();
    fixture *f = fixture_new();
    const lull_udp_handler echo = {.on_datagram = udp_probe_echo};
    const udp_probe *both = udp_probe_bind(f, ":0", echo),
                    *ipv6 = udp_probe_bind(f, "[::]:0", echo);
    const char *addresses[] = {datagram_on_host("[2001:db8::5]", both->address),
                               datagram_on_host("[2001:db8::6]", ipv6->address),
                               datagram_on_host("127.1.2.3", both->address)};

    fixture_start(f);
    for (unsigned i = 0; i < COUNT_OF(addresses); i++) {
        const int fd = datagram_connect(addresses[i]);
        datagram_send(fd, i, 10);
        datagram_expect(fd, i, 10);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(a_request_to_an_anyip_address_is_answered_from_it),
    };

    has_own_network = unshare(geteuid() ? CLONE_NEWUSER | CLONE_NEWNET : CLONE_NEWNET) == 0;
    return RUN_SUITE(tests);
}
