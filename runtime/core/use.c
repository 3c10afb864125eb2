/* Ordering between streams. A claim waits for each pending use that overlaps it, unless both only
 * read or both are on one stream. */
#include <stdlib.h>

#include "core/memory.h"

static uint64_t uses_added; /* guarded by the core's lock */

qdp_status qdp_use_wait(qdp_use *claim, const qdp_stream_ref *stream, qdp_error *err) {
    qdp_fence_set conflicts = {0};
    qdp_lock();
    claim->number = uses_added;
    const bool captured = claim->allocation->captured_writes > 0;
    for (const qdp_use *use = claim->allocation->uses; use && !captured; use = use->next) {
        if ((claim->write || use->write) && !(stream && use->fence->stream_id == stream->id) &&
            qdp_regions_overlap(&claim->region, &use->region))
            qdp_fence_set_add_locked(&conflicts, use->fence);
    }
    qdp_unlock();
    if (captured)
        return qdp_fail(err, QDP_EINVAL,
                        "the buffer is written by a capture that has not ended, so it has no "
                        "values yet: use it on the capturing stream, or after the graph's launch");
    return qdp_fence_set_wait(&conflicts, stream, err);
}

static void drop_use(qdp_use **link) {
    qdp_use *use = *link;
    *link = use->next;
    qdp_fence_release_locked(use->fence);
    free(use);
}

void qdp_uses_drop_locked(qdp_allocation *allocation, bool all) {
    for (qdp_use **link = &allocation->uses; *link;) {
        if (all || (*link)->fence->done) drop_use(link);
        else link = &(*link)->next;
    }
}

/* Whether `earlier` can be forgotten: `later` runs after it, and conflicts with all that it does.
 * A write has not waited for a use that another thread added after it looked for conflicts. */
static bool supersedes(const qdp_use *later, const qdp_use *earlier) {
    const bool waited = later->write && earlier->number <= later->number;
    return (waited || earlier->fence->stream_id == later->fence->stream_id) &&
           later->write >= earlier->write && qdp_region_contains(&later->region, &earlier->region);
}

void qdp_use_commit_locked(qdp_use *claim, qdp_fence *fence) {
    if (!fence || claim->region.start == claim->region.end) {
        free(claim);
        return;
    }
    claim->fence = qdp_fence_retain_locked(fence);
    qdp_use **link = &claim->allocation->uses;
    while (*link) {
        if ((*link)->fence->done || supersedes(claim, *link)) drop_use(link);
        else link = &(*link)->next;
    }
    claim->number = ++uses_added;
    claim->next = NULL;
    *link = claim;
}
