/* From a row's features to a plan's angles, phases and 2x2 matrices, on the host and on a GPU. */
#ifndef QDP_KERNELS_ANGLES_H
#define QDP_KERNELS_ANGLES_H

#include "kernels/kernel.h"
#include "qdp/plan.h"

/* For long code that is seldom run: a kernel holds one copy of it. */
#ifdef __CUDACC__
#define QDP_SHARED_COLD inline __host__ __device__ __noinline__
#else
#define QDP_SHARED_COLD static __attribute__((noinline, unused))
#endif

/* The arrays of a plan that angles and folds refer to, on the device that reads them. */
typedef struct {
    const qdp_angle *angles;
    const qdp_op *ops;
    const qdp_gate *gates;
    const qdp_matrix *matrices;
} qdp_gate_tables;

QDP_SHARED bool qdp_is_finite(double value) { return fabs(value) < (double)INFINITY; }

/* `bits` is the plan's. */
QDP_SHARED qdp_row_fault qdp_feature_fault(double value, bool bits) {
    if (!qdp_is_finite(value)) return value != value ? QDP_ROW_NAN : QDP_ROW_INFINITE;
    return bits && value != 0 && value != 1 ? QDP_ROW_NOT_A_BIT : QDP_ROW_FINE;
}

/* The one of two faults that is reported. */
QDP_SHARED qdp_row_fault qdp_first_fault(qdp_row_fault a, qdp_row_fault b) {
    return a == QDP_ROW_FINE || (b != QDP_ROW_FINE && b < a) ? b : a;
}

/* Checks columns first, first + step, ... of a row, so that threads can share one out. */
QDP_SHARED qdp_row_fault qdp_features_fault(const qdp_rows *in, int64_t row, bool bits,
                                            int64_t first, int64_t step) {
    qdp_row_fault fault = QDP_ROW_FINE;
    for (int64_t column = first; column < in->width; column += step)
        fault = qdp_first_fault(fault, qdp_feature_fault(qdp_feature(in, row, column), bits));
    return fault;
}

QDP_SHARED double qdp_apply_op(const qdp_op *op, const double *r) {
    const double a = r[op->a];
    switch (op->code) {
    case QDP_OP_ADD: return a + r[op->b];
    case QDP_OP_SUB: return a - r[op->b];
    case QDP_OP_MUL: return a * r[op->b];
    case QDP_OP_DIV: return a / r[op->b];
    case QDP_OP_POW: return pow(a, r[op->b]);
    case QDP_OP_NEG: return -a;
    case QDP_OP_SIN: return sin(a);
    case QDP_OP_COS: return cos(a);
    case QDP_OP_TAN: return tan(a);
    case QDP_OP_ASIN: return asin(a);
    case QDP_OP_ACOS: return acos(a);
    case QDP_OP_ATAN: return atan(a);
    case QDP_OP_TANH: return tanh(a);
    case QDP_OP_EXP: return exp(a);
    case QDP_OP_LOG: return log(a);
    case QDP_OP_SQRT: return sqrt(a);
    default: return fabs(a);
    }
}

/* Feature k is element `start + k * stride` of `data`. */
QDP_SHARED_COLD double qdp_run_ops(const qdp_op *ops, int count, const void *data, qdp_dtype dtype,
                                   int64_t start, int64_t stride) {
    double r[QDP_PLAN_REGISTERS] = {0}, value = 0;
    for (const qdp_op *op = ops; op < ops + count; op++) {
        if (op->code == QDP_OP_CONSTANT) value = op->constant;
        else if (op->code == QDP_OP_FEATURE)
            value = qdp_load_real(data, dtype, start + op->a * stride);
        else value = qdp_apply_op(op, r);
        r[op->to] = value;
    }
    return value;
}

/* In radians. One that is not finite makes its row QDP_ROW_BAD_ANGLE. */
QDP_SHARED double qdp_angle_value(const qdp_angle *angle, const qdp_op *ops, const qdp_rows *in,
                                  int64_t row) {
    if (angle->op_count)
        return qdp_run_ops(ops + angle->first_op, angle->op_count, in->data, in->dtype,
                           row * in->row_stride, in->column_stride);
    const double first =
        angle->weight[0] * qdp_feature(in, row, angle->feature[0]) + angle->shift[0];
    if (angle->weight[1] == 0) return first * angle->shift[1];
    return first * (angle->weight[1] * qdp_feature(in, row, angle->feature[1]) + angle->shift[1]);
}

/* Rounds to the nearest integer without a call into libm, for magnitudes below 2^51. */
QDP_SHARED double qdp_round_small(double value) { return (value + 0x1.8p52) - 0x1.8p52; }

/* 1 / (2 pi) to 106 bits, as the sum of two doubles. */
#define QDP_TURNS_HIGH 0x1.45f306dc9c883p-3
#define QDP_TURNS_LOW (-0x1.6b01ec5417056p-57)

/* A finite angle as a fraction of a turn, in [-1/2, 1/2]. Small multiples of the double nearest to
 * pi / 2 give exact quarters. Large angles lose nothing. */
QDP_SHARED double qdp_turns(double radians) {

    double turns = radians * QDP_TURNS_HIGH;
    if (fabs(turns) <= 16) return turns - qdp_round_small(turns);
    turns =
        (turns - rint(turns)) + fma(radians, QDP_TURNS_LOW, fma(radians, QDP_TURNS_HIGH, -turns));
    return turns - rint(turns);
}

/* A reduced angle in fixed point, where 2^32 or 2^64 is a whole turn: sums are exact and wrap. */
QDP_SHARED uint32_t qdp_phase32(double turns) {
    const double shifted = turns + 0x1.8p20; /* its last digit is worth 2^-32 */
    uint64_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    return (uint32_t)bits;
}

QDP_SHARED uint64_t qdp_phase64(double turns) { return (uint64_t)(int64_t)(turns * 0x1p63) << 1; }

/* Taylor series of the sine and the cosine, good to the last digit for |x| <= pi / 4. */
QDP_SHARED void qdp_sincos_small_float(float x, float *sine, float *cosine) {
    const float y = x * x;
    const float s = -1.F / 6 + y * (1.F / 120 + y * (-1.F / 5040 + y * (1.F / 362880)));
    const float c = 1.F / 24 + y * (-1.F / 720 + y * (1.F / 40320 + y * (-1.F / 3628800)));
    *sine = x + x * y * s;
    *cosine = 1 + y * (-0.5F + y * c);
}

QDP_SHARED void qdp_sincos_small(double x, double *sine, double *cosine) {
    const double y = x * x;
    double s = -1. / 39916800 + y * (1. / 6227020800 + y * (-1. / 1307674368000));
    s = -1. / 6 + y * (1. / 120 + y * (-1. / 5040 + y * (1. / 362880 + y * s)));
    double c = 1. / 479001600 + y * (-1. / 87178291200 + y * (1. / 20922789888000));
    c = 1. / 24 + y * (-1. / 720 + y * (1. / 40320 + y * (-1. / 3628800 + y * c)));
    *sine = x + x * y * s;
    *cosine = 1 + y * (-0.5 + y * c);
}

#define QDP_TWO_PI 6.283185307179586476925

/* The sine and cosine of what qdp_turns gave. Both are exact at quarter turns. */
QDP_SHARED void qdp_sincos_turns_float(double turns, float *sine, float *cosine) {
    const double quarters = qdp_round_small(4 * turns);
    const unsigned quadrant = qdp_phase32(quarters / 4) >> 30;
    float s, c;
    qdp_sincos_small_float((float)((turns - quarters / 4) * QDP_TWO_PI), &s, &c);
    const float along = quadrant & 1 ? -s : c, across = quadrant & 1 ? c : s;
    *cosine = quadrant & 2 ? -along : along;
    *sine = quadrant & 2 ? -across : across;
}

QDP_SHARED void qdp_sincos_turns(double turns, double *sine, double *cosine) {
    const double quarters = qdp_round_small(4 * turns);
    const unsigned quadrant = qdp_phase32(quarters / 4) >> 30;
    double s, c;
    qdp_sincos_small((turns - quarters / 4) * QDP_TWO_PI, &s, &c);
    const double along = quadrant & 1 ? -s : c, across = quadrant & 1 ? c : s;
    *cosine = quadrant & 2 ? -along : along;
    *sine = quadrant & 2 ? -across : across;
}

/* A gate's matrix for one row; false if its angle is not finite. `single` takes the sine in float,
 * which is enough for complex64 and much faster on a GPU. */
QDP_SHARED bool qdp_gate_matrix(qdp_gate gate, const qdp_gate_tables *tables, const qdp_rows *in,
                                int64_t row, bool single, qdp_matrix *out) {
    if (gate.kind == QDP_GATE_FIXED) {
        *out = tables->matrices[gate.operand];
        return true;
    }
    const double angle = qdp_angle_value(&tables->angles[gate.operand], tables->ops, in, row);
    const bool finite = qdp_is_finite(angle), phase = gate.kind == QDP_GATE_P;
    const double turns = finite ? qdp_turns(phase ? angle : angle / 2) : 0;
    double s, c;
    if (single) {
        float narrow_s, narrow_c;
        qdp_sincos_turns_float(turns, &narrow_s, &narrow_c);
        s = narrow_s;
        c = narrow_c;
    } else {
        qdp_sincos_turns(turns, &s, &c);
    }
    const double x = gate.kind == QDP_GATE_RX ? s : 0, y = gate.kind == QDP_GATE_RY ? s : 0;
    const double z = gate.kind == QDP_GATE_RZ ? s : 0;
    const qdp_matrix matrix = {{phase ? 1 : c, -y, y, c}, {-z, -x, -x, phase ? s : z}};
    *out = matrix;
    return finite;
}

/* Replaces column `column` of `m` by `gate` times it. */
QDP_SHARED void qdp_multiply_column(const qdp_matrix *gate, qdp_matrix *m, int column) {
    const double re0 = m->re[column], re1 = m->re[2 + column];
    const double im0 = m->im[column], im1 = m->im[2 + column];
    for (int i = 0; i < 4; i += 2) {
        m->re[i + column] =
            gate->re[i] * re0 - gate->im[i] * im0 + gate->re[i + 1] * re1 - gate->im[i + 1] * im1;
        m->im[i + column] =
            gate->re[i] * im0 + gate->im[i] * re0 + gate->re[i + 1] * im1 + gate->im[i + 1] * re1;
    }
}

/* A fold's matrix for one row; false if one of its angles is not finite. Entries 0 and 2 are what
 * it makes of |0>; a caller that reads only those does not pay for the others. */
QDP_SHARED bool qdp_fold_matrix(qdp_fold fold, const qdp_gate_tables *tables, const qdp_rows *in,
                                int64_t row, bool single, qdp_matrix *out) {
    qdp_matrix product = {{1, 0, 0, 1}, {0, 0, 0, 0}};
    bool finite = true;
    for (int g = 0; g < fold.gate_count; g++) {
        qdp_matrix gate;
        if (!qdp_gate_matrix(tables->gates[fold.first_gate + g], tables, in, row, single, &gate))
            finite = false;
        if (g == 0) {
            product = gate;
        } else {
            qdp_multiply_column(&gate, &product, 0);
            qdp_multiply_column(&gate, &product, 1);
        }
    }
    *out = product;
    return finite;
}

#endif
