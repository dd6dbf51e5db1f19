/* The state of a runtime's shutdown, below every file that works on it. Atomics here are
 * sequentially consistent: none is hot. */
#ifndef SHUTDOWN_EXIT_H
#define SHUTDOWN_EXIT_H

#include "runtime/loop/group.h"
#include "shutdown/handover/link.h"

#include <lull/listener.h>
#include <lull/shutdown.h>

#include <sys/un.h>

/* The rows of the table in phases.c. */
enum stage {
    STAGE_SERVE,
    STAGE_NOTICE,
    STAGE_DRAIN,
    STAGE_HOOKS,
    STAGE_FINISH,
    STAGE_SEE_OFF,
    STAGE_FINISH_ALL,
    STAGE_CANCEL,
    STAGE_FINALIZE,
    STAGE_STOP,
    STAGE_COUNT
};

/* What has been asked for. A request lowers the runtime's `deadline_ns` last. */
struct request {
    _Atomic uint64_t made_ns; /* 0 until the first */
    _Atomic uint64_t quiet_ns, last_call_ns;
    _Atomic uint64_t first_signal_ns;
    atomic_int signal;
    atomic_bool replaced; /* a successor serves, so there is no notice to give */
    atomic_bool posted;
    struct inbox_node node;
};

/* Tells a member, through its inbox, that a stage has begun. */
struct phase_message {
    struct inbox_node node;
    struct member *member;
    enum stage stage;
};

enum { STATUS_MAX = 480 };

/* The part of each worker, and of the boss. */
struct member {
    lull_worker *worker;
    struct exit *exit;
    struct inbox_node startup_check;
    struct phase_message messages[STAGE_COUNT];
    atomic_uint passed; /* the last stage that it saw complete, at its latest poll */

    /* Under the exit's lock, for the progress line. */
    char status[STATUS_MAX];
    _Atomic uint64_t polled_ns;

    /* Its own thread's. */
    enum stage stage;
    uint64_t stage_began_ns;
    struct op poll;
    bool polling;
    void (*check)(struct member *member, uint64_t now_ns); /* what each poll calls */
    uint64_t quiet_since_ns, work_begun;
    unsigned cancel_step, pending_at_poll;
    struct hook *hooks; /* newest first */
    uint64_t next_status_ns, tasks_at_status;
};

/* LULL_ADMIN's listener and clients. */
struct admin {
    lull_listener *listener; /* NULL if it is off */
    struct list clients;     /* the one that was answered longest ago first */
    unsigned count;
    uint64_t request_timeout_ns, idle_timeout_ns;
    uint64_t dead_after_ns; /* a turn of this length fails /live */
};

/* The socket to the service manager. */
struct notifier {
    int fd; /* kept open, since a notice must get out at the descriptor limit too; -1: none */
    struct sockaddr_un address;
    unsigned address_len;
    unsigned owed; /* what the manager's queue has had no room for yet */
    pid_t successor;
    uint64_t watchdog_ns; /* 0: none */
    struct internal_timer retry, watchdog;
    bool complained;
};

struct exit {
    lull_runtime *runtime;
    struct request request;
    _Atomic(lull_phase) phase;
    atomic_bool serving;         /* every worker has run what was posted before the start */
    atomic_bool handles_signals; /* so the process ends when the runtime does */

    /* The boss's. */
    enum stage stage;
    uint64_t phase_began_ns[LULL_STOPPED + 1];
    uint64_t next_progress_ns;
    struct inbox_node started;
    struct notifier notifier;
    struct admin admin;

    /* lull_work_begin()'s */
    atomic_size_t held;
    struct resource held_resource;

    pthread_mutex_t lock;
    struct queue subscribers;     /* oldest first */
    struct finalizer *finalizers; /* newest first */
    bool finalized;
    uint64_t finalizers_failed; /* read after the threads' join */

    struct handover handover;

    bool signals_closed; /* under signals.c's lock */

    pthread_mutex_t life_lock; /* held to start, and to wait */
    atomic_bool launched;
    bool joined;
    lull_report report;

    struct member members[]; /* as the runtime's */
};

static inline struct exit *exit_of(const lull_runtime *runtime)
{
    return runtime->shutdown;
}

/* Gives a command, with the times as they stand now, to everything that the member owns. */
static inline void member_order(struct member *member, enum shutdown_command command)
{
    const struct exit *exit = member->exit;
    const struct order order = {command, exit->request.quiet_ns, exit->runtime->deadline_ns};
    registry_tell(&member->worker->registry, &order);
}

#endif
