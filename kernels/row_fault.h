/* The words in which an error tells a user why a row is bad. */
#pragma once

#include "kernels/kernel.h"

/* Completes "row N ...". */
static inline const char *qdp_row_fault_text(qdp_row_fault fault) {
    switch (fault) {
    case QDP_ROW_NAN: return "holds a NaN";
    case QDP_ROW_INFINITE: return "holds an infinity";
    case QDP_ROW_ZERO: return "is all zero, so it cannot be normalised";
    case QDP_ROW_NEGATIVE: return "is negative, so it is not a basis index";
    case QDP_ROW_FRACTIONAL: return "is fractional, and a basis index is an integer";
    case QDP_ROW_TOO_LARGE: return "is too large: a basis index is below 2^qubits";
    case QDP_ROW_NOT_A_BIT: return "holds a value that is not a bit, 0 or 1";
    default: return "gives an angle that is NaN or infinite";
    }
}
