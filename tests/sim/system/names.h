/* The resolver of net/dns/dns.h, for the names "peer0.test" and so on. Each family is answered late
 * or never. At most one address is the peer's; the others refuse, or are silent. */
#ifndef TESTS_SIM_NAMES_H
#define TESTS_SIM_NAMES_H

#include <stdbool.h>

/* Gives the answers that are due. True if there were any. */
bool names_step(void);

#endif
