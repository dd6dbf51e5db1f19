/* One request and its response. Files are opened and read on pool threads, a piece at a time. */
#ifndef EXAMPLES_H2_STREAM_H
#define EXAMPLES_H2_STREAM_H

#include "examples/h2/session.h"

/* Those that make and end streams. Their user data is the session. */
void stream_set_callbacks(nghttp2_session_callbacks *callbacks);

/* The request is complete. NULL is harmless. */
void stream_answer(struct stream *stream);

/* The connection has closed. */
void stream_drop_all(struct session *session);

#endif
