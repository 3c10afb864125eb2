#include "engine/gram/tiles.h"

#include <inttypes.h>

#include "base/names.h"
#include "engine/encoder.h"

enum { GPU_TILE = 4096, CPU_TILE = 1024 };
/* Leaves room for an encode's scratch and for the pool's rounding. */
static const double USABLE_SHARE = 0.8;
/* Past this much, larger tiles win nothing that is worth the memory. */
static const double AMPLE_BYTES = 8.0 * (1 << 30), AMPLE_TILE = 256;

static int64_t rows_in(const qdp_buffer *buffer) {
    return qdp_buffer_layout(buffer)->shape.dims[0];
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

/* The padding of two rows adds pad^2 for each of its places to their product. So the fewest qubits
 * that hold a row give the same overlaps, if their shorter padding is scaled to the same weight. */
static qdp_status shorten_amplitude(qdp_tiles *tiles, qdp_encoder_config config, int64_t width,
                                    qdp_error *err) {
    const double padding = ldexp(1, config.qubits) - (double)width;
    const bool padded = config.pad != 0 && padding > 0;
    int qubits = 1;
    while (qubits < config.qubits && (int64_t)1 << qubits < width + padded) qubits++;
    config.qubits = qubits;
    if (padded) config.pad *= sqrt(padding / (ldexp(1, qubits) - (double)width));
    tiles->shape.width = padded ? (int64_t)1 << qubits : width;
    tiles->shape.real = !qdp_dtype_is_complex(qdp_buffer_layout(tiles->sets[0].rows)->dtype) &&
                        !qdp_dtype_is_complex(qdp_buffer_layout(tiles->sets[1].rows)->dtype);
    return qdp_encoder_create(&config, &tiles->encoder, err);
}

qdp_status qdp_tiles_of_data(qdp_tiles *tiles, qdp_encoder *encoder, qdp_overlap_set x,
                             qdp_overlap_set y, qdp_error *err) {
    const qdp_encoder_config *config = qdp_encoder_get_config(encoder);
    tiles->device = config->device;
    tiles->dtype = qdp_real_dtype(config->dtype);
    tiles->shape = (qdp_product_shape){.dtype = config->dtype, .normalised = true};
    if (y.rows && !x.origin) x.origin = "x";
    if (y.rows && !y.origin) y.origin = "y";
    int64_t width;
    QDP_TRY(open_sets(tiles, x, y, config->kind, &width, err));
    for (int i = 0; i < 2; i++)
        QDP_TRY(qdp_encoder_accepts(encoder, tiles->sets[i].rows, tiles->sets[i].origin, err));
    if (config->kind == QDP_AMPLITUDE) return shorten_amplitude(tiles, *config, width, err);
    tiles->encoder = qdp_encoder_retain(encoder);
    if (config->kind == QDP_BASIS) tiles->form = QDP_FROM_INDICES;
    else if (config->plan->layer_count == 1) tiles->form = QDP_FROM_BLOCH;
    else tiles->shape.width = (int64_t)1 << qdp_least(config->qubits, QDP_MAX_ENTANGLED_QUBITS - 2);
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
    tiles->shape.dtype = first.dtype == second.dtype ? first.dtype : QDP_COMPLEX128;
    tiles->dtype = qdp_real_dtype(tiles->shape.dtype);
    return open_sets(tiles, (qdp_overlap_set){a, "a"}, (qdp_overlap_set){b, "b"}, QDP_AMPLITUDE,
                     &tiles->shape.width, err);
}

static int64_t summary_length(const qdp_tiles *tiles) {
    const qdp_plan *plan = qdp_encoder_get_config(tiles->encoder)->plan;
    return qdp_summary_length(!plan, plan ? plan->layers[0].count : 0);
}

/* What a row takes while it is held. A view takes nothing, unless it must be converted. */
static double held_row_bytes(const qdp_tiles *tiles, const qdp_overlap_set *set) {
    const qdp_layout *layout = qdp_buffer_layout(set->rows);
    const bool in_place = layout->device == tiles->device && qdp_buffer_is_compact(set->rows);
    const double input =
        in_place ? 0
                 : (double)qdp_buffer_nbytes(set->rows) / fmax(1, (double)layout->shape.dims[0]);
    if (tiles->form != QDP_FROM_SUMS) return input + (double)summary_length(tiles) * sizeof(double);
    const double size = (double)qdp_dtype_size(tiles->shape.dtype);
    if (tiles->encoder) return input + ldexp(size, qdp_encoder_get_config(tiles->encoder)->qubits);
    return in_place && layout->dtype == tiles->shape.dtype
               ? 0
               : input + size * (double)tiles->shape.width;
}

double qdp_tiles_bytes(const qdp_tiles *tiles) {
    const double held =
        (double)qdp_least(tiles->tile, tiles->rows) * held_row_bytes(tiles, &tiles->sets[0]) +
        (double)qdp_least(tiles->tile, tiles->columns) * held_row_bytes(tiles, &tiles->sets[1]);
    return held + (tiles->form == QDP_FROM_SUMS
                       ? qdp_products_scratch(tiles->device, &tiles->shape, tiles->tile)
                       : 0);
}

void qdp_tiles_fit(qdp_tiles *tiles, int strips) {
    const double usable = USABLE_SHARE * (double)qdp_device_get_stats(tiles->device).free_bytes;
    const double strip_row = strips * (double)tiles->columns * (double)qdp_dtype_size(tiles->dtype);
    const int64_t longest = qdp_most(tiles->rows, tiles->columns);
    tiles->tile = qdp_is_gpu(tiles->device) ? GPU_TILE : CPU_TILE;
    for (; tiles->tile > 1; tiles->tile /= 2) {
        const double bytes = qdp_tiles_bytes(tiles) + (double)tiles->tile * strip_row;
        const bool ample = bytes > AMPLE_BYTES && (double)tiles->tile > AMPLE_TILE;
        if (tiles->tile / 2 < longest && bytes <= usable && !ample) break;
    }
}

static qdp_status upload_plan(qdp_work *work, const qdp_plan *plan, qdp_summarise_args *args,
                              qdp_error *err) {
    const qdp_layer *layer = &plan->layers[0];
    const struct {
        const void *host;
        size_t bytes;
    } arrays[] = {{plan->angles, (size_t)plan->angle_count * sizeof *plan->angles},
                  {plan->ops, (size_t)plan->op_count * sizeof *plan->ops},
                  {plan->gates, (size_t)plan->gate_count * sizeof *plan->gates},
                  {plan->matrices, (size_t)plan->matrix_count * sizeof *plan->matrices},
                  {plan->folds + layer->first, (size_t)layer->count * sizeof *plan->folds}};
    const void *copies[5];
    for (int i = 0; i < 5; i++)
        QDP_TRY(qdp_work_constants(work, arrays[i].host, arrays[i].bytes, &copies[i], err));
    args->tables = (qdp_gate_tables){copies[0], copies[1], copies[2], copies[3]};
    args->folds = copies[4];
    args->fold_count = layer->count;
    args->bits = plan->bits;
    return QDP_OK;
}

static qdp_status summarise(qdp_work *work, const qdp_tiles *tiles, qdp_buffer *data,
                            const qdp_encode_options *options, qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(summarise, qdp_summarise_args);
    const qdp_encoder_config *config = qdp_encoder_get_config(tiles->encoder);
    qdp_summarise_args args = {.qubits = config->qubits,
                               .basis = !config->plan,
                               .pitch = tiles->tile,
                               .out = qdp_buffer_layout(options->call.out)->data};
    QDP_TRY(qdp_work_input(work, data, rows_in(data), &args.in, err));
    if (config->plan) QDP_TRY(upload_plan(work, config->plan, &args, err));
    QDP_TRY(qdp_work_write(work, options->call.out, err));
    const qdp_checked_rows subject = {args.in.rows, options->first_row, false, false,
                                      options->origin};
    if (!options->unchecked)
        QDP_TRY(qdp_work_report(work, options->call.out, subject, &args.report, err));
    return qdp_work_launch(work, &kernel, &args, err);
}

/* Turns a tile of data into what `memory` holds of it. */
static qdp_status make_operand(const qdp_tiles *tiles, qdp_buffer *data, qdp_encode_options options,
                               qdp_buffer **memory, qdp_buffer **view, qdp_error *err) {
    const qdp_encoder_config *config = qdp_encoder_get_config(tiles->encoder);
    options.unchecked = config->keep_bad_rows;
    if (tiles->form == QDP_FROM_SUMS) {
        if (!*memory || rows_in(*memory) < rows_in(data)) {
            qdp_buffer_release(*memory);
            *memory = NULL;
            QDP_TRY(qdp_encode(tiles->encoder, data, &options, memory, err));
            *view = qdp_buffer_retain(*memory);
            return QDP_OK;
        }
        QDP_TRY(qdp_buffer_rows(*memory, 0, rows_in(data), &options.call.out, err));
        const qdp_status status = qdp_encode(tiles->encoder, data, &options, view, err);
        qdp_buffer_release(options.call.out);
        return status;
    }
    const qdp_shape shape = {2, {summary_length(tiles), tiles->tile}};
    if (!*memory)
        QDP_TRY(
            qdp_buffer_empty(tiles->device, QDP_FLOAT64, shape, false, tiles->stream, memory, err));
    options.call.out = *memory;
    qdp_work work;
    QDP_TRY(qdp_work_begin(&work, tiles->device, tiles->stream, err));
    QDP_TRY(qdp_work_end(&work, summarise(&work, tiles, data, &options, err), err));
    *view = qdp_buffer_retain(*memory);
    return QDP_OK;
}

/* Slot 0 holds the tile of the matrix's rows and slot 1 that of its columns. */
static qdp_status hold(qdp_tiles *tiles, int slot, int64_t first, qdp_error *err) {
    const qdp_overlap_set *set = &tiles->sets[slot];
    if (tiles->held[slot].view && tiles->held[slot].first == first) return QDP_OK;
    qdp_buffer_release(tiles->held[slot].view);
    tiles->held[slot].view = NULL;
    tiles->held[slot].first = first;
    qdp_buffer *rows = NULL;
    QDP_TRY(qdp_buffer_rows(set->rows, first, qdp_least(tiles->tile, rows_in(set->rows) - first),
                            &rows, err));
    if (!tiles->encoder) {
        tiles->held[slot].view = rows;
        return QDP_OK;
    }
    const qdp_encode_options options = {
        .call.stream = tiles->stream, .first_row = first, .origin = set->origin};
    const qdp_status status =
        make_operand(tiles, rows, options, &tiles->held[slot].memory, &tiles->held[slot].view, err);
    qdp_buffer_release(rows);
    return status;
}

static qdp_status read_operands(qdp_work *work, const qdp_tiles *tiles, qdp_buffer *a,
                                qdp_buffer *b, qdp_square_args *square, qdp_error *err) {
    if (tiles->form != QDP_FROM_SUMS) {
        square->form = tiles->form;
        square->a = qdp_buffer_layout(a)->data;
        square->b = qdp_buffer_layout(b)->data;
        square->pitch = tiles->tile;
        square->fold_count = (int)(summary_length(tiles) / 3);
        QDP_TRY(qdp_work_read(work, a, err));
        return qdp_work_read(work, b, err);
    }
    qdp_states states[2];
    for (int i = 0; i < (a == b ? 1 : 2); i++) {
        QDP_TRY(qdp_states_describe(i ? b : a, QDP_ORDER_OF_STATES, &states[i], err));
        states[i].dtype = tiles->shape.dtype;
        QDP_TRY(qdp_states_read(work, &states[i], err));
    }
    return qdp_products(work, &tiles->shape, &states[0], &states[a != b], square, err);
}

/* Declares a rectangle of `target` as written. */
static qdp_status aim(qdp_work *work, qdp_buffer *target, int64_t top, int64_t rows, int64_t left,
                      int64_t columns, bool transposed, qdp_overlap_target *out, qdp_error *err) {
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

/* The held tiles are the matrix's rows from `top` and columns from `left`. Below the diagonal of a
 * symmetric matrix they swap roles, so that an entry and its twin come from the very same sums. */
static qdp_status enqueue_tile(qdp_work *work, const qdp_tiles *tiles, int64_t top, int64_t left,
                               qdp_buffer *target, int64_t target_first, qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(square, qdp_square_args);
    const int64_t target_end = target_first + rows_in(target);
    const int64_t rows = qdp_least(tiles->tile, qdp_least(tiles->rows, target_end) - top);
    const int64_t columns = qdp_least(tiles->tile, tiles->columns - left);
    const bool triangle = tiles->symmetric && left == top, swapped = tiles->symmetric && left < top;
    qdp_square_args square = {.rows = swapped ? columns : rows,
                              .columns = swapped ? rows : columns,
                              .triangle = triangle,
                              .diagonal = tiles->same_set && !swapped ? top - left : -INT32_MAX,
                              .out_dtype = tiles->dtype};
    qdp_buffer *across = tiles->held[0].view, *down = tiles->held[!triangle].view;
    QDP_TRY(
        read_operands(work, tiles, swapped ? down : across, swapped ? across : down, &square, err));
    QDP_TRY(
        aim(work, target, top - target_first, rows, left, columns, swapped, &square.direct, err));
    if (tiles->symmetric && left >= top && left < target_end)
        QDP_TRY(
            aim(work, target, left - target_first, columns, top, rows, true, &square.mirror, err));
    return qdp_work_launch(work, &kernel, &square, err);
}

qdp_status qdp_tiles_fill(qdp_tiles *tiles, int64_t first, qdp_buffer *target, int64_t target_first,
                          qdp_error *err) {
    QDP_TRY(hold(tiles, 0, first, err));
    for (int64_t left = 0; left < tiles->columns; left += tiles->tile) {
        if (tiles->symmetric && left >= target_first && left < first) continue; /* mirrored */
        if (!tiles->symmetric || left != first) QDP_TRY(hold(tiles, 1, left, err));
        qdp_work work;
        QDP_TRY(qdp_work_begin(&work, tiles->device, tiles->stream, err));
        QDP_TRY(qdp_work_end(
            &work, enqueue_tile(&work, tiles, first, left, target, target_first, err), err));
        QDP_TRY(qdp_check_interrupt(err));
    }
    return QDP_OK;
}

void qdp_tiles_close(qdp_tiles *tiles) {
    for (int i = 0; i < 2; i++) {
        qdp_buffer_release(tiles->held[i].view);
        qdp_buffer_release(tiles->held[i].memory);
        qdp_buffer_release(tiles->sets[i].rows);
    }
    qdp_encoder_release(tiles->encoder);
}
