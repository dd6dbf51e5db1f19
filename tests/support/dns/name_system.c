#include "tests/support/dns/name_system.h"

#include "net/address/address.h"

#include <fcntl.h>
#include <net/if.h>
#include <netdb.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mount.h>

#ifdef __GLIBC__
enum { IS_GLIBC = true };
#else
enum { IS_GLIBC = false };
#endif

static int refusal = EINVAL;

static bool tell_kernel(const char *path, const char *text)
{
    const int fd = open(path, O_WRONLY | O_CLOEXEC);
    const bool told = fd >= 0 && write(fd, text, strlen(text)) > 0;
    return fd >= 0 && close(fd) == 0 && told;
}

static bool take_namespaces(void)
{
    const int kinds = CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWUTS;
    char user[32], group[32];
    (void)snprintf(user, sizeof user, "0 %u 1", geteuid());
    (void)snprintf(group, sizeof group, "0 %u 1", getegid());
    return unshare(kinds) == 0 ||
           (unshare(CLONE_NEWUSER | kinds) == 0 && tell_kernel("/proc/self/setgroups", "deny") &&
            tell_kernel("/proc/self/uid_map", user) && tell_kernel("/proc/self/gid_map", group));
}

static bool raise_loopback(void)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const bool raised = fd >= 0 && ioctl(fd, SIOCSIFFLAGS, &request) == 0;
    return fd >= 0 && close(fd) == 0 && raised;
}

static bool hide(const char *directory)
{
    return mount("none", directory, "tmpfs", 0, NULL) == 0 || errno == ENOENT;
}

/* Through nscd's socket, getaddrinfo() would leave the namespaces. */
void name_system_enter(void)
{
    const bool entered = take_namespaces() &&
                         mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) == 0 &&
                         hide("/var/run/nscd") && hide("/etc") && raise_loopback();
    refusal = entered ? 0 : errno;
    unsetenv("LOCALDOMAIN");
    unsetenv("RES_OPTIONS");
    unsetenv("LULL_DNS_SERVERS");
}

void name_system_write(const char *path, const char *text)
{
    assert_int_equal(refusal, 0);
    scratch_write(path, text, strlen(text));
}

void name_system_use(const char *hosts, const char *resolv_conf)
{
    if (refusal)
        print_message("No namespaces of its own: %s\n", strerror(refusal));
    if (refusal || !WITH_DNS)
        skip();
    assert_int_equal(sethostname("plain", strlen("plain")), 0);
    name_system_write("/etc/nsswitch.conf", "hosts: files dns\n");
    name_system_write("/etc/host.conf", "multi on\n");
    name_system_write("/etc/hosts", hosts);
    name_system_write("/etc/resolv.conf", resolv_conf);
}

scene name_system_scene(const char *hosts, const char *resolv_conf)
{
    name_system_use(hosts, resolv_conf);
    const scene s = scene_asking(NULL);
    scene_listen(&s, RIGHT);
    scene_listen(&s, WRONG);
    return s;
}

typedef struct {
    const char *host, *port;
    reach reached;
} errand;

static void dial_with_libc(void *arg)
{
    errand *e = arg;
    char *ip = e->reached.by_libc;
    struct addrinfo *all;
    if (getaddrinfo(e->host, e->port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &all))
        return;
    for (const struct addrinfo *one = all; one && !*ip; one = one->ai_next) {
        const int fd = socket(one->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        struct address address;
        address_set(&address, one->ai_addr, one->ai_addrlen);
        if (connect(fd, one->ai_addr, one->ai_addrlen) == 0)
            address_format(&address, ip);
        close(fd);
    }
    freeaddrinfo(all);
}

static void drop_port(char *address)
{
    if (*address)
        *strrchr(address, ':') = '\0';
}

/* A new thread has a new resolver state, which has learnt nothing from earlier lookups. */
reach name_system_dial(const scene *s, const char *host)
{
    if (!IS_GLIBC)
        skip();
    errand *e = guard_alloc(sizeof *e);
    *e = (errand){.host = host, .port = s->port + 1};
    test_thread *libc = thread_start(dial_with_libc, e);
    lull_id id;
    call *c = scene_dial_for_id(s, host, &id);
    thread_join(libc);
    WAIT_UNTIL(c->p.opens || c->p.closes);
    if (c->p.opens) {
        memcpy(e->reached.by_lull, c->reached, sizeof c->reached);
        scene_abort(s, id);
    }
    drop_port(e->reached.by_libc);
    drop_port(e->reached.by_lull);
    return e->reached;
}
