/* lull_work_begin(): holds that belong to no connection. The boss answers for them. */
#ifndef SHUTDOWN_HELD_H
#define SHUTDOWN_HELD_H

#include "shutdown/exit.h"

void held_init(struct exit *exit);

#endif
