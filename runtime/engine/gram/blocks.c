#include "engine/gram/blocks.h"

enum {
    TINY_SIDE = 16,
    SMALL_SIDE = 32,
    /* Memory bounds the products with a set of a few rows. Blocks that share those rows drift apart
     * in a long part, and then read them from memory again. */
    FEW_ROWS_PART = 4096,
    /* A block's start and end, and the traffic of a part's sums, take about as long as the products
     * of this many amplitudes. */
    BLOCK_COST = 32,
    PART_COST = 96,
    MOST_TRIES = 8,
    ENOUGH_WAVES = 30, /* further parts would take much memory, and gain little */
};

typedef struct {
    qdp_block_shape shape;
    int resident; /* the blocks that share a multiprocessor */
    double cost;  /* the time for an entry, as a multiple of the largest block's */
} block_kind;

/* The largest comes first. Sums in double precision take twice the registers. */
static const block_kind for_single[] = {
    {{128, 128}, 1, 1}, {{64, 64}, 3, 1.52}, {{32, 32}, 4, 2.31}};
static const block_kind for_double[] = {{{64, 64}, 2, 1},
                                        {{64, 48}, 2, 1.04},
                                        {{96, 32}, 2, 1.1},
                                        {{64, 32}, 2, 1.13},
                                        {{32, 32}, 2, 1.4}};
/* These are for a set of a few states, and have no rivals. */
static const block_kind tiny = {{16, 16}, 4, 1}, small = {{32, 32}, 2, 1}, tall = {{64, 32}, 2, 1};

static int64_t blocks_of(const qdp_products *p, qdp_block_shape block) {
    const int64_t down = qdp_parts_of(p->rows, block.rows);
    return p->triangle ? down * (down + 1) / 2 : down * qdp_parts_of(p->columns, block.columns);
}

/* The time in which a wave of blocks fills the card and takes one amplitude of each state. */
static double wave_time(const block_kind *kind) {
    return kind->cost * kind->resident * kind->shape.rows * kind->shape.columns;
}

static qdp_cut cut_with(const qdp_products *p, const block_kind *kind, int64_t part_length,
                        const qdp_traits *traits) {
    const int64_t parts = qdp_parts_of(p->length, part_length);
    const int64_t waves = qdp_parts_of(blocks_of(p, kind->shape) * parts,
                                       (int64_t)kind->resident * traits->processors);
    const int64_t each = part_length + BLOCK_COST + (parts > 1 ? PART_COST : 0);
    return (qdp_cut){kind->shape, part_length, (double)waves * (double)each * wave_time(kind)};
}

/* More parts fill the card more evenly, and each one costs a little. This tries the fewest, and
 * then the most that fit each number of waves. */
static qdp_cut best_parts(const qdp_products *p, const block_kind *kind, const qdp_traits *traits) {
    if (p->part_length) return cut_with(p, kind, p->part_length, traits);
    const int64_t blocks = blocks_of(p, kind->shape);
    const int64_t at_once = (int64_t)kind->resident * traits->processors;
    const bool few = qdp_least(p->rows, p->columns) <= SMALL_SIDE && blocks > 1;
    int64_t parts = qdp_parts_of(p->length, few ? FEW_ROWS_PART : QDP_LONGEST_PART);
    qdp_cut best = {.time = INFINITY};
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        const int64_t each = qdp_whole_stages(qdp_parts_of(p->length, parts));
        const qdp_cut cut = cut_with(p, kind, each, traits);
        if (cut.time < best.time) best = cut;
        if (each == QDP_LONGEST_STAGE || blocks * parts > ENOUGH_WAVES * at_once) break;
        parts = qdp_parts_of(blocks * (parts + 1), at_once) * at_once / blocks;
    }
    return best;
}

/* Large blocks are faster for each entry. Small ones waste less on states that do not exist, and
 * are easier to share out. */
qdp_cut qdp_cut_products(const qdp_products *p, const qdp_traits *traits) {
    const bool wide = p->dtype == QDP_COMPLEX128, is_long = p->length >= QDP_LEAST_LONG_LENGTH;
    if (wide && is_long && p->rows > TINY_SIDE && p->columns <= QDP_FEW_COLUMNS)
        return best_parts(p, p->rows > SMALL_SIDE ? &tall : &small, traits);
    if (qdp_least(p->rows, p->columns) <= TINY_SIDE) return best_parts(p, &tiny, traits);
    const block_kind *kinds = wide ? for_double : for_single;
    const size_t count = (wide ? sizeof for_double : sizeof for_single) / sizeof *kinds;
    qdp_cut best = {.time = INFINITY};
    for (const block_kind *kind = kinds; kind < kinds + count; kind++) {
        if (!is_long && kind->shape.rows >= kinds->shape.rows) continue;
        if (p->triangle && kind->shape.rows != kind->shape.columns) continue;
        const qdp_cut cut = best_parts(p, kind, traits);
        if (cut.time < best.time) best = cut;
    }
    return best;
}

/* Only double precision has blocks that are not square. */
bool qdp_orient_products(qdp_products *p, const qdp_traits *traits) {
    if (p->dtype != QDP_COMPLEX128 || p->triangle) return false;
    qdp_products other = *p;
    other.rows = p->columns, other.columns = p->rows;
    const bool transposes =
        qdp_least(p->rows, p->columns) <= QDP_FEW_COLUMNS
            ? p->rows < p->columns
            : qdp_cut_products(&other, traits).time < qdp_cut_products(p, traits).time;
    if (transposes) *p = other;
    return transposes;
}
