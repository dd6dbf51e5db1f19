/* A worker's connections as shutdown sees them: one resource, which passes each command on. */
#ifndef NET_CONN_EXIT_H
#define NET_CONN_EXIT_H

#include "net/conn/set.h"

void conn_exit_register(struct conn_set *set);

#endif
