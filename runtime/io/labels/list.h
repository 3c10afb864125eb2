/* Keeps large integers apart as labels. Those that the list's kind cannot hold become text. */
#pragma once

#include "qdp/io.h"

/* Past 2^53, a double no longer tells every integer from its neighbours. */
static inline bool qdp_label_fits_real(int64_t integer) {
    const int64_t most = (int64_t)1 << 53;
    return integer >= -most && integer <= most;
}

qdp_status qdp_labels_add_unsigned(qdp_labels *labels, uint64_t value, qdp_error *err);
