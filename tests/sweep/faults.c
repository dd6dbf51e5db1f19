#include "tests/sweep/faults.h"

#include "runtime/util/text.h"

#include <lull/runtime.h>

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#if WITH_TLS
#include <openssl/crypto.h>
#endif

enum { OWN_FRAMES = 2 };

struct holdings holdings;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the next four */
static struct place places[MOST_PLACES];
static size_t place_count;
static struct fault planned;
static unsigned planned_visits;

/* Each is set before the failing call returns, and so before any effect of the failure. */
static atomic_int struck;
static atomic_bool starving;

void faults_plan(struct fault fault)
{
    pthread_mutex_lock(&lock);
    planned = fault;
    planned_visits = 0;
    struck = 0;
    starving = false;
    for (size_t i = 0; !fault.place && i < place_count; i++)
        places[i].visits = 0;
    pthread_mutex_unlock(&lock);
}

struct place *faults_places(size_t *count)
{
    *count = place_count;
    return places;
}

int faults_struck(void)
{
    return struck;
}

void faults_starve(void)
{
    struck = -ENOMEM;
    starving = true;
}

bool faults_starving(void)
{
    return starving;
}

static bool same(const struct place *a, const struct place *b)
{
    return !memcmp(a->callers, b->callers, sizeof a->callers) && a->call == b->call;
}

static void survey(const struct place *here)
{
    size_t i = 0;
    while (i < place_count && !same(&places[i], here))
        i++;
    if (i == MOST_PLACES)
        abort();
    if (i == place_count)
        places[place_count++] = *here;
    places[i].visits++;
}

static bool visit(const struct place *here)
{
    pthread_mutex_lock(&lock);
    if (!planned.place)
        survey(here);
    const bool due =
        planned.place && same(planned.place, here) && ++planned_visits == planned.visit;
    if (due) {
        planned.place->failed = true;
        struck = -here->error;
        starving = planned.lasting;
    }
    pthread_mutex_unlock(&lock);
    if (due)
        errno = here->error;
    return due;
}

bool fault_strikes(const char *call, int error)
{
    void *frames[OWN_FRAMES + PLACE_CALLERS] = {0};
    struct place here = {.call = call, .error = error};
    backtrace(frames, OWN_FRAMES + PLACE_CALLERS);
    memcpy(here.callers, frames + OWN_FRAMES, sizeof here.callers);
    return visit(&here);
}

#if WITH_TLS
/* OpenSSL allocates too often for a backtrace, but names its own line. Contexts are made on the
 * test's thread, and handshakes on workers. */
static bool openssl_fails(const char *file, int line)
{
    const uintptr_t on_worker = lull_current_worker() != NULL;
    return visit(
        &(struct place){file, {NULL, (void *)(uintptr_t)line, (void *)on_worker}, .error = ENOMEM});
}

static void *openssl_alloc(size_t size, const char *file, int line)
{
    return !size || openssl_fails(file, line) ? NULL : malloc(size);
}

static void openssl_free(void *memory, const char *file, int line)
{
    (void)file;
    (void)line;
    free(memory);
}

static void *openssl_resize(void *memory, size_t size, const char *file, int line)
{
    if (size)
        return openssl_fails(file, line) ? NULL : realloc(memory, size);
    free(memory);
    return NULL;
}

void faults_include_openssl(void)
{
    if (!CRYPTO_set_mem_functions(openssl_alloc, openssl_resize, openssl_free))
        abort();
}
#else
void faults_include_openssl(void)
{
}
#endif

void faults_describe(struct fault fault, char *out, size_t size)
{
    struct text text = text_over(out, size);
    if (!fault.place) {
        text_add(&text, "no fault");
        return;
    }
    text_add(&text, "fault %td,%u,%d: %s at", fault.place - places, fault.visit, fault.lasting,
             fault.place->call);
    for (unsigned i = 0; i < PLACE_CALLERS; i++) {
        const uintptr_t caller = (uintptr_t)fault.place->callers[i];
        Dl_info info;
        if (dladdr((void *)caller, &info))
            text_add(&text, " %#tx", (ptrdiff_t)(caller - 1 - (uintptr_t)info.dli_fbase));
        else if (caller)
            text_add(&text, " %zu", (size_t)caller);
    }
}
