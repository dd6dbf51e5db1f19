/* Where the program's connections come from: listeners, dials and adopted sockets. */
#include "tests/sim/peer.h"
#include "tests/sim/program/program.h"
#include "tests/sim/system/kernel.h"
#include "tests/sim/system/memory.h"

#include <errno.h>
#include <stdio.h>

static void check_refusal(const char *call, int error)
{
    TRACE("%s gives %d", call, error);
    REQUIRE(!error || (error == -ESHUTDOWN && program.requested_ns != NEVER) || world.no_memory ||
                world.no_descriptor,
            "%s gave %d: %s", call, error, lull_error());
}

static void write_address(char out[LULL_ADDRESS_MAX], const struct dialect *dialect, unsigned port)
{
    const char *host = dialect->local ? "unix:@" : one_in(4) ? "[::1]:" : "127.0.0.1:";
    (void)snprintf(out, LULL_ADDRESS_MAX, "%s%u", host, port);
}

int origins_listen(struct service *service)
{
    const lull_handler handler = conns_handler(&service->dialect);
    if (!*service->address)
        write_address(service->address, &service->dialect, service->port);
    memory_fixed(true);
    const int error =
        lull_listen(program.runtime, service->address, &handler, NULL, &service->listener);
    memory_fixed(false);
    check_refusal("lull_listen", error);
    return error;
}

static void resume_listeners(struct session *session)
{
    (void)session;
    for (struct service *service = program.services; service < program.services + SERVICES;
         service++)
        if (service->listener)
            lull_listener_resume(service->listener);
}

void origins_act(struct service *service)
{
    if (!service->listener) {
        origins_listen(service);
    } else if (one_in(2)) {
        TRACE("the listener on %s is paused", service->address);
        lull_listener_pause(service->listener);
        if (!one_in(4))
            program_later(resume_listeners, NULL);
    } else {
        TRACE("the listener on %s is closed", service->address);
        lull_listener_close(service->listener);
        service->listener = NULL;
        if (!one_in(4))
            origins_listen(service);
    }
}

static void begin_using(struct session *session, int error)
{
    session->known = !error;
    if (session->conn)
        conns_act_on(session);
    else
        conns_act_by_id(session);
}

void origins_dial(struct session *session)
{
    char address[LULL_ADDRESS_MAX];
    const lull_handler handler = conns_handler(&session->dialect);
    const unsigned port = FIRST_PEER_PORT + session->index;
    if (session->dialect.local || !one_in(3))
        write_address(address, &session->dialect, port);
    else
        (void)snprintf(address, sizeof address, "peer%u.test:%u", session->index, port);
    session->worker = lull_worker_at(program.runtime, (unsigned)below(program.config.workers));
    TRACE("session %u: dials %s", session->index, address);
    const int error =
        session->worker == lull_current_worker() && one_in(2)
            ? lull_connect(session->worker, address, &handler, session, &session->conn)
            : lull_connect_id(session->worker, address, &handler, session, &session->id);
    check_refusal("a dial", error);
    begin_using(session, error);
}

void origins_adopt(struct session *session)
{
    if (!lull_current_worker() || session->peer.end)
        return;
    const lull_handler handler = conns_handler(&session->dialect);
    const int fd = kernel_install(peer_make_pair(session));
    session->worker = lull_current_worker();
    TRACE("session %u: is adopted", session->index);
    const int error = lull_adopt(session->worker, fd, &handler, session, &session->conn);
    check_refusal("lull_adopt", error);
    if (error)
        sim_kernel.reset(fd);
    begin_using(session, error);
}
