#include "perf/load/pattern.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

/* A prime, so that a lost or repeated message or buffer never lines up with the stream again. */
enum { PERIOD = 65521 };

static unsigned char stream[PERIOD + PATTERN_SPAN], complement[PERIOD + PATTERN_SPAN];
static const unsigned char *answers;

void pattern_init(bool inverted)
{
    unsigned short seed[3] = {1, 2, 3};
    for (size_t i = 0; i < sizeof stream; i++) {
        stream[i] = i < PERIOD ? (unsigned char)(nrand48(seed) >> 16) : stream[i - PERIOD];
        complement[i] = (unsigned char)~stream[i];
    }
    answers = inverted ? complement : stream;
}

const unsigned char *pattern_at(uint64_t position)
{
    return stream + position % PERIOD;
}

void pattern_check(uint64_t position, const unsigned char *data, size_t len)
{
    const unsigned char *expected = answers + position % PERIOD;
    if (memcmp(data, expected, len) == 0)
        return;
    size_t at = 0;
    while (data[at] == expected[at])
        at++;
    errx(1, "the server sent a wrong byte: 0x%02x in place of 0x%02x", data[at], expected[at]);
}
