/* Which of the library's calls fails. A call is known by its place, which is its chain of callers,
 * and by the number of its visit there. Unlike a count of all calls, that hardly depends on how the
 * threads interleave. */
#ifndef TESTS_SWEEP_FAULTS_H
#define TESTS_SWEEP_FAULTS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PLACE_CALLERS = 5, MOST_PLACES = 4096 };

struct place {
    const char *call;
    void *callers[PLACE_CALLERS];
    int error;
    unsigned visits; /* in the latest survey */
    bool failed;     /* ever */
};

struct fault {
    struct place *place; /* NULL: none fails */
    unsigned visit;      /* from 1 */
    bool lasting;        /* every allocation of lull's fails from then on */
};

/* What the library has taken and not given back. */
struct holdings {
    atomic_long blocks, mapped_bytes, threads;
};

extern struct holdings holdings;

/* Begins a run. One with no place is a survey, which finds the places. */
void faults_plan(struct fault fault);

/* Every place that has been found, over all surveys. */
struct place *faults_places(size_t *count);

/* [any] The negative errno of the planned fault once it has struck, or 0. */
int faults_struck(void);

/* [any] Makes every allocation of lull's fail until the next plan. */
void faults_starve(void);
bool faults_starving(void);

/* [any] Whether this call must fail. If so, it sets errno to `error`. */
bool fault_strikes(const char *call, int error);

/* Makes OpenSSL's allocations fallible. It must come before any use of OpenSSL. */
void faults_include_openssl(void);

/* In a form that addr2line takes. */
void faults_describe(struct fault fault, char *out, size_t size);

#endif
