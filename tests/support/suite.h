/* What most suites need: cmocka, lull and the general helpers.
 *
 * A helper marked [any] may be called on any thread. The others assert through cmocka, and so
 * belong to the thread that runs the test. */
#ifndef TESTS_SUPPORT_SUITE_H
#define TESTS_SUPPORT_SUITE_H

#include "tests/support/check.h"
#include "tests/support/fixture.h"
#include "tests/support/guard.h"
#include "tests/support/net/client.h"
#include "tests/support/net/echo.h"
#include "tests/support/net/peer.h"
#include "tests/support/net/probe.h"
#include "tests/support/pattern.h"
#include "tests/support/prng.h"
#include "tests/support/process/child.h"
#include "tests/support/process/process.h"
#include "tests/support/runtime/blockade.h"
#include "tests/support/scratch.h"
#include "tests/support/thread.h"
#include "tests/support/wait.h"

#include <lull.h>

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#endif
