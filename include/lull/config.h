/* Settings. Each field but the log callback has a LULL_* variable; docs/settings.md lists them. */
#ifndef LULL_CONFIG_H
#define LULL_CONFIG_H

#include <lull/base.h>

LULL_BEGIN_DECLS

typedef enum {
    LULL_LOG_OFF,
    LULL_LOG_ERROR,
    LULL_LOG_WARN,
    LULL_LOG_INFO,
    LULL_LOG_DEBUG
} lull_log_level;

typedef enum { LULL_BACKEND_AUTO, LULL_BACKEND_IO_URING, LULL_BACKEND_EPOLL } lull_backend;

/* Gets one line of printable text with no newline. Any thread may call it, but one at a time. */
typedef void lull_log_fn(void *arg, lull_log_level level, const char *line);

/* A signal's bit in lull_config.signals. */
#define LULL_SIGNAL(number) (UINT64_C(1) << ((number)-1))

/* A runtime keeps copies of the strings. */
typedef struct {
    unsigned workers;          /* threads that serve connections */
    unsigned blocking_threads; /* most threads for lull_offload() */
    const char *pin;           /* CPUs for the workers in turn, such as "0-3,8"; NULL: none */
    uint64_t spin_ns;          /* longest that a worker polls before it sleeps; 0: never */
    unsigned io_ratio;         /* percent of a busy turn kept for I/O; 100: tasks have no limit */
    unsigned ring_entries;     /* submission queue size per worker */
    unsigned recv_buffers;     /* receive buffers per worker */
    lull_log_level log_level;
    size_t recv_buffer_size;
    size_t send_low, send_high;   /* the marks at which backpressure ends and begins */
    size_t send_limit;            /* queued bytes past which a connection's sends are refused */
    size_t input_limit;           /* longest leftover that on_data may leave */
    uint64_t notice_ns;           /* service goes on this long after a shutdown request */
    uint64_t quiet_period_ns;     /* shutdown waits until there has been no work for this long */
    uint64_t shutdown_timeout_ns; /* from the end of the notice to the deadline */
    uint64_t linger_ns;           /* how long a silent peer is waited for */
    uint64_t close_timeout_ns;    /* how long a closing connection may make no progress */
    uint64_t signals;             /* LULL_SIGNAL() bits: the signals that ask for shutdown */
    lull_log_fn *log;             /* NULL: standard error */
    void *log_arg;
    size_t max_connections;  /* accepted and adopted ones; further clients wait */
    size_t memory_limit;     /* for all that the connections hold */
    const char *handover;    /* path of the socket through which listeners pass on; NULL: none */
    const char *admin;       /* address that serves /ready, /live and /metrics; NULL: none */
    const char *dns_servers; /* such as "10.0.0.2,10.0.0.3:5353"; NULL: the system's */
    uint64_t handover_timeout_ns; /* how long either process waits for the other */
    lull_backend backend;
    uint64_t keepalive_ns; /* a peer that is silent this long is probed; 0: never */
} lull_config;

LULL_API int lull_config_init_sized(lull_config *config, size_t size);

/* [any] Fills in the defaults, then what the environment sets. Change fields afterwards to
 * override both. -EINVAL: a variable has a bad value. */
static inline int lull_config_init(lull_config *config)
{
    return lull_config_init_sized(config, sizeof *config);
}

LULL_END_DECLS

#endif
