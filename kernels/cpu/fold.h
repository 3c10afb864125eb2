/* One step of a reduction on the CPU. */
#pragma once

#include "kernels/reduce.h"

QDP_SHARED qdp_folded qdp_fold_start(qdp_fold fold) {
    const qdp_folded start = {fold == QDP_FOLD_SUM   ? 0
                              : fold == QDP_FOLD_MIN ? INFINITY
                                                     : -INFINITY,
                              INFINITY};
    return start;
}

/* Whether a value beats an earlier one. A NaN beats every number. These two functions have no
 * branches, so that loops of them can be vectorised. */
QDP_SHARED int qdp_beats(qdp_fold fold, double value, double earlier) {
    return !(fold == QDP_FOLD_MIN ? value >= earlier : value <= earlier) & (earlier == earlier);
}

/* Of equal values the lowest position wins. With `rising`, that is known to be the kept one. */
QDP_SHARED qdp_folded qdp_fold_in(qdp_fold fold, qdp_folded kept, qdp_folded next, bool rising) {
    int wins = qdp_beats(fold, next.value, kept.value);
    if (fold == QDP_FOLD_ARGMAX && !rising)
        wins |= !qdp_beats(fold, kept.value, next.value) & (next.position < kept.position);
    if (fold == QDP_FOLD_ARGMAX) kept.position = wins ? next.position : kept.position;
    kept.value = fold == QDP_FOLD_SUM ? kept.value + next.value : wins ? next.value : kept.value;
    return kept;
}
