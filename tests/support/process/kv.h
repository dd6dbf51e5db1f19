/* The kv example as a child process. */
#ifndef TESTS_SUPPORT_KV_H
#define TESTS_SUPPORT_KV_H

#include "tests/support/suite.h"

#include <signal.h>

/* On three workers, with a short quiet period and linger. snapshot may be NULL. */
child *kv_spawn(const char *snapshot);

int kv_connect(const child *kv);

/* Asserts that exactly this reply comes next. */
void kv_expect(int fd, const char *reply);

/* Reads until the text has come. */
void kv_skip_past(int fd, const char *text);

/* Sends the text, then kv_expect(). */
void kv_ask(int fd, const char *text, const char *reply);

/* Sends head, then len bytes of the pattern as a bulk string. */
void kv_send_pattern(int fd, const char *head, size_t len);

/* Asserts that head comes next, then that bulk string. */
void kv_expect_pattern(int fd, const char *head, size_t len);

#endif
