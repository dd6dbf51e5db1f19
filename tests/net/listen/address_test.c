#include "tests/support/suite.h"

#include "net/address/address.h"
#include "net/listen/listen_socket.h"
#include "tests/support/net/datagram.h"

#include <fcntl.h>
#include <net/if.h>
#include <netinet/in.h>

static const char *written(const struct address *address)
{
    char *text = guard_alloc(LULL_ADDRESS_MAX);

    address_format(address, text);
    return text;
}

static struct address parsed(const char *text, enum address_use use)
{
    struct address address;

    if (address_parse(&address, text, use) != 0)
        fail_msg("%s", lull_error());
    return address;
}

static void expect_refused(const char *text, enum address_use use, const char *cause)
{
    struct address address;

    assert_int_equal(address_parse(&address, text, use), -EINVAL);
    assert_holds(lull_error(), cause);
}

TEST(literals_come_back_in_their_plain_form)
{
    static const char *const cases[][2] = {
        {"127.0.0.1:7000", "127.0.0.1:7000"},
        {" 10.1.2.3 : 080\r\n", "10.1.2.3:80"},
        {"0.0.0.0:0", "0.0.0.0:0"},
        {"[::1]:65535", "[::1]:65535"},
        {"\t[ 2001:DB8:0:0::1 ] :1 ", "[2001:db8::1]:1"},
        {"[::ffff:192.0.2.1]:80", "192.0.2.1:80"},
        {"[fe80::1%lo]:80", "[fe80::1%lo]:80"},
        {"[fe80::1%4000000]:80", "[fe80::1%4000000]:80"},
        {" UNIX: /run/a b.sock\n", "unix:/run/a b.sock"},
        {"unix:///run/a.sock", "unix:/run/a.sock"},
        {"/run/a:1.sock", "unix:/run/a:1.sock"},
        {"unix:a.sock", "unix:a.sock"},
        {"unix:@a", "unix:@a"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct address address = parsed(cases[i][0], ADDRESS_LISTEN);

        assert_false(address.any_host);
        assert_string_equal(written(&address), cases[i][1]);
    }
}

TEST(the_kernel_gets_network_byte_order)
{
    struct address address = parsed("1.2.3.4:258", ADDRESS_DIAL);
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;

    assert_int_equal(address.len, sizeof v4);
    memcpy(&v4, &address.storage, sizeof v4);
    assert_int_equal(v4.sin_family, AF_INET);
    assert_memory_equal(&v4.sin_addr, "\1\2\3\4", 4);
    assert_memory_equal(&v4.sin_port, "\1\2", 2);

    address = parsed("[fe80::1%lo]:258", ADDRESS_DIAL);
    assert_int_equal(address.len, sizeof v6);
    memcpy(&v6, &address.storage, sizeof v6);
    assert_int_equal(v6.sin6_family, AF_INET6);
    assert_int_equal(v6.sin6_scope_id, if_nametoindex("lo"));
    assert_memory_equal(&v6.sin6_port, "\1\2", 2);
}

TEST(no_host_listens_everywhere_and_dials_this_host)
{
    for (const char *const *text = STRINGS(":7000", "*:7000", " * : 7000"); *text; text++) {
        struct address address = parsed(*text, ADDRESS_LISTEN);

        assert_true(address.any_host);
        assert_string_equal(written(&address), ":7000");
        address_narrow_to_ipv4(&address);
        assert_string_equal(written(&address), "0.0.0.0:7000");
        assert_int_equal(address.len, sizeof(struct sockaddr_in));

        address = parsed(*text, ADDRESS_DIAL);
        assert_string_equal(written(&address), "127.0.0.1:7000");
    }
}

TEST(a_named_host_is_never_widened)
{
    struct address address = parsed("[::1]:7000", ADDRESS_LISTEN);

    address_narrow_to_ipv4(&address);
    assert_string_equal(written(&address), "[::1]:7000");
}

TEST(each_mistake_gets_its_own_sentence)
{
    static const char *const cases[][2] = {
        {NULL, "NULL"},
        {" ", "empty"},
        {"127.0.0.1", "bad address \"127.0.0.1\": it has no port"},
        {"127.0.0.1:", "no port"},
        {"[::1]", "no port"},
        {"[::1]7000", "no port"},
        {"7000", "colon"},
        {":65536", "from 0 to 65535"},
        {":18446744073709551696", "from 0 to 65535"},
        {":-1", "from 0 to 65535"},
        {":http", "from 0 to 65535"},
        {"[::1]:80x", "from 0 to 65535"},
        {"::1:7000", "brackets"},
        {"[::1:7000", "closing bracket"},
        {"[1.2.3.4]:80", "not an IPv6 address"},
        {"[fe80::1]:80", "needs a zone"},
        {"[fe80::1%nowhere9]:80", "no network interface"},
        {"[fe80::1%]:80", "no network interface"},
        {"127.1:80", "four numbers"},
        {"1.2.3.256:80", "four numbers"},
        {"010.0.0.1:80", "leading zeros"},
        {"localhost:80", "a host name will not do"},
        {"unix:", "names no socket"},
        {"unix:@", "names no socket"},
        {"tcp://127.0.0.1:80", "URL"},
        {"a\nb:80", "\"a\\x0ab:80\""},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_refused(cases[i][0], ADDRESS_LISTEN, cases[i][1]);
    expect_refused("127.0.0.1:0", ADDRESS_DIAL, "port 0 cannot be dialled");
    expect_refused(scratch_text("%320s", ":80"), ADDRESS_LISTEN, "longer than");
    parsed(scratch_text("%319s", ":80"), ADDRESS_LISTEN);
}

TEST(unix_names_fit_up_to_the_kernels_limit)
{
    for (const char *const *lead = STRINGS("unix:/0", "unix:@00"); *lead; lead++) {
        const char *longest = scratch_text("%s%0105d", *lead, 0);
        const struct address address = parsed(longest, ADDRESS_DIAL);

        assert_string_equal(written(&address), longest);
        expect_refused(scratch_text("%s0", longest), ADDRESS_DIAL, "at most 107 bytes");
    }
}

TEST(a_host_name_is_handed_back_with_its_port)
{
    struct address address;
    struct host_name name;

    assert_int_equal(address_parse_or_name(&address, &name, " db-1.Test. : 5432", ADDRESS_DIAL),
                     ADDRESS_IS_NAME);
    assert_string_equal(name.text, "db-1.Test.");
    assert_int_equal(name.port, 5432);
    assert_int_equal(address_parse_or_name(&address, &name, "[::1]:1", ADDRESS_DIAL), 0);
    for (const char *const *text =
             STRINGS("a b:1", "a..b:1", ".a:1", "u@a:1", scratch_text("a%063d:1", 0));
         *text; text++) {
        assert_int_equal(address_parse_or_name(&address, &name, *text, ADDRESS_DIAL), -EINVAL);
        assert_holds(lull_error(), "host name");
    }
}

TEST(whatever_is_accepted_reads_back_the_same)
{
    static const char *const pieces[] = {"[",  "]",   ":",       "::",    "1",
                                         "80", ".",   "1.2.3.4", "%lo",   " ",
                                         "*",  "]:7", "[::",     "ffff:", "[fe80::1"};
    prng random = prng_new(0);
    unsigned accepted = 0;

    for (unsigned round = 0; round < 20000; round++) {
        char text[LULL_ADDRESS_MAX] = "";
        char again[LULL_ADDRESS_MAX];
        struct address address;
        char *end = text;

        for (uint64_t left = 1 + prng_below(&random, 5); left > 0; left--)
            end = stpcpy(end, pieces[prng_below(&random, COUNT_OF(pieces))]);
        if (address_parse(&address, text, ADDRESS_LISTEN) != 0)
            continue;
        accepted++;
        address_format(&address, text);
        address = parsed(text, ADDRESS_LISTEN);
        address_format(&address, again);
        assert_string_equal(again, text);
    }
    assert_true(accepted > 0);
}

/* Opens the address, and returns the text that it reports. */
static const char *open_server(fixture *f, const char *text, bool udp)
{
    lull_listener *listener;

    if (udp)
        return udp_probe_bind(f, text, (lull_udp_handler){.on_datagram = udp_probe_echo})->address;
    assert_int_equal(lull_listen(fixture_runtime(f), text, &(lull_handler){0}, NULL, &listener), 0);
    return scratch_text("%s", lull_listener_address(listener));
}

static void expect_served(const char *address, bool udp)
{
    if (udp) {
        const int fd = datagram_connect(address);
        datagram_send(fd, 0, 1);
        datagram_expect(fd, 0, 1);
    } else {
        client_connect(address);
    }
}

TEST(a_server_opened_on_the_reported_text_serves_the_same_clients)
{
    const struct {
        const char *asked, *reported, *const *clients;
    } hosts[] = {
        {"", "", STRINGS("127.0.0.1", "[::1]")},
        {"*", "", STRINGS("127.0.0.1", "[::1]")},
        {"[::]", "[::]", STRINGS("[::1]")},
        {"[::1]", "[::1]", STRINGS("[::1]")},
        {"0.0.0.0", "0.0.0.0", STRINGS("127.0.0.1", "127.0.0.2")},
        {"127.0.0.2", "127.0.0.2", STRINGS("127.0.0.2")},
        {"[::ffff:127.0.0.2]", "127.0.0.2", STRINGS("127.0.0.2")},
    };

    peer_listen_ipv6(); /* skips the test on a host without it */
    for (size_t i = 0; i < 2 * COUNT_OF(hosts); i++) {
        const bool udp = i % 2;
        fixture *f = fixture_new();
        const char *reported = open_server(f, scratch_text("%s:0", hosts[i / 2].asked), udp);

        assert_string_equal(reported, datagram_on_host(hosts[i / 2].reported, reported));
        fixture_free_runtime(f);
        assert_string_equal(open_server(f, reported, udp), reported);
        fixture_start(f);
        const struct address dialled = parsed(reported, ADDRESS_DIAL);
        expect_served(written(&dialled), udp);
        for (const char *const *host = hosts[i / 2].clients; *host; host++)
            expect_served(datagram_on_host(*host, reported), udp);
        fixture_free_runtime(f);
    }
}

TEST(every_interface_is_reported_so_when_each_family_has_a_socket)
{
    peer_listen_ipv6();
    const int ipv4 = peer_bind("0.0.0.0:0", SOCK_STREAM);
    const char *asked = datagram_on_host("", client_address(ipv4));
    fixture *f = fixture_new();

    assert_int_equal(listen(ipv4, 1), 0);
    assert_int_equal(fcntl(ipv4, F_SETFL, O_NONBLOCK), 0);
    assert_int_equal(
        listen_table_offer(fixture_runtime(f), &(struct lent_socket){.fd = dup(ipv4)}, 0), 0);
    assert_string_equal(open_server(f, asked, false), asked);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUARDED(literals_come_back_in_their_plain_form),
        GUARDED(the_kernel_gets_network_byte_order),
        GUARDED(no_host_listens_everywhere_and_dials_this_host),
        GUARDED(a_named_host_is_never_widened),
        GUARDED(each_mistake_gets_its_own_sentence),
        GUARDED(unix_names_fit_up_to_the_kernels_limit),
        GUARDED(a_host_name_is_handed_back_with_its_port),
        GUARDED(whatever_is_accepted_reads_back_the_same),
        GUARDED(a_server_opened_on_the_reported_text_serves_the_same_clients),
        GUARDED(every_interface_is_reported_so_when_each_family_has_a_socket),
    };

    return RUN_SUITE(tests);
}
