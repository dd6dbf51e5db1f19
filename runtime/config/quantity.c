#include "runtime/config/quantity.h"

#include "runtime/config/scan.h"
#include "sched/base.h"

#include <lull/base.h>

#include <inttypes.h>
#include <string.h>

struct unit {
    uint64_t worth;
    const char *spellings; /* the first is the one written */
};

/* Both run from the largest unit down to the one that is worth 1. */
static const struct unit time_units[] = {
    {LULL_SECONDS(3600), "h|hr|hrs|hour|hours"},
    {LULL_SECONDS(60), "min|m|mins|minute|minutes"},
    {LULL_SECONDS(1), "s|sec|secs|second|seconds"},
    {LULL_MS(1), "ms|msec|millis|millisecond|milliseconds"},
    {LULL_US(1), "us|\u00b5s|\u03bcs|usec|micros|microsecond|microseconds"},
    {1, "ns|nsec|nanos|nanosecond|nanoseconds"},
};

static const struct unit size_units[] = {
    {UINT64_C(1) << 40U, "TiB|TB|Ti|T"},
    {UINT64_C(1) << 30U, "GiB|GB|Gi|G"},
    {UINT64_C(1) << 20U, "MiB|MB|Mi|M"},
    {UINT64_C(1) << 10U, "KiB|KB|Ki|K"},
    {1, "B|byte|bytes"},
};

struct decimal {
    uint64_t whole;
    const char *fraction;
    size_t fraction_len;
};

static bool scan_decimal(const char **at, struct decimal *out)
{
    *out = (struct decimal){.fraction = ""};
    scan_spaces(at);
    bool has_whole = scan_number(at, &out->whole);

    if (**at == '.') {
        out->fraction = *at + 1;
        out->fraction_len = strspn(out->fraction, "0123456789");
        *at = out->fraction + out->fraction_len;
    }
    return has_whole || out->fraction_len > 0;
}

static bool is_whole(const struct decimal *number)
{
    return strspn(number->fraction, "0") == number->fraction_len;
}

/* In integers, because 0.29 has no exact double. Rounds down. */
static uint64_t scale(const struct decimal *number, uint64_t worth)
{
    uint64_t part = 0;

    if (number->whole > UINT64_MAX / worth)
        return UINT64_MAX;
    for (size_t i = number->fraction_len; i > 0; i--)
        part = (part + (uint64_t)(number->fraction[i - 1] - '0') * worth) / 10;
    return sat_add(number->whole * worth, part);
}

/* What the unit is worth, or 0 if there is none. */
static uint64_t scan_unit(const char **at, const struct unit *unit)
{
    while (!scan_word(at, unit->spellings)) {
        if (unit->worth == 1)
            return 0;
        unit++;
    }
    return unit->worth;
}

bool quantity_parse_time(const char *text, uint64_t *ns)
{
    uint64_t previous_worth = UINT64_MAX;
    struct decimal number;

    *ns = 0;
    while (scan_decimal(&text, &number)) {
        uint64_t worth = scan_unit(&text, time_units);

        if (worth == 0)
            return number.whole == 0 && is_whole(&number) && is_blank(text);
        if (worth >= previous_worth || (worth == 1 && !is_whole(&number)))
            return false;
        *ns = sat_add(*ns, scale(&number, worth));
        if (is_blank(text))
            return true;
        previous_worth = worth;
    }
    return false;
}

bool quantity_parse_size(const char *text, uint64_t *bytes)
{
    struct decimal number;

    if (!scan_decimal(&text, &number))
        return false;
    uint64_t worth = is_blank(text) ? 1 : scan_unit(&text, size_units);
    if (worth == 0 || !is_blank(text) || (worth == 1 && !is_whole(&number)))
        return false;
    *bytes = scale(&number, worth);
    return true;
}

static void add_quantity(struct text *text, uint64_t amount, const struct unit *unit)
{
    if (amount == 0) {
        text_add(text, "0");
        return;
    }
    while (amount % unit->worth != 0)
        unit++;
    text_add(text, "%" PRIu64 "%.*s", amount / unit->worth, (int)strcspn(unit->spellings, "|"),
             unit->spellings);
}

void quantity_add_time(struct text *text, uint64_t ns)
{
    add_quantity(text, ns, time_units);
}

void quantity_add_size(struct text *text, uint64_t bytes)
{
    add_quantity(text, bytes, size_units);
}
