/* qdp_sum_inner_block for one type and one width of vector. inner_block.c includes this file
 * several times, and defines `real`, LANES, EACH_LANE, REGISTERS, TARGET and NAMED before each. */

#define vector NAMED(vector)
typedef real vector __attribute__((vector_size(LANES * sizeof(real)), aligned(4), may_alias));

/* A tile of sums stays in registers. Packed, it has this many rows and up to three vectors of
 * columns. In place, it has two rows and this many columns. */
#define TILE_ROWS (LANES < REGISTERS / 4 ? LANES : REGISTERS / 4)
#define DOT_COLUMNS (REGISTERS / 8)

#define EVENS(a, b) __builtin_shufflevector(a, b, EACH_LANE(EVEN_LANE))
#define ODDS(a, b) __builtin_shufflevector(a, b, EACH_LANE(ODD_LANE))

/* ---- Packed ---- */

/* Reads a vector of each of `count` states, and transposes them. Missing numbers are zero. */
TARGET QDP_INLINE void NAMED(load_transposed)(const real *from, int64_t pitch, int64_t count,
                                              vector v[LANES]) {
    if (count >= LANES && 2 * pitch >= LANES) {
        UNROLLED for (int64_t i = 0; i < LANES; i++) v[i] = *(const vector *)(from + 2 * i * pitch);
    } else {
        real padded[LANES][LANES] = {{0}};
        for (int64_t i = 0; i < qdp_least(count, LANES); i++)
            memcpy(padded[i], from + 2 * i * pitch,
                   sizeof(real) * (size_t)qdp_least(2 * pitch, LANES));
        UNROLLED for (int64_t i = 0; i < LANES; i++) v[i] = *(const vector *)padded[i];
    }
    UNROLLED for (int64_t round = 1; round < LANES; round *= 2) {
        vector next[LANES];
        UNROLLED for (int64_t i = 0; i < LANES / 2; i++) {
            next[i] = EVENS(v[2 * i], v[2 * i + 1]);
            next[i + LANES / 2] = ODDS(v[2 * i], v[2 * i + 1]);
        }
        UNROLLED for (int64_t i = 0; i < LANES; i++) v[i] = next[i];
    }
}

/* A panel has a lane for each of LANES states. It holds `length` real parts, then the imaginary
 * parts, and then the real parts plus `sign` times the imaginary ones. */
TARGET static void NAMED(pack)(const real *from, int64_t pitch, int64_t count, int64_t length,
                               real sign, vector *panels) {
    for (int64_t top = 0; top < count; top += LANES, panels += 3 * length) {
        for (int64_t first = 0; first < length; first += LANES / 2) {
            vector v[LANES];
            NAMED(load_transposed)(from + 2 * (top * pitch + first), pitch, count - top, v);
            UNROLLED for (int64_t k = 0; k < LANES / 2; k++) {
                if (first + k >= length) break;
                panels[first + k] = v[2 * k];
                panels[length + first + k] = v[2 * k + 1];
                panels[2 * length + first + k] = v[2 * k] + sign * v[2 * k + 1];
            }
        }
    }
}

/* Adds `count` terms of one real product to a tile, whose rows are lanes of the panel `a` and whose
 * columns are `wide` panels. */
TARGET QDP_INLINE void NAMED(multiply)(const real *a, const vector *b, int64_t panel, int64_t count,
                                       int64_t wide, bool add, vector (*tile)[3]) {
    vector sums[TILE_ROWS][3];
    UNROLLED for (int64_t i = 0; i < TILE_ROWS; i++) UNROLLED for (int64_t j = 0; j < wide; j++)
        sums[i][j] = (vector){0};
    for (int64_t k = 0; k < count; k++) {
        UNROLLED for (int64_t i = 0; i < TILE_ROWS; i++) UNROLLED for (int64_t j = 0; j < wide; j++)
            sums[i][j] += a[k * LANES + i] * b[panel * j + k];
    }
    UNROLLED for (int64_t i = 0; i < TILE_ROWS; i++) UNROLLED for (int64_t j = 0; j < wide; j++) {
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
            for (int64_t i = 0; i < rows; i += TILE_ROWS)
                NAMED(multiply)((const real *)(a + i / LANES * 3 * length + first) + i % LANES,
                                b + first, 3 * length, count, wide, run > 0, &parts[part][i]);
        }
    }
    for (int64_t i = 0; i < rows; i++, at += block->sum_pitch)
        NAMED(combine)((const real *)parts[0][i], (const real *)parts[1][i],
                       (const real *)parts[2][i], wide * LANES, block->is_real, add, block->re + at,
                       block->im + at);
}

TARGET static void NAMED(sum_packed)(const qdp_inner_block *block) {
    for (int64_t first = 0; first < block->length; first += QDP_PACKED_LENGTH) {
        const int64_t length = qdp_least(QDP_PACKED_LENGTH, block->length - first);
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

/* Read as real vectors, Re<a|b> is the dot product of a and b. For Im<a|b>, the two parts of each
 * amplitude of `a` change places, and every other lane of the sum changes its sign. */
TARGET QDP_INLINE void NAMED(dot_tile)(const qdp_inner_block *block, int64_t top, int64_t left,
                                       int64_t first, int64_t high, int64_t wide) {
    const real *a = (const real *)block->a + 2 * top * block->pitch;
    const real *b = (const real *)block->b + 2 * left * block->pitch;
    const int64_t end = qdp_least(2 * block->length, first + RUN_LENGTH * LANES);
    vector sums[4 * DOT_COLUMNS];
    const int64_t count = 2 * high * wide;
    UNROLLED for (int64_t s = 0; s < count; s++) sums[s] = (vector){0};
    for (int64_t k = first; k < end; k += LANES) {
        UNROLLED for (int64_t i = 0; i < high; i++) {
            const vector x = *(const vector *)(a + 2 * i * block->pitch + k);
            const vector swapped = __builtin_shufflevector(x, x, EACH_LANE(OTHER_PART));
            UNROLLED for (int64_t j = 0; j < wide; j++) {
                const vector y = *(const vector *)(b + 2 * j * block->pitch + k);
                sums[2 * (i * wide + j)] += x * y;
                sums[2 * (i * wide + j) + 1] += swapped * y;
            }
        }
    }
    UNROLLED for (int64_t s = 1; s < count; s += 2) sums[s] *= (vector){EACH_LANE(LANE_SIGN)};
    /* Each round adds neighbouring lanes, so that lane s ends up with the total of vector s. */
    UNROLLED for (int64_t step = 1; step < LANES; step *= 2) {
        UNROLLED for (int64_t s = 0; s * step < count; s += 2) {
            const vector x = sums[s], y = sums[(s + 1) * step < count ? s + 1 : s];
            sums[s / 2] = EVENS(x, y) + ODDS(x, y);
        }
    }
    UNROLLED for (int64_t s = 0; s < count; s++) {
        const int64_t at = (top + s / 2 / wide) * block->sum_pitch + left + s / 2 % wide;
        double *sum = s % 2 ? block->im + at : block->re + at;
        *sum = (first ? *sum : 0) + sums[s / LANES][s % LANES];
    }
}

TARGET QDP_INLINE void NAMED(dot_rows)(const qdp_inner_block *block, int64_t left, int64_t first,
                                       int64_t wide) {
    const int64_t end = qdp_least(block->rows, left + wide - block->diagonal);
    int64_t top = 0;
    for (; top + 2 <= end; top += 2) NAMED(dot_tile)(block, top, left, first, 2, wide);
    if (top < end) NAMED(dot_tile)(block, top, left, first, 1, wide);
}

TARGET static void NAMED(sum_in_place)(const qdp_inner_block *block) {
    for (int64_t first = 0; first < 2 * block->length; first += RUN_LENGTH * LANES) {
        int64_t left = 0;
        for (; left + DOT_COLUMNS <= block->columns; left += DOT_COLUMNS)
            NAMED(dot_rows)(block, left, first, DOT_COLUMNS);
        for (; left < block->columns; left++) NAMED(dot_rows)(block, left, first, 1);
    }
}

static void NAMED(sum_block)(const qdp_inner_block *block) {
    if (block->packed) NAMED(sum_packed)(block);
    else NAMED(sum_in_place)(block);
}

#undef vector
#undef real
#undef LANES
#undef EACH_LANE
#undef NAMED
