/* A random program on lull's API, which checks every callback that it gets. */
#ifndef TESTS_SIM_PROGRAM_H
#define TESTS_SIM_PROGRAM_H

#include "tests/sim/run.h"
#include "tests/sim/session.h"

struct kept_timer {
    lull_timer *timer;
    bool armed;
    uint64_t not_before_ns, period_ns;
};

struct program {
    /* Nothing fails in a calm run, and nobody misbehaves, so it must end clean and early. */
    bool calm;
    bool short_of_memory; /* LULL_MEMORY_LIMIT is small enough to be met */
    lull_config config;
    lull_runtime *runtime;
    struct session sessions[MAX_SESSIONS];
    unsigned session_count;
    struct service services[SERVICES];
    struct kept_timer timers[MAX_WORKERS];

    unsigned actions_left;
    unsigned interloper; /* how many more sends come from another thread in the middle of turns */
    bool restless;       /* it has a task that posts itself for good */
    unsigned callbacks_due; /* accepted, and not yet made */
    uint64_t blocked_ns;    /* spent in callbacks */
    lull_phase phase;
    bool finalized;
    uint64_t requested_ns, deadline_ns; /* NEVER until shutdown is asked for */
};

extern struct program program;

/* Every callback calls this first. `worker` is where it must be running, or NULL for anywhere. */
void program_enter(const lull_worker *worker);

/* Does something at random, from whichever thread this is. */
void program_act(void);

void program_request_shutdown(void);

/* conns.c: the handler, and what can be done to a connection. */
lull_handler conns_handler(const struct dialect *dialect);
void conns_act_by_id(struct session *session);
void conns_interlope(struct session *session);
void conns_act_on(struct session *session);

/* origins.c: listening, pausing and closing; dialling; adopting. */
int origins_listen(struct service *service);
void origins_act(struct service *service);
void origins_dial(struct session *session);
void origins_adopt(struct session *session);

/* requests.c: a client's message takes effect; an upstream's is passed on; and at the end. */
void requests_take(struct session *session);
void requests_pass_reply(struct session *upstream);
void requests_check(const struct session *session, struct run_totals *totals);

/* timers.c */
void timers_act(void);
void timers_free(void);

/* waiter.c: only between the world's steps. */
void waiter_act(struct session *session);

/* sends.c: one record, by any of the send calls. `held` says that a hold of the caller's stands. */
void sends_record(struct session *session, bool held);
void sends_record_by_id(struct session *session, bool held);
void sends_record_waiting(struct session *session, uint64_t timeout_ns);
void sends_echo(struct session *session, const void *input, size_t len);

/* A burst of small shared buffers, each to most of this worker's connections. */
void sends_broadcast(void);

/* Has `run` called soon, on some thread, for certain. */
void program_later(void (*run)(struct session *), struct session *session);

/* Runs what program_later() left for a thread that is not the runtime's. True if there was any. */
bool program_run_outside(void);

#endif
