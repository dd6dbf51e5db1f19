/* What a peer says: messages of its session's length, framed as its dialect has it. */
#ifndef TESTS_SIM_FRAMES_H
#define TESTS_SIM_FRAMES_H

#include "tests/sim/session.h"

struct dialect frames_draw_dialect(void);
size_t frames_draw_length(const struct dialect *dialect);

lull_framing frames_framing(const struct dialect *dialect, size_t max);

/* The bytes of a frame that are not its message. */
size_t frames_header(const struct session *session);
size_t frames_trailer(const struct session *session);

void frames_fill(const struct session *session, uint64_t position, unsigned char *out, size_t len);
bool frames_match(const struct session *session, uint64_t position, const void *data, size_t len);

#endif
