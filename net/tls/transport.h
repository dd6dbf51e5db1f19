/* TLS as a connection's transport. The connection's counts stay in plaintext. */
#ifndef NET_TLS_TRANSPORT_H
#define NET_TLS_TRANSPORT_H

#include "net/transport/transport.h"

transport_new_fn tls_transport_new;

/* NULL without TLS, and before a client has spoken. */
struct tls_session *tls_transport_session(const lull_conn *conn);

#endif
