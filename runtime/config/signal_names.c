#include "runtime/config/signal_names.h"

#include "runtime/config/scan.h"

#include <lull/config.h>

#include <signal.h>
#include <string.h>
#include <strings.h>

static bool scan_realtime(const char **at, uint64_t *number)
{
    uint64_t offset = 0;

    if (!scan_word(at, "RTMIN") || (scan_char(at, '+') && !scan_number(at, &offset)))
        return false;
    *number = (uint64_t)SIGRTMIN + offset;
    return offset < LAST_SIGNAL;
}

static bool scan_signal(const char **at, uint64_t *number)
{
    if (scan_number(at, number))
        return true;
    scan_spaces(at);
    if (strncasecmp(*at, "SIG", 3) == 0)
        *at += 3;
    for (int candidate = 1; candidate <= LAST_SIGNAL; candidate++) {
        const char *name = sigabbrev_np(candidate);

        if (name && scan_word(at, name)) {
            *number = (uint64_t)candidate;
            return true;
        }
    }
    return scan_realtime(at, number);
}

bool signal_names_parse(const char *text, uint64_t *set)
{
    *set = 0;
    if (is_word(text, WORDS_OFF))
        return true;
    do {
        uint64_t number = 0;

        if (!scan_signal(&text, &number) || number < 1 || number > LAST_SIGNAL)
            return false;
        *set |= LULL_SIGNAL(number);
    } while ((scan_char(&text, ',') || scan_spaces(&text)) && !is_blank(text));
    return is_blank(text);
}

void signal_names_add(struct text *text, uint64_t set)
{
    const char *separator = "";

    if (set == 0)
        text_add(text, "none");
    for (int number = 1; number <= LAST_SIGNAL; number++) {
        const char *name = sigabbrev_np(number);

        if (!(set & LULL_SIGNAL(number)))
            continue;
        if (name)
            text_add(text, "%s%s", separator, name);
        else
            text_add(text, "%s%d", separator, number);
        separator = ",";
    }
}

uint64_t signal_names_catchable(void)
{
    uint64_t refused = LULL_SIGNAL(SIGKILL) | LULL_SIGNAL(SIGSTOP) | LULL_SIGNAL(SIGSEGV) |
                       LULL_SIGNAL(SIGBUS) | LULL_SIGNAL(SIGFPE) | LULL_SIGNAL(SIGILL);

    /* The C library keeps the first real-time signals for itself. */
    for (int number = __SIGRTMIN; number < SIGRTMIN; number++)
        refused |= LULL_SIGNAL(number);
    return ~refused;
}
