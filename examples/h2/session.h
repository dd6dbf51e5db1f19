/* One client: the glue between its connection and nghttp2, and the goodbye. */
#ifndef EXAMPLES_H2_SESSION_H
#define EXAMPLES_H2_SESSION_H

#include <lull.h>

#include <nghttp2/nghttp2.h>
#include <sys/queue.h>

enum { MAX_STREAMS = 100 };

struct session {
    lull_conn *conn;
    nghttp2_session *h2;
    lull_timer *goodbye;
    int root_fd;
    LIST_HEAD(, stream) streams; /* with those that were reset and still wait for the disk */
    unsigned stream_count;
};

/* Its listener's data points to the descriptor of the directory. */
extern const lull_handler session_handler;

/* Sends what nghttp2 has ready, up to the high mark, and closes once the session is over. */
void session_flush(struct session *session);

#endif
