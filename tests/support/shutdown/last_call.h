/* Last call apart from the deadline. No timeout would both bring it soon, and leave a slow machine
 * time for what a test does afterwards. Shutdown must have been asked for. */
#ifndef TESTS_SUPPORT_LAST_CALL_H
#define TESTS_SUPPORT_LAST_CALL_H

#include <lull/base.h>

/* How long before the deadline it comes. */
uint64_t last_call_lead_ns(const lull_runtime *runtime);

/* Brings it near enough to wait for, with time left for a wrong thing to happen first. */
void last_call_bring_near(lull_runtime *runtime);

/* [any] */
bool last_call_has_come(const lull_runtime *runtime);

#endif
