/* Who is at the other end of a Unix socket. */
#include "net/conn/conn.h"

#include <lull/listener.h>

#include <errno.h>

int lull_conn_peer_credentials(const lull_conn *conn, lull_credentials *out)
{
    struct ucred peer;
    *out = (lull_credentials){.uid = (uid_t)-1, .gid = (gid_t)-1};
    if (!conn->terms->local)
        return -EAFNOSUPPORT;
    if (conn->life < LIFE_OPEN || conn->fd < 0 ||
        conn_kernel(conn)->get_option(conn->fd, SOL_SOCKET, SO_PEERCRED, &peer, sizeof peer))
        return -ENOTCONN;
    *out = (lull_credentials){peer.pid, peer.uid, peer.gid};
    return 0;
}
