#include "tests/soak/crowd.h"

#include "tests/soak/wire.h"
#include "tests/support/suite.h"

#include <openssl/ssl.h>

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    crowd *all;
    pthread_t thread;
    prng random;
    uint32_t index, serial;
    wire link;
    tally counts;
} member;

/* The atomics are flags and a count, in sequential order; they publish nothing else. */
struct crowd {
    ledger *books;
    SSL_CTX *tls[2];
    uint64_t most_nap_ns;
    atomic_bool resting, stopping, server_gone;
    atomic_uint at_rest;
    member members[CROWD_SIZE];
};

typedef struct {
    const char *name;
    void (*act)(member *self);
    int receive_buffer;
    bool resets;
} habit;

static uint32_t below(member *self, size_t bound)
{
    return (uint32_t)prng_below(&self->random, bound);
}

/* From 1 to most, with each order of magnitude about as likely. */
static uint32_t any_size(member *self, size_t most)
{
    return 1 + below(self, 1 + ((most - 1) >> below(self, 14)));
}

static void ask(member *self, uint32_t size, size_t upload)
{
    wire_ask(&self->link, (request){self->index, self->serial, below(self, WAY_COUNT), size},
             upload);
    self->counts.requests++;
}

static bool catch_up(member *self)
{
    while (self->link.received < self->link.asked && wire_read(&self->link, SIZE_MAX))
        continue;
    return !self->link.ended;
}

static void stay(member *self)
{
    do {
        ask(self, any_size(self, KIB(32)), any_size(self, KIB(1)));
        sleep_ns(LULL_MS(below(self, 40)));
    } while (catch_up(self));
}

static void ask_once(member *self)
{
    ask(self, any_size(self, KIB(16)), 0);
}

static void pipeline(member *self)
{
    for (uint32_t bursts = 1 + below(self, 4); bursts && catch_up(self); bursts--)
        for (uint32_t depth = 1 + below(self, 16); depth; depth--)
            ask(self, any_size(self, KIB(64)), any_size(self, 512));
}

static void upload(member *self)
{
    ask(self, any_size(self, 64), any_size(self, MOST_UPLOAD));
}

static void download(member *self)
{
    ask(self, any_size(self, MOST_REPLY), 0);
    ask(self, any_size(self, KIB(1)), 0);
}

/* A server that closes while its kernel still has data answers the next request with a reset. */
static void dawdle_and_talk(member *self)
{
    const uint32_t size = (uint32_t)KIB(64) + below(self, KIB(900));

    ask(self, size, 0);
    while (self->link.received < size && wire_read(&self->link, KIB(16))) {
        sleep_ns(LULL_MS(below(self, 5)));
        ask(self, 1, 0);
    }
}

static void walk_away(member *self)
{
    ask_once(self);
    catch_up(self);
    download(self);
    for (uint32_t reads = below(self, 3); reads && self->link.received < self->link.asked; reads--)
        if (!wire_read(&self->link, KIB(4)))
            break;
}

static const habit resident = {"resident", stay, 0, false};
static const habit habits[] = {
    {"brief", ask_once, 0, false},
    {"pipelining", pipeline, 0, false},
    {"uploading", upload, 0, false},
    {"downloading", download, 0, false},
    {"slow", dawdle_and_talk, CLIENT_SMALL_BUFFER, false},
    {"resetting", walk_away, CLIENT_SMALL_BUFFER, true},
};

static bool agrees(const member *self, const habit *kind, const account *entry)
{
    const wire *link = &self->link;
    const lull_outcome *outcome = &entry->outcome;

    if (link->damaged || outcome->accepted > entry->promised || entry->promised > link->asked)
        return false;
    if (kind->resets)
        return outcome->delivered <= link->received && link->received <= outcome->accepted &&
               (outcome->error || outcome->delivered == outcome->accepted);
    return outcome->error == 0 && link->ended_in_order && link->received == entry->promised &&
           outcome->accepted == link->received && outcome->delivered == link->received &&
           (link->received == link->asked || self->all->stopping);
}

static void audit(member *self, const habit *kind)
{
    const account *entry = &self->all->books->accounts[self->index];
    const wire *link = &self->link;

    CHECK(EVENTUALLY(entry->closed == self->serial || self->all->server_gone));
    if (entry->closed != self->serial) {
        CHECK(self->all->stopping && link->received == 0);
        return;
    }
    if (!CHECK(agrees(self, kind, entry)))
        (void)fprintf(stderr,
                      "A %s %s client asked for %" PRIu64 " and holds %" PRIu64 " %s bytes; the "
                      "stream ended %s. The server promised %" PRIu64 ", accepted %" PRIu64
                      " and delivered %" PRIu64 ", with error %d.\n",
                      kind->name, link->ssl ? "TLS" : "plain", link->asked, link->received,
                      link->damaged ? "damaged" : "intact",
                      link->ended_in_order ? "in order" : "abruptly", entry->promised,
                      entry->outcome.accepted, entry->outcome.delivered, entry->outcome.error);
    tally_add(&self->counts, &(tally){.connections = 1,
                                      .under_tls = link->ssl != NULL,
                                      .reset = kind->resets,
                                      .interrupted = !kind->resets && link->received < link->asked,
                                      .received = link->received,
                                      .accepted = entry->outcome.accepted,
                                      .delivered = entry->outcome.delivered});
}

static void visit(member *self, const habit *kind, SSL_CTX *tls)
{
    const ledger *books = self->all->books;
    const char *address = tls ? books->tls_address : books->plain_address;

    self->serial++;
    if (!wire_open(&self->link, address, tls, kind->receive_buffer)) {
        CHECK(self->all->stopping);
        wire_close(&self->link);
        return;
    }
    kind->act(self);
    if (kind->resets) {
        wire_go_deaf(&self->link);
    } else {
        if (below(self, 2))
            catch_up(self);
        wire_half_close(&self->link);
        while (wire_read(&self->link, SIZE_MAX))
            continue;
    }
    wire_close(&self->link);
    audit(self, kind);
}

/* Leaves within what could be the length of a frame, or the header of a TLS record. */
static void knock(member *self)
{
    const ledger *books = self->all->books;
    const bool tls = below(self, 2);
    const int fd = client_try_connect(tls ? books->tls_address : books->plain_address, 0);

    if (fd < 0) {
        CHECK(self->all->stopping);
        return;
    }
    client_send(fd, tls ? "\x16\3\1" : "\0\0\0", below(self, 4));
    close(fd);
}

static void rest_if_asked(crowd *all)
{
    if (!all->resting)
        return;
    all->at_rest++;
    while (all->resting)
        sleep_ns(LULL_MS(5));
    all->at_rest--;
}

static void *live(void *arg)
{
    member *self = arg;
    crowd *all = self->all;

    if (self->index < CROWD_RESIDENTS)
        visit(self, &resident, self->index % 2 ? all->tls[self->index / 2 % 2] : NULL);
    while (self->index >= CROWD_RESIDENTS && !all->stopping) {
        const uint32_t choice = below(self, COUNT_OF(habits) + 1);
        if (choice == COUNT_OF(habits))
            knock(self);
        else
            visit(self, &habits[choice], below(self, 4) ? NULL : all->tls[below(self, 2)]);
        sleep_ns(prng_below(&self->random, all->most_nap_ns));
        rest_if_asked(all);
    }
    return NULL;
}

crowd *crowd_start(ledger *books, uint64_t seed, uint64_t most_nap_ns)
{
    crowd *self = calloc(1, sizeof *self);

    if (!self)
        abort();
    self->books = books;
    self->most_nap_ns = most_nap_ns;
    for (size_t i = 0; i < COUNT_OF(self->tls); i++) {
        self->tls[i] = SSL_CTX_new(TLS_client_method());
        SSL_CTX_set_max_proto_version(self->tls[i], i ? TLS1_3_VERSION : TLS1_2_VERSION);
    }
    for (uint32_t i = 0; i < CROWD_SIZE; i++) {
        member *one = &self->members[i];
        *one = (member){.all = self, .index = i, .random = prng_new(seed * CROWD_SIZE + i)};
        assert_int_equal(pthread_create(&one->thread, NULL, live, one), 0);
    }
    return self;
}

void crowd_rest(crowd *self)
{
    self->resting = true;
    CHECK(EVENTUALLY(self->at_rest == CROWD_SIZE - CROWD_RESIDENTS));
}

void crowd_wake(crowd *self)
{
    self->resting = false;
}

void crowd_expect_shutdown(crowd *self)
{
    self->stopping = true;
}

tally crowd_finish(crowd *self)
{
    tally sum = {0};

    self->server_gone = true;
    for (size_t i = 0; i < CROWD_SIZE; i++) {
        pthread_join(self->members[i].thread, NULL);
        tally_add(&sum, &self->members[i].counts);
    }
    for (size_t i = 0; i < COUNT_OF(self->tls); i++)
        SSL_CTX_free(self->tls[i]);
    free(self);
    return sum;
}

void tally_add(tally *sum, const tally *part)
{
    sum->connections += part->connections;
    sum->under_tls += part->under_tls;
    sum->reset += part->reset;
    sum->interrupted += part->interrupted;
    sum->requests += part->requests;
    sum->received += part->received;
    sum->accepted += part->accepted;
    sum->delivered += part->delivered;
}
