/* What shutdown's commands mean for one connection: where its input is cut, when it counts as work,
 * and when it closes. */
#ifndef NET_CONN_DRAIN_H
#define NET_CONN_DRAIN_H

#include "net/conn/conn.h"

/* The set's order has changed from `before`; COMMAND_SERVE if the connection is new to it. */
void drain_obey(lull_conn *conn, enum shutdown_command before);

/* Measures where the input is cut, if that is due. No received byte may be on its way. */
void drain_mark(lull_conn *conn);

/* Input has arrived, and is about to be offered. */
void drain_received(lull_conn *conn, size_t len);

/* A TLS client has taken a step of its handshake, or sent a part of its first record. */
void drain_heard_before_first_message(lull_conn *conn);

/* Ciphertext from before the cut has been decrypted, and its plaintext added to `before_cut`. */
void drain_received_ciphertext(lull_conn *conn, bool last_before_cut);

/* The handler has consumed input while it is being cut. */
void drain_consumed(lull_conn *conn, size_t len);

/* A dialled connection has begun, or has sent. False if that was background work, which is not
 * waited for. */
bool drain_await_reply(lull_conn *conn);

/* Ends the waits whose time is up. */
void drain_advance(lull_conn *conn);

void drain_count_work(lull_conn *conn);

/* True if shutdown wants the connection closed once it owes nothing. */
bool drain_closes(const lull_conn *conn);

/* True if the peer's half-close must not close it yet. */
bool drain_keeps_writable(const lull_conn *conn);

#endif
