/* Chooses how a GPU multiplies states, and prepares them for it. */
#include "engine/gram/inner_products.h"

#include "core/device.h"
#include "engine/measure/marginals.h"

enum {
    PLAIN_PART = 2048,
    /* Pairing and rounding cost a pass over the states, which smaller matrices do not repay. */
    LEAST_PREPARED_ROWS = 256,
    /* Shorter states leave the time to writing the matrix, where small blocks do better. */
    LEAST_LONG_LENGTH = 64,
    TINY_SIDE = 16,
    SMALL_SIDE = 32,
    LARGE_SIDE = 128,
    USUAL_TILE = 4096,
    LEAST_USUAL_TILE = 512,
    /* Memory bounds the products with a set of a few rows. Blocks that share those rows drift apart
     * in a long part, and then read them from memory again. */
    FEW_ROWS_PART = 4096,
    PART_ALIGNMENT = 64, /* no stage of a kernel is longer */
    /* A block's start and end, and the traffic of a part's sums, take about as long as the products
     * of this many amplitudes. */
    BLOCK_COST = 32,
    PART_COST = 96,
};
static const int64_t USUAL_TILE_BYTES = INT64_C(1) << 32;
static const double ROUNDED_TOLERANCE = 1e-3;

static int64_t parts_of(int64_t count, int64_t each) { return (count + each - 1) / each; }
static int64_t aligned(int64_t count) { return parts_of(count, PART_ALIGNMENT) * PART_ALIGNMENT; }

/* A matrix of products, with the dtype of its sums. */
typedef struct {
    int64_t rows, columns, length;
    bool triangle;
    qdp_dtype dtype;
} products;

static int64_t blocks_of(const products *p, int side) {
    const int64_t down = parts_of(p->rows, side);
    return p->triangle ? down * (down + 1) / 2 : down * parts_of(p->columns, side);
}

/* The largest side that wastes little on rows that do not exist, and leaves few multiprocessors
 * idle. Sums in double precision take twice the registers. */
static int side_for(const products *p, int64_t parts, const qdp_traits *traits) {
    if (qdp_least(p->rows, p->columns) <= TINY_SIDE) return TINY_SIDE;
    int side = LARGE_SIDE >> ((p->dtype == QDP_COMPLEX128) + (p->length < LEAST_LONG_LENGTH));
    /* A block of half the side takes a quarter of the products, and about this share of the time.
     * In double precision, a block at the edge of a rectangle itself skips its empty half. */
    const double share = p->dtype != QDP_COMPLEX128 ? 0.38 : p->triangle ? 0.3 : 0.45;
    while (side > SMALL_SIDE &&
           (share * (double)blocks_of(p, side / 2) < (double)blocks_of(p, side) ||
            blocks_of(p, side) * parts < traits->processors / 2))
        side /= 2;
    return side;
}

static int64_t blocks_at_once(const products *p, int side, const qdp_traits *traits) {
    if (side == LARGE_SIDE) return traits->processors;
    if (side > TINY_SIDE && p->dtype == QDP_COMPLEX128) return (int64_t)2 * traits->processors;
    return (int64_t)(side > SMALL_SIDE ? 3 : 4) * traits->processors;
}

/* More parts fill the card more evenly, and each one costs a little. This tries a range of them. */
static int64_t best_part_length(const products *p, int side, const qdp_traits *traits) {
    const int64_t length = p->length, blocks = blocks_of(p, side);
    const int64_t at_once = blocks_at_once(p, side, traits);
    int64_t best = qdp_least(p->rows, p->columns) <= SMALL_SIDE && blocks > 1 ? FEW_ROWS_PART
                                                                              : QDP_LONGEST_PART;
    int64_t least_time = INT64_MAX;
    for (int64_t parts = parts_of(length, best);; parts += 1 + parts / 16) {
        const int64_t each = aligned(parts_of(length, parts));
        const int64_t waves = parts_of(blocks * parts_of(length, each), at_once);
        const int64_t time = waves * (each + BLOCK_COST + (each < length ? PART_COST : 0));
        if (time < least_time) best = each, least_time = time;
        if (each == PART_ALIGNMENT || waves >= 32) return best;
    }
}

/* With few states in a set, most of a tensor core's products are wasted. In single precision its
 * operands must be split too, so ordinary instructions stay ahead for longer. */
static bool takes_plain(const qdp_states_shape *shape, const qdp_whole_matrix *whole) {
    const int64_t fewer = qdp_least(whole->rows, whole->columns);
    const int64_t more = qdp_most(whole->rows, whole->columns);
    return shape->dtype == QDP_COMPLEX64 ? fewer <= 4 || more <= 8 : fewer <= 1 || more <= 4;
}

/* The amplitudes of each state that the products take. Paired states fill whole pieces of 16 bytes.
 */
static int64_t length_of(const qdp_states_shape *shape, bool paired) {
    return paired ? 2 * parts_of(shape->width, 4) : qdp_most(1, shape->width);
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

qdp_inner_plan qdp_plan_inner_products(const qdp_states_shape *shape, const qdp_whole_matrix *whole,
                                       const qdp_traits *traits) {
    if (shape->unwritten_parts && qdp_least(whole->rows, whole->columns) == 1 && !whole->same_set)
        return (qdp_inner_plan){QDP_INNER_UNWRITTEN, .parts = shape->unwritten_parts,
                                .unwritten_set = whole->rows == 1};
    if (takes_plain(shape, whole))
        return (qdp_inner_plan){QDP_INNER_PLAIN, .part_length = PLAIN_PART,
                                .parts = parts_of(length_of(shape, false), PLAIN_PART)};
    const bool prepares = qdp_least(whole->rows, whole->columns) >= LEAST_PREPARED_ROWS &&
                          shape->width >= LEAST_LONG_LENGTH;
    const bool paired = prepares && shape->real;
    const bool rounded = prepares && whole->tolerance >= ROUNDED_TOLERANCE;
    const int64_t length = length_of(shape, paired);
    const int64_t tile = usual_tile(shape, whole);
    const products p = {qdp_least(whole->rows, tile), qdp_least(whole->columns, tile), length,
                        whole->same_set, rounded ? QDP_COMPLEX64 : shape->dtype};
    const int side = side_for(&p, length / PART_COST + 1, traits);
    const int64_t each = best_part_length(&p, side, traits);
    const bool warpgroups = side == LARGE_SIDE && traits->capability == QDP_WARPGROUP_CAPABILITY &&
                            traits->shared_bytes >= QDP_WARPGROUP_SHARED_BYTES;
    return (qdp_inner_plan){rounded ? QDP_INNER_ROUNDED : QDP_INNER_TENSOR, paired, warpgroups,
                            .part_length = each, .parts = parts_of(length, each)};
}

static qdp_dtype dtype_of_sums(const qdp_states_shape *shape, const qdp_inner_plan *plan) {
    return plan->method == QDP_INNER_ROUNDED ? QDP_COMPLEX64 : shape->dtype;
}

static double sums_bytes(const qdp_states_shape *shape, const qdp_inner_plan *plan, int64_t rows,
                         int64_t columns) {
    if (plan->parts == 1) return 0;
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
    return (double)rows * (double)aligned(length_of(shape, plan->paired)) * 2 *
           (double)qdp_dtype_size(QDP_FLOAT16);
}

double qdp_inner_products_scratch(const qdp_states_shape *shape, const qdp_inner_plan *plan,
                                  int64_t rows, int64_t columns) {
    return sums_bytes(shape, plan, rows, columns) + paired_bytes(shape, plan, rows + columns) +
           rounded_bytes(shape, plan, rows + columns);
}

/* One tile of states, and the number for each of them that qdp_inner_args wants. */
typedef struct {
    const void *data;
    int64_t rows, pitch;
    const double *numbers;
} operand;

static qdp_status find_norms(qdp_work *work, const qdp_states_shape *shape, operand *o,
                             qdp_error *err) {
    const qdp_states states = {.rows = o->rows,
                               .qubits = __builtin_ctzll((uint64_t)o->pitch),
                               .dtype = shape->dtype,
                               .data = o->data};
    void *norms = NULL;
    QDP_TRY(qdp_work_scratch(work, (size_t)o->rows * sizeof(double), &norms, err));
    o->numbers = norms;
    return qdp_marginals(work, &states, NULL, 0, norms, QDP_FLOAT64, err);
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
    const qdp_round_states_args args = {o->data,    shape->dtype, o->rows,         o->pitch, length,
                                        o->numbers, rounded,      aligned(length), factors};
    *o = (operand){rounded, o->rows, args.out_pitch, factors};
    return qdp_work_launch(work, &kernel, &args, err);
}

static qdp_status prepare(qdp_work *work, const qdp_states_shape *shape, const qdp_inner_plan *plan,
                          operand *o, qdp_error *err) {
    const bool in_halves =
        plan->method != QDP_INNER_PLAIN && dtype_of_sums(shape, plan) == QDP_COMPLEX64;
    if (in_halves && !shape->normalised) QDP_TRY(find_norms(work, shape, o, err));
    if (plan->paired) QDP_TRY(pair_reals(work, shape, plan, o, err));
    return plan->method == QDP_INNER_ROUNDED ? round_states(work, shape, plan, o, err) : QDP_OK;
}

qdp_status qdp_inner_products(qdp_work *work, const qdp_states_shape *shape,
                              const qdp_inner_plan *plan, const qdp_square_args *square,
                              qdp_error *err) {
    static const qdp_kernel kernel = QDP_GPU_KERNEL(inner, qdp_inner_args);
    if (plan->method == QDP_INNER_UNWRITTEN)
        return qdp_work_launch(work, &kernel, &(qdp_inner_args){*square, .plan = *plan}, err);
    const products tile = {square->rows, square->columns, length_of(shape, plan->paired),
                           square->triangle, dtype_of_sums(shape, plan)};
    operand a = {square->states.a, tile.rows, square->states.pitch, NULL};
    operand b = {square->states.b, tile.columns, square->states.pitch, NULL};
    QDP_TRY(prepare(work, shape, plan, &b, err));
    if (tile.triangle) a = b;
    else QDP_TRY(prepare(work, shape, plan, &a, err));

    qdp_inner_args args = {*square, *plan,
                           side_for(&tile, plan->parts, qdp_device_traits(work->device))};
    args.square.states =
        (qdp_state_pair){a.data, b.data, tile.dtype, b.pitch, .length = tile.length};
    args.square.a = a.numbers;
    args.square.b = b.numbers;
    if (plan->method == QDP_INNER_ROUNDED) {
        args.square.diagonal_slack = qdp_rounding_slack(QDP_FLOAT32);
        args.square.slack = fmax(square->slack, args.square.diagonal_slack);
    }
    QDP_TRY(qdp_work_scratch(work, (size_t)sums_bytes(shape, plan, tile.rows, tile.columns),
                             &args.square.states.scratch, err));
    return qdp_work_launch(work, &kernel, &args, err);
}
