/* The service and the steps that the shutdown suites share.
 *
 * The service takes one line a call, and echoes any but these:
 *   hold    takes a hold          send N  sends N bytes of the pattern
 *   pause   pauses input          close   closes
 *   manual  sets that drain mode  act     calls rig->act
 *
 * The shutdown timeout starts out as NEVER, so a test in which shutdown waits for the wrong thing
 * fails without measuring any time. */
#ifndef TESTS_SUPPORT_EXIT_RIG_H
#define TESTS_SUPPORT_EXIT_RIG_H

#include "tests/support/suite.h"

/* Both are past every wait's limit. A timer that is due LATER falls before a deadline of NEVER. */
#define LATER LULL_SECONDS(100)
#define NEVER LULL_SECONDS(1000)

/* More than the kernel's buffers take, so a send of it stays in flight until the peer reads. */
#define RIG_BIG MIB(8)

/* A word for rig_note(), as a callback's argument. */
#define WORD(text)                                                                                 \
    __extension__({                                                                                \
        static char word_text[] = text;                                                            \
        word_text;                                                                                 \
    })

enum { RIG_MOST_OUTCOMES = 16, RIG_NOTES_MAX = 256 };

typedef void rig_action(lull_conn *conn);

typedef struct {
    fixture *f;
    lull_runtime *runtime;
    const char *address;
    lull_handler handler;              /* change it before the service starts */
    _Atomic(rig_action *) act;         /* a test may change it between two lines */
    int (*run)(lull_runtime *runtime); /* what a forked service does; at first, lull_run() */

    /* Each count is raised last, and so hands over what its callback wrote. */
    atomic_uint opened, partials, lines, drained, eofs, closed;
    _Atomic lull_id id; /* of the latest line's connection */
    atomic_uint outcome_count;
    lull_outcome outcomes[RIG_MOST_OUTCOMES]; /* in the order of closing */

    atomic_uint noted;
    atomic_size_t notes_len;
    char notes[RIG_NOTES_MAX];

    atomic_uint blocked; /* calls of rig_block() so far */
    atomic_bool unblocked;

    atomic_uint count;      /* for the test's own use */
    _Atomic uint64_t at_ns; /* likewise */
} exit_rig;

/* In shared memory, so that it also shows what a forked service does. */
extern exit_rig *rig;

/* Resets the rig, and returns the settings for the test to change. */
lull_config *rig_new(void);

/* Makes the runtime and its listener if that is still to do. */
lull_runtime *rig_runtime(void);

/* [any] once the runtime is made. */
lull_worker *rig_worker(unsigned index);

void rig_start(void);

/* Serves from a child process, which calls prepare (which may be NULL) before it announces its
 * address, and then exits with the result of rig->run. */
child *rig_fork(void (*prepare)(void));

/* Clients. */

/* One whose connection has opened, and that has sent nothing. */
int rig_silent_client(void);

/* One that has had a line echoed, so the grace for a first message does not apply. */
int rig_client(void);

/* One with a small buffer that has asked for len bytes, and read none. */
int rig_slow_client(size_t len);

/* Sends a line, and waits until the service has acted on it. */
void rig_ask(int fd, const char *line);

/* Sends text, and waits until the service's kernel has it. */
void rig_deposit(int fd, const char *text);

/* Has the connection's worker run the action, and waits until it has. */
void rig_do(lull_id id, void (*action)(lull_conn *conn));

/* Whether exactly this text and then EOF come next. Half-closes, which ends the linger. */
bool rig_ends_with(int fd, const char *text);

/* Whether the stream ends in a reset, after any part of the pattern. */
bool rig_ends_in_reset(int fd);

/* Shutdown. */

/* Asks for shutdown, and waits until every open connection has had on_drain. */
void rig_drain(void);

/* As rig_drain(), with work that keeps the runtime from going quiet until rig_end_drain(). */
void rig_hold_drain(void);
void rig_end_drain(void);

/* Brings the deadline to now. */
void rig_expire(void);

/* [any] */
lull_phase rig_phase(void);

/* Whether the phase is reached, and lasts for several times the fixture's quiet period. */
bool rig_stays_in(lull_phase phase);

/* As fixture_wait() and fixture_stop(), but they fail at the limit of a wait. */
const lull_report *rig_wait(void);
const lull_report *rig_stop(void);

/* Callbacks, all [any]. */

/* Adds a word to rig->notes, with a space before all but the first. */
void rig_note(void *word);

/* As rig_note(); a cancelled word gets a ! in front. */
void rig_note_done(void *word, int status);

/* As rig_note(), as a finalizer that succeeds. */
int rig_note_final(void *word);

/* An on_data that adds the length of its input to rig->count. */
size_t rig_count_input(lull_conn *conn, const void *data, size_t len);

/* Sends the text to rig->id. */
void rig_reply(void *text);
void rig_reply_done(void *text, int status);

/* Does not return until the test sets rig->unblocked, or ends. */
void rig_block(void *arg);

/* As rig_block(), as a finalizer that succeeds. */
int rig_block_final(void *arg);

/* Holds the worker in rig_block(). */
void rig_block_worker(unsigned index);

#endif
