/* net/tls/tls.h as a bare record layer, for the library and the peers alike. It keeps the shape of
 * TLS 1.3 (three flights, records, close_notify, alerts, answers that nobody asked the program for)
 * and has no cryptography. A record is its kind, two bytes of length, and its contents inverted. */
#ifndef TESTS_SIM_TLS_H
#define TESTS_SIM_TLS_H

#include "net/tls/tls.h"

enum tls_kind { TLS_HELLO, TLS_FINISHED, TLS_DATA, TLS_ASK, TLS_ANSWER, TLS_GOODBYE, TLS_ALERT };
enum { TLS_HEADER = 3 };

struct lull_tls {
    unsigned references;
};

struct tls_session {
    tls_sink *sink;
    void *arg;
    bool client, greeted, established, said_goodbye, peer_said_goodbye, failed;
    const unsigned char *fed;
    size_t fed_len, have;
    unsigned char record[TLS_HEADER + TLS_RECORD_MAX];
};

extern lull_tls tls_context;

void tls_init(struct tls_session *session, bool client, tls_sink *sink, void *arg);

/* Sends a record whose contents mean nothing. */
int tls_signal(struct tls_session *session, enum tls_kind kind);

#endif
