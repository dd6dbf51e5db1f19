#include "tests/sim/program/program.h"

#include "runtime/loop/worker.h"
#include "tests/sim/peer.h"
#include "tests/sim/system/threads.h"
#include "tests/sim/system/udp.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum { MAX_OUTSIDE = 512 };

struct program program;

/* A callback that has been asked for. */
struct errand {
    void (*run)(struct session *);
    struct session *session;
    lull_worker *worker;
    lull_timer *timer;
    uint64_t not_before_ns;
    bool repeats;
};

static struct errand outside[MAX_OUTSIDE];
static unsigned outside_count;

void program_enter(const lull_worker *worker)
{
    REQUIRE(!worker || worker == lull_current_worker(), "a callback ran on the wrong thread");
    REQUIRE(!program.finalized, "a callback ran after the finalizer");
    if (one_in(4))
        threads_interrupt();
    if (!program.calm && program.actions_left && one_in(200)) {
        const uint64_t blocked_ns = up_to(LULL_MS(60));
        TRACE("a callback blocks for %" PRIu64 " us", blocked_ns / LULL_US(1));
        world.now_ns += blocked_ns;
        program.blocked_ns += blocked_ns;
    }
}

static lull_worker *any_worker(void)
{
    return lull_worker_at(program.runtime, (unsigned)below(program.config.workers));
}

static struct errand *errand_new(void (*run)(struct session *), struct session *session,
                                 lull_worker *worker)
{
    struct errand *errand = world_alloc(sizeof *errand);
    *errand = (struct errand){.run = run, .session = session, .worker = worker};
    program.callbacks_due++;
    return errand;
}

static void errand_free(struct errand *errand)
{
    lull_timer_free(errand->timer);
    program.callbacks_due--;
    free(errand);
}

/* True if it was accepted. */
static bool errand_sent(struct errand *errand, int result)
{
    REQUIRE(!result || result == -ENOMEM || (result == -ESHUTDOWN && program.requested_ns != NEVER),
            "work was refused with %d", result);
    if (result)
        errand_free(errand);
    return !result;
}

static void on_done(void *arg, int status)
{
    struct errand *errand = arg;
    program_enter(errand->worker);
    REQUIRE(status ? status == -ECANCELED && program.requested_ns != NEVER
                   : world.now_ns >= errand->not_before_ns,
            "a timer fired early, or was cancelled in service");
    errand->run(errand->session);
    if (status || !errand->repeats)
        errand_free(errand);
}

static void on_task(void *arg)
{
    on_done(arg, 0);
}

static void on_hook(void *arg)
{
    REQUIRE(program.requested_ns != NEVER, "a hook ran in service");
    on_task(arg);
}

static void on_pool(void *arg)
{
    (void)arg;
    program_enter(NULL);
    program_act();
}

static bool start_timer(struct errand *errand, uint64_t delay_ns, unsigned flags)
{
    errand->not_before_ns = world.now_ns + delay_ns;
    errand->repeats = flags & LULL_TIMER_REPEAT;
    if (errand->worker != lull_current_worker() || one_in(2))
        return errand_sent(errand,
                           lull_post_after(errand->worker, delay_ns, flags, on_done, errand));
    int result = lull_timer_new(&errand->timer, errand->worker, on_done, errand);
    for (uint64_t restarts = below(3); !result && restarts; restarts--)
        result = lull_timer_start(errand->timer, up_to(LULL_SECONDS(4)), 0);
    return errand_sent(errand, result ? result : lull_timer_start(errand->timer, delay_ns, flags));
}

/* By a post, a job or a timer. False if that was refused. */
static bool hand_to_runtime(void (*run)(struct session *), struct session *session)
{
    lull_worker *own = lull_current_worker();
    const uint64_t how = below(3);
    const bool as_job = how == 2 && own;
    struct errand *errand = errand_new(run, session, as_job ? own : any_worker());
    if (how == 0)
        return errand_sent(errand, lull_post(errand->worker, on_task, errand));
    if (as_job)
        return errand_sent(errand, lull_offload(own, on_pool, on_done, errand));
    return start_timer(errand, up_to(LULL_MS(20)), 0);
}

void program_later(void (*run)(struct session *), struct session *session)
{
    if (!one_in(4) && hand_to_runtime(run, session))
        return;
    REQUIRE(outside_count < MAX_OUTSIDE, "too much is left for later");
    outside[outside_count++] = (struct errand){
        .run = run, .session = session, .not_before_ns = world.now_ns + up_to(LULL_MS(20))};
}

bool program_run_outside(void)
{
    for (unsigned i = 0; i < outside_count; i++) {
        if (!reached(outside[i].not_before_ns))
            continue;
        const struct errand errand = outside[i];
        outside[i] = outside[--outside_count];
        errand.run(errand.session);
        return true;
    }
    return false;
}

static void act(struct session *session)
{
    (void)session;
    program_act();
}

static void end_work(struct session *session)
{
    (void)session;
    program_act();
    lull_work_end(program.runtime);
}

static void post_again(void *arg)
{
    program_enter(arg);
    world.now_ns += LULL_US(300);
    program.blocked_ns += world.now_ns > program.deadline_ns ? LULL_US(300) : 0;
    program.callbacks_due -= lull_post(arg, post_again, arg) != 0;
}

void program_request_shutdown(void)
{
    const bool own_times = !program.calm && one_in(4);
    const bool first = program.requested_ns == NEVER;
    const uint64_t timeout_ns =
        own_times ? below(LULL_MS(100)) : program.config.shutdown_timeout_ns;
    TRACE("shutdown is asked for, within %" PRIu64 " us", timeout_ns / LULL_US(1));
    for (unsigned i = 0; first && i < program.session_count; i++) {
        struct session *session = &program.sessions[i];
        session->arrived_before_request = peer_plaintext_arrived(session);
    }
    program.requested_ns = min_u64(program.requested_ns, world.now_ns);
    const uint64_t from_ns = max_u64(world.now_ns, program.requested_ns + program.config.notice_ns);
    if (first || own_times)
        program.deadline_ns = min_u64(program.deadline_ns, from_ns + timeout_ns);
    if (own_times)
        lull_shutdown_within(program.runtime, below(LULL_MS(10)), timeout_ns);
    else
        lull_shutdown(program.runtime);
}

static void act_on_session(struct session *session)
{
    if (session->origin == DIALLED && !session->known)
        origins_dial(session);
    else if (session->origin == ADOPTED && !session->known)
        origins_adopt(session);
    else if (session->conn && session->worker == lull_current_worker())
        conns_act_on(session);
    else
        conns_act_by_id(session);
}

void program_act(void)
{
    if (!program.actions_left)
        return;
    program.actions_left--;
    const uint64_t what = below(78);
    if (what >= 76) {
        sends_broadcast();
    } else if (what >= 70) {
        if (!program.short_of_memory) /* its queues have an allowance of their own */
            udp_sim_act();
    } else if (what >= 66) {
        timers_act();
    } else if (what >= 64) {
        origins_act(&program.services[below(SERVICES)]);
    } else if (what < 36) {
        act_on_session(&program.sessions[below(program.session_count)]);
    } else if (what < 48) {
        program_later(act, NULL);
    } else if (what < 53) {
        struct errand *errand = errand_new(act, NULL, any_worker());
        errand_sent(errand, lull_add_hook(errand->worker, on_hook, errand));
    } else if (what < 56) {
        start_timer(errand_new(act, NULL, any_worker()), LULL_MS(2) + up_to(LULL_MS(20)),
                    LULL_TIMER_REPEAT);
    } else if (what < 58) {
        start_timer(errand_new(act, NULL, any_worker()), LULL_SECONDS(100),
                    (unsigned)below(2) * LULL_TIMER_BACKGROUND);
    } else if (what < 62 && lull_work_begin(program.runtime) == 0) {
        program_later(end_work, NULL);
    } else if (what == 62 && (program.requested_ns != NEVER || one_in(4))) {
        program_request_shutdown();
    } else if (what == 63 && !program.calm && !program.restless && one_in(4)) {
        lull_worker *worker = any_worker();
        program.restless = lull_post(worker, post_again, worker) == 0;
        program.callbacks_due += program.restless;
    }
}
