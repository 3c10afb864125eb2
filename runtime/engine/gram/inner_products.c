/* Chooses how a GPU multiplies states, and prepares them for it. */
#include "engine/gram/inner_products.h"

#include "core/device.h"
#include "engine/gram/stripes.h"

enum {
    LONGEST_PLAIN_PART = 2048,
    SHORTEST_PLAIN_PART = 128,
    AMPLE_WARPS = 32, /* for each multiprocessor */
    /* Pairing and rounding cost a pass over the states, which smaller matrices do not repay. */
    LEAST_PREPARED_ROWS = 256,
    MOST_UNSCALED_ROWS = 64,
    USUAL_TILE = 4096,
    LEAST_USUAL_TILE = 512,
};
static const int64_t USUAL_TILE_BYTES = INT64_C(1) << 32;
static const double ROUNDED_TOLERANCE = 1e-3;

/* With few states in a set, most of a tensor core's products are wasted. In single precision its
 * operands must be split too, so ordinary instructions stay ahead for longer. */
static bool takes_plain(const qdp_states_shape *shape, const qdp_whole_matrix *whole) {
    const int64_t fewer = qdp_least(whole->rows, whole->columns);
    const int64_t more = qdp_most(whole->rows, whole->columns);
    return shape->dtype == QDP_COMPLEX64 ? fewer <= 4 || more <= 8 : fewer <= 1 || more <= 4;
}

/* Where memory bounds the products, a pass for the norms would double their time. */
static bool takes_unscaled(const qdp_states_shape *shape, const qdp_whole_matrix *whole,
                           const qdp_traits *traits) {
    return shape->dtype == QDP_COMPLEX64 && !shape->normalised &&
           qdp_least(whole->rows, whole->columns) <= MOST_UNSCALED_ROWS &&
           traits->capability >= QDP_UNSCALED_CAPABILITY;
}

/* The amplitudes of each state that the products take. Paired states fill whole pieces of 16 bytes.
 */
static int64_t length_of(const qdp_states_shape *shape, bool paired) {
    return paired ? 2 * qdp_parts_of(shape->width, 4) : qdp_most(1, shape->width);
}

/* About the tile that tile_size.c chooses where memory is ample. The real one must not decide the
 * parts, since they decide the bits. */
static int64_t usual_tile(const qdp_states_shape *shape, const qdp_whole_matrix *whole) {
    const int64_t fewer = qdp_least(USUAL_TILE, qdp_least(whole->rows, whole->columns));
    const int64_t fitting =
        USUAL_TILE_BYTES / (int64_t)qdp_dtype_size(shape->dtype) / qdp_most(1, shape->width);
    return qdp_least(qdp_most(fitting, qdp_most(fewer, LEAST_USUAL_TILE)),
                     (int64_t)USUAL_TILE * USUAL_TILE / fewer);
}

/* A warp waits for each of its loads in turn, so a small matrix needs short parts for many warps.
 */
static qdp_inner_plan plan_plain(const qdp_states_shape *shape, const qdp_whole_matrix *whole,
                                 const qdp_traits *traits) {
    const int64_t length = length_of(shape, false);
    const int64_t blocks = qdp_parts_of(whole->rows, 4) * qdp_parts_of(whole->columns, 4);
    int64_t part = LONGEST_PLAIN_PART;
    while (part > SHORTEST_PLAIN_PART &&
           (double)blocks * (double)length < (double)part * AMPLE_WARPS * traits->processors)
        part /= 2;
    return (qdp_inner_plan){QDP_INNER_PLAIN, .part_length = part,
                            .parts = qdp_parts_of(length, part)};
}

qdp_inner_plan qdp_plan_inner_products(const qdp_states_shape *shape, const qdp_whole_matrix *whole,
                                       const qdp_traits *traits) {
    if (takes_plain(shape, whole)) return plan_plain(shape, whole, traits);
    const bool prepares = qdp_least(whole->rows, whole->columns) >= LEAST_PREPARED_ROWS &&
                          shape->width >= QDP_LEAST_LONG_LENGTH;
    const bool paired = prepares && shape->real;
    const bool rounded = prepares && whole->tolerance >= ROUNDED_TOLERANCE;
    const int64_t length = length_of(shape, paired);
    const int64_t tile = usual_tile(shape, whole);
    const qdp_dtype dtype = rounded ? QDP_COMPLEX64 : shape->dtype;
    const qdp_products p = {qdp_least(whole->rows, tile), qdp_least(whole->columns, tile), length,
                            whole->same_set, .dtype = dtype};
    const qdp_cut cut = qdp_cut_either_way(&p, traits);
    if (takes_unscaled(shape, whole, traits))
        return (qdp_inner_plan){QDP_INNER_UNSCALED, .part_length = cut.part_length,
                                .parts = qdp_parts_of(length, cut.part_length)};
    const bool warpgroups = cut.block.rows == QDP_LARGEST_BLOCK &&
                            traits->capability == QDP_WARPGROUP_CAPABILITY &&
                            traits->shared_bytes >= QDP_WARPGROUP_SHARED_BYTES;
    qdp_inner_plan plan = {rounded ? QDP_INNER_ROUNDED : QDP_INNER_TENSOR,
                           paired,
                           cut.transposed,
                           warpgroups,
                           .part_length = cut.part_length,
                           .parts = qdp_parts_of(length, cut.part_length)};
    qdp_plan_stripes(&p, whole->passing.two_streams ? 0 : whole->passing.tile, traits, &plan);
    return plan;
}

static qdp_dtype dtype_of_sums(const qdp_states_shape *shape, const qdp_inner_plan *plan) {
    return plan->method == QDP_INNER_ROUNDED ? QDP_COMPLEX64 : shape->dtype;
}

static double sums_bytes(const qdp_states_shape *shape, const qdp_inner_plan *plan, int64_t rows,
                         int64_t columns) {
    return (double)plan->parts * (double)rows * (double)columns *
           (double)qdp_dtype_size(dtype_of_sums(shape, plan));
}

static double paired_bytes(const qdp_states_shape *shape, const qdp_inner_plan *plan,
                           int64_t rows) {
    if (!plan->paired) return 0;
    return (double)rows * (double)length_of(shape, true) * (double)qdp_dtype_size(shape->dtype);
}

static double rounded_bytes(const qdp_states_shape *shape, const qdp_inner_plan *plan,
                            int64_t rows) {
    if (plan->method != QDP_INNER_ROUNDED) return 0;
    return (double)rows * (double)qdp_whole_stages(length_of(shape, plan->paired)) * 2 *
           (double)qdp_dtype_size(QDP_FLOAT16);
}

double qdp_inner_products_scratch(const qdp_states_shape *shape, const qdp_inner_plan *plan,
                                  int64_t rows, int64_t columns) {
    return (plan->parts > 1 ? sums_bytes(shape, plan, rows, columns) : 0) +
           paired_bytes(shape, plan, rows + columns) + rounded_bytes(shape, plan, rows + columns);
}

/* One tile of states, and the number for each of them that qdp_inner_args wants. */
typedef struct {
    const void *data;
    int64_t rows, pitch;
    const double *numbers;
} operand;

/* With `same`, the two operands are one. */
static qdp_status find_norms(qdp_work *work, const qdp_states_shape *shape, operand *a, operand *b,
                             bool same, qdp_error *err) {
    static const qdp_kernel kernel = QDP_GPU_KERNEL(state_norms, qdp_state_norms_args);
    qdp_state_norms_args args = {
        {b->data, a->data}, {b->rows, same ? 0 : a->rows}, shape->dtype, b->pitch, NULL};
    void *norms = NULL;
    QDP_TRY(qdp_work_scratch(work, (size_t)(a->rows + b->rows) * sizeof(double), &norms, err));
    b->numbers = args.out = norms;
    a->numbers = args.out + b->rows;
    return qdp_work_launch(work, &kernel, &args, err);
}

static qdp_status pair_reals(qdp_work *work, const qdp_states_shape *shape,
                             const qdp_inner_plan *plan, operand *o, qdp_error *err) {
    static const qdp_kernel kernel = QDP_GPU_KERNEL(pair_reals, qdp_pair_reals_args);
    qdp_pair_reals_args args = {o->data, shape->dtype, o->rows, o->pitch,
                                .out_pitch = length_of(shape, true)};
    QDP_TRY(qdp_work_scratch(work, (size_t)paired_bytes(shape, plan, o->rows), &args.out, err));
    *o = (operand){args.out, o->rows, args.out_pitch, o->numbers};
    return qdp_work_launch(work, &kernel, &args, err);
}

static qdp_status round_states(qdp_work *work, const qdp_states_shape *shape,
                               const qdp_inner_plan *plan, operand *o, qdp_error *err) {
    static const qdp_kernel kernel = QDP_GPU_KERNEL(round_states, qdp_round_states_args);
    const int64_t length = length_of(shape, plan->paired);
    void *factors = NULL, *rounded = NULL;
    QDP_TRY(qdp_work_scratch(work, (size_t)o->rows * sizeof(double), &factors, err));
    QDP_TRY(qdp_work_scratch(work, (size_t)rounded_bytes(shape, plan, o->rows), &rounded, err));
    const qdp_round_states_args args = {o->data, shape->dtype, o->rows, o->pitch,
                                        length,  o->numbers,   rounded, qdp_whole_stages(length),
                                        factors};
    *o = (operand){rounded, o->rows, args.out_pitch, factors};
    return qdp_work_launch(work, &kernel, &args, err);
}

static qdp_status prepare(qdp_work *work, const qdp_states_shape *shape, const qdp_inner_plan *plan,
                          operand *o, qdp_error *err) {
    if (plan->paired) QDP_TRY(pair_reals(work, shape, plan, o, err));
    return plan->method == QDP_INNER_ROUNDED ? round_states(work, shape, plan, o, err) : QDP_OK;
}

qdp_status qdp_inner_products(qdp_work *work, const qdp_states_shape *shape,
                              const qdp_inner_plan *plan, const qdp_square_args *given,
                              bool shares_card, qdp_error *err) {
    static const qdp_kernel kernel = QDP_GPU_KERNEL(inner, qdp_inner_args);
    const qdp_square_args oriented = plan->transposed ? qdp_transposed_square(given) : *given;
    const qdp_square_args *square = &oriented;
    if (plan->method == QDP_INNER_UNWRITTEN)
        return qdp_work_launch(work, &kernel, &(qdp_inner_args){*square, .plan = *plan}, err);
    const qdp_products tile = {square->rows,
                               square->columns,
                               length_of(shape, plan->paired),
                               square->triangle,
                               dtype_of_sums(shape, plan),
                               plan->part_length};
    operand a = {square->states.a, tile.rows, square->states.pitch, NULL};
    operand b = {square->states.b, tile.columns, square->states.pitch, NULL};
    const bool in_halves = plan->method == QDP_INNER_ROUNDED ||
                           (plan->method == QDP_INNER_TENSOR && shape->dtype == QDP_COMPLEX64);
    if (in_halves && !shape->normalised)
        QDP_TRY(find_norms(work, shape, &a, &b, tile.triangle, err));
    QDP_TRY(prepare(work, shape, plan, &b, err));
    if (tile.triangle) a = b;
    else QDP_TRY(prepare(work, shape, plan, &a, err));

    const qdp_block_shape block =
        plan->striped ? qdp_block_for_stripes(tile.rows, tile.columns)
                      : qdp_cut_products(&tile, qdp_device_traits(work->device)).block;
    qdp_inner_args args = {*square, *plan, block, shares_card};
    args.square.states =
        (qdp_state_pair){a.data, b.data, tile.dtype, b.pitch, .length = tile.length};
    args.square.a = a.numbers;
    args.square.b = b.numbers;
    if (plan->method == QDP_INNER_ROUNDED) {
        args.square.diagonal_slack = qdp_rounding_slack(QDP_FLOAT32);
        args.square.slack = fmax(square->slack, args.square.diagonal_slack);
    }
    if (qdp_sums_in_scratch(square, plan))
        QDP_TRY(qdp_work_scratch(work, (size_t)sums_bytes(shape, plan, tile.rows, tile.columns),
                                 &args.square.states.scratch, err));
    return qdp_work_launch(work, &kernel, &args, err);
}
