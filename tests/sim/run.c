#include "tests/sim/run.h"

#include "runtime/loop/group.h"
#include "tests/sim/frames.h"
#include "tests/sim/peer.h"
#include "tests/sim/program/program.h"
#include "tests/sim/system/driver.h"
#include "tests/sim/system/files.h"
#include "tests/sim/system/kernel.h"
#include "tests/sim/system/memory.h"
#include "tests/sim/system/names.h"
#include "tests/sim/system/threads.h"
#include "tests/sim/system/udp.h"

#include <errno.h>
#include <inttypes.h>

/* For the looks that the last stages take, when each may be late. */
#define DEADLINE_SLACK_NS LULL_MS(20)

enum { BULK_BUFFER = 64 << 10 };

/* Outside the memory limit: a dial's state, a worker's bulletin, and what it uses within one turn.
 */
enum { UNCOUNTED_PER_SESSION = 4 << 10, BULLETIN_BYTES = 16 << 10 };

static void on_log(void *arg, lull_log_level level, const char *line)
{
    (void)arg, (void)level;
    TRACE("log: %s", line);
}

static lull_config choose_config(void)
{
    static lull_config defaults;
    if (!defaults.workers)
        REQUIRE(lull_config_init(&defaults) == 0, "%s", lull_error());
    lull_config config = defaults;
    config.backend = LULL_BACKEND_IO_URING;
    config.log = on_log;
    config.workers = 1 + (unsigned)below(MAX_WORKERS);
    config.spin_ns = one_in(2) ? 0 : LULL_US(1);
    config.io_ratio = (unsigned)up_to(100);
    config.recv_buffers = 2 + (unsigned)below(6);
    config.recv_buffer_size = world.bulk ? BULK_BUFFER : (size_t)64 << below(7);
    config.send_high = up_to(world.bulk ? 200000 : 20000);
    config.send_low = below(config.send_high + 1);
    config.notice_ns = one_in(4) ? up_to(LULL_MS(10)) : 0;
    config.quiet_period_ns = one_in(4) ? 0 : up_to(LULL_MS(10));
    config.linger_ns = LULL_MS(20) + below(LULL_MS(20));
    config.shutdown_timeout_ns = LULL_SECONDS(20);
    if (program.calm)
        return config;
    config.shutdown_timeout_ns = below(LULL_MS(150));
    config.linger_ns = one_in(8) ? 0 : up_to(LULL_MS(40));
    config.close_timeout_ns = one_in(2) ? config.close_timeout_ns : LULL_MS(up_to(80));
    config.send_limit = one_in(4) ? up_to(20000) : config.send_limit;
    config.input_limit = one_in(8) ? up_to(4000) : config.input_limit;
    config.memory_limit =
        program.short_of_memory ? up_to(world.bulk ? 400000 : 50000) : config.memory_limit;
    config.max_connections = one_in(8) ? 1 + (unsigned)below(4) : config.max_connections;
    return config;
}

static void choose_odds(void)
{
    world.latency_ns = one_in(4) ? 0 : up_to(LULL_MS(2));
    world.lag = one_in(4) ? 0 : 3 + (unsigned)below(8);
    if (program.calm)
        return;
    world.cut_short = one_in(4) ? 0 : 3 + (unsigned)below(20);
    world.no_descriptor = one_in(6) ? 2 + (unsigned)below(8) : 0;
    world.no_memory = one_in(4) ? 10 + (unsigned)up_to(400) : 0;
}

static void on_phase(void *arg, lull_phase phase)
{
    (void)arg;
    TRACE("phase: %s", lull_phase_name(phase));
    REQUIRE(phase == program.phase + 1, "phase %d followed %d", phase, program.phase);
    program.phase = phase;
    for (unsigned i = 0; program.calm && phase == LULL_FLUSHING && i < program.session_count; i++)
        REQUIRE(!program.sessions[i].early_holds || program.sessions[i].closed,
                "session %u: the hooks did not wait for a held reply", i);
    if (phase < LULL_CANCELLING)
        program_act();
}

static int finalize(void *arg)
{
    (void)arg;
    program_enter(NULL);
    program.finalized = true;
    return 0;
}

static void on_send_cancelled(int fd, bool with_all)
{
    struct session *session = kernel_end(fd)->tag;
    REQUIRE(!with_all || world.now_ns >= program.deadline_ns,
            "the ring-wide cancel took a send before the deadline");
    session->send_cancelled = true;
}

static void interrupt(void)
{
    if (one_in(32))
        program_act();
    else if (program.interloper && one_in(4))
        conns_interlope(&program.sessions[below(program.session_count)]);
    else
        program_run_outside();
}

static bool set_up(void)
{
    if (lull_runtime_new(&program.runtime, &program.config)) {
        REQUIRE(world.no_memory, "%s", lull_error());
        return false;
    }
    if (origins_listen(program.services) || lull_subscribe(program.runtime, on_phase, NULL) ||
        lull_add_finalizer(program.runtime, finalize, NULL)) {
        REQUIRE(!program.calm, "%s", lull_error());
        return false;
    }
    if (one_in(2))
        origins_listen(program.services + 1);
    return true;
}

static void act_before_the_start(void)
{
    for (uint64_t actions = below(12); actions; actions--)
        program_act();
}

static uint64_t request_ns, act_ns;

bool run_step(uint64_t until_ns)
{
    if (threads_done())
        return false;
    world.next_ns = until_ns;
    if (reached(request_ns)) {
        program_request_shutdown();
        request_ns = NEVER;
    }
    if (program.actions_left && world.now_ns < program.requested_ns && reached(act_ns)) {
        program_act();
        act_ns = world.now_ns + up_to(LULL_MS(4));
        reached(act_ns);
    }
    bool busy = program_run_outside();
    for (unsigned i = 0; i < program.session_count; i++)
        busy |= peer_step(&program.sessions[i]);
    busy |= tcp_step();
    busy |= udp_sim_step();
    busy |= names_step();
    busy |= threads_step();
    memory_check(0);

    REQUIRE(busy || world.next_ns != NEVER, "nothing will ever happen again");
    world.now_ns = busy ? world.now_ns + below(LULL_US(40)) : max_u64(world.next_ns, world.now_ns);
    REQUIRE(sat_sub(world.now_ns, program.deadline_ns) <= DEADLINE_SLACK_NS + program.blocked_ns,
            "the deadline was overrun");
    return true;
}

static void serve(uint64_t span_ns)
{
    if (program.short_of_memory)
        memory_limit_to(program.config.memory_limit + program.config.memory_limit / 4 +
                            (size_t)program.session_count * UNCOUNTED_PER_SESSION +
                            (size_t)program.config.workers * BULLETIN_BYTES,
                        BULLETIN_BYTES + sizeof(struct tls_session));
    REQUIRE(lull_start(program.runtime) == 0, "%s", lull_error());
    request_ns = world.now_ns + below(2 * span_ns);
    act_ns = world.now_ns;
    for (uint64_t waits = one_in(4) ? up_to(8) : 0; run_step(NEVER);) {
        if (waits && one_in(40)) {
            waits--;
            waiter_act(&program.sessions[below(program.session_count)]);
        }
    }
}

/* Its callbacks run on this thread, and its deadline is now. */
static void stop_unstarted(void)
{
    program.requested_ns = min_u64(program.requested_ns, world.now_ns);
    program.deadline_ns = world.now_ns;
    lull_shutdown(program.runtime);
}

static void check_session(struct session *session, struct run_totals *totals)
{
    const lull_outcome *outcome = &session->outcome;
    const struct end *far = session->peer.end;
    const unsigned index = session->index;
    peer_finish(session);
    REQUIRE(session->known == session->closed, "session %u never got on_close", index);
    REQUIRE(outcome->accepted == session->accepted && outcome->delivered <= outcome->accepted,
            "session %u: sends took %" PRIu64 " bytes, and the outcome has %" PRIu64, index,
            session->accepted, outcome->accepted);
    if (!session->closed || !far)
        return;
    const struct flow *output = &far->other->out;
    REQUIRE(session->consumed + outcome->discarded <= far->out.arrived,
            "session %u: more input is counted than came", index);
    const bool secure = session->dialect.secure;
    REQUIRE(secure ? !session->peer.tls.peer_said_goodbye ||
                         session->peer.received == session->accepted
                   : !output->fin || output->written == session->accepted,
            "session %u: a cut stream ended as if it were whole", index);
    requests_check(session, totals);
    if (outcome->error)
        return;
    REQUIRE(outcome->delivered == outcome->accepted && (output->fin || secure),
            "session %u: an orderly end was not one", index);
    REQUIRE(!session->send_cancelled, "session %u: a send was cancelled without cause", index);
    REQUIRE(!session->refused_when_held,
            "session %u: a held reply was refused, and no error says so", index);
    REQUIRE(!session->owed_writable || session->close_asked || session->write_closed,
            "session %u: it closed with an on_writable owed", index);
}

static void check_calm_session(const struct session *session)
{
    const lull_outcome *outcome = &session->outcome;
    const uint64_t whole =
        session->arrived_before_request / session->message_len * session->message_len;
    const bool nothing_to_lose =
        !outcome->accepted && (outcome->error == -ECONNABORTED || outcome->error == -ECANCELED ||
                               outcome->error == -EPROTO);
    const bool unanswered =
        (session->relayed || outcome->discarded || session->consumed || session->dialect.secure) &&
        outcome->error == -ECONNABORTED && outcome->delivered == outcome->accepted;
    REQUIRE(!outcome->error || nothing_to_lose || unanswered, "session %u: error %d in a calm run",
            session->index, outcome->error);
    REQUIRE(session->origin == DIALLED || (session->origin == ADOPTED && !session->known) ||
                session->close_asked || session->was_held_back || session->dialect.deaf ||
                session->consumed >= whole,
            "session %u: input from before the request was not delivered", session->index);
}

static void check_report(const lull_report *report, struct run_totals *totals)
{
    const lull_outcome udp = udp_sim_finish();
    uint64_t accepted = udp.accepted, delivered = udp.delivered, connections = 0, unseen = 0;
    for (struct session *session = program.sessions;
         session < program.sessions + program.session_count; session++) {
        check_session(session, totals);
        if (program.calm)
            check_calm_session(session);
        accepted += session->outcome.accepted;
        delivered += session->outcome.delivered;
        connections += session->closed;
        unseen += session->dialect.secure && !session->closed; /* its handshake may have failed */
        if (session->outcome.delivered) {
            totals->secure += session->dialect.secure;
            totals->local += session->dialect.local;
            totals->adopted += session->origin == ADOPTED;
        }
        totals->failed_connections += session->outcome.error != 0;
    }
    REQUIRE(report->bytes_accepted == accepted && report->bytes_delivered == delivered &&
                report->connections - connections <= unseen &&
                accepted == delivered + report->bytes_cut + report->bytes_abandoned,
            "the report does not add up");
    REQUIRE(program.phase == LULL_STOPPED, "a phase was left out");
    REQUIRE(!program.calm ||
                (report->clean &&
                 world.now_ns < program.deadline_ns - program.config.shutdown_timeout_ns / 4),
            "a calm run was unclean, or needed the last call");
    totals->calm += program.calm;
    totals->unclean += !report->clean;
    totals->connections += connections;
    totals->bytes_delivered += delivered;
    totals->bytes_cut += report->bytes_cut;
    totals->bytes_abandoned += report->bytes_abandoned;
    totals->digest = (totals->digest + delivered + world.now_ns) * UINT64_C(0x100000001b3);
}

/* What is left for a thread of the program's own finds the runtime stopped, and must fail safely.
 */
static void run_what_is_left(void)
{
    do {
        world.now_ns = world.next_ns == NEVER ? world.now_ns : max_u64(world.next_ns, world.now_ns);
        world.next_ns = NEVER;
    } while (program_run_outside() || world.next_ns != NEVER);
}

static void plan_sessions(uint64_t span_ns)
{
    for (unsigned i = 0; i < SERVICES; i++)
        program.services[i] =
            (struct service){frames_draw_dialect(), .port = (uint16_t)(SERVICE_PORT + i)};
    for (unsigned i = 0; i < program.session_count; i++) {
        struct session *session = &program.sessions[i];
        session->index = i;
        session->origin = one_in(4) ? DIALLED : one_in(6) ? ADOPTED : ACCEPTED;
        session->service = &program.services[one_in(5)];
        session->dialect =
            session->origin == ACCEPTED ? session->service->dialect : frames_draw_dialect();
        session->uploads = session->origin != DIALLED && one_in(6);
        session->message_len = frames_draw_length(&session->dialect);
        peer_plan(session, program.calm, span_ns);
        TRACE("session %u: origin %d, local %d, secure %d, framing %d, messages of %zu", i,
              session->origin, session->dialect.local, session->dialect.secure,
              session->dialect.framing, session->message_len);
    }
}

void run_seed(uint64_t seed, struct run_totals *totals)
{
    world_begin(seed);
    program = (struct program){.calm = one_in(3), .requested_ns = NEVER, .deadline_ns = NEVER};
    program.short_of_memory = !program.calm && one_in(6);
    world.bulk = one_in(program.short_of_memory ? 4 : 12);
    world.sandboxed = !program.calm && one_in(12);
    program.config = choose_config();
    program.actions_left = (unsigned)below(one_in(2) ? 40 : 250);
    program.interloper = one_in(4) ? (unsigned)up_to(300) : 0;
    program.session_count = 1 + (unsigned)below(one_in(4) ? MAX_SESSIONS : 3);
    const uint64_t span_ns = 1 + below(one_in(4) ? LULL_MS(3) : LULL_MS(60));
    tcp_begin(world.bulk ? BULK_BUFFER : 0);
    threads_begin(interrupt);
    driver_hooks.on_send_cancelled = on_send_cancelled;
    udp_sim_begin();
    plan_sessions(span_ns);
    choose_odds();
    TRACE("%s run on %u workers", program.calm ? "a calm" : "a rough", program.config.workers);

    if (set_up()) {
        const bool starts = program.calm || !one_in(16);
        lull_report report;
        if (!starts || one_in(4))
            act_before_the_start();
        if (starts)
            serve(span_ns);
        else
            stop_unstarted();
        REQUIRE(lull_wait(program.runtime, &report) == 0, "%s", lull_error());
        REQUIRE(program.finalized == starts, "the finalizer was left out, or ran without a start");
        check_report(&report, totals);
        run_what_is_left();
    } else {
        program.actions_left = 0;
        totals->never_started++;
    }
    memory_limit_to(SIZE_MAX, 0);
    lull_runtime_free(program.runtime);
    timers_free();
    files_finish();
    REQUIRE(!tls_context.references, "a TLS context leaked");
    REQUIRE(!program.callbacks_due, "%u callbacks never came", program.callbacks_due);
    REQUIRE(!memory_blocks_in_use(), "%zu blocks leaked", memory_blocks_in_use());
    REQUIRE(!kernel_descriptors_open(), "%u descriptors leaked", kernel_descriptors_open());
    totals->runs++;
}
