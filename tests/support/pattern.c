#include "tests/support/pattern.h"

#include "tests/support/prng.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* The stream repeats a table, so that sanitized builds copy and compare in bulk. The length is a
 * prime: no buffer size is a multiple of it. */
enum { PERIOD = 65521 };

static unsigned char table[PERIOD];
static pthread_once_t table_once = PTHREAD_ONCE_INIT;

static void fill_table(void)
{
    prng random = {0};
    for (size_t i = 0; i < PERIOD; i++)
        table[i] = (unsigned char)prng_next(&random);
}

/* How much of the stream from offset on, up to len, lies in one piece at *piece. */
static size_t next_piece(uint64_t offset, size_t len, const unsigned char **piece)
{
    pthread_once(&table_once, fill_table);
    size_t start = offset % PERIOD;
    *piece = table + start;
    return len < PERIOD - start ? len : PERIOD - start;
}

void pattern_fill(void *out, uint64_t offset, size_t len)
{
    for (size_t done = 0; done < len;) {
        const unsigned char *piece;
        size_t step = next_piece(offset + done, len - done, &piece);
        memcpy((char *)out + done, piece, step);
        done += step;
    }
}

bool pattern_matches(const void *data, uint64_t offset, size_t len)
{
    for (size_t done = 0; done < len;) {
        const unsigned char *piece;
        size_t step = next_piece(offset + done, len - done, &piece);
        if (memcmp((const char *)data + done, piece, step) != 0)
            return false;
        done += step;
    }
    return true;
}

int pattern_send(lull_conn *conn, uint64_t offset, size_t len)
{
    void *bytes = malloc(len);
    if (!bytes)
        return -ENOMEM;
    pattern_fill(bytes, offset, len);
    int result = lull_send(conn, bytes, len);
    free(bytes);
    return result;
}
