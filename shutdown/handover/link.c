#include "shutdown/handover/link.h"

void handover_expect(struct handover *handover, handover_step *step)
{
    lull_worker *boss = group_boss(handover->runtime);
    handover->step = step;
    handover->timed_out = false;
    internal_timer_start(boss, &handover->timeout,
                         boss->now() + handover->runtime->config.handover_timeout_ns);
}

void handover_hang_up(struct handover *handover)
{
    lull_worker *boss = group_boss(handover->runtime);
    if (handover->link >= 0)
        handover->runtime->kernel->close(handover->link);
    handover->link = -1;
    handover->step = NULL;
    handover->timed_out = false;
    internal_timer_stop(boss, &handover->timeout);
}

bool handover_trusts_peer(struct handover *handover)
{
    struct ucred peer = {0};
    const int error = handover->runtime->kernel->get_option(handover->link, SOL_SOCKET, SO_PEERCRED,
                                                            &peer, sizeof peer);
    handover->peer = peer.pid;
    return !error && peer.uid == handover->user;
}

int handover_receive(struct handover *handover, struct message *out)
{
    const int error = message_receive(handover->link, out);
    while (!error && out->fd_count)
        handover->runtime->kernel->close(out->fds[--out->fd_count]);
    return error;
}
