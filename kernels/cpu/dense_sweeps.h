/* The steps of a dense program as sweeps over a tile, written once for each kind of vector. The
 * file that includes this one defines real and word, their vectors reals and words, LANE_BITS,
 * EACH_LANE, and signed_words or DOUBLE_PRECISION. It gets run_tile_body. */

enum { LANES = 1 << LANE_BITS, SIGN_SHIFT = 8 * sizeof(real) - 1 };

/* LANES neighbouring amplitudes. The rest of a tile's coordinates index the lines. */
typedef struct {
    reals re, im;
} line;

typedef struct {
    line *lines;
    uint32_t count;
    const real *record;
    const qdp_item *items;
} tile_view;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define UNROLLED /* instrumented, the unrolled loops take long to compile */
#else
#define UNROLLED _Pragma("GCC unroll 8")
#endif

#define LANE_NUMBER(lane, unused) (lane)
/* 0x6996 lists the parities of 0 to 15. */
#define LANE_IS_ODD(lane, mask) (-(word)(0x6996 >> ((lane) & (mask)) & 1))

/* Clang has no shuffle by a variable index, but it recognises one in a list of picked lanes. */
#ifdef __clang__
#define PICK_ONE(lane, unused) from_[index_[lane]]
#define PICK_TWO(lane, unused) (index_[lane] < LANES ? from_ : more_)[index_[lane] % LANES]
#define SHUFFLE(a, index)                                                                          \
    __extension__({                                                                                \
        const reals from_ = (a);                                                                   \
        const words index_ = (index);                                                              \
        (reals) EACH_LANE(PICK_ONE, 0);                                                            \
    })
#define SHUFFLE_TWO(a, b, index)                                                                   \
    __extension__({                                                                                \
        const reals from_ = (a), more_ = (b);                                                      \
        const words index_ = (index);                                                              \
        (reals) EACH_LANE(PICK_TWO, 0);                                                            \
    })
#else
#define SHUFFLE __builtin_shuffle
#define SHUFFLE_TWO __builtin_shuffle
#endif

static const words lane_numbers = EACH_LANE(LANE_NUMBER, 0);

/* For each mask of lane bits, all ones in the lanes whose dot product with it is odd. */
#define ODD_LANES(mask) EACH_LANE(LANE_IS_ODD, mask)
static const words odd_lanes[16] = {ODD_LANES(0),  ODD_LANES(1),  ODD_LANES(2),  ODD_LANES(3),
                                    ODD_LANES(4),  ODD_LANES(5),  ODD_LANES(6),  ODD_LANES(7),
                                    ODD_LANES(8),  ODD_LANES(9),  ODD_LANES(10), ODD_LANES(11),
                                    ODD_LANES(12), ODD_LANES(13), ODD_LANES(14), ODD_LANES(15)};

/* out[0] gets `even` in the lanes whose dot product with `mask` is even, and `odd` in the others;
 * out[1] the reverse. A line whose own dot product with the mask is d takes out[d]. */
QDP_INLINE void by_parity(real even, real odd, uint32_t mask, reals out[2]) {
    const words a = (words)(even - (reals){0}), b = (words)(odd - (reals){0});
    const words difference = (a ^ b) & odd_lanes[mask % LANES];
    out[0] = (reals)(a ^ difference);
    out[1] = (reals)(b ^ difference);
}

QDP_INLINE void multiply(line *x, const reals *re, const reals *im) {
    *x = (line){x->re * *re - x->im * *im, x->re * *im + x->im * *re};
}

/* Makes a product state. It doubles the lines again and again, and multiplies each factor in as
 * soon as they reach its highest bit. */
QDP_INLINE void multiply_out(const tile_view *tile, const qdp_step *step) {
    const qdp_item *item = tile->items + step->items.first, *end = item + step->items.count;
    tile->lines[0] = (line){(real)step->scale - (reals){0}, {0}};
    for (uint32_t count = 1; count <= tile->count; count *= 2) {
        for (uint32_t i = 0; i < count / 2; i++)
            tile->lines[count / 2 + i] = (line){tile->lines[i].re, tile->lines[i].im};
        for (; item < end && item->mask >> LANE_BITS < count; item++) {
            const real *column = tile->record + item->word;
            const uint32_t mask = item->mask >> LANE_BITS;
            reals re[2], im[2];
            by_parity(column[0], column[2], item->mask, re);
            by_parity(column[1], column[3], item->mask, im);
            for (uint32_t i = 0; i < count; i++) {
                const int odd = __builtin_parity(i & mask);
                if (step->stays_real) tile->lines[i].re *= re[odd];
                else multiply(&tile->lines[i], &re[odd], &im[odd]);
            }
        }
    }
}

/* The next index after `i` that has none of the bits of `mask`. */
QDP_INLINE uint32_t next_without(uint32_t i, uint32_t mask) { return ((i | mask) + 1) & ~mask; }

/* Sums and differences of reals along the lane bits in `mask`, within one vector. */
QDP_INLINE void transform_lanes(words *bits, uint32_t mask) {
    reals x = (reals)*bits;
    UNROLLED for (int j = 0; j < LANE_BITS; j++) {
        const word bit = (word)1 << j;
        const reals signs = (reals)((words)(1 - (reals){0}) ^ odd_lanes[bit] << SIGN_SHIFT);
        if (mask & bit) x = x * signs + SHUFFLE(x, lane_numbers ^ bit);
    }
    *bits = (words)x;
}

/* An array of vectors, which hold reals or else integer phases. */
typedef struct {
    words *data;
    uint32_t count;
    bool real_valued;
} vectors;

QDP_INLINE void sum_and_difference(words *a, words *b, bool real_valued) {
    const words x = *a, y = *b;
    if (real_valued) {
        *a = (words)((reals)x + (reals)y);
        *b = (words)((reals)x - (reals)y);
    } else {
        *a = x + y;
        *b = x - y;
    }
}

/* One sweep along the index bits in `mask`, and the lane bits in `lane_mask`. `bits` counts the
 * former, and is a constant of at most 3, so that the vectors in hand stay in registers. */
QDP_INLINE void sweep(vectors array, uint32_t mask, int bits, uint32_t lane_mask) {
    const size_t rest = mask & (mask - 1), a = mask ^ rest, b = rest & -rest, c = rest ^ b;
    const size_t offsets[8] = {0, a, b, a + b, c, a + c, b + c, a + b + c};
    const int size = 1 << bits;
    for (uint32_t i = 0; i < array.count; i = next_without(i, mask)) {
        words x[8], *at = array.data + i;
        UNROLLED for (int k = 0; k < size; k++) {
            x[k] = at[offsets[k]];
            transform_lanes(&x[k], lane_mask);
        }
        UNROLLED for (int j = 0; j < bits; j++) {
            UNROLLED for (int k = 0; k < size; k++) {
                if (!(k >> j & 1)) sum_and_difference(&x[k], &x[k | 1 << j], array.real_valued);
            }
        }
        UNROLLED for (int k = 0; k < size; k++) at[offsets[k]] = x[k];
    }
}

/* The unscaled Hadamard transform along the index bits in `mask`, and for reals also along the
 * lane bits in `lane_mask`. */
QDP_INLINE void transform(vectors array, uint32_t mask, uint32_t lane_mask) {
    for (; mask || lane_mask; lane_mask = 0) {
        uint32_t rest = mask;
        int bits = 0;
        for (; rest && bits < 3; bits++) rest &= rest - 1;
        if (bits == 3 && lane_mask == LANES - 1) {
            sweep(array, mask ^ rest, 3, LANES - 1);
        } else if (lane_mask) {
            sweep(array, 0, 0, lane_mask);
            continue;
        } else if (bits == 3) {
            sweep(array, mask ^ rest, 3, 0);
        } else if (bits == 2) {
            sweep(array, mask, 2, 0);
        } else {
            sweep(array, mask, 1, 0);
        }
        mask = rest;
    }
}

/* Does the low coordinates a part of the tile at a time, while that part is in L1. */
QDP_INLINE void hadamard(const tile_view *tile, uint32_t mask) {
    words *data = (words *)tile->lines; /* index bit 0 tells the real parts from the imaginary */
    const uint32_t count = 2 * tile->count, index_mask = mask >> LANE_BITS << 1;
    const uint32_t most = QDP_PHASE_BYTES / sizeof(reals) * 2, part = count < most ? count : most;
    for (uint32_t i = 0; i < count; i += part)
        transform((vectors){data + i, part, true}, index_mask % part, mask % LANES);
    transform((vectors){data, count, true}, index_mask & ~(part - 1), 0);
}

/* Computes the phases of `count` lines from `first` on: they are the Hadamard transform of the
 * terms' phases. */
QDP_INLINE void sum_phases(const tile_view *tile, const qdp_step *step, uint32_t first,
                           uint32_t count, words *phases) {
    memset(phases, 0, count * sizeof *phases);
    for (int t = 0; t < step->items.count; t++) {
        const qdp_item item = tile->items[step->items.first + t];
        const uint32_t mask = item.mask >> LANE_BITS;
        const word phase = ((const word *)tile->record)[item.word];
        const words odd = odd_lanes[item.mask % LANES];
        phases[mask & (count - 1)] +=
            ((__builtin_parity(first & mask) ? -phase : phase) ^ odd) - odd;
    }
    transform((vectors){phases, count, false}, count - 1, 0);
}

/* The sine and cosine of phases, each taken to within a quarter turn of zero by half turns. */
QDP_INLINE void folded_sincos(const words *phase, reals *sine, reals *cosine) {
#ifdef DOUBLE_PRECISION
    /* AVX2 cannot convert 64-bit integers: the phase becomes the digits of a double in [1, 2]. */
    const words digits = ((*phase + ((word)1 << 62)) << 1 >> 11) + 1;
    const reals x = (reals)((digits >> 1) + ((word)1023 << 52)) - 1.5, y = x * x;
    *sine = QDP_SINPI_DOUBLE(x, y);
    *cosine = QDP_COSPI_DOUBLE(y);
#else
    const reals x = __builtin_convertvector((signed_words)(*phase << 1), reals) * 0x1p-32F;
    const reals y = x * x;
    *sine = QDP_SINPI_FLOAT(x, y);
    *cosine = QDP_COSPI_FLOAT(y);
#endif
}

QDP_INLINE void diagonal(const tile_view *tile, const qdp_step *step, words *phases) {
    const uint32_t most = QDP_PHASE_BYTES / sizeof(words);
    const uint32_t count = tile->count < most ? tile->count : most;
    const bool starts = step->kind == QDP_STEP_START_DIAGONAL;
    const words scale = (words)((real)step->scale - (reals){0});
    for (uint32_t first = 0; first < tile->count; first += count) {
        sum_phases(tile, step, first, count, phases);
        line *lines = tile->lines + first;
        for (uint32_t i = 0; i < count; i++) {
            const words far = (phases[i] + ((word)1 << (SIGN_SHIFT - 1))) & (word)1 << SIGN_SHIFT;
            reals sine, cosine;
            folded_sincos(&phases[i], &sine, &cosine);
            if (starts) {
                lines[i] = (line){cosine * (reals)(scale ^ far), sine * (reals)(scale ^ far)};
            } else {
                sine = (reals)((words)sine ^ far);
                cosine = (reals)((words)cosine ^ far);
                multiply(&lines[i], &cosine, &sine);
            }
        }
    }
}

/* A butterfly's matrix, as what each amplitude takes from itself and from its partner. */
typedef struct {
    reals own_re[2], own_im[2], other_re[2], other_im[2];
} weights;

/* What is real, and so can be left out of a butterfly's arithmetic. */
typedef enum { ALL_COMPLEX, REAL_MATRIX, ALL_REAL } realness;

QDP_INLINE void mix(const weights *w, int odd, const line *own, const line *other, realness form,
                    line *out) {
    line sum = {w->own_re[odd] * own->re + w->other_re[odd] * other->re,
                w->own_re[odd] * own->im + w->other_re[odd] * other->im};
    if (form == ALL_COMPLEX) {
        sum.re = sum.re - w->own_im[odd] * own->im - w->other_im[odd] * other->im;
        sum.im = sum.im + w->own_im[odd] * own->re + w->other_im[odd] * other->re;
    }
    out->re = sum.re;
    if (form != ALL_REAL) out->im = sum.im;
}

QDP_INLINE void butterfly_sweep(const tile_view *tile, const qdp_step *step, const weights *w,
                                realness form, bool crosses_lanes) {
    const uint32_t vector = step->mask >> LANE_BITS, sign = step->sign >> LANE_BITS;
    const uint32_t top = vector ? 1U << qdp_highest_bit(vector) : 0, count = tile->count;
    const words partners = lane_numbers ^ (word)(step->mask % LANES);
    const int flip = __builtin_parity(vector & sign);
    line *lines = tile->lines;
    for (uint32_t i = 0; i < count; i = next_without(i, top)) {
        const line x = lines[i], y = lines[i ^ vector];
        line for_x = y, for_y = x;
        if (crosses_lanes) {
            for_x = (line){SHUFFLE(y.re, partners), SHUFFLE(y.im, partners)};
            for_y = (line){SHUFFLE(x.re, partners), SHUFFLE(x.im, partners)};
        }
        const int odd = __builtin_parity(i & sign);
        mix(w, odd, &x, &for_x, form, &lines[i]);
        if (vector) mix(w, odd ^ flip, &y, &for_y, form, &lines[i ^ vector]);
    }
}

QDP_INLINE void butterfly(const tile_view *tile, const qdp_step *step, realness form) {
    const real *m = tile->record + step->word;
    weights w;
    by_parity(m[0], m[3], step->sign, w.own_re);
    by_parity(m[1], m[2], step->sign, w.other_re);
    if (form == ALL_COMPLEX) {
        by_parity(m[4], m[7], step->sign, w.own_im);
        by_parity(m[5], m[6], step->sign, w.other_im);
    }
    if (step->mask % LANES) butterfly_sweep(tile, step, &w, form, true);
    else butterfly_sweep(tile, step, &w, form, false);
}

QDP_INLINE void rescale(const tile_view *tile, real scale) {
    for (uint32_t i = 0; i < tile->count; i++)
        tile->lines[i] = (line){tile->lines[i].re * scale, tile->lines[i].im * scale};
}

QDP_INLINE void unzip(const reals pairs[2], line *out) {
    *out = (line){SHUFFLE_TWO(pairs[0], pairs[1], 2 * lane_numbers),
                  SHUFFLE_TWO(pairs[0], pairs[1], 2 * lane_numbers + 1)};
}

/* Moves the tile from or to its row, a run of neighbours at a time and the runs in Gray order. */
QDP_INLINE void transfer(const qdp_tile_job *job, const tile_view *tile, bool loading) {
    const int run_bits = __builtin_ctzll(~job->pass->pivots);
    const uint32_t run = run_bits > LANE_BITS ? 1U << (run_bits - LANE_BITS) : 1;
    const words zip = (lane_numbers >> 1) + ((lane_numbers & 1) << LANE_BITS);
    const bool streams = job->streams;
    uint64_t index = job->origin;
    for (uint32_t k = 0; k < tile->count / run; k++) {
        if (k) index ^= job->pass->basis[run_bits + __builtin_ctz(k)];
        line *lines = tile->lines + (size_t)(k ^ k >> 1) * run;
        reals *memory = (reals *)((real *)job->row + 2 * index);
        for (uint32_t i = 0; i < run; i++, memory += 2) {
            if (loading) {
                reals pairs[2] = {0};
                if (run_bits < LANE_BITS) memcpy(pairs, memory, 2 * sizeof(real) << run_bits);
                unzip(run_bits < LANE_BITS ? pairs : memory, &lines[i]);
                continue;
            }
            const reals pairs[2] = {SHUFFLE_TWO(lines[i].re, lines[i].im, zip),
                                    SHUFFLE_TWO(lines[i].re, lines[i].im, zip + LANES / 2)};
            if (run_bits < LANE_BITS) memcpy(memory, pairs, 2 * sizeof(real) << run_bits);
            else if (streams) qdp_stream_copy(memory, pairs, sizeof pairs);
            else memory[0] = pairs[0], memory[1] = pairs[1];
        }
    }
}

/* Adds the products of some lines with neighbouring amplitudes of another state. */
QDP_INLINE void add_products(const line *lines, const reals *other, uint32_t count, double sum[2]) {
    reals re_re = {0}, im_im = {0}, re_im = {0}, im_re = {0};
    for (uint32_t i = 0; i < count; i++, other += 2) {
        line b;
        unzip(other, &b);
        re_re += lines[i].re * b.re, im_im += lines[i].im * b.im;
        re_im += lines[i].re * b.im, im_re += lines[i].im * b.re;
    }
    reals re = re_re + im_im, im = re_im - im_re;
    UNROLLED for (word half = LANES / 2; half; half /= 2) {
        re += SHUFFLE(re, lane_numbers ^ half);
        im += SHUFFLE(im, lane_numbers ^ half);
    }
    sum[0] += re[0], sum[1] += im[0];
}

/* Goes through the tile as `transfer` does. Its runs are whole lines. */
QDP_INLINE void overlap(const qdp_tile_job *job, const tile_view *tile) {
    enum { MOST_TERM_BITS = 7 }; /* longer sums in the states' precision would drift */
    const int run_bits =
        (int)qdp_least(__builtin_ctzll(~job->pass->pivots), LANE_BITS + MOST_TERM_BITS);
    const uint32_t run = 1U << (run_bits - LANE_BITS);
    double sum[2] = {0};
    uint64_t index = job->origin;
    for (uint32_t k = 0; k < tile->count / run; k++) {
        if (k) index ^= job->pass->basis[run_bits + __builtin_ctz(k)];
        add_products(tile->lines + (size_t)(k ^ k >> 1) * run,
                     (const reals *)((const real *)job->other + 2 * index), run, sum);
    }
    for (int part = 0; part < 2; part++) ((real *)job->sum)[part] = (real)sum[part];
}

QDP_INLINE void run_step(const qdp_tile_job *job, const tile_view *tile, const qdp_step *step) {
    switch (step->kind) {
    case QDP_STEP_START: multiply_out(tile, step); break;
    case QDP_STEP_SCALE: rescale(tile, (real)step->scale); break;
    case QDP_STEP_HADAMARD: hadamard(tile, step->mask); break;
    case QDP_STEP_REAL:
        if (step->stays_real) butterfly(tile, step, ALL_REAL);
        else butterfly(tile, step, REAL_MATRIX);
        break;
    case QDP_STEP_GENERAL: butterfly(tile, step, ALL_COMPLEX); break;
    default: diagonal(tile, step, job->phases);
    }
}

/* A product start is the pass's first step, so only a loaded one has work to do before them. */
QDP_INLINE void start_tile(const qdp_tile_job *job, const tile_view *tile) {
    switch ((qdp_dense_start)job->pass->start) {
    case QDP_START_PRODUCT: break;
    case QDP_START_LOAD: transfer(job, tile, true); break;
    }
}

QDP_INLINE void end_tile(const qdp_tile_job *job, const tile_view *tile) {
    switch ((qdp_dense_end)job->pass->end) {
    case QDP_END_STORE:
        if (job->other) overlap(job, tile);
        else transfer(job, tile, false);
        break;
    case QDP_END_CARRY: transfer(job, tile, false); break;
    }
}

QDP_INLINE void run_tile_body(const qdp_tile_job *job) {
    const tile_view tile = {job->amplitudes, 1U << (job->bits - LANE_BITS), job->record,
                            job->program->items};
    if (job->bad) {
        const reals nans = (real)NAN - (reals){0};
        for (uint32_t i = 0; i < tile.count; i++) tile.lines[i] = (line){nans, nans};
    } else {
        start_tile(job, &tile);
        for (int s = 0; s < job->pass->steps.count; s++)
            run_step(job, &tile, &job->program->steps[job->pass->steps.first + s]);
    }
    end_tile(job, &tile);
}
