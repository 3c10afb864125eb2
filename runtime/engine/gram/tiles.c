#include "engine/gram/tiles.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/options.h"
#include "engine/encoder.h"
#include "engine/gram/one_row.h"
#include "engine/gram/passing.h"
#include "engine/method.h"
#include "kernels/readout.h"

static int64_t rows_in(const qdp_buffer *buffer) {
    return qdp_buffer_layout(buffer)->shape.dims[0];
}

static bool is_complex(const qdp_buffer *buffer) {
    return qdp_dtype_is_complex(qdp_buffer_layout(buffer)->dtype);
}

static qdp_status open_set(qdp_overlap_set *set, qdp_overlap_set given, qdp_encoder_kind kind,
                           int64_t *width, qdp_error *err) {
    qdp_shape shape = qdp_buffer_layout(given.rows)->shape;
    int64_t rows;
    qdp_rows_of(kind, shape, &rows, width);
    if (shape.ndim == 1) shape = (qdp_shape){2, {*width ? rows : 0, *width}};
    set->origin = given.origin;
    return qdp_buffer_reshape(given.rows, shape, &set->rows, err);
}

static qdp_status open_sets(qdp_tiles *tiles, qdp_overlap_set x, qdp_overlap_set y,
                            qdp_encoder_kind kind, int64_t *width, qdp_error *err) {
    tiles->same_set = tiles->symmetric = !y.rows;
    int64_t other_width;
    QDP_TRY(open_set(&tiles->sets[0], x, kind, width, err));
    QDP_TRY(open_set(&tiles->sets[1], y.rows ? y : x, kind, &other_width, err));
    tiles->rows = rows_in(tiles->sets[0].rows);
    tiles->columns = rows_in(tiles->sets[1].rows);
    if (*width == other_width || !tiles->rows || !tiles->columns) return QDP_OK;
    return qdp_fail(err, QDP_EINVAL,
                    "a row of %s has %" PRId64 " values, but one of %s has %" PRId64, x.origin,
                    *width, y.origin, other_width);
}

qdp_status qdp_check_gram_options(const qdp_gram_options *options, qdp_error *err) {
    if (options->kernel != QDP_FIDELITY_KERNEL && options->kernel != QDP_PROJECTED_KERNEL)
        return qdp_fail(err, QDP_EINVAL, "there is no kernel %d", (int)options->kernel);
    if (options->shots < 0 || options->shots > QDP_MOST_SHOTS)
        return qdp_fail(err, QDP_EINVAL, "`shots` must be from 0 to %" PRId64, QDP_MOST_SHOTS);
    if (!(options->gamma >= 0 && isfinite(options->gamma)))
        return qdp_fail(err, QDP_EINVAL, "`gamma` must be a finite number above 0");
    return QDP_OK;
}

static qdp_status check_tolerance(double tolerance, bool single, qdp_error *err) {
    const double least =
        (single ? QDP_SINGLE_BOUND : QDP_DOUBLE_BOUND) * (1 - 1e-6); /* or its float32 */
    if (tolerance == 0 || tolerance >= least) return QDP_OK;
    if (single && tolerance >= QDP_DOUBLE_BOUND)
        qdp_fail(err, QDP_EINVAL,
                 "`tolerance` is %g, but complex64 allows no less than %g: use complex128",
                 tolerance, QDP_SINGLE_BOUND);
    else
        qdp_fail(err, QDP_EINVAL,
                 "`tolerance` must be at least %g for complex64 and %g for complex128, not %g",
                 QDP_SINGLE_BOUND, QDP_DOUBLE_BOUND, tolerance);
    return qdp_with_option(err, QDP_EINVAL, "tolerance");
}

static void plan_inner_products(qdp_tiles *tiles) {
    qdp_overlaps *overlaps = &tiles->overlaps;
    const qdp_states_shape *shape = &overlaps->states;
    qdp_whole_matrix whole = {tiles->rows, tiles->columns, tiles->same_set,
                              .tolerance = tiles->options.tolerance};
    const qdp_traits *traits = qdp_device_traits(tiles->device);
    if (qdp_is_gpu(tiles->device))
        tiles->passing = whole.passing = qdp_plan_passing(shape, &whole, traits);
    if (shape->unwritten_parts && qdp_least(whole.rows, whole.columns) == 1 && !whole.same_set)
        overlaps->inner = (qdp_inner_plan){QDP_INNER_UNWRITTEN, .parts = shape->unwritten_parts,
                                           .unwritten_set = whole.rows == 1};
    else if (qdp_is_gpu(tiles->device))
        overlaps->inner = qdp_plan_inner_products(shape, &whole, traits);
    else
        overlaps->order = qdp_choose_sum_order(whole.rows, whole.columns, shape->width,
                                               shape->dtype, whole.same_set);
}

/* Exchanges the encoder for its chain if that gives the overlaps. Otherwise it checks that a state
 * fits in memory. An empty matrix is spared that check, unless the encoder has no states at all. */
static qdp_status choose_method(qdp_tiles *tiles, qdp_encoder **encoder, qdp_error *err) {
    const qdp_encoder *given = *encoder;
    QDP_TRY(qdp_choose_method(given, tiles->options.method, 0, &tiles->by_chain, err));
    if (tiles->by_chain && given->chain && tiles->options.kernel == QDP_FIDELITY_KERNEL)
        *encoder = given->chain;
    if (tiles->by_chain || !given->plan || given->engine->summary) return QDP_OK;
    if ((!tiles->rows || !tiles->columns) && given->engine != &qdp_chain_engine) return QDP_OK;
    return qdp_check_state_fits(given, QDP_FOR_RESULTS, err);
}

qdp_status qdp_tiles_of_data(qdp_tiles *tiles, qdp_encoder *encoder, qdp_overlap_set x,
                             qdp_overlap_set y, qdp_error *err) {
    const qdp_encoder_config *config = qdp_encoder_get_config(encoder);
    QDP_TRY(qdp_check_gram_options(&tiles->options, err));
    if (tiles->options.gamma == 0) tiles->options.gamma = 1;
    tiles->device = config->device;
    tiles->dtype = qdp_real_dtype(config->dtype);
    QDP_TRY(check_tolerance(tiles->options.tolerance, config->dtype == QDP_COMPLEX64, err));
    tiles->unchecked |= config->keep_bad_rows;
    tiles->slack = INFINITY; /* an encoder's states are normalised */
    if (y.rows && !x.origin) x.origin = "x";
    if (y.rows && !y.origin) y.origin = "y";
    int64_t width;
    QDP_TRY(open_sets(tiles, x, y, config->kind, &width, err));
    for (int i = 0; i < 2; i++)
        QDP_TRY(qdp_encoder_accepts(encoder, tiles->sets[i].rows, tiles->sets[i].origin, err));
    QDP_TRY(choose_method(tiles, &encoder, err));
    tiles->overlaps = (qdp_overlaps){tiles->device,
                                     qdp_encoder_retain(encoder),
                                     width,
                                     is_complex(x.rows) || (y.rows && is_complex(y.rows)),
                                     tiles->options.tolerance,
                                     .states = {config->dtype, .normalised = true}};
    if (tiles->options.kernel == QDP_PROJECTED_KERNEL) {
        tiles->overlaps.method = &qdp_by_summaries;
        tiles->overlaps.summary =
            (qdp_summary){QDP_FROM_DISTANCES, 3 * (int64_t)config->qubits, NULL};
        return QDP_OK;
    }
    QDP_TRY(encoder->engine->plan_overlaps(&tiles->overlaps, err));
    plan_inner_products(tiles);
    return QDP_OK;
}

qdp_status qdp_tiles_of_states(qdp_tiles *tiles, qdp_buffer *a, qdp_buffer *b, qdp_error *err) {
    qdp_states first, second;
    QDP_TRY(qdp_states_describe(a, QDP_ORDER_OF_STATES, &first, err));
    QDP_TRY(qdp_states_describe(b ? b : a, QDP_ORDER_OF_STATES, &second, err));
    if (first.order && second.order && first.order != second.order)
        return qdp_fail(err, QDP_EINVAL,
                        "the two sets of states were made in different qubit orders");
    tiles->device = qdp_buffer_layout(a)->device;
    const qdp_dtype dtype = first.dtype == second.dtype ? first.dtype : QDP_COMPLEX128;
    tiles->dtype = qdp_real_dtype(dtype);
    QDP_TRY(check_tolerance(tiles->options.tolerance,
                            first.dtype == QDP_COMPLEX64 || second.dtype == QDP_COMPLEX64, err));
    tiles->slack =
        fmax(qdp_rounding_slack(first.real_dtype), qdp_rounding_slack(second.real_dtype));
    tiles->overlaps =
        (qdp_overlaps){tiles->device, .method = &qdp_by_given_states, .states.dtype = dtype};
    QDP_TRY(open_sets(tiles, (qdp_overlap_set){a, "a"}, (qdp_overlap_set){b, "b"}, QDP_AMPLITUDE,
                      &tiles->overlaps.states.width, err));
    plan_inner_products(tiles);
    return QDP_OK;
}

/* The operands of such a set need the state of the other set's one row to be held already. */
static bool is_unwritten(const qdp_tiles *tiles, int set) {
    const qdp_inner_plan *plan = &tiles->overlaps.inner;
    return plan->method == QDP_INNER_UNWRITTEN && plan->unwritten_set == set;
}

static qdp_status make_operand(const qdp_tiles *tiles, int set, int64_t first, qdp_operand *operand,
                               qdp_error *err) {
    qdp_buffer *all = tiles->sets[set].rows, *rows = NULL;
    QDP_TRY(qdp_buffer_rows(all, first, qdp_least(tiles->tile, rows_in(all) - first), &rows, err));
    const qdp_encode_options options = {.call.stream = tiles->stream,
                                        .first_row = first,
                                        .awaited = tiles->awaited,
                                        .origin = tiles->sets[set].origin,
                                        .unchecked = tiles->unchecked};
    const qdp_status status =
        is_unwritten(tiles, set)
            ? qdp_multiply_unwritten(&tiles->overlaps, rows, tiles->held[!set].view, &options,
                                     &operand->view, err)
            : tiles->overlaps.method->make_operand(&tiles->overlaps, rows, tiles->tile, options,
                                                   operand, err);
    qdp_buffer_release(rows);
    return status;
}

static int64_t tiles_across(const qdp_tiles *tiles) {
    return (tiles->columns + tiles->tile - 1) / tiles->tile;
}

qdp_status qdp_tiles_hold(qdp_tiles *tiles, int set, int64_t first, qdp_buffer **out,
                          qdp_error *err) {
    qdp_operand *operand = &tiles->held[set];
    if (tiles->keeps_columns && (set == 1 || tiles->symmetric)) {
        if (!tiles->kept) tiles->kept = calloc((size_t)tiles_across(tiles), sizeof *tiles->kept);
        if (!tiles->kept) return qdp_no_host_memory(err);
        operand = &tiles->kept[first / tiles->tile];
    } else if (tiles->held_first[set] != first) {
        qdp_buffer_release(operand->view);
        operand->view = NULL;
        tiles->held_first[set] = first;
    }
    if (!operand->view) QDP_TRY(make_operand(tiles, set, first, operand, err));
    *out = operand->view;
    return QDP_OK;
}

/* Declares a rectangle of `target` as written. */
static qdp_status write_rectangle(qdp_work *work, qdp_buffer *target, int64_t top, int64_t rows,
                                  int64_t left, int64_t columns, bool transposed,
                                  qdp_overlap_target *out, qdp_error *err) {
    qdp_buffer *strip = NULL, *rectangle = NULL;
    qdp_status status = qdp_buffer_rows(target, top, rows, &strip, err);
    if (status == QDP_OK) status = qdp_buffer_columns(strip, left, columns, &rectangle, err);
    if (status == QDP_OK) {
        const qdp_layout *layout = qdp_buffer_layout(rectangle);
        *out = (qdp_overlap_target){layout->data, layout->strides[transposed],
                                    layout->strides[!transposed]};
        status = qdp_work_write(work, rectangle, err);
    }
    qdp_buffer_release(rectangle);
    qdp_buffer_release(strip);
    return status;
}

/* The noise of the projected kernel is in its Bloch vectors already. */
static qdp_status add_shot_noise(qdp_work *work, const qdp_tiles *tiles,
                                 const qdp_square_args *square, int64_t top, int64_t left,
                                 qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(shoot, qdp_shoot_args);
    const qdp_gram_options *options = &tiles->options;
    if (!options->shots || options->kernel == QDP_PROJECTED_KERNEL) return QDP_OK;
    const qdp_shoot_args args = {*square,        top,          left, tiles->same_set,
                                 options->shots, options->seed};
    return qdp_work_launch(work, &kernel, &args, err);
}

static qdp_status launch_square(qdp_work *work, const qdp_tiles *tiles,
                                const qdp_square_args *square, qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(square, qdp_square_args);
    const qdp_overlaps *overlaps = &tiles->overlaps;
    if (overlaps->method->multiply) return overlaps->method->multiply(work, overlaps, square, err);
    if ((square->form == QDP_FROM_STATES || square->form == QDP_FROM_PARTS) &&
        qdp_is_gpu(work->device))
        return qdp_inner_products(work, &overlaps->states, &overlaps->inner, square,
                                  tiles->shares_card, err);
    return qdp_work_launch(work, &kernel, square, err);
}

/* The two operands hold the matrix's rows from `top` and its columns from `left`. Below the
 * diagonal of a symmetric matrix they change places, so that an entry and its twin come from the
 * very same sums. */
static qdp_status enqueue_tile(qdp_work *work, const qdp_tiles *tiles,
                               qdp_buffer *const operands[2], int64_t top, int64_t left,
                               qdp_buffer *target, int64_t target_first, qdp_error *err) {
    const int64_t target_end = target_first + rows_in(target);
    const int64_t rows = qdp_least(tiles->tile, qdp_least(tiles->rows, target_end) - top);
    const int64_t columns = qdp_least(tiles->tile, tiles->columns - left);
    const bool triangle = tiles->symmetric && left == top, swapped = tiles->symmetric && left < top;
    qdp_square_args square = {.rows = swapped ? columns : rows,
                              .columns = swapped ? rows : columns,
                              .gamma = tiles->options.gamma,
                              .triangle = triangle,
                              .diagonal = tiles->same_set && !swapped ? top - left : -INT32_MAX,
                              .out_dtype = tiles->dtype,
                              .slack = tiles->slack,
                              .diagonal_slack = qdp_rounding_slack(tiles->dtype)};
    QDP_TRY(tiles->overlaps.method->read(work, &tiles->overlaps, operands[swapped],
                                         operands[!swapped], &square, err));
    QDP_TRY(write_rectangle(work, target, top - target_first, rows, left, columns, swapped,
                            &square.direct, err));
    if (tiles->symmetric && left >= top && left < target_end)
        QDP_TRY(write_rectangle(work, target, left - target_first, columns, top, rows, true,
                                &square.mirror, err));
    QDP_TRY(launch_square(work, tiles, &square, err));
    return add_shot_noise(work, tiles, &square, swapped ? left : top, swapped ? top : left, err);
}

qdp_status qdp_tiles_multiply(const qdp_tiles *tiles, qdp_buffer *const operands[2], int64_t top,
                              int64_t left, qdp_buffer *target, int64_t target_first,
                              qdp_error *err) {
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, tiles->device, tiles->stream, err));
    QDP_TRY(qdp_work_end(
        &work, enqueue_tile(&work, tiles, operands, top, left, target, target_first, err), err));
    return qdp_check_interrupt(err);
}

qdp_status qdp_tiles_fill(qdp_tiles *tiles, int64_t first, qdp_buffer *target, int64_t target_first,
                          qdp_error *err) {
    if (!tiles->columns) return QDP_OK; /* the rows were not projected, and need no operand */
    qdp_buffer *operands[2] = {0};
    if (is_unwritten(tiles, 0)) QDP_TRY(qdp_tiles_hold(tiles, 1, 0, &operands[1], err));
    QDP_TRY(qdp_tiles_hold(tiles, 0, first, &operands[0], err));
    for (int64_t left = 0; left < tiles->columns; left += tiles->tile) {
        if (tiles->symmetric && left >= target_first && left < first)
            continue; /* its mirror image wrote it */
        if (tiles->symmetric && left == first) operands[1] = operands[0];
        else QDP_TRY(qdp_tiles_hold(tiles, 1, left, &operands[1], err));
        QDP_TRY(qdp_tiles_multiply(tiles, operands, first, left, target, target_first, err));
    }
    return QDP_OK;
}

static void release_operand(const qdp_operand *operand) {
    qdp_buffer_release(operand->view);
    qdp_buffer_release(operand->memory);
}

void qdp_tiles_close(qdp_tiles *tiles) {
    for (int i = 0; i < 2; i++) {
        release_operand(&tiles->held[i]);
        qdp_buffer_release(tiles->sets[i].rows);
    }
    release_operand(&tiles->spare);
    for (int64_t i = 0; tiles->kept && i < tiles_across(tiles); i++)
        release_operand(&tiles->kept[i]);
    free(tiles->kept);
    qdp_encoder_release(tiles->overlaps.encoder);
}
