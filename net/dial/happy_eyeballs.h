/* Finding a dial its socket. A name's addresses race as in Happy Eyeballs (RFC 8305); an address
 * that was given as such runs alone. */
#ifndef NET_DIAL_HAPPY_EYEBALLS_H
#define NET_DIAL_HAPPY_EYEBALLS_H

#include "net/address/address.h"
#include "net/conn/conn.h"

/* It must outlive the attempts. */
struct target {
    const char *peer;          /* host and port, for error messages */
    const char *host;          /* the bare name or IP address */
    struct eyeballs *eyeballs; /* from eyeballs_begin() until nothing of it is left in the kernel */
    uint16_t port;
    struct address address; /* of length 0 for a name */
    /* Asked before the dial fails. True if it is to be tried again later. `why` is static. */
    bool (*postpone)(lull_conn *conn, int error, const char *why);
};

/* It ends in drive_connected() or close_now(). */
void eyeballs_begin(lull_conn *conn, struct target *target);

/* Starts whatever is due. The connection is touched whenever something may be. */
void eyeballs_advance(struct eyeballs *eyeballs);

/* Calls off what is under way. If that leaves anything to wait for, the connection is touched when
 * the last attempt has ended. */
void eyeballs_stop(struct eyeballs *eyeballs);

#endif
