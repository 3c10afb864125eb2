/* Ctrl-C for the qdp command. */
#pragma once

#include "embed/binding.h"

enum { BIND_EXIT_INTERRUPTED = 130 };

/* From here on SIGINT cuts waits short and raises "interrupted" in `L`, which runs on this thread.
 * A second SIGINT ends the process, and so does a thread that computes on after the first. */
void bind_catch_interrupts(lua_State *L);
/* Call before closing the state. Later signals still cut waits short. */
void bind_forget_interrupted_state(void);
/* Puts the earlier handler back, and says whether an interrupt stands. */
bool bind_release_interrupts(void);
