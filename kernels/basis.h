/* The basis engine's kernel. A row's one value is the index of the amplitude that is 1. */
#pragma once

#include "kernels/encode.h"
#include "kernels/kernel.h"

QDP_BEGIN_C

QDP_DECLARE_KERNEL(basis);

/* A double holds every index exactly, since no memory holds a state of more than 53 qubits. */
QDP_SHARED qdp_row_fault qdp_basis_fault(double index, int qubits) {
    if (index != index) return QDP_ROW_NAN;
    if (fabs(index) == INFINITY) return QDP_ROW_INFINITE;
    if (index < 0) return QDP_ROW_NEGATIVE;
    if (index != trunc(index)) return QDP_ROW_FRACTIONAL;
    return index < (double)((int64_t)1 << qubits) ? QDP_ROW_FINE : QDP_ROW_TOO_LARGE;
}

QDP_END_C
