#include "engine/gram/blocks.h"

enum {
    SMALL_SIDE = 32,
    /* Memory bounds the products with a set of a few rows. Blocks that share those rows drift apart
     * in a long part, and then read them from memory again. */
    FEW_ROWS_PART = 4096,
    /* Blocks that shrink at the matrix's edge outrun the others. In a part of this length they
     * still share their states in L2, and the time that they save goes to the next blocks. */
    UNEVEN_PART = 1024,
    /* A block's start and end, and the traffic of a part's sums, take about as long as the products
     * of this many amplitudes. */
    BLOCK_COST = 32,
    PART_COST = 96,
    MOST_TRIES = 8,
    ENOUGH_WAVES = 30, /* further parts would take much memory, and gain little */
};

/* Blocks at the edge skip products. In short parts that saves most of their time. In long parts it
 * costs time, since the blocks drift apart. Both numbers are shares of the skipped time. */
static const double SKIPPING_GAIN = 0.8, SKIPPING_LOSS = 0.4;
static const double UNEVEN_END = 0.3; /* in waves, since the last blocks do not end together */

typedef struct {
    qdp_block_shape shape;
    qdp_block_shape step; /* by which a block at the matrix's edge shrinks */
    int resident;         /* the blocks that share a multiprocessor */
    double cost;          /* the time for an entry, as a multiple of the largest block's */
} block_kind;

/* The largest comes first. Sums in double precision take twice the registers. */
static const block_kind for_single[] = {
    {{128, 128}, {128, 128}, 1, 1},
    {{64, 64}, {64, 64}, 3, 1.52},
    {{32, 32}, {32, 32}, 4, 2.31},
};
static const block_kind for_double[] = {
    {{64, 64}, {32, 16}, 2, 1},    {{64, 48}, {32, 16}, 2, 1.04}, {{96, 32}, {32, 16}, 2, 1.1},
    {{64, 32}, {64, 32}, 2, 1.13}, {{32, 32}, {32, 32}, 2, 1.4},
};
/* These are for a set of a few states, and have no rivals. */
static const block_kind tiny = {{16, 16}, {16, 16}, 4, 1}, small = {{32, 32}, {32, 32}, 2, 1},
                        tall = {{64, 32}, {64, 32}, 2, 1}, taller = {{96, 32}, {32, 16}, 2, 1};

static int64_t blocks_of(const qdp_products *p, qdp_block_shape block) {
    const int64_t down = qdp_parts_of(p->rows, block.rows);
    return p->triangle ? down * (down + 1) / 2 : down * qdp_parts_of(p->columns, block.columns);
}

static double padded_entries(const qdp_products *p, qdp_block_shape unit) {
    return (double)blocks_of(p, unit) * unit.rows * unit.columns;
}

/* A matrix in blocks of one kind. */
typedef struct {
    const block_kind *kind;
    int64_t blocks, at_once;
    double skipped; /* the share of the blocks' products that those at the edge leave out */
} grid;

static grid grid_of(const qdp_products *p, const block_kind *kind, const qdp_traits *traits) {
    return (grid){kind, blocks_of(p, kind->shape), (int64_t)kind->resident * traits->processors,
                  p->triangle ? 0
                              : 1 - padded_entries(p, kind->step) / padded_entries(p, kind->shape)};
}

/* The matrix's time in waves. A wave is as many whole blocks as run at once. */
static double waves_of(const grid *g, int64_t parts, int64_t part_length) {
    const double waves = (double)(g->blocks * parts) / (double)g->at_once;
    if (part_length > UNEVEN_PART) return ceil(waves) * (1 + SKIPPING_LOSS * g->skipped);
    if (g->skipped == 0) return ceil(waves);
    return fmin(ceil(waves), waves * (1 - SKIPPING_GAIN * g->skipped) + UNEVEN_END);
}

static qdp_cut cut_with(const grid *g, int64_t length, int64_t part_length) {
    const block_kind *kind = g->kind;
    const int64_t parts = qdp_parts_of(length, part_length);
    const int64_t each = part_length + BLOCK_COST + (parts > 1 ? PART_COST : 0);
    const double wave = kind->cost * kind->resident * kind->shape.rows * kind->shape.columns;
    return (qdp_cut){kind->shape, part_length,
                     .time = waves_of(g, parts, part_length) * (double)each * wave};
}

static qdp_cut faster(qdp_cut a, qdp_cut b) { return b.time < a.time ? b : a; }

/* More parts fill the card more evenly, and each one costs a little. This tries the fewest, and
 * then the most that fit each number of waves. */
static qdp_cut best_parts(const qdp_products *p, const block_kind *kind, const qdp_traits *traits) {
    const grid g = grid_of(p, kind, traits);
    if (p->part_length) return cut_with(&g, p->length, p->part_length);
    const bool few = qdp_least(p->rows, p->columns) <= SMALL_SIDE && g.blocks > 1;
    int64_t parts = qdp_parts_of(p->length, few ? FEW_ROWS_PART : QDP_LONGEST_PART);
    qdp_cut best = {.time = INFINITY};
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        const int64_t each = qdp_whole_stages(qdp_parts_of(p->length, parts));
        best = faster(best, cut_with(&g, p->length, each));
        if (each == QDP_LONGEST_STAGE || g.blocks * parts > ENOUGH_WAVES * g.at_once) break;
        parts = qdp_parts_of(g.blocks * (parts + 1), g.at_once) * g.at_once / g.blocks;
    }
    /* Short parts are tried only if their sums take at most a quarter of the states' memory. */
    const bool affordable = 4 * p->rows * p->columns <= UNEVEN_PART * (p->rows + p->columns);
    if (g.skipped == 0 || !affordable || p->length <= UNEVEN_PART) return best;
    return faster(best, cut_with(&g, p->length, UNEVEN_PART));
}

/* Each block of rows reads all the columns. Where there are only a few blocks, one fewer saves a
 * noticeable share of the reads. */
static const block_kind *kind_for_few_columns(const qdp_products *p) {
    if (p->rows <= SMALL_SIDE) return &small;
    const int64_t blocks = blocks_of(p, taller.shape);
    return p->columns > QDP_SMALLEST_BLOCK && blocks <= 2 && blocks < blocks_of(p, tall.shape)
               ? &taller
               : &tall;
}

/* Large blocks are faster for each entry. Small ones waste less on states that do not exist, and
 * are easier to share out. */
qdp_cut qdp_cut_products(const qdp_products *p, const qdp_traits *traits) {
    const bool wide = p->dtype == QDP_COMPLEX128, is_long = p->length >= QDP_LEAST_LONG_LENGTH;
    if (wide && is_long && p->rows > QDP_SMALLEST_BLOCK && p->columns <= QDP_FEW_COLUMNS)
        return best_parts(p, kind_for_few_columns(p), traits);
    if (qdp_least(p->rows, p->columns) <= QDP_SMALLEST_BLOCK) return best_parts(p, &tiny, traits);
    const block_kind *kinds = wide ? for_double : for_single;
    const size_t count = (wide ? sizeof for_double : sizeof for_single) / sizeof *kinds;
    qdp_cut best = {.time = INFINITY};
    for (const block_kind *kind = kinds; kind < kinds + count; kind++) {
        if (!is_long && kind->shape.rows >= kinds->shape.rows) continue;
        if (p->triangle && kind->shape.rows != kind->shape.columns) continue;
        best = faster(best, best_parts(p, kind, traits));
    }
    return best;
}

/* Only double precision has blocks that are not square. */
qdp_cut qdp_cut_either_way(const qdp_products *p, const qdp_traits *traits) {
    const bool few = qdp_least(p->rows, p->columns) <= QDP_FEW_COLUMNS;
    if (p->dtype != QDP_COMPLEX128 || p->rows == p->columns || (few && p->rows > p->columns))
        return qdp_cut_products(p, traits);
    qdp_products other = *p;
    other.rows = p->columns, other.columns = p->rows;
    qdp_cut transposed = qdp_cut_products(&other, traits);
    transposed.transposed = true;
    return few ? transposed : faster(qdp_cut_products(p, traits), transposed);
}
