#include "perf/load/pattern.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Primes, so that a lost or repeated message or buffer never lines up with the stream again. */
enum { PERIOD = 65521, FRAMES = 2039, ORIGIN_STEP = 67 };
enum { FRAME = 32 };

static unsigned char stream[PERIOD + PATTERN_SPAN], complement[PERIOD + PATTERN_SPAN];
static const unsigned char *answers;
static unsigned period, unit;

static unsigned char framed(pattern_kind kind, size_t at, unsigned char byte)
{
    if (kind == PATTERN_LINES)
        return at == FRAME - 1 ? '\n' : (unsigned char)(' ' + byte % ('~' - ' '));
    if (kind == PATTERN_LENGTHS && at < sizeof(uint32_t))
        return at == sizeof(uint32_t) - 1 ? FRAME - sizeof(uint32_t) : 0;
    return byte;
}

void pattern_init(pattern_kind kind)
{
    unsigned short seed[3] = {1, 2, 3};
    bool in_frames = kind == PATTERN_LINES || kind == PATTERN_LENGTHS;
    unit = in_frames ? FRAME : 1;
    period = in_frames ? FRAMES * FRAME : PERIOD;
    for (size_t i = 0; i < sizeof stream; i++) {
        stream[i] = i < period ? framed(kind, i % FRAME, (unsigned char)(nrand48(seed) >> 16))
                               : stream[i - period];
        complement[i] = (unsigned char)~stream[i];
    }
    answers = kind == PATTERN_INVERTED ? complement : stream;
}

uint64_t pattern_origin(size_t client)
{
    return (uint64_t)client * ORIGIN_STEP * unit;
}

int pattern_file(size_t len)
{
    FILE *file = tmpfile();
    if (!file || fwrite(stream, 1, len, file) != len || fflush(file))
        err(1, "cannot write a temporary file");
    return fileno(file);
}

const unsigned char *pattern_at(uint64_t position)
{
    return stream + position % period;
}

void pattern_check(uint64_t position, const unsigned char *data, size_t len)
{
    const unsigned char *expected = answers + position % period;
    if (memcmp(data, expected, len) == 0)
        return;
    size_t at = 0;
    while (data[at] == expected[at])
        at++;
    errx(1, "the server sent a wrong byte: 0x%02x in place of 0x%02x", data[at], expected[at]);
}
