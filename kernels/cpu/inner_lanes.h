/* qdp_sum_inner_block for one type and one width of vector. inner_block.c includes this file
 * several times, and defines `real`, LANES, EACH_LANE, EACH_PIECE_LANE, REGISTERS, TARGET and NAMED
 * before each. */

#define vector NAMED(vector)
typedef real vector __attribute__((vector_size(LANES * sizeof(real)), aligned(4), may_alias));

/* A tile of sums stays in registers. Packed, it has this many rows and up to three vectors of
 * columns. In place, it has two rows and this many columns, or one row and twice as many. */
#define TILE_ROWS (LANES < REGISTERS / 4 ? LANES : REGISTERS / 4)
#define DOT_COLUMNS (REGISTERS / INT64_C(8))

/* Shuffles are cheap only within 16 bytes, so they work on pieces of a vector of that size. */
#define piece NAMED(piece)
typedef real piece __attribute__((vector_size(16), aligned(4), may_alias));
#define PIECE_LANES ((int64_t)(sizeof(piece) / sizeof(real)))
#define EVENS(a, b) __builtin_shufflevector(a, b, EACH_PIECE_LANE(EVEN_LANE))
#define ODDS(a, b) __builtin_shufflevector(a, b, EACH_PIECE_LANE(ODD_LANE))

/* ---- Packed ---- */

/* Packs one piece of each of PIECE_LANES states, which is one or two amplitudes. */
TARGET QDP_INLINE void NAMED(pack_pieces)(const real *const states[], int64_t first, int64_t length,
                                          real sign, real *panel) {
    piece v[PIECE_LANES];
    UNROLLED for (int64_t i = 0; i < PIECE_LANES; i++) v[i] =
        *(const piece *)(states[i] + 2 * first);
    UNROLLED for (int64_t round = 1; round < PIECE_LANES; round *= 2) {
        piece next[PIECE_LANES];
        UNROLLED for (int64_t i = 0; i < PIECE_LANES / 2; i++) {
            next[i] = EVENS(v[2 * i], v[2 * i + 1]);
            next[i + PIECE_LANES / 2] = ODDS(v[2 * i], v[2 * i + 1]);
        }
        UNROLLED for (int64_t i = 0; i < PIECE_LANES; i++) v[i] = next[i];
    }
    UNROLLED for (int64_t k = 0; k < PIECE_LANES / 2; k++) {
        real *to = panel + (first + k) * LANES;
        *(piece *)to = v[2 * k];
        *(piece *)(to + length * LANES) = v[2 * k + 1];
        *(piece *)(to + 2 * length * LANES) = v[2 * k] + sign * v[2 * k + 1];
    }
}

/* A panel has a lane for each of LANES states. It holds `length` real parts, then the imaginary
 * parts, and then the real parts plus `sign` times the imaginary ones. Spare lanes repeat the last
 * state. */
TARGET static void NAMED(pack)(const real *from, int64_t pitch, int64_t count, int64_t length,
                               real sign, vector *panels) {
    for (int64_t top = 0; top < count; top += LANES, panels += 3 * length) {
        for (int64_t start = 0; start < length; start += PACKED_AT_ONCE) {
            const int64_t end = qdp_least(length, start + PACKED_AT_ONCE);
            for (int64_t lane = 0; lane < LANES; lane += PIECE_LANES) {
                const real *states[PIECE_LANES];
                UNROLLED for (int64_t i = 0; i < PIECE_LANES; i++) states[i] =
                    from + 2 * qdp_least(top + lane + i, count - 1) * pitch;
                for (int64_t first = start; first < end; first += PIECE_LANES / 2)
                    NAMED(pack_pieces)(states, first, length, sign, (real *)panels + lane);
            }
        }
    }
}

/* Adds `count` terms of one real product to a tile, whose `high` rows are lanes of the panel `a`
 * and whose columns are `wide` panels. */
TARGET QDP_INLINE void NAMED(multiply)(const real *a, const vector *b, int64_t panel, int64_t count,
                                       int64_t high, int64_t wide, bool add, vector (*tile)[3]) {
    vector sums[TILE_ROWS][3];
    UNROLLED for (int64_t i = 0; i < high; i++) UNROLLED for (int64_t j = 0; j < wide; j++)
        sums[i][j] = (vector){0};
    for (int64_t k = 0; k < count; k++) {
        UNROLLED for (int64_t i = 0; i < high; i++) UNROLLED for (int64_t j = 0; j < wide; j++)
            sums[i][j] += a[k * LANES + i] * b[panel * j + k];
    }
    UNROLLED for (int64_t i = 0; i < high; i++) UNROLLED for (int64_t j = 0; j < wide; j++) {
        if (add) tile[i][j] += sums[i][j];
        else tile[i][j] = sums[i][j];
    }
}

/* Three real products give a complex one, by Gauss's trick. */
TARGET QDP_INLINE void NAMED(combine)(const real *p, const real *q, const real *s, int64_t count,
                                      bool is_real, bool add, double *restrict re,
                                      double *restrict im) {
    if (is_real && add) {
        for (int64_t j = 0; j < count; j++) re[j] += p[j];
    } else if (is_real) {
        for (int64_t j = 0; j < count; j++) re[j] = p[j], im[j] = 0;
    } else if (add) {
        for (int64_t j = 0; j < count; j++) re[j] += p[j] + q[j], im[j] += p[j] - q[j] - s[j];
    } else {
        for (int64_t j = 0; j < count; j++) re[j] = p[j] + q[j], im[j] = p[j] - q[j] - s[j];
    }
}

/* A group of rows takes one run of the columns after another, while that is in the first cache. */
TARGET QDP_INLINE void NAMED(sum_group)(const qdp_inner_block *block, const vector *a, int64_t rows,
                                        const vector *b, int64_t length, int64_t wide, int64_t at,
                                        bool add) {
    vector parts[3][GROUP_ROWS][3];
    for (int64_t part = 0; part < (block->is_real ? 1 : 3); part++) {
        for (int64_t run = 0; run < length; run += RUN_LENGTH) {
            const int64_t first = part * length + run, count = qdp_least(RUN_LENGTH, length - run);
            for (int64_t i = 0; i < rows; i += TILE_ROWS) {
                const real *lanes = (const real *)(a + i / LANES * 3 * length + first) + i % LANES;
                if (rows - i > TILE_ROWS / 2)
                    NAMED(multiply)(lanes, b + first, 3 * length, count, TILE_ROWS, wide, run > 0,
                                    &parts[part][i]);
                else
                    NAMED(multiply)(lanes, b + first, 3 * length, count, TILE_ROWS / 2, wide,
                                    run > 0, &parts[part][i]);
            }
        }
    }
    for (int64_t i = 0; i < rows; i++, at += block->sum_pitch)
        NAMED(combine)((const real *)parts[0][i], (const real *)parts[1][i],
                       (const real *)parts[2][i], wide * LANES, block->is_real, add, block->re + at,
                       block->im + at);
}

TARGET static void NAMED(sum_packed)(const qdp_inner_block *block) {
    for (int64_t first = 0; first < block->length; first += QDP_PACKED_LENGTH) {
        /* An odd length takes one of the zeros after it, to fill a piece. */
        const int64_t length =
            qdp_least(QDP_PACKED_LENGTH, block->length + block->length % 2 - first);
        vector *columns = block->packed, *rows = columns + 3 * (3 * length);
        NAMED(pack)((const real *)block->a + 2 * first, block->pitch, block->rows, length, 1, rows);
        for (int64_t left = 0; left < block->columns; left += 3 * LANES) {
            const int64_t count = qdp_least(3 * LANES, block->columns - left);
            const int64_t end = qdp_least(block->rows, left + count - block->diagonal);
            if (end <= 0) continue;
            NAMED(pack)((const real *)block->b + 2 * (left * block->pitch + first), block->pitch,
                        count, length, -1, columns);
            for (int64_t top = 0; top < end; top += GROUP_ROWS) {
                const vector *a = rows + top / LANES * 3 * length;
                const int64_t high = qdp_least(GROUP_ROWS, end - top),
                              at = top * block->sum_pitch + left;
                if (count > 2 * LANES)
                    NAMED(sum_group)(block, a, high, columns, length, 3, at, first > 0);
                else if (count > LANES)
                    NAMED(sum_group)(block, a, high, columns, length, 2, at, first > 0);
                else NAMED(sum_group)(block, a, high, columns, length, 1, at, first > 0);
            }
        }
    }
}

/* ---- In place ---- */

/* Adds up the lanes of each of `count` vectors. A round adds neighbouring lanes, so that lane s of
 * the pieces ends up with the total of vector s. */
TARGET QDP_INLINE void NAMED(add_lanes)(const vector *sums, int64_t count, piece *totals) {
    UNROLLED for (int64_t s = 0; s < count; s++) {
        totals[s] = ((const piece *)&sums[s])[0];
        UNROLLED for (int64_t p = 1; p < LANES / PIECE_LANES; p++) totals[s] +=
            ((const piece *)&sums[s])[p];
    }
    UNROLLED for (int64_t step = 1; step < PIECE_LANES; step *= 2) {
        UNROLLED for (int64_t s = 0; s * step < count; s += 2) {
            const piece x = totals[s], y = totals[(s + 1) * step < count ? s + 1 : s];
            totals[s / 2] = EVENS(x, y) + ODDS(x, y);
        }
    }
}

/* Read as real vectors, Re<a|b> is the dot product of a and b. For Im<a|b>, the two parts of each
 * amplitude of `a` change places, and every other lane of the sum changes its sign. */
TARGET QDP_INLINE void NAMED(dot_tile)(const qdp_inner_block *block, int64_t top, int64_t left,
                                       int64_t first, int64_t high, int64_t wide) {
    const real *a = (const real *)block->a + 2 * top * block->pitch;
    const real *b = (const real *)block->b + 2 * left * block->pitch;
    const int64_t end = qdp_least(2 * block->length, first + RUN_LENGTH * LANES);
    const int64_t count = high * wide;
    vector sums[4 * DOT_COLUMNS]; /* the real parts, and then the imaginary ones */
    UNROLLED for (int64_t s = 0; s < 2 * count; s++) sums[s] = (vector){0};
    _Pragma("GCC unroll 2") for (int64_t k = first; k < end; k += LANES) {
        UNROLLED for (int64_t i = 0; i < high; i++) {
            const vector x = *(const vector *)(a + 2 * i * block->pitch + k);
            const vector swapped = __builtin_shufflevector(x, x, EACH_LANE(OTHER_PART));
            UNROLLED for (int64_t j = 0; j < wide; j++) {
                const vector y = *(const vector *)(b + 2 * j * block->pitch + k);
                sums[i * wide + j] += x * y;
                sums[count + i * wide + j] += swapped * y;
            }
        }
    }
    UNROLLED for (int64_t s = count; s < 2 * count; s++) sums[s] *= (vector){EACH_LANE(LANE_SIGN)};
    piece totals[4 * DOT_COLUMNS];
    NAMED(add_lanes)(sums, 2 * count, totals);
    UNROLLED for (int64_t row = 0; row < 2 * high; row++) {
        double *to = (row < high ? block->re : block->im) + (top + row % high) * block->sum_pitch;
        UNROLLED for (int64_t j = 0, s = row * wide; j < wide; j++, s++) to[left + j] =
            (first ? to[left + j] : 0) + totals[s / PIECE_LANES][s % PIECE_LANES];
    }
}

/* Two rows at a time take `wide` columns. An odd row is left to the caller. */
TARGET QDP_INLINE void NAMED(dot_pairs)(const qdp_inner_block *block, int64_t left, int64_t first,
                                        int64_t wide) {
    const int64_t end = qdp_least(block->rows - 1, left + wide - block->diagonal);
    for (int64_t top = 0; top < end; top += 2) NAMED(dot_tile)(block, top, left, first, 2, wide);
}

/* A run of 2 * DOT_COLUMNS columns, or of fewer at the end, with all the rows. */
TARGET QDP_INLINE void NAMED(dot_columns)(const qdp_inner_block *block, int64_t left,
                                          int64_t first) {
    const int64_t end = qdp_least(block->columns, left + 2 * DOT_COLUMNS), last = block->rows - 1;
    int64_t j = left;
    for (; j + DOT_COLUMNS <= end; j += DOT_COLUMNS) NAMED(dot_pairs)(block, j, first, DOT_COLUMNS);
    for (; j < end; j++) NAMED(dot_pairs)(block, j, first, 1);
    if (last % 2 || last + block->diagonal >= end) return;
    if (end - left == 2 * DOT_COLUMNS)
        NAMED(dot_tile)(block, last, left, first, 1, 2 * DOT_COLUMNS);
    else
        for (j = left; j < end; j++) NAMED(dot_tile)(block, last, j, first, 1, 1);
}

TARGET static void NAMED(sum_in_place)(const qdp_inner_block *block) {
    for (int64_t first = 0; first < 2 * block->length; first += RUN_LENGTH * LANES)
        for (int64_t left = 0; left < block->columns; left += 2 * DOT_COLUMNS)
            NAMED(dot_columns)(block, left, first);
}

static void NAMED(sum_block)(const qdp_inner_block *block) {
    if (block->packed) NAMED(sum_packed)(block);
    else NAMED(sum_in_place)(block);
}

#undef vector
#undef piece
#undef real
#undef LANES
#undef EACH_LANE
#undef EACH_PIECE_LANE
#undef NAMED
