#include "runtime/util/error.h"

#include "runtime/util/text.h"

#include <lull/base.h>

#include <string.h>

enum { MESSAGE_MAX = 512, REASON_MAX = 128 };

static _Thread_local char message[MESSAGE_MAX];

/* The message is built in a copy, since an argument may be the previous one. */
__attribute__((format(printf, 2, 0))) static void record(const char *reason, const char *format,
                                                         va_list args)
{
    char draft[MESSAGE_MAX];
    size_t reserved = reason ? strnlen(reason, REASON_MAX) + sizeof ": " : 0;
    struct text text = text_over(draft, sizeof draft - reserved);

    text_addv(&text, format, args);
    text = text_over(message, sizeof message);
    text_add(&text, "%s", draft);
    if (reason)
        text_add(&text, ": %s", reason);
}

int error_set(int code, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    record(NULL, format, args);
    va_end(args);
    return code;
}

int error_set_errno(int code, const char *format, ...)
{
    char buffer[REASON_MAX];
    va_list args;

    va_start(args, format);
    record(strerror_r(-code, buffer, sizeof buffer), format, args);
    va_end(args);
    return code;
}

const char *lull_error(void)
{
    return message;
}
