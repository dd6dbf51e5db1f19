/* The final report, and the summary line. */
#ifndef SHUTDOWN_REPORT_H
#define SHUTDOWN_REPORT_H

#include "shutdown/exit.h"

/* Once the workers' threads are gone. */
void report_write(struct exit *exit);

#endif
