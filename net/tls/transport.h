/* TLS on a connection: between its socket and its input, and between its queue and its socket. The
 * connection's counts stay in plaintext. Except where marked, the connection has a session. */
#ifndef NET_TLS_TRANSPORT_H
#define NET_TLS_TRANSPORT_H

#include "net/conn/conn.h"

/* Gives a connection with a socket its session. `host` is for a dialled one to verify. */
void secure_start(lull_conn *conn, const char *host);

/* These three are harmless without a session. The last is true in the middle of a handshake or of a
 * record. */
void secure_free(lull_conn *conn);
size_t secure_memory(const lull_conn *conn);
bool secure_holds_input(const lull_conn *conn);

/* Ciphertext has arrived. Runs callbacks. */
void secure_receive(lull_conn *conn, const char *data, size_t len);

/* The socket has reported EOF. */
void secure_eof(lull_conn *conn);

/* True if the peer's stream ended without close_notify. */
bool secure_truncated(const lull_conn *conn);

/* Turns the front of the queue into records, if the handshake is complete. */
void secure_encrypt(lull_conn *conn);
void secure_sent(lull_conn *conn, size_t len);

/* The plaintext of the records that the peer has wholly acknowledged. */
uint64_t secure_delivered(const lull_conn *conn);

/* All plaintext has been sent. True once close_notify has followed it. */
bool secure_finish(lull_conn *conn);
bool secure_said_goodbye(const lull_conn *conn);

/* True if a part of a record has come. */
bool secure_inside_record(const lull_conn *conn);

/* The input is cut with `unread` bytes of ciphertext in the socket. True if there is plaintext
 * before the cut whose length is not known yet; drain.c is then told of it as it comes. */
bool secure_mark_cut(lull_conn *conn, size_t unread);

/* True if only the rest of a record that straddles the cut is missing. */
bool secure_awaits_record(const lull_conn *conn);

#endif
