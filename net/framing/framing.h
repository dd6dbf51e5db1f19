/* Framing: decoders in the place of on_data, and the send that goes with them. */
#ifndef NET_FRAMING_FRAMING_H
#define NET_FRAMING_FRAMING_H

#include <lull/conn.h>

/* If the handler has framing, checks it and puts its decoder in on_data. The input limit is set.
 * -EINVAL, with lull_error() set. */
int framing_install(lull_handler *handler);

/* The first place of the delimiter in these bytes, or NULL. */
const char *framing_find_delimiter(const lull_framing *framing, const char *data, size_t len);

enum { VARINT_MAX_BYTES = 10, VARINT_DIGIT_BITS = 7, VARINT_MORE = 0x80 };

#endif
