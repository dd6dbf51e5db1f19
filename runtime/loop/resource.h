/* The registry of what a worker owns. Shutdown speaks to it in commands, and names no kind. */
#ifndef RUNTIME_LOOP_RESOURCE_H
#define RUNTIME_LOOP_RESOURCE_H

#include "runtime/util/text.h"
#include "sched/list.h"

#include <lull/base.h>

/* In the order in which they come. Each implies those before it: some may have been skipped. */
enum shutdown_command {
    COMMAND_SERVE,
    COMMAND_DRAIN,      /* take in nothing new, and finish what has begun */
    COMMAND_FLUSH,      /* drop input that is still held back; the hooks run */
    COMMAND_FINISH,     /* what serves clients closes once it owes nothing */
    COMMAND_SEE_OFF,    /* and has run its last callback */
    COMMAND_FINISH_ALL, /* what the program opened for itself closes too */
    COMMAND_ABORT       /* end now */
};

struct order {
    enum shutdown_command command;
    uint64_t quiet_ns, deadline_ns;
};

struct resource;

struct resource_kind {
    /* Comes again with the same command when the deadline moves. It must not run user code. */
    void (*tell)(struct resource *resource, const struct order *order);
    /* Whether it has done what the command asks, other than its counted work. NULL: always. */
    bool (*obeyed)(const struct resource *resource, enum shutdown_command command);
    /* Adds what it is waiting for, if anything, each item ending in "; ". May be NULL. */
    void (*describe)(const struct resource *resource, struct text *text);
};

struct resource {
    struct list link;
    const struct resource_kind *kind;
};

struct registry {
    struct list resources; /* newest first */
    struct order order;
};

/* The `obeyed` of a kind that holds nothing up, and leaves the registry after COMMAND_ABORT. */
bool resource_obeys_by_leaving(const struct resource *resource, enum shutdown_command command);

void registry_init(struct registry *registry);

/* A late arrival is told the standing order. */
void registry_add(struct registry *registry, struct resource *resource,
                  const struct resource_kind *kind);
void registry_remove(struct resource *resource);

void registry_tell(struct registry *registry, const struct order *order);
bool registry_obeyed(const struct registry *registry);
void registry_describe(const struct registry *registry, struct text *text);

#endif
