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
    case QDP_ROW_BAD_MATRIX: return "of the matrix holds a NaN or an infinity";
    case QDP_ROW_BAD_RIGHT_SIDE: return "of the right-hand side holds a NaN or an infinity";
    case QDP_ROW_ASYMMETRIC:
        return "of the matrix differs from the column of that number, and eigh needs a symmetric "
               "or Hermitian matrix";
    default: return "gives an angle that is NaN or infinite";
    }
}

/* The whole message for a fault that is not one row's, or NULL. */
static inline const char *qdp_rowless_fault_text(qdp_row_fault fault) {
    switch (fault) {
    case QDP_ROW_BAD_WEIGHT: return "a weight is NaN or infinite; weights must be finite";
    case QDP_ROW_SINGULAR:
        return "the matrix is singular, or so nearly singular that float64 cannot solve it";
    case QDP_ROW_NO_CONVERGENCE: return "the eigenvalues did not converge";
    case QDP_ROW_BAD_GRADIENT:
        return "the gradient holds a NaN, an infinity or a value too large to square; Adam has "
               "left "
               "each such weight as it was";
    default: return NULL;
    }
}
