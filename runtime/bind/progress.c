/* The progress bar, for commands that are written in Lua. */
#include <stdlib.h>

#include "bind/bind.h"

static void release(void *progress) {
    qdp_progress_end(progress);
    free(progress);
}
static const bind_type progress_type = {"Progress", "closed", release};

/* native.progress(total) counts the settings of a search. */
BIND_FUNCTION(progress) {
    const int64_t total = bind_check_integer(L, 1, "the total", 1, BIND_MAX_INTEGER);
    qdp_progress **progress = (qdp_progress **)bind_new(L, &progress_type);
    *progress = malloc(sizeof **progress);
    if (!*progress) bind_error(L, "out of memory");
    **progress = qdp_progress_begin("settings", 0, total);
    return 1;
}

BIND_METHOD(progress_type, update) {
    const int64_t done = bind_check_integer(L, 2, "the count", 0, BIND_MAX_INTEGER);
    qdp_progress_update(bind_check(L, 1, &progress_type), done);
    return 0;
}

BIND_METHOD(progress_type, close) { return bind_close(L, &progress_type); }
