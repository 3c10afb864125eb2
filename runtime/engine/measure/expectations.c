/* Expectations of Pauli words, and Bloch vectors. This file parses the words and shares them out
 * among passes over the states. */
#include "kernels/pauli.h"

#include <ctype.h>
#include <stdlib.h>

#include "core/device.h"
#include "engine/measure/measurement.h"

/* A word that waits for a pass. Its probe is completed once the tile of that pass is known. */
typedef struct {
    uint64_t x;
    qdp_probe probe;
    bool placed;
} request;

typedef struct {
    request *requests;
    qdp_probe *probes; /* room for those of one pass */
    int count, columns;
    qdp_shape shape;
} requests;

/* Chooses a tile that holds as many of the remaining requests as fit, taking them in order. */
static qdp_span choose_tile(const requests *all, int qubits, int tile_bits) {
    qdp_span tile = {0};
    for (int bit = 0; bit < QDP_PAULI_LOW_BITS && bit < tile_bits; bit++)
        qdp_span_add(&tile, qdp_bit(bit));
    for (int i = 0; i < all->count && tile.rank < tile_bits; i++)
        if (!all->requests[i].placed) qdp_span_add(&tile, all->requests[i].x);
    for (int bit = 0; bit < qubits && tile.rank < tile_bits; bit++)
        qdp_span_add(&tile, qdp_bit(bit));
    return tile;
}

static qdp_status run_pass(qdp_work *work, const requests *all, qdp_pauli_args *args,
                           qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(pauli, qdp_pauli_args);
    const qdp_span tile = choose_tile(all, args->qubits, args->tile_bits);
    qdp_span_list(&tile, args->basis);
    args->outside = (qdp_bit(args->qubits) - 1) & ~tile.pivots;
    args->probe_count = 0;
    for (request *r = all->requests; r < all->requests + all->count; r++) {
        if (r->placed || qdp_span_reduce(&tile, r->x)) continue;
        r->placed = true;
        r->probe.x = r->x ? qdp_extract_bits(r->x, tile.pivots) : (1U << args->tile_bits) / 2;
        r->probe.z = qdp_dots(r->probe.global_z, args->basis, args->tile_bits);
        all->probes[args->probe_count++] = r->probe;
    }
    const void *probes = NULL;
    QDP_TRY(qdp_work_constants(work, all->probes, (size_t)args->probe_count * sizeof *all->probes,
                               &probes, err));
    args->probes = probes;
    return qdp_work_launch(work, &kernel, args, err);
}

static qdp_status enqueue(qdp_work *work, const qdp_states *states, const void *context,
                          qdp_buffer *given, qdp_buffer **result, qdp_error *err) {
    const requests *all = context;
    void *values = NULL;
    QDP_TRY(qdp_work_output(work, given, states->real_dtype, all->shape, result, &values, err));
    if (!states->rows || !all->count) return QDP_OK;
    const int most_bits = qdp_highest_bit(QDP_PAULI_TILE_BYTES / qdp_dtype_size(states->dtype));
    qdp_pauli_args args = {.states = states->data,
                           .dtype = states->dtype,
                           .rows = states->rows,
                           .qubits = states->qubits,
                           .tile_bits = states->qubits < most_bits ? states->qubits : most_bits,
                           .columns = all->columns,
                           .out = values,
                           .out_dtype = states->real_dtype};
    const int64_t tiles = (int64_t)1 << (args.qubits - args.tile_bits),
                  count = args.rows * args.columns;
    if (tiles > 1) {
        args.out_dtype = QDP_FLOAT64;
        QDP_TRY(qdp_work_scratch(work, (size_t)(count * tiles) * sizeof(double), &args.out, err));
    }
    for (int placed = 0; placed < all->count; placed += args.probe_count)
        QDP_TRY(run_pass(work, all, &args, err));
    return tiles > 1 ? qdp_sum_parts(work, args.out, count, tiles, values, states->real_dtype, err)
                     : QDP_OK;
}

/* The word is i^ys X^x Z^z, and it pairs each amplitude a with one amplitude b. With an even number
 * of Ys a pair adds twice the real part of conj(a) b, and with an odd number twice the imaginary
 * part. */
static request request_for(uint64_t x, uint64_t z, int column) {
    const int ys = __builtin_popcountll(x & z), sum = x ? ys % 2 : 2;
    request r = {.x = x, .probe = {.global_z = z, .column = {-1, -1, -1}}};
    r.probe.column[sum] = column;
    r.probe.factor[sum] = (ys & 2 ? -1.F : 1.F) * (x ? 2.F : 1.F);
    return r;
}

static qdp_status parse_word(const qdp_states *states, const char *text, int column, request *out,
                             qdp_error *err) {
    uint64_t x = 0, z = 0, named = 0;
    bool any = false;
    for (const char *at = text; *at;) {
        const char letter = (char)toupper((unsigned char)*at++);
        if (isspace((unsigned char)letter)) continue;
        any = true;
        const bool numbered = isdigit((unsigned char)*at);
        if (letter == 'I' && !numbered) continue;
        if (!numbered || !strchr("IXYZ", letter))
            return qdp_fail(err, QDP_EINVAL, "write each letter with its qubit, as in \"X0 Z2\"");
        char *end;
        int bit = 0;
        QDP_TRY(qdp_states_bit(states, strtoll(at, &end, 10), &bit, err));
        if (named & qdp_bit(bit))
            return qdp_fail(err, QDP_EINVAL, "it names qubit %.*s twice", (int)(end - at), at);
        named |= qdp_bit(bit);
        if (letter == 'X' || letter == 'Y') x |= qdp_bit(bit);
        if (letter == 'Z' || letter == 'Y') z |= qdp_bit(bit);
        at = end;
    }
    *out = request_for(x, z, column);
    return any ? QDP_OK : qdp_fail(err, QDP_EINVAL, "it is empty; the identity is \"I\"");
}

qdp_status qdp_expectation(qdp_buffer *states, const char *const *words, int count,
                           const qdp_measure_options *options, qdp_buffer **out, qdp_error *err) {
    qdp_states described;
    QDP_TRY(qdp_states_describe(states, options ? options->order : QDP_ORDER_OF_STATES, &described,
                                err));
    if (count < 0) return qdp_fail(err, QDP_EINVAL, "the number of words is negative");
    const requests all = {calloc((size_t)count + 1, sizeof(request)),
                          calloc((size_t)count + 1, sizeof(qdp_probe)),
                          count,
                          count,
                          {2, {described.rows, count}}};
    qdp_status status = all.requests && all.probes ? QDP_OK : qdp_no_host_memory(err);
    for (int i = 0; i < count && status == QDP_OK; i++) {
        status = parse_word(&described, words[i], i, &all.requests[i], err);
        if (status != QDP_OK) qdp_fail_within(err, status, "word %d, \"%.80s\"", i + 1, words[i]);
    }
    if (status == QDP_OK) status = qdp_measure(&described, enqueue, &all, options, out, err);
    free(all.requests);
    free(all.probes);
    return status;
}

qdp_status qdp_bloch(qdp_buffer *states, const qdp_measure_options *options, qdp_buffer **out,
                     qdp_error *err) {
    qdp_states described;
    QDP_TRY(qdp_states_describe(states, options ? options->order : QDP_ORDER_OF_STATES, &described,
                                err));
    request by_bit[64];
    qdp_probe probes[64];
    for (int qubit = 0; qubit < described.qubits; qubit++) {
        int bit = 0;
        QDP_TRY(qdp_states_bit(&described, qubit, &bit, err));
        by_bit[bit] = (request){.x = qdp_bit(bit),
                                .probe = {.global_z = qdp_bit(bit),
                                          .column = {3 * qubit, 3 * qubit + 1, 3 * qubit + 2},
                                          .factor = {2, 2, 1}}};
    }
    const requests all = {by_bit,
                          probes,
                          described.qubits,
                          3 * described.qubits,
                          {3, {described.rows, described.qubits, 3}}};
    return qdp_measure(&described, enqueue, &all, options, out, err);
}
