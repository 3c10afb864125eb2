/* The dense engine on the CPU. Threads share out the tiles of a pass, whether those are whole rows
 * or parts of one. */
#include "kernels/dense.h"
#include "base/threads.h"
#include "kernels/cpu/dense_tile.h"

enum {
    TASK_BITS = 14,         /* a task has at least 2^14 amplitudes, to be worth handing out */
    ROW_COST_BITS = 7,      /* a row's angles take about as long as 2^7 amplitudes */
    GROUP_BYTES = 16 << 20, /* rows go through all their passes in groups that L3 can hold */
};

typedef struct {
    const qdp_encode_args *args;
    const qdp_reading *overlap; /* or NULL */
    const qdp_dense_header *header;
    qdp_dense_program program;
    int pass;
    int64_t first_tile, end_tile, tiles_a_task;
} pass_job;

static size_t tile_bytes(const qdp_encode_args *args) {
    const qdp_dense_header *header = args->program;
    return qdp_dtype_size(args->dtype) << header->tile_bits;
}

static size_t record_bytes(const qdp_encode_args *args) {
    const qdp_dense_header *header = args->program;
    return ((size_t)header->record_words * qdp_dtype_size(args->dtype) / 2 + 63) & ~(size_t)63;
}

/* Phases are worked out a part of the tile at a time, and take half of its bytes. */
static size_t phase_bytes(const qdp_encode_args *args) {
    return tile_bytes(args) / 2 < QDP_PHASE_BYTES ? tile_bytes(args) : QDP_PHASE_BYTES;
}

static size_t thread_bytes(const qdp_encode_args *args) {
    return tile_bytes(args) + phase_bytes(args) + record_bytes(args);
}

/* A row has 2^number_bits tiles. */
static int number_bits(const qdp_encode_args *args) {
    const qdp_dense_header *header = args->program;
    return args->qubits > header->tile_bits ? args->qubits - header->tile_bits : 0;
}

size_t qdp_dense_cpu_scratch(const qdp_encode_args *args) {
    return thread_bytes(args) * (size_t)qdp_thread_count();
}

static void add_phase(const qdp_tile_job *tile, const qdp_phase_source *source, uint64_t phase,
                      bool wide) {
    for (int t = 0; t < QDP_TARGETS; t++) {
        uint64_t change = phase * (uint64_t)(int64_t)source->multiples[t];
        if (tile->origin && qdp_dot(tile->origin, source->origin_masks[t])) change = -change;
        if (wide) ((qdp_word64 *)tile->record)[source->words[t]] += change;
        else ((qdp_word32 *)tile->record)[source->words[t]] += (uint32_t)change;
    }
}

/* False for a bad row. */
static bool fill_record(const pass_job *job, const qdp_tile_job *tile, int64_t row) {
    const qdp_fill *fill = &tile->pass->fill;
    const qdp_dense_program *program = &job->program;
    const qdp_rows *in = &job->args->in;
    const bool wide = job->args->dtype == QDP_COMPLEX128;
    if (fill->check_features && qdp_features_fault(in, row, job->header->bits, 0, 1)) return false;
    memset(tile->record, 0, (size_t)fill->words * (wide ? 8 : 4));
    for (int s = 0; s < fill->sources.count; s++) {
        const qdp_phase_source *source = &program->sources[fill->sources.first + s];
        uint64_t phase;
        if (!qdp_source_phase(source, program->tables.ops, in, row, wide, &phase)) return false;
        add_phase(tile, source, phase, wide);
    }
    for (int e = 0; e < fill->entries.count; e++) {
        const qdp_entry *entry = &program->entries[fill->entries.first + e];
        double values[8];
        if (!qdp_entry_values(entry, &program->tables, in, row, tile->origin, values)) return false;
        for (int i = 0; i < qdp_entry_words(entry->kind); i++) {
            if (wide) ((double *)tile->record)[entry->word + i] = values[i];
            else ((float *)tile->record)[entry->word + i] = (float)values[i];
        }
    }
    return true;
}

static void run_tile(const pass_job *job, const qdp_tile_job *tile) {
    if (job->args->dtype == QDP_COMPLEX128) qdp_run_tile_double(tile);
#ifdef __x86_64__
    else if (job->header->register_bits == 4) qdp_run_tile_avx512(tile);
#endif
    else qdp_run_tile_float(tile);
}

static void run_task(void *context, int64_t task, int slot) {
    const pass_job *job = context;
    const qdp_encode_args *args = job->args;
    const size_t row_bytes = qdp_dtype_size(args->dtype) << args->qubits;
    char *scratch = (char *)args->scratch + (size_t)slot * thread_bytes(args);
    qdp_tile_job tile = {.program = &job->program,
                         .pass = &job->program.passes[job->pass],
                         .bits = job->header->tile_bits,
                         .streams = job->header->pass_count == 1 &&
                                    qdp_worth_streaming(row_bytes * (size_t)args->in.rows),
                         .other = job->overlap ? job->overlap->other : NULL,
                         .amplitudes = scratch,
                         .phases = scratch + tile_bytes(args),
                         .record = scratch + tile_bytes(args) + phase_bytes(args)};
    const int bits = number_bits(args);
    const int64_t first = job->first_tile + task * job->tiles_a_task;
    for (int64_t i = first; i < first + job->tiles_a_task && i < job->end_tile; i++) {
        const int64_t row = i >> bits;
        if (args->out) tile.row = (char *)args->out + (size_t)row * row_bytes;
        if (tile.other)
            tile.sum = (char *)job->overlap->out + (size_t)i * qdp_dtype_size(args->dtype);
        tile.origin = qdp_tile_origin((uint64_t)(i - (row << bits)), tile.pass->pivots);
        tile.bad = !fill_record(job, &tile, row);
        if (tile.bad && tile.origin == 0)
            qdp_report_bad_record(&args->report, &args->in, row, job->header->bits);
        run_tile(job, &tile);
    }
    qdp_stream_fence();
}

static void run_passes(const qdp_encode_args *args, const qdp_reading *overlap) {
    const qdp_dense_header *header = args->program;
    const int cost_bits = header->tile_bits > ROW_COST_BITS ? header->tile_bits : ROW_COST_BITS;
    pass_job job = {.args = args,
                    .overlap = overlap,
                    .header = header,
                    .program = qdp_dense_locate(header, header),
                    .tiles_a_task = cost_bits < TASK_BITS ? 1 << (TASK_BITS - cost_bits) : 1};
    const int64_t tiles = args->in.rows << number_bits(args);
    int64_t group = tiles;
    if (header->pass_count > 1) {
        group = (int64_t)1 << number_bits(args);
        while ((size_t)group * tile_bytes(args) < GROUP_BYTES ||
               group < 4 * (int64_t)qdp_thread_count())
            group *= 2;
    }
    for (; job.first_tile < tiles; job.first_tile = job.end_tile) {
        job.end_tile = tiles - job.first_tile > group ? job.first_tile + group : tiles;
        const int64_t tasks = (job.end_tile - job.first_tile - 1) / job.tiles_a_task + 1;
        for (job.pass = 0; job.pass < header->pass_count; job.pass++)
            qdp_parallel_for(tasks, run_task, &job);
    }
}

void qdp_cpu_dense(const void *arguments) { run_passes(arguments, NULL); }

void qdp_cpu_read_dense(const void *arguments) {
    const qdp_read_rows_args *args = arguments;
    run_passes(&args->encode, &args->reading);
}
