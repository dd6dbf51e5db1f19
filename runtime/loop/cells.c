#include "runtime/loop/cells.h"

#include "runtime/memory/alloc.h"
#include "sched/booking.h"

#include <lull/task.h>

#include <errno.h>
#include <linux/membarrier.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FEWEST_CELLS = 1 << 12, MOST_CELLS = 1 << 18, GROWTH = 4 };

/* Only a ring that has grown takes bookings, since only a stream makes it grow. */
enum { BOOKING_LENGTH = 1 << 10 };

static bool membarrier(int command)
{
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

static struct inbox_cell *cells_new(uint64_t count)
{
    return mem_zalloc(count * sizeof(struct inbox_cell));
}

void cells_prepare_process(void)
{
    membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

bool cells_init(struct inbox *inbox)
{
    struct inbox_cell *cells = cells_new(FEWEST_CELLS);
    /* The notes alone must reach the limit: a ring that is about to grow takes nothing. */
    if (cells)
        inbox_init(inbox, cells, FEWEST_CELLS, LULL_MAX_WAITING + INBOX_ADMISSION_LAG);
    return cells != NULL;
}

void cells_free(struct inbox *inbox)
{
    mem_free(inbox->cells);
}

/* Without memory, the old ring goes on serving. */
static void resize(struct inbox *inbox, uint64_t count)
{
    struct inbox_cell *cells = cells_new(count);
    if (cells) {
        mem_free(inbox_refit(inbox, cells, count));
        const bool bookable = count > FEWEST_CELLS && membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
        inbox->booking_length = bookable ? BOOKING_LENGTH : 0;
    }
    inbox_grant(inbox);
}

/* It worked when the ring was made, but memory may be short, or a seccomp filter new. Any CPU's
 * stores drain within the pause. */
static void barrier(void)
{
    if (!membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED))
        TEMP_FAILURE_RETRY(poll(NULL, 0, 1));
}

uint64_t cells_grant(struct inbox *inbox, bool fruitless)
{
    const uint64_t skipped = booking_settle(inbox, fruitless, barrier);
    if (likely(!inbox_exhausted(inbox)) || inbox->capacity == MOST_CELLS)
        inbox_grant(inbox);
    else if (inbox_may_refit(inbox))
        resize(inbox, inbox->capacity * GROWTH);
    return skipped;
}

uint64_t cells_shrink(struct inbox *inbox)
{
    const uint64_t revoked = inbox->capacity > FEWEST_CELLS ? inbox_revoke(inbox) : 0;
    if (revoked)
        resize(inbox, FEWEST_CELLS);
    return revoked;
}
