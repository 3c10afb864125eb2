/* Chooses the size of a Gram matrix's tiles, and which of them stay in memory. */
#include <inttypes.h>

#include "base/address_space.h"
#include "core/device.h"
#include "engine/gram/passing.h"
#include "engine/gram/tiles.h"

enum { GPU_TILE = 4096, CPU_TILE = 1024, LARGEST_SQUARE = 32768 };
static const double MOST_GPU_PRODUCTS = 0x1p38, MOST_CPU_PRODUCTS = 0x1p36;
/* A chain's tables cost little to keep, so its tiles shrink until each ends within seconds. */
static const double MOST_GPU_CHAIN = 0x1p43;
enum { LEAST_CHAIN_TILE = 32 };
/* With this many numbers, the launches for a tile take about a hundredth of its time. */
static const double MOST_IN_LONG_TILE = 0x1p29;
/* With smaller tiles and more rows of them, most of the time goes to encoding states again. */
enum { SMALL_TILE = 8, MANY_PASSES = 16 };
/* Tiles take this share of the free memory, which leaves room for an encode's scratch and for the
 * pool's rounding. */
static const double USABLE_SHARE = 0.8;
/* On a large GPU, tiles take all the free memory but an encode's scratch and these bytes. */
static const double SPARE_GPU_BYTES = 2.0 * (1 << 30);
/* The host's memory serves other programs too, so less of it goes to saving encodes. */
static const double HOST_SHARE_FOR_KEEPING = 0.5;
/* Tiles of ample bytes do not shrink below this many rows, unless they must. */
enum { AMPLE_TILE = 256 };
/* To keep the second set, tiles may shrink to this many rows, or by half if that is fewer. */
enum { LEAST_KEEPING_TILE = 64 };
/* A small set is read again for each tile of a large one. On a GPU that costs little once a tile
 * has this many rows for each of the small set's. */
enum { AMPLE_ROWS_A_ROW = 32 };

/* On the CPU, a large set passes by a small one in tiles that are still in the cache when they are
 * used. Each thread takes this many bytes of them, and this many rows for each of the small set. */
static const double CACHED_BYTES = 1 << 20;
enum { CACHED_ROWS_A_ROW = 4 };

/* Rows that are elsewhere, or not compact, are also copied to the device. */
static double set_bytes(const qdp_tiles *tiles, const qdp_buffer *set, bool kept) {
    const int64_t rows = qdp_buffer_layout(set)->shape.dims[0];
    const bool in_place =
        qdp_buffer_layout(set)->device == tiles->device && qdp_buffer_is_compact(set);
    const double copy = in_place ? 0 : (double)qdp_buffer_nbytes(set) / fmax(1, (double)rows);
    const double operand = tiles->overlaps.method->row_bytes(&tiles->overlaps, set);
    const double in_tile = (double)qdp_least(tiles->tile, rows);
    /* The summaries of both sets have one pitch, and so always take a whole tile. */
    const double least =
        tiles->overlaps.method == &qdp_by_summaries ? (double)tiles->tile : in_tile;
    return in_tile * copy + fmax(least, kept ? (double)rows : 0) * operand;
}

double qdp_tiles_bytes(const qdp_tiles *tiles) {
    const bool one_set = tiles->symmetric && (tiles->keeps_columns || tiles->tile >= tiles->rows);
    return (one_set ? 0 : set_bytes(tiles, tiles->sets[0].rows, false)) +
           set_bytes(tiles, tiles->sets[1].rows, tiles->keeps_columns) +
           tiles->overlaps.method->scratch_bytes(&tiles->overlaps,
                                                 qdp_least(tiles->tile, tiles->rows),
                                                 qdp_least(tiles->tile, tiles->columns));
}

/* A job chooses its tiles before it measures the Bloch vectors of the projected kernel. */
static double vectors_to_come(const qdp_tiles *tiles) {
    if (tiles->options.kernel != QDP_PROJECTED_KERNEL || tiles->projected) return 0;
    const int64_t rows = tiles->columns + (tiles->same_set ? 0 : tiles->rows);
    return (double)rows * (double)tiles->overlaps.summary.length *
           (double)qdp_dtype_size(tiles->dtype);
}

static double bytes_with(const qdp_tiles *tiles, int strips) {
    const double strip_row = (double)tiles->columns * (double)qdp_dtype_size(tiles->dtype);
    return qdp_tiles_bytes(tiles) + vectors_to_come(tiles) +
           strips * (double)tiles->tile * strip_row;
}

/* Threads and libraries take part of a limit, so the user cannot foresee what is left for states.
 */
static void warn_of_small_tiles(const qdp_tiles *tiles, double free_bytes) {
    const int64_t passes = qdp_least(tiles->rows, tiles->columns) / tiles->tile;
    if (tiles->overlaps.method != &qdp_by_encoded_states || qdp_is_gpu(tiles->device) ||
        passes < MANY_PASSES || tiles->tile >= SMALL_TILE ||
        (double)qdp_address_space_left() > 2 * free_bytes)
        return;
    qdp_warn("the process's limit leaves %s for states, so the Gram matrix is computed in tiles of "
             "%" PRId64 " x %" PRId64 ", which is slow: raise `ulimit -v` or `ulimit -d`",
             qdp_format_size(free_bytes).text, tiles->tile, tiles->tile);
}

static int64_t cached_tile(const qdp_tiles *tiles, int64_t tile) {
    const qdp_overlaps *overlaps = &tiles->overlaps;
    const int threads = qdp_device_traits(tiles->device)->processors;
    const double row_bytes = overlaps->method->row_bytes(overlaps, tiles->sets[1].rows);
    const int64_t fewer = qdp_most(1, qdp_least(tiles->rows, tiles->columns));
    while (tile / 2 / threads >= CACHED_ROWS_A_ROW * fewer &&
           (double)tile * row_bytes > CACHED_BYTES * threads)
        tile /= 2;
    return tile;
}

/* A matrix that stays in memory takes larger tiles where the states are short, or one set is. A
 * tile should still end within seconds, since Ctrl-C cannot stop it. */
static int64_t largest_tile(const qdp_tiles *tiles, int strips) {
    const qdp_overlaps *overlaps = &tiles->overlaps;
    const bool gpu = qdp_is_gpu(tiles->device);
    const double depth = qdp_overlap_depth(overlaps);
    const double most = gpu ? MOST_GPU_PRODUCTS : MOST_CPU_PRODUCTS;
    const int64_t fewer = qdp_least(tiles->rows, tiles->columns);
    int64_t square = gpu ? GPU_TILE : CPU_TILE;
    while (!strips && square < LARGEST_SQUARE && 4 * (double)(square * square) * depth <= most)
        square *= 2;
    while (square > LEAST_CHAIN_TILE &&
           (double)(square * square) * overlaps->chain_cost > (gpu ? MOST_GPU_CHAIN : most))
        square /= 2;
    const double row_numbers =
        overlaps->method == &qdp_by_chain ? (double)qdp_table_numbers(&overlaps->sweep) : depth;
    int64_t tile = square;
    while (!strips && gpu && tile < QDP_LONGEST_TILE && fewer <= square * square / tile / 2 &&
           2 * (double)tile * row_numbers <= MOST_IN_LONG_TILE)
        tile *= 2;
    while (tile > 1 && tile / 2 >= qdp_most(tiles->rows, tiles->columns)) tile /= 2;
    while (tiles->rows_done % tile) tile /= 2;
    return strips || gpu ? tile : cached_tile(tiles, tile);
}

/* The smallest tile that costs no speed when the smaller set has `fewer` rows. */
static int64_t least_passing_tile(const qdp_tiles *tiles, int64_t fewer) {
    if (!qdp_is_gpu(tiles->device) || tiles->overlaps.inner.method == QDP_INNER_UNWRITTEN)
        return qdp_most(fewer, 1);
    const int64_t ample = qdp_least(AMPLE_ROWS_A_ROW * qdp_most(fewer, 1), (int64_t)2 * AMPLE_TILE);
    return qdp_most(fewer, ample);
}

/* Looks for tiles with which no operand is made twice. If one set fits a tile, the other passes by
 * it a tile at a time. Otherwise the second set is kept whole. */
static bool fit_once(qdp_tiles *tiles, int strips, double usable) {
    const int64_t fewer = qdp_least(tiles->rows, tiles->columns);
    for (;; tiles->tile /= 2) {
        tiles->keeps_columns = tiles->overlaps.encoder && fewer > tiles->tile;
        const double bytes = bytes_with(tiles, strips);
        if (bytes > QDP_AMPLE_TILE_BYTES && tiles->tile / 2 >= least_passing_tile(tiles, fewer))
            continue;
        if (bytes <= usable) return true;
        if (tiles->tile <= AMPLE_TILE) return false;
    }
}

static void fit_two_tiles(qdp_tiles *tiles, int strips, double usable) {
    tiles->keeps_columns = false;
    for (; tiles->tile > 1; tiles->tile /= 2) {
        const double bytes = bytes_with(tiles, strips);
        if (bytes <= usable && (bytes <= QDP_AMPLE_TILE_BYTES || tiles->tile <= AMPLE_TILE)) break;
    }
}

/* Where two tiles would encode states again, somewhat smaller ones may leave room for the whole
 * second set. */
static void keep_columns_instead(qdp_tiles *tiles, int strips, double usable) {
    const int64_t tile = tiles->tile, least = qdp_most(1, qdp_least(tile / 2, LEAST_KEEPING_TILE));
    if (!tiles->overlaps.encoder || qdp_least(tiles->rows, tiles->columns) <= tile) return;
    for (tiles->keeps_columns = true; tiles->tile >= least; tiles->tile /= 2)
        if (bytes_with(tiles, strips) <= usable) return;
    tiles->keeps_columns = false;
    tiles->tile = tile;
}

static double bytes_on_its_streams(const qdp_tiles *tiles) {
    const qdp_buffer *set = tiles->sets[qdp_tiles_larger_set(tiles)].rows;
    return qdp_tiles_bytes(tiles) + (tiles->two_streams ? set_bytes(tiles, set, false) : 0);
}

static bool fit_passing(qdp_tiles *tiles, double usable) {
    tiles->tile = tiles->passing.tile;
    tiles->two_streams = tiles->passing.two_streams;
    tiles->keeps_columns = false;
    if (bytes_on_its_streams(tiles) <= usable) return true;
    tiles->two_streams = false;
    return false;
}

static double encode_scratch(const qdp_tiles *tiles) {
    const qdp_overlaps *overlaps = &tiles->overlaps;
    if (overlaps->method != &qdp_by_encoded_states) return 0;
    const int64_t rows = qdp_least(tiles->tile, qdp_most(tiles->rows, tiles->columns));
    return qdp_encoder_estimate(overlaps->encoder, rows, overlaps->width, QDP_FLOAT64)
        .scratch_bytes;
}

static double usable_bytes(const qdp_tiles *tiles, double free_bytes) {
    const double share = USABLE_SHARE * free_bytes;
    if (!qdp_is_gpu(tiles->device) || tiles->overlaps.method != &qdp_by_encoded_states ||
        isinf(free_bytes))
        return share;
    return fmax(share, free_bytes - encode_scratch(tiles) - SPARE_GPU_BYTES);
}

static void fit_in(qdp_tiles *tiles, int strips, double free_bytes) {
    const double usable = usable_bytes(tiles, free_bytes);
    const double for_keeping =
        qdp_is_gpu(tiles->device) ? usable : HOST_SHARE_FOR_KEEPING * free_bytes;
    if (!strips && tiles->passing.tile && fit_passing(tiles, for_keeping)) return;
    const int64_t largest = tiles->tile = largest_tile(tiles, strips);
    if (fit_once(tiles, strips, for_keeping)) return;
    tiles->tile = largest;
    fit_two_tiles(tiles, strips, usable);
    keep_columns_instead(tiles, strips, for_keeping);
    warn_of_small_tiles(tiles, free_bytes);
}

/* Asking for the free memory is slow, and needless if the pool can spare the best tiles. */
void qdp_tiles_fit(qdp_tiles *tiles, int strips) {
    fit_in(tiles, strips, INFINITY);
    const double best = bytes_on_its_streams(tiles);
    const double free_bytes =
        qdp_free_bytes_for(tiles->device, strips ? INFINITY : best + encode_scratch(tiles));
    if (isfinite(free_bytes)) fit_in(tiles, strips, free_bytes);
}
