/* Expectations of Pauli words in states. This file shares the words out among passes over the
 * states, and adds them up to weighted sums. */
#include <stdlib.h>

#include "engine/encoder.h"
#include "engine/measure/answers.h"
#include "engine/measure/marginals.h"
#include "engine/measure/readings.h"
#include "kernels/readout.h"

/* A state of several tiles needs a partial sum for each tile and word. Those of this many words
 * take an eighth of the states' memory. The words of Bloch vectors are always fewer. */
enum { GROUP_WORDS = 512 };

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
    int low_bits; /* which every tile has, so that it is read in runs */
} requests;

/* Of the first waiting requests that the tile does not hold, gives the vector that would add the
 * most of them, or 0 if there is none. A tie goes to one that shares a bit with the tile, since
 * words on few qubits then come to depend on each other. */
static uint64_t best_addition(const requests *all, const qdp_span *tile) {
    enum { LOOKAHEAD = 128, BUCKET_BITS = 8, BUCKETS = 1 << BUCKET_BITS };
    uint64_t vectors[BUCKETS] = {0}, best = 0;
    int scores[BUCKETS] = {0}, best_score = 0, seen = 0;
    for (const request *r = all->requests; r < all->requests + all->count && seen < LOOKAHEAD;
         r++) {
        const uint64_t vector = r->placed ? 0 : qdp_span_reduce(tile, r->x);
        if (!vector) continue;
        seen++;
        uint64_t at = qdp_mix(vector) >> (64 - BUCKET_BITS);
        while (vectors[at] && vectors[at] != vector) at = (at + 1) % BUCKETS;
        vectors[at] = vector;
        scores[at] += vector != r->x ? 3 : 2;
        if (scores[at] > best_score) best = vector, best_score = scores[at];
    }
    return best;
}

/* Chooses a tile that holds many of the waiting requests. Those of a Bloch vector tie, and so are
 * taken in order. */
static qdp_span choose_tile(const requests *all, int qubits, int tile_bits) {
    qdp_span tile = {0};
    for (int bit = 0; bit < all->low_bits && bit < tile_bits; bit++)
        qdp_span_add(&tile, qdp_bit(bit));
    while (tile.rank < tile_bits && qubits > tile_bits &&
           qdp_span_add(&tile, best_addition(all, &tile))) {
    }
    for (int bit = 0; bit < qubits && tile.rank < tile_bits; bit++)
        qdp_span_add(&tile, qdp_bit(bit));
    return tile;
}

/* Completes the probes of the requests that the next tile holds, and gives their number. */
static int plan_pass(const requests *all, qdp_pauli_args *args) {
    const qdp_span tile = choose_tile(all, args->qubits, args->tile_bits);
    qdp_span_list(&tile, args->basis);
    args->outside = (qdp_bit(args->qubits) - 1) & ~tile.pivots;
    int count = 0;
    for (request *r = all->requests; r < all->requests + all->count; r++) {
        if (r->placed || qdp_span_reduce(&tile, r->x)) continue;
        r->placed = true;
        r->probe.x = r->x ? qdp_extract_bits(r->x, tile.pivots) : (1U << args->tile_bits) / 2;
        r->probe.z = qdp_dots(r->probe.global_z, args->basis, args->tile_bits);
        all->probes[count++] = r->probe;
    }
    return count;
}

static qdp_status launch_reading(qdp_work *work, const qdp_states *states,
                                 const qdp_pauli_args *pass, qdp_error *err) {
    static const qdp_kernel kernel = QDP_GPU_KERNEL(read_states, qdp_read_states_args);
    qdp_read_states_args args = {.states = states->data,
                                 .dtype = states->dtype,
                                 .rows = states->rows,
                                 .qubits = states->qubits,
                                 .pivots = (qdp_bit(states->qubits) - 1) & ~pass->outside};
    QDP_TRY(qdp_reading_of_probes(work, pass, &args.reading, err));
    if (states->unwritten)
        return qdp_launch_reading(work, states->encoder, *states->unwritten, &args.reading, err);
    memcpy(args.basis, pass->basis, sizeof args.basis);
    return qdp_work_launch(work, &kernel, &args, err);
}

static qdp_status launch_probes(qdp_work *work, const qdp_states *states, qdp_pauli_args args,
                                const qdp_probe *probes, int count, qdp_error *err) {
    static const qdp_kernel kernel = {"pauli", sizeof args, qdp_cpu_pauli, NULL};
    args.probes = probes;
    args.probe_count = count;
    if (qdp_is_gpu(work->device)) return launch_reading(work, states, &args, err);
    const void *copy = NULL;
    QDP_TRY(qdp_work_constants(work, probes, (size_t)count * sizeof *probes, &copy, err));
    args.probes = copy;
    return qdp_work_launch(work, &kernel, &args, err);
}

static int tile_bits_of(const qdp_states *states) {
    const int most = qdp_highest_bit(QDP_PAULI_TILE_BYTES / qdp_dtype_size(states->dtype));
    return states->qubits < most || states->unwritten ? states->qubits : most;
}

static int64_t tiles_of(const qdp_states *states) {
    return (int64_t)1 << (states->qubits - tile_bits_of(states));
}

double qdp_word_scratch_bytes(const qdp_states *states, int64_t words) {
    const int outside = states->qubits - tile_bits_of(states);
    if (!outside) return 0;
    const int64_t values = words > GROUP_WORDS ? words + GROUP_WORDS : 0;
    return ldexp((double)qdp_least(words, GROUP_WORDS) * sizeof(double), outside) +
           (double)values * (double)qdp_dtype_size(states->real_dtype);
}

/* Makes a word's probe store to another column, and gives the one that it had. */
static int move_to_column(qdp_probe *probe, int column) {
    int32_t *used = probe->column;
    while (*used < 0) used++;
    const int word = *used;
    *used = column;
    return word;
}

/* A [words, rows] view of values that lie in that order if `compact`, and else as [rows, words]. */
static qdp_layout by_word(const qdp_work *work, const qdp_states *states, void *values,
                          int64_t words, bool compact) {
    return (qdp_layout){.data = values,
                        .device = work->device,
                        .dtype = states->real_dtype,
                        .shape = {2, {words, states->rows}},
                        .strides = {compact ? states->rows : 1, compact ? 1 : words}};
}

/* Measures a long list in groups of words, which use the same partial sums one after another. The
 * values are collected in the order of the passes, and then gathered into that of the words.
 * `places` is room for each word's place in the first of those orders. */
static qdp_status run_groups(qdp_work *work, const qdp_states *states, const requests *all,
                             qdp_pauli_args args, int64_t *places, void *values, qdp_error *err) {
    const qdp_dtype dtype = states->real_dtype;
    const int64_t rows = states->rows, words = all->count;
    const size_t word_bytes = (size_t)rows * qdp_dtype_size(dtype);
    void *group = NULL, *collected = NULL;
    QDP_TRY(qdp_work_scratch(work, GROUP_WORDS * word_bytes, &group, err));
    QDP_TRY(qdp_work_scratch(work, (size_t)words * word_bytes, &collected, err));
    for (int placed = 0; placed < words;) {
        qdp_probe *probes = all->probes;
        for (int left = plan_pass(all, &args); left; left -= args.columns) {
            const int count = args.columns = (int)qdp_least(left, GROUP_WORDS);
            for (int k = 0; k < count; k++) places[move_to_column(&probes[k], k)] = placed + k;
            QDP_TRY(launch_probes(work, states, args, probes, count, err));
            QDP_TRY(
                qdp_sum_parts(work, args.out, rows * count, tiles_of(states), group, dtype, err));
            const qdp_layout from = by_word(work, states, group, count, false);
            const qdp_layout to =
                by_word(work, states, (char *)collected + (size_t)placed * word_bytes, count, true);
            QDP_TRY(qdp_work_copy(work, &to, &from, NULL, err));
            probes += count;
            placed += count;
        }
    }
    const void *order = NULL;
    QDP_TRY(qdp_work_constants(work, places, (size_t)words * sizeof *places, &order, err));
    const qdp_layout from = by_word(work, states, collected, words, true);
    const qdp_layout to = by_word(work, states, values, words, false);
    return qdp_work_copy(work, &to, &from, order, err);
}

static qdp_status run_passes(qdp_work *work, const qdp_states *states, const requests *all,
                             void *values, qdp_error *err) {
    qdp_pauli_args args = {.states = states->data,
                           .dtype = states->dtype,
                           .rows = states->rows,
                           .qubits = states->qubits,
                           .tile_bits = tile_bits_of(states),
                           .columns = all->columns,
                           .out = values,
                           .out_dtype = states->real_dtype};
    const int64_t tiles = tiles_of(states), sums = args.rows * qdp_least(args.columns, GROUP_WORDS);
    if (tiles > 1) {
        args.out_dtype = QDP_FLOAT64;
        QDP_TRY(qdp_work_scratch(work, (size_t)(sums * tiles) * sizeof(double), &args.out, err));
    }
    if (tiles > 1 && args.columns > GROUP_WORDS) {
        int64_t *places = calloc((size_t)all->count, sizeof *places);
        if (!places) return qdp_no_host_memory(err);
        const qdp_status status = run_groups(work, states, all, args, places, values, err);
        free(places);
        return status;
    }
    for (int placed = 0, count; placed < all->count; placed += count) {
        count = plan_pass(all, &args);
        QDP_TRY(launch_probes(work, states, args, all->probes, count, err));
    }
    return tiles > 1 ? qdp_sum_parts(work, args.out, sums, tiles, values, states->real_dtype, err)
                     : QDP_OK;
}

/* The word is i^ys X^x Z^z, and it pairs each amplitude a with one amplitude b. With an even number
 * of Ys a pair adds twice the real part of conj(a) b, and with an odd number twice the imaginary
 * part. */
static request request_for_word(const qdp_question *q, int word) {
    uint64_t x = 0, z = 0;
    for (int64_t k = q->word_starts[word]; k < q->word_starts[word + 1]; k++) {
        if (q->letters[k].axis != QDP_AXIS_Z) x |= qdp_bit(q->letters[k].bit);
        if (q->letters[k].axis != QDP_AXIS_X) z |= qdp_bit(q->letters[k].bit);
    }
    const int ys = __builtin_popcountll(x & z), sum = x ? ys % 2 : 2;
    request r = {.x = x, .probe = {.global_z = z, .column = {-1, -1, -1}}};
    r.probe.column[sum] = word;
    r.probe.factor[sum] = (ys & 2 ? -1.F : 1.F) * (x ? 2.F : 1.F);
    return r;
}

/* One probe gives the three words of a qubit's Bloch vector, which start at `word`. */
static request request_for_qubit(int bit, int word) {
    return (request){.x = qdp_bit(bit),
                     .probe = {.global_z = qdp_bit(bit),
                               .column = {word, word + 1, word + 2},
                               .factor = {2, 2, 1}}};
}

/* Runs of a whole cache line are faster than runs of 8 amplitudes, but not worth one more pass. */
static int low_bits_for(const qdp_states *states, bool bloch) {
    const int tile_bits = tile_bits_of(states), outside = states->qubits - tile_bits;
    if (states->dtype == QDP_COMPLEX128 || !outside) return 3;
    const bool more_passes = (outside - 1) / (tile_bits - 4) > (outside - 1) / (tile_bits - 3);
    return bloch && more_passes ? 3 : 4;
}

qdp_status qdp_words_of_states(qdp_work *work, const qdp_states *states,
                               const qdp_question *question, void *out, qdp_error *err) {
    const bool bloch = question->kind == QDP_BLOCH;
    const int words = (int)question->word_count, count = bloch ? states->qubits : words;
    const requests all = {calloc((size_t)count, sizeof(request)),
                          calloc((size_t)count, sizeof(qdp_probe)), count, words,
                          low_bits_for(states, bloch)};
    const bool allocated = all.requests && all.probes;
    for (int word = 0; allocated && word < words; word += bloch ? 3 : 1) {
        const int place = bloch ? question->letters[word].bit : word;
        all.requests[place] =
            bloch ? request_for_qubit(place, word) : request_for_word(question, word);
    }
    const qdp_status status =
        allocated ? run_passes(work, states, &all, out, err) : qdp_no_host_memory(err);
    free(all.requests);
    free(all.probes);
    return status;
}

qdp_status qdp_weigh_words(qdp_work *work, const void *words, const qdp_question *question,
                           qdp_draws draws, void *out, qdp_error *err) {
    static const qdp_kernel kernel = QDP_KERNEL(weigh, qdp_weigh_args);
    const qdp_question *q = question;
    const void *starts = NULL, *weights = NULL;
    QDP_TRY(qdp_work_constants(work, q->sum_starts, (size_t)(q->columns + 1) * sizeof(int64_t),
                               &starts, err));
    QDP_TRY(qdp_work_constants(work, q->weights, (size_t)q->word_count * sizeof(double), &weights,
                               err));
    const qdp_weigh_args args = {words,   q->word_count, q->columns, starts,
                                 weights, draws,         out,        q->dtype};
    return qdp_work_launch(work, &kernel, &args, err);
}
