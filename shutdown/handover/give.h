/* The predecessor's side of a handover. */
#ifndef SHUTDOWN_HANDOVER_GIVE_H
#define SHUTDOWN_HANDOVER_GIVE_H

#include "shutdown/handover/link.h"

/* Whether a successor would start from state that is not saved yet. */
bool handover_is_barred(struct handover *handover);

/* A successor has connected. */
void handover_give(struct handover *handover);

#endif
