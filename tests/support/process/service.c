#include "tests/support/process/service.h"

#include "net/conn/conn.h"
#include "tests/support/suite.h"

#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { NOBODY = 65534, MOST_ARGS = 31 };

static int option_of(const lull_conn *conn, int level, int name)
{
    int value = 0;
    getsockopt(conn->fd, level, name, &value, &(socklen_t){sizeof value});
    return value;
}

static size_t on_data(lull_conn *conn, const void *data, size_t len)
{
    (void)data;
    (void)len;
    service_answer answer = {getpid(), option_of(conn, IPPROTO_TCP, TCP_NODELAY),
                             option_of(conn, SOL_SOCKET, SO_KEEPALIVE), ""};
    snprintf(answer.address, sizeof answer.address, "%s",
             lull_listener_address(*(lull_listener **)lull_conn_data(conn)));
    lull_send(conn, &answer, sizeof answer);
    return 1;
}

static void on_datagram(lull_udp *udp, const lull_datagram *datagram)
{
    service_answer answer = {.pid = getpid()};
    snprintf(answer.address, sizeof answer.address, "%s", lull_udp_address(udp));
    lull_udp_send(udp, &datagram->from, &answer, sizeof answer);
}

static int save(void *arg)
{
    (void)arg;
    return puts("saved") < 0;
}

static int save_slowly(void *arg)
{
    puts("saving");
    raise(SIGSTOP);
    return save(arg);
}

static void hang(void *arg)
{
    (void)arg;
    for (puts("hanging");;)
        pause();
}

static size_t hang_or_answer(lull_conn *conn, const void *data, size_t len)
{
    if (*(const char *)data == '!')
        hang(NULL);
    return on_data(conn, data, len);
}

static int count_inherited(void)
{
    char *const argv[] = {(char[]){"sh"}, (char[]){"-c"},
                          (char[]){"echo inherited $(ls -l /proc/self/fd/ <&- | grep -c socket:)"},
                          NULL};
    pid_t pid;
    return posix_spawnp(&pid, "sh", NULL, NULL, argv, environ) || waitpid(pid, NULL, 0) < 0;
}

static const char *value_of(const char *arg, const char *key)
{
    return strncmp(arg, key, strlen(key)) == 0 ? arg + strlen(key) : NULL;
}

static lull_handler handler = {.on_data = on_data};
static lull_listener *listeners[MOST_ARGS + SERVICE_MANY], **next = listeners;

static int listen_on(lull_runtime *runtime, const char *address)
{
    return lull_listen(runtime, address, &handler, next, next) ||
           printf("listening on %s\n", lull_listener_address(*next++)) < 0;
}

static int listen_on_many(lull_runtime *runtime, const char *prefix)
{
    char address[LULL_ADDRESS_MAX];
    int error = 0;
    for (int i = 0; !error && i < SERVICE_MANY; i++) {
        snprintf(address, sizeof address, "%s%d", prefix, i);
        error = listen_on(runtime, address);
    }
    return error;
}

static int obey(lull_runtime *runtime, const char *arg)
{
    const char *address;
    if ((address = value_of(arg, "listen=")))
        return listen_on(runtime, address);
    if ((address = value_of(arg, "many=")))
        return listen_on_many(runtime, address);
    if ((address = value_of(arg, "udp=")))
        return lull_udp_bind(lull_worker_at(runtime, 0),
                             *address ? address : lull_listener_address(next[-1]),
                             &(lull_udp_handler){.on_datagram = on_datagram}, NULL, NULL);
    if (strstr(arg, "finalizer"))
        return lull_add_finalizer(runtime, value_of(arg, "slow-") ? save_slowly : save, NULL);
    if (strcmp(arg, "hang") == 0)
        return lull_post(lull_worker_at(runtime, 0), hang, NULL);
    if (strcmp(arg, "child") == 0)
        return count_inherited();
    if (strcmp(arg, "stop") == 0)
        return puts("stopping") < 0 || raise(SIGSTOP);
    if (strcmp(arg, "die") == 0)
        return raise(SIGKILL);
    if (strcmp(arg, "plain") == 0)
        handler.keepalive_ns = UINT64_MAX;
    if (strcmp(arg, "block") == 0)
        handler.on_data = hang_or_answer;
    if (strcmp(arg, "allow") == 0)
        lull_allow_handover(runtime);
    return 0;
}

int service_main(char **args)
{
    lull_runtime *runtime;
    setlinebuf(stdout);
    if (strcmp(*args, "nobody") == 0 &&
        (setuid(NOBODY) || prctl(PR_SET_PDEATHSIG, SIGKILL) || prctl(PR_SET_DUMPABLE, 1)))
        return 2;
    int error = lull_runtime_new(&runtime, NULL);
    if (!error)
        error = lull_handle_signals(runtime);
    for (; !error && *args; args++)
        error = obey(runtime, *args);
    if (error)
        fprintf(stderr, "%s\n", lull_error());
    const int status = error || puts("running") < 0 ? 1 : lull_run(runtime);
    lull_runtime_free(runtime);
    return status;
}

const char *service_program(void)
{
    char *path = guard_alloc(PATH_MAX);
    assert_true(readlink("/proc/self/exe", path, PATH_MAX - 1) > 0);
    return path;
}

child *service_spawn(const char *const *args, const char *const *env)
{
    const char *argv[MOST_ARGS] = {service_program()};
    for (size_t i = 0; args[i]; i++) {
        assert_true(i + 2 < MOST_ARGS);
        argv[i + 1] = args[i];
    }
    return child_spawn(argv, env);
}

const char *service_reserve_port(const char *address)
{
    const int fd = peer_bind(address, SOCK_STREAM);
    assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)), 0);
    return strrchr(client_address(fd), ':');
}

void service_await(const child *process, const char *text)
{
    if (!EVENTUALLY(strstr(child_stdout(process), text)))
        fail_msg("it never printed \"%s\":\n%s", text, child_stderr(process));
}

int service_ask(const char *address, service_answer *out)
{
    *out = (service_answer){0};
    const int fd = client_try_connect(address, 0);
    if (fd < 0)
        return fd;
    int error = client_send_text(fd, "?");
    if (!error)
        error = client_read(fd, out, sizeof *out);
    close(fd);
    return error;
}

void service_expect(const char *address, const child *process)
{
    service_answer answer;
    assert_int_equal(service_ask(address, &answer), 0);
    assert_int_equal(answer.pid, process->pid);
    assert_string_equal(answer.address, address);
}
