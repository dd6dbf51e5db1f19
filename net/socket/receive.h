/* Reading a connection's socket: when, in what way, and what its completions mean. */
#ifndef NET_SOCKET_RECEIVE_H
#define NET_SOCKET_RECEIVE_H

#include "net/conn/conn.h"

/* Reads a fast sender that is `readable`, and hands the piece on. */
void receive_piece(lull_conn *conn);

/* Starts or cancels receiving, as is wanted now. One that stays `readable` is to be touched. */
void receive_arm(lull_conn *conn, bool look_due);

#endif
