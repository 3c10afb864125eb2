#include "engine/gram/passing.h"

/* On two streams, a tile takes far longer than its launches. It has a block's rows, and many for
 * each of the small set's. */
static const double LEAST_TURN_BYTES = 512 << 20;
enum { LEAST_TURN = 64, TURN_ROWS_A_ROW = 16, SOME_TURNS = 4 };
/* On one stream, reading the small set again costs little once a tile has this many rows for each
 * of its own. ROWS_A_ROW saves about 1% more, and is used up to LARGE_TILE_BYTES. */
enum { LEAST_ROWS_A_ROW = 32, ROWS_A_ROW = 128 };
static const double LARGE_TILE_BYTES = 4 * QDP_AMPLE_TILE_BYTES;
/* Shorter states take the usual tiles, since ample memory would hold too many of them. */
enum { LEAST_WIDTH = 1 << 11 };
/* From this length on, one stream has stripes. */
enum { LEAST_STRIPED_WIDTH = 1 << 18 };

/* The most rows whose products gain from running beside an encode. The longer the states and the
 * more the rows, the sooner one stream with stripes is faster. */
static int64_t most_on_two_streams(const qdp_states_shape *shape, const qdp_traits *traits) {
    if (shape->width < LEAST_STRIPED_WIDTH || traits->shared_bytes < QDP_STRIPED_SHARED_BYTES)
        return shape->beside_encode;
    return qdp_least(shape->beside_encode, shape->width == LEAST_STRIPED_WIDTH ? 24 : 8);
}

/* The first encode and the last products run alone, so there should be several tiles, of about the
 * same size. Two full tiles and a short one gain nothing. Products with more than 16 rows are
 * slower on a part of the card, and need more tiles to gain. Returns 0 if one stream is better. */
static int64_t tile_on_two_streams(int64_t fewer, int64_t more, double row_bytes) {
    int64_t tile = LEAST_TURN;
    while ((double)tile * row_bytes < LEAST_TURN_BYTES || tile < TURN_ROWS_A_ROW * fewer) tile *= 2;
    while (2 * tile * SOME_TURNS <= more && tile < QDP_LONGEST_TILE &&
           4 * (double)tile * row_bytes < QDP_AMPLE_TILE_BYTES)
        tile *= 2;
    const int least_turns = fewer > QDP_FEW_COLUMNS / 2 ? SOME_TURNS : 2;
    if (least_turns * tile > more || tile > QDP_LONGEST_TILE ||
        2 * (double)tile * row_bytes > QDP_AMPLE_TILE_BYTES)
        return 0;
    tile = LEAST_TURN * qdp_parts_of(more, LEAST_TURN * qdp_parts_of(more, tile));
    const bool ends_short = more > 2 * tile && 2 * more < 5 * tile;
    return ends_short ? 0 : tile;
}

/* The tiles are equal, and may be an eighth larger than is ample if that saves one. */
static int64_t tile_on_one_stream(int64_t fewer, int64_t more, double row_bytes) {
    const int64_t least =
        qdp_most((int64_t)(QDP_AMPLE_TILE_BYTES / row_bytes), LEAST_ROWS_A_ROW * fewer);
    const int64_t ample =
        qdp_most(least, qdp_least((int64_t)(LARGE_TILE_BYTES / row_bytes), ROWS_A_ROW * fewer));
    return qdp_parts_of(more, qdp_parts_of(more, ample + ample / 8));
}

qdp_passing qdp_plan_passing(const qdp_states_shape *shape, const qdp_whole_matrix *whole,
                             const qdp_traits *traits) {
    const int64_t fewer = qdp_least(whole->rows, whole->columns);
    const int64_t more = qdp_most(whole->rows, whole->columns);
    if (shape->dtype != QDP_COMPLEX128 || !shape->beside_encode || fewer < 2 ||
        fewer > QDP_FEW_COLUMNS)
        return (qdp_passing){0};
    const double row_bytes = (double)qdp_dtype_size(shape->dtype) * (double)shape->width;
    const int64_t turn = fewer <= most_on_two_streams(shape, traits)
                             ? tile_on_two_streams(fewer, more, row_bytes)
                             : 0;
    if (turn) return (qdp_passing){turn, .two_streams = true};
    if (shape->width < LEAST_WIDTH) return (qdp_passing){0};
    return (qdp_passing){.tile = tile_on_one_stream(fewer, more, row_bytes)};
}
