/* The error message behind lull_error(). */
#ifndef RUNTIME_UTIL_ERROR_H
#define RUNTIME_UTIL_ERROR_H

/* Records the message for this thread, made printable, and returns `code`, a negative errno. */
__attribute__((format(printf, 2, 3))) int error_set(int code, const char *format, ...);

/* As error_set(), and adds ": " and what the errno means. */
__attribute__((format(printf, 2, 3))) int error_set_errno(int code, const char *format, ...);

#endif
