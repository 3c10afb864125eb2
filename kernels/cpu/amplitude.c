/* Amplitude states on the CPU.
 *
 * A row is cut into segments, and a segment into tiles. The squares are summed within each tile,
 * the tiles of a segment in order, and the segments pairwise. That order is fixed, so the result
 * does not depend on how the work is shared among threads. */
#include "kernels/amplitude.h"
#include "base/threads.h"
#include "kernels/cpu/amplitude_tile.h"

enum { SEGMENT = 1 << 15 }; /* amplitudes */
/* Up to this many qubits, a core's L2 cache holds a row and the next one. */
enum { MOST_CACHED_QUBITS = 16 };
enum { CACHE_LINE = 64, AHEAD = 2 * TILE };
/* A task takes several long rows, so that it can prefetch one while it writes the one before. */
enum { TASKS_A_THREAD = 4, LONG_ROWS_A_TASK = 8 };
/* When threads share rows, each handles about this many segments between two barriers. */
enum { SEGMENTS_A_THREAD = 32 };

typedef struct {
    qdp_encode_args args;
    int64_t size;        /* the amplitudes in a row */
    int64_t segments;    /* the segments of a row that hold input values */
    int64_t rows_a_task; /* used when a task takes whole rows */
    int64_t parts;       /* the reals in a value: 2 for complex input */
    int64_t value_bytes, amplitude_bytes;
    bool doubles;  /* tiles hold doubles, since a float cannot hold every input value */
    bool in_place; /* the input is contiguous floats or doubles, so tiles need no copy */
    bool by_lines; /* the full tiles of good rows can go through tile_stream_lines */
    tile_format format;
    qdp_squares padding;
} amplitude_job;

static int64_t segments_of(int64_t count) { return (count + SEGMENT - 1) / SEGMENT; }

QDP_INLINE const char *input_at(const amplitude_job *job, int64_t row, int64_t column) {
    const qdp_rows *in = &job->args.in;
    return (const char *)in->data +
           (row * in->row_stride + column * in->column_stride) * job->value_bytes;
}

QDP_INLINE char *output_at(const amplitude_job *job, int64_t row, int64_t column) {
    return (char *)job->args.out + (row * job->size + column) * job->amplitude_bytes;
}

/* Prefetches the values that lie `ahead` further on, which may be past the input's end. A core's
 * hardware prefetcher does not keep memory busy, least of all while the core is writing. */
QDP_INLINE void prefetch(const amplitude_job *job, int64_t row, int64_t column, int64_t values,
                         int64_t ahead) {
    if (job->args.in.column_stride != 1) return;
    const uintptr_t from =
        (uintptr_t)input_at(job, row, column) + (uintptr_t)(ahead * job->value_bytes);
    for (int64_t i = 0; i < values * job->value_bytes; i += CACHE_LINE)
        __builtin_prefetch((const void *)(from + (uintptr_t)i), 0, 2);
}

QDP_INLINE void to_floats(qdp_dtype dtype, const void *from, int64_t count, float *restrict to) {
    for (int64_t i = 0; i < count; i++)
        to[i] = dtype == QDP_UINT8 ? (float)((const uint8_t *)from)[i]
                                   : (float)qdp_load_real(from, dtype, i);
}

QDP_INLINE void to_doubles(qdp_dtype dtype, const void *from, int64_t count, double *restrict to) {
    for (int64_t i = 0; i < count; i++) to[i] = qdp_load_real(from, dtype, i);
}

QDP_INLINE void gather_body(const amplitude_job *job, const void *from, int64_t values,
                            tile_room *room) {
    const qdp_rows *in = &job->args.in;
    /* Each case passes a constant dtype, so that its loop is vectorised. */
    switch (in->column_stride == 1 ? in->dtype : QDP_DTYPE_COUNT) {
    case QDP_UINT8: to_floats(QDP_UINT8, from, values, room->floats); return;
    case QDP_INT16: to_floats(QDP_INT16, from, values, room->floats); return;
    case QDP_FLOAT16: to_floats(QDP_FLOAT16, from, values, room->floats); return;
    case QDP_BFLOAT16: to_floats(QDP_BFLOAT16, from, values, room->floats); return;
    case QDP_INT32: to_doubles(QDP_INT32, from, values, room->doubles); return;
    case QDP_INT64: to_doubles(QDP_INT64, from, values, room->doubles); return;
    default: break;
    }
    for (int64_t i = 0; i < values * job->parts; i++) {
        const int64_t element = (job->parts == 2 ? i / 2 : i) * in->column_stride;
        const double part = job->parts == 2 && i % 2 ? qdp_load_imag(from, in->dtype, element)
                                                     : qdp_load_real(from, in->dtype, element);
        if (job->doubles) room->doubles[i] = part;
        else room->floats[i] = (float)part;
    }
}
QDP_VECTORISED(gather,
               (const amplitude_job *job, const void *from, int64_t values, tile_room *room),
               (job, from, values, room))

QDP_INLINE const void *parts_at(const amplitude_job *job, int64_t row, int64_t column,
                                int64_t values, tile_room *room) {
    if (job->in_place) return input_at(job, row, column);
    gather(job, input_at(job, row, column), values, room);
    return room;
}

/* Adds the padding to the squares of a row's values, and reports the row if it is bad. */
QDP_INLINE qdp_squares close_row(const amplitude_job *job, int64_t row, qdp_squares values) {
    const qdp_squares all = job->padding.sum == 0 ? values : qdp_add_squares(values, job->padding);
    const qdp_row_fault fault = qdp_squares_fault(all);
    if (fault != QDP_ROW_FINE) qdp_report_row(&job->args.report, row, fault);
    return all;
}

/* Encodes a short row that is bad, or whose values are too large or too small to square. */
static void encode_rare_row(const amplitude_job *job, int64_t row, tile_view x) {
    const int64_t width = job->args.in.width;
    const qdp_squares squares = close_row(job, row, tile_squares(x, width * job->parts));
    tile_write(x, width, job->size, qdp_normaliser_for(squares), job->format,
               output_at(job, row, 0));
}

/* Encodes `rows` rows that lie one after another in a tile. Their square roots have a loop of their
 * own, so that it is vectorised. */
QDP_INLINE void encode_rows_as(const amplitude_job *job, int64_t row, int64_t rows, tile_view x,
                               int64_t width, int64_t size, tile_format format) {
    const int64_t parts = format.complex_input ? 2 * width : width;
    const int64_t row_bytes = size * (format.complex128 ? 16 : 8);
    const double padding = width < size ? format.pad * format.pad * (double)(size - width) : 0;
    double sums[TILE / 2], inverses[TILE / 2];
    for (int64_t r = 0; r < rows; r++)
        sums[r] = tile_plain_sum(tile_from(x, r * parts), parts) + padding;
    for (int64_t r = 0; r < rows; r++) inverses[r] = 1 / sqrt(sums[r]);
    char *out = output_at(job, row, 0);
    for (int64_t r = 0; r < rows; r++, out += row_bytes, x = tile_from(x, parts)) {
        const qdp_normaliser by = {.power = 1, .inverse = inverses[r], .zero = 0};
        if (in_range(sums[r])) tile_write(x, width, size, by, format, out);
        else encode_rare_row(job, row + r, x);
    }
}

/* Passes constant bounds for the shortest rows, which would otherwise spend much of their time
 * on the loops' tests. */
QDP_INLINE void encode_tile_of_rows(const amplitude_job *job, int64_t row, int64_t rows,
                                    tile_view x) {
    const int64_t width = job->args.in.width, size = job->size;
    const tile_format any = job->format, usual = {.streaming = any.streaming};
    switch (width == size && !any.complex_input && !any.complex128 ? size : 0) {
    case 2: encode_rows_as(job, row, rows, x, 2, 2, usual); break;
    case 4: encode_rows_as(job, row, rows, x, 4, 4, usual); break;
    case 8: encode_rows_as(job, row, rows, x, 8, 8, usual); break;
    case 16: encode_rows_as(job, row, rows, x, 16, 16, usual); break;
    case 32: encode_rows_as(job, row, rows, x, 32, 32, usual); break;
    default: encode_rows_as(job, row, rows, x, width, size, any);
    }
}

/* Encodes rows [first, end), each of which fits in a tile. Rows with no gaps between them share a
 * tile. */
QDP_INLINE void encode_short_rows_body(const amplitude_job *job, int64_t first, int64_t end) {
    const qdp_rows *in = &job->args.in;
    const int64_t together = in->row_stride == in->width * in->column_stride ? TILE / job->size : 1;
    tile_room room;
    for (int64_t row = first; row < end; row += together) {
        const int64_t rows = qdp_least(together, end - row);
        const void *parts = parts_at(job, row, 0, rows * in->width, &room);
        prefetch(job, row, 0, rows * in->width, 2 * rows * in->row_stride);
        if (job->doubles) encode_tile_of_rows(job, row, rows, (tile_view){parts, true});
        else encode_tile_of_rows(job, row, rows, (tile_view){parts, false});
    }
}
QDP_VECTORISED(encode_short_rows, (const amplitude_job *job, int64_t first, int64_t end),
               (job, first, end))

QDP_INLINE void sum_segment_body(const amplitude_job *job, int64_t row, int64_t segment,
                                 qdp_squares *out) {
    const int64_t end = qdp_least((segment + 1) * SEGMENT, job->args.in.width);
    tile_room room;
    qdp_squares squares = qdp_plain_squares(0);
    for (int64_t column = segment * SEGMENT; column < end; column += TILE) {
        const int64_t values = qdp_least(TILE, end - column), count = values * job->parts;
        const void *parts = parts_at(job, row, column, values, &room);
        prefetch(job, row, column, values, AHEAD);
        squares =
            qdp_add_squares(squares, job->doubles ? tile_squares((tile_view){parts, true}, count)
                                                  : tile_squares((tile_view){parts, false}, count));
    }
    *out = squares; /* NOLINT(clang-analyzer-security.ArrayBound): a cached row has few segments. */
}
QDP_VECTORISED(sum_segment,
               (const amplitude_job *job, int64_t row, int64_t segment, qdp_squares *out),
               (job, row, segment, out))

/* Writes one segment of a row. Unless `rows_on` is 0, it also prefetches the same segment of the
 * row that many rows later. */
QDP_INLINE void write_segment_body(const amplitude_job *job, int64_t row, int64_t segment,
                                   qdp_squares squares, int64_t rows_on) {
    const int64_t width = job->args.in.width, end = qdp_least((segment + 1) * SEGMENT, job->size);
    const qdp_normaliser by = qdp_normaliser_for(squares);
    const tile_format format = job->format;
    tile_room room;
    for (int64_t column = segment * SEGMENT; column < end; column += TILE) {
        const int64_t values = column < width ? qdp_least(TILE, width - column) : 0;
        const void *parts = values ? parts_at(job, row, column, values, &room) : &room;
        if (values && job->args.qubits > MOST_CACHED_QUBITS)
            prefetch(job, row, column, values, AHEAD);
        if (values && rows_on) prefetch(job, row + rows_on, column, values, 0);
        char *out = output_at(job, row, column);
#if QDP_STREAMING_STORES
        if (job->by_lines && values == TILE && by.zero == 0) {
            tile_stream_lines(parts, by, out);
            continue;
        }
#endif
        if (job->doubles) tile_write((tile_view){parts, true}, values, TILE, by, format, out);
        else tile_write((tile_view){parts, false}, values, TILE, by, format, out);
    }
}
QDP_VECTORISED(write_segment,
               (const amplitude_job *job, int64_t row, int64_t segment, qdp_squares squares,
                int64_t rows_on),
               (job, row, segment, squares, rows_on))

/* Adds up the sums of a row's segments, and leaves the total in sums[0]. */
static void join_segments(const amplitude_job *job, int64_t row, qdp_squares *sums) {
    for (int64_t step = 1; step < job->segments; step *= 2)
        for (int64_t i = 0; i + step < job->segments; i += 2 * step)
            sums[i] = qdp_add_squares(sums[i], sums[i + step]);
    sums[0] = close_row(job, row, sums[0]);
}

static void encode_cached_row(const amplitude_job *job, int64_t row, bool last) {
    qdp_squares sums[(1 << MOST_CACHED_QUBITS) / SEGMENT];
    sum_segment(job, row, 0, &sums[0]);
    for (int64_t i = 1; i < job->segments; i++) sum_segment(job, row, i, &sums[i]);
    join_segments(job, row, sums);
    for (int64_t i = 0; i < segments_of(job->size); i++)
        write_segment(job, row, i, sums[0], last ? 0 : 1);
}

static void whole_rows_task(void *context, int64_t task, int slot) {
    (void)slot;
    const amplitude_job *job = context;
    const int64_t first = task * job->rows_a_task;
    const int64_t end = qdp_least(first + job->rows_a_task, job->args.in.rows);
    if (job->size <= TILE) encode_short_rows(job, first, end);
    else
        for (int64_t row = first; row < end; row++) encode_cached_row(job, row, row + 1 == end);
    qdp_stream_fence();
}

/* One round of shared rows. It writes rows [first, first + rows), which the round before has
 * summed, and sums the next `rows` rows. */
typedef struct {
    const amplitude_job *job;
    int64_t first, rows;
} row_group;

static void group_task(void *context, int64_t task, int slot) {
    (void)slot;
    const row_group *group = context;
    const amplitude_job *job = group->job;
    qdp_squares *sums = job->args.scratch;
    const int64_t segments = segments_of(job->size), segment = task % segments;
    const int64_t row = group->first + task / segments, next = row + group->rows;
    const bool has_next = next < job->args.in.rows;
    if (row >= 0 && row < job->args.in.rows)
        write_segment(job, row, segment, sums[row * job->segments], has_next ? group->rows : 0);
    if (has_next && segment < job->segments)
        sum_segment(job, next, segment, &sums[next * job->segments + segment]);
    qdp_stream_fence();
}

/* Encodes rows that are too few or too long to give each to one thread. The threads share every
 * row, and read it twice. Memory is fastest when reads and writes are mixed, so one group of rows
 * is summed while another is written. */
static void encode_shared_rows(const amplitude_job *job) {
    const int64_t rows = job->args.in.rows, segments = segments_of(job->size);
    const int64_t tasks = SEGMENTS_A_THREAD * (int64_t)qdp_thread_count();
    qdp_squares *sums = job->args.scratch;
    row_group group = {.job = job, .rows = qdp_least((tasks + segments - 1) / segments, rows)};
    for (group.first = -group.rows; group.first < rows; group.first += group.rows) {
        qdp_parallel_for(group.rows * segments, group_task, &group);
        const int64_t summed = group.first + group.rows;
        for (int64_t row = summed; row < qdp_least(summed + group.rows, rows); row++)
            join_segments(job, row, sums + row * job->segments);
    }
}

size_t qdp_cpu_amplitude_scratch(const qdp_encode_args *args) {
    if ((int64_t)1 << args->qubits <= SEGMENT) return 0;
    return (size_t)args->in.rows * (size_t)segments_of(args->in.width) * sizeof(qdp_squares);
}

static amplitude_job job_for(const qdp_encode_args *args) {
    const qdp_dtype input = args->in.dtype;
    const bool complex_input = qdp_dtype_is_complex(input);
    const bool of_floats = input == QDP_FLOAT32 || input == QDP_COMPLEX64;
    const bool of_doubles = input == QDP_FLOAT64 || input == QDP_COMPLEX128;
    const size_t amplitude_bytes = qdp_dtype_size(args->dtype);
    const bool streaming =
        qdp_worth_streaming(((size_t)args->in.rows << args->qubits) * amplitude_bytes);
    const bool doubles = !of_floats && qdp_dtype_size(input) > 2;
    return (amplitude_job){
        .args = *args,
        .size = (int64_t)1 << args->qubits,
        .segments = segments_of(args->in.width),
        .parts = complex_input ? 2 : 1,
        .value_bytes = (int64_t)qdp_dtype_size(input),
        .amplitude_bytes = (int64_t)amplitude_bytes,
        .doubles = doubles,
        .in_place = (of_floats || of_doubles) && args->in.column_stride == 1,
        .by_lines = qdp_simd_level() == QDP_SIMD_AVX512 && streaming && !doubles &&
                    !complex_input && args->dtype == QDP_COMPLEX64 &&
                    (uintptr_t)args->out % CACHE_LINE == 0,
        .format = {complex_input, args->dtype == QDP_COMPLEX128, streaming, args->pad},
        .padding = qdp_padding_squares(args),
    };
}

void qdp_cpu_amplitude(const void *arguments) {
    const qdp_encode_args *args = arguments;
    const int64_t rows = args->in.rows;
    amplitude_job job = job_for(args);
    const int64_t even_share = rows / (TASKS_A_THREAD * (int64_t)qdp_thread_count());
    const int64_t worth_a_task = (SEGMENT + job.size - 1) / job.size;
    const int64_t long_rows = qdp_least(even_share, LONG_ROWS_A_TASK);
    job.rows_a_task = long_rows > worth_a_task ? long_rows : worth_a_task;
    if (job.size <= SEGMENT || (even_share > 0 && args->qubits <= MOST_CACHED_QUBITS))
        qdp_parallel_for((rows + job.rows_a_task - 1) / job.rows_a_task, whole_rows_task, &job);
    else encode_shared_rows(&job);
}
