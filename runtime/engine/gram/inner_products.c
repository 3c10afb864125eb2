/* In single precision a GPU splits each number into two float16 halves, for its tensor cores. With
 * a = A + a' and b = B + b', the product a.b is A.B + A.b' + a'.B to 22 bits. Tensor cores truncate
 * as they add, which would shrink the overlap of close states. So the large term is computed in
 * short chunks, which are added outside the tensor cores. */
#include "engine/gram/inner_products.h"

#include "array/matmul.h"
#include "engine/measure/marginals.h"

/* The depth of a matrix product is the length of its dot products, counted in real numbers. */
enum {
    CHUNK_DEPTH = 512,     /* summed inside the tensor cores, which costs an overlap up to 1e-5 */
    PANEL_DEPTH = 8192,    /* packed at a time */
    STRETCH_DEPTH = 65536, /* summed in float32 */
    STRIP_ROWS = 512,      /* a triangle is computed as rectangles of this many rows */
    ALIGNMENT = 16,        /* of pitches, for the libraries' fast paths */
};

typedef struct {
    int parts; /* of an amplitude: 1 for real states, else 2 */
    int64_t depth, panel_depth;
    qdp_dtype packed, sum;
    int halves;   /* 2 where a number is split into two float16, else 1 */
    bool widened; /* the float32 sums are added up in float64 */
} method;

static int64_t aligned(int64_t count) { return (count + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT; }

static method method_for(const qdp_states_shape *shape) {
    method m = {.parts = shape->real ? 1 : 2, .sum = qdp_real_dtype(shape->dtype)};
    m.depth = m.parts * shape->width;
    m.panel_depth = qdp_least(aligned(m.depth), PANEL_DEPTH);
    m.halves = m.sum == QDP_FLOAT32 ? 2 : 1;
    m.packed = m.halves == 2 ? QDP_FLOAT16 : m.sum;
    m.widened = m.sum == QDP_FLOAT32 && m.depth > STRETCH_DEPTH;
    return m;
}

static size_t panel_bytes(const method *m, int64_t rows) {
    return (size_t)(rows * m->parts * m->panel_depth) * qdp_dtype_size(m->sum);
}

double qdp_inner_products_scratch(const qdp_states_shape *shape, int64_t rows) {
    const method m = method_for(shape);
    const size_t a_sum = qdp_dtype_size(m.sum) + (m.widened ? sizeof(double) : 0);
    return 2 * (double)panel_bytes(&m, rows) +
           (double)(rows * aligned(rows * m.parts)) * (double)a_sum;
}

static qdp_status prepare_pack(qdp_work *work, const method *m, const qdp_states_shape *shape,
                               const qdp_states *states, qdp_pack_args *pack, qdp_error *err) {
    *pack = (qdp_pack_args){.states = states->data,
                            .dtype = states->dtype,
                            .rows = states->rows,
                            .pitch = (int64_t)1 << states->qubits,
                            .parts = m->parts,
                            .out_dtype = m->packed};
    QDP_TRY(qdp_work_scratch(work, panel_bytes(m, states->rows), &pack->out, err));
    if (shape->normalised || m->halves == 1) return QDP_OK;
    void *norms = NULL;
    QDP_TRY(qdp_work_scratch(work, (size_t)states->rows * sizeof(double), &norms, err));
    pack->norms = norms;
    return qdp_marginals(work, states, NULL, 0, norms, QDP_FLOAT64, err);
}

static qdp_status pack_panel(qdp_work *work, const method *m, qdp_pack_args *pack, int64_t from,
                             qdp_error *err) {
    static const qdp_kernel kernel = QDP_GPU_KERNEL(pack, qdp_pack_args);
    const int64_t depth = qdp_least(m->panel_depth, m->depth - from);
    pack->first = from / m->parts;
    pack->count = depth / m->parts;
    pack->depth = (int)aligned(depth);
    return qdp_work_launch(work, &kernel, pack, err);
}

static qdp_status multiply_panel(qdp_work *work, const method *m, qdp_matmul_args g,
                                 qdp_error *err) {
    if (m->halves == 1) return qdp_matmul_columns(work, &g, 0, 0, g.depth, err);
    QDP_TRY(qdp_matmul_columns(work, &g, 0, g.depth, g.depth, err));
    QDP_TRY(qdp_matmul_columns(work, &g, g.depth, 0, g.depth, err));
    for (int from = 0; from < g.depth; from += CHUNK_DEPTH)
        QDP_TRY(qdp_matmul_columns(work, &g, from, from,
                                   (int)qdp_least(CHUNK_DEPTH, g.depth - from), err));
    return QDP_OK;
}

/* Multiplies strips of rows, each from its place on the diagonal onwards. */
static qdp_status multiply_triangle(qdp_work *work, const method *m, const qdp_matmul_args *whole,
                                    qdp_error *err) {
    for (int top = 0; top < whole->rows; top += STRIP_ROWS) {
        qdp_matmul_args strip = *whole;
        strip.a = strip.b = (const char *)whole->a +
                            (size_t)top * (size_t)whole->a_pitch * qdp_dtype_size(m->packed);
        strip.c = (char *)whole->c +
                  (size_t)top * (size_t)(whole->c_pitch + m->parts) * qdp_dtype_size(m->sum);
        strip.rows = (int)qdp_least(STRIP_ROWS, whole->rows - top);
        strip.columns -= top * m->parts;
        QDP_TRY(multiply_panel(work, m, strip, err));
    }
    return QDP_OK;
}

qdp_status qdp_inner_products(qdp_work *work, const qdp_states_shape *shape, const qdp_states *a,
                              const qdp_states *b, qdp_square_args *square, qdp_error *err) {
    static const qdp_kernel widen = QDP_GPU_KERNEL(widen, qdp_widen_args);
    const method m = method_for(shape);
    qdp_matmul_args g = {
        .rows = (int)a->rows, .columns = (int)b->rows * m.parts, .dtype = m.packed};
    g.c_pitch = (int)aligned(g.columns);
    const size_t sums = (size_t)g.rows * (size_t)g.c_pitch;
    QDP_TRY(qdp_matmul_begin(work, &g, err));
    qdp_pack_args left, other, *right = b == a ? &left : &other;
    void *total = NULL;
    QDP_TRY(prepare_pack(work, &m, shape, a, &left, err));
    if (b != a) QDP_TRY(prepare_pack(work, &m, shape, b, right, err));
    QDP_TRY(qdp_work_scratch(work, sums * qdp_dtype_size(m.sum), &g.c, err));
    if (m.widened) QDP_TRY(qdp_work_scratch(work, sums * sizeof(double), &total, err));

    for (int64_t from = 0; from < m.depth; from += m.panel_depth) {
        QDP_TRY(pack_panel(work, &m, &left, from, err));
        if (b != a) QDP_TRY(pack_panel(work, &m, right, from, err));
        g.a = left.out;
        g.b = right->out;
        g.depth = left.depth;
        g.b_pitch = m.halves * g.depth;
        g.a_pitch = m.parts * g.b_pitch; /* skips the second packed row of each state */
        g.add = (m.widened ? from % STRETCH_DEPTH : from) > 0;
        QDP_TRY(b == a ? multiply_triangle(work, &m, &g, err) : multiply_panel(work, &m, g, err));
        const int64_t next = from + m.panel_depth;
        if (m.widened && (next % STRETCH_DEPTH == 0 || next >= m.depth))
            QDP_TRY(qdp_work_launch(
                work, &widen, &(qdp_widen_args){total, g.c, (int64_t)sums, from >= STRETCH_DEPTH},
                err));
    }
    square->form = QDP_FROM_SUMS;
    square->sums = m.widened ? total : g.c;
    square->sum_dtype = m.widened ? QDP_FLOAT64 : m.sum;
    square->parts = m.parts;
    square->pitch = g.c_pitch;
    square->scale = m.halves == 2 ? 1 / (QDP_HALF_SCALE * QDP_HALF_SCALE) : 1;
    square->a = left.norms;
    square->b = right->norms;
    return QDP_OK;
}
