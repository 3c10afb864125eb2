/* A matrix of squared overlaps, computed a tile at a time. */
#pragma once

#include "engine/gram/overlaps.h"

typedef struct {
    qdp_buffer *rows;   /* a view with an axis of rows */
    const char *origin; /* for messages, or NULL */
} qdp_overlap_set;

/* Starts as zeros and its `options`, and ends with qdp_tiles_close whatever happens. */
typedef struct {
    qdp_gram_options options;
    qdp_device *device;
    qdp_stream *stream;
    qdp_dtype dtype; /* of the matrix */
    int64_t rows, columns;
    int64_t tile;      /* rows and columns; set by qdp_tiles_fit */
    int64_t rows_done; /* the rows that a resumed job has written; `tile` must divide them */
    bool same_set;     /* a set is compared with itself, so the matrix has a unit diagonal */
    bool symmetric;    /* only one triangle is computed, and mirrored */
    bool awaited;      /* the call waits for `stream`, and raises bad rows itself */
    bool unchecked;    /* nothing reports bad rows */
    bool by_chain;     /* the chain engine gives its overlaps, or its Bloch vectors */
    /* The rest is private. */
    double slack; /* see qdp_square_args */
    qdp_overlap_set sets[2];
    qdp_overlaps overlaps;
    bool projected;      /* the sets have become their Bloch vectors */
    bool keeps_columns;  /* every tile of the second set is held, so that it is made only once */
    qdp_operand held[2]; /* or else one tile of each set */
    int64_t held_first[2];
    qdp_operand *kept;
    qdp_passing passing;
    bool two_streams;  /* set by qdp_tiles_fit where qdp_tiles_fill_on_two_streams pays */
    qdp_operand spare; /* the tile of the other stream */
    bool shares_card;  /* that stream is about to encode its tile */
} qdp_tiles;

/* Set 0 gives the matrix's rows, and set 1 its columns. */
static inline int qdp_tiles_larger_set(const qdp_tiles *tiles) {
    return tiles->rows < tiles->columns;
}

/* If `y.rows` is NULL, x is compared with itself. The same goes for `b` below. */
qdp_status qdp_tiles_of_data(qdp_tiles *tiles, qdp_encoder *encoder, qdp_overlap_set x,
                             qdp_overlap_set y, qdp_error *err);
qdp_status qdp_tiles_of_states(qdp_tiles *tiles, qdp_buffer *a, qdp_buffer *b, qdp_error *err);
/* For the projected kernel, measures every row. Call it once, before any tile is filled or judged.
 */
qdp_status qdp_tiles_project(qdp_tiles *tiles, qdp_error *err);
/* Chooses tiles that fit the free memory, with room for `strips` rows of them. */
void qdp_tiles_fit(qdp_tiles *tiles, int strips);
/* The bytes that the tiles take at their current size. */
double qdp_tiles_bytes(const qdp_tiles *tiles);
/* Whether the tiles are the CPU's, and each ends too soon to keep Ctrl-C waiting. */
bool qdp_tiles_are_brief(const qdp_tiles *tiles, const qdp_buffer *matrix);
/* Whether all the tiles may be enqueued at once, which Ctrl-C then cannot stop. */
bool qdp_tiles_are_soon_done(const qdp_tiles *tiles);
/* Warns if the fitted tiles will take minutes because the states are long. */
void qdp_tiles_warn_if_slow(const qdp_tiles *tiles);
/* Completes up to a tile's rows from row `first`. `target` holds the matrix's rows from
 * `target_first` on; of a symmetric matrix, those before `first` must be complete. */
qdp_status qdp_tiles_fill(qdp_tiles *tiles, int64_t first, qdp_buffer *target, int64_t target_first,
                          qdp_error *err);
/* Completes the whole matrix, on a stream that is not being captured. */
qdp_status qdp_tiles_fill_on_two_streams(qdp_tiles *tiles, qdp_buffer *matrix, qdp_error *err);
/* Gives the operand of the tile from row `first` of a set, and makes it unless it is held already.
 */
qdp_status qdp_tiles_hold(qdp_tiles *tiles, int set, int64_t first, qdp_buffer **out,
                          qdp_error *err);
/* Writes the tile whose corner is entry (top, left), from the operands of its rows and columns. */
qdp_status qdp_tiles_multiply(const qdp_tiles *tiles, qdp_buffer *const operands[2], int64_t top,
                              int64_t left, qdp_buffer *target, int64_t target_first,
                              qdp_error *err);
/* Warns if most entries are too small for the matrix's dtype. It waits for the device, so it is for
 * calls that wait anyway. `matrix` is the finished one, or NULL. */
qdp_status qdp_tiles_warn_of_underflow(const qdp_tiles *tiles, qdp_buffer *matrix, qdp_error *err);
void qdp_tiles_close(qdp_tiles *tiles);

qdp_status qdp_check_gram_options(const qdp_gram_options *options, qdp_error *err);
/* qdp_gram_with, with bad rows reported as `how` says. */
qdp_status qdp_gram_checked_as(qdp_encoder *encoder, qdp_buffer *x, qdp_buffer *y,
                               const qdp_gram_options *options, const qdp_encode_options *how,
                               qdp_buffer **out, qdp_error *err);
