// Measurements of product states on a GPU.
#include "kernels/closed_form.h"

#include "kernels/cuda/each.cuh"

namespace {

__global__ void closed_form_kernel(const __grid_constant__ qdp_closed_form_args args) {
    qdp::for_each(args.draws.rows * qdp_closed_items_a_row(&args),
                  [&](int64_t item) { qdp_closed_item(&args, item); });
}

// A thread summarises a row. It then takes one word of several rows, so that neighbouring threads
// write neighbouring results.
__global__ void __launch_bounds__(QDP_HELD_ROWS)
    held_words_kernel(const __grid_constant__ qdp_held_words_args args) {
    extern __shared__ __attribute__((aligned(16))) char shared[];
    const int64_t first = int64_t{blockIdx.x} * QDP_HELD_ROWS;
    const auto rows = static_cast<int>(min(args.rows.in.rows - first, int64_t{QDP_HELD_ROWS}));
    const auto thread = static_cast<int>(threadIdx.x), count = static_cast<int>(args.words.count);
    qdp_summarise_args summarise = args.rows;
    qdp_closed_form_args words = args.words;
    words.summaries = summarise.out = reinterpret_cast<double *>(shared) - first;
    words.pitch = summarise.pitch = QDP_HELD_ROWS;
    if (thread < rows) qdp_summarise_row(&summarise, first + thread);
    __syncthreads();
    const int at_once = QDP_HELD_ROWS / count, word = thread % count;
    if (thread >= at_once * count) return;
    const int64_t start = words.word_starts[word];
    if (words.word_starts[word + 1] != start + 1 || !qdp_has_vector(&words, words.letters[start])) {
        for (int row = thread / count; row < rows; row += at_once)
            qdp_closed_word(&words, first + row, word);
        return;
    }
    // The first number of a summary is 1, or NaN for a bad row.
    const double *marks = words.summaries + first;
    const double *components = marks + qdp_place_in_summary(&words, words.letters[start]);
    for (int row = thread / count; row < rows; row += at_once)
        qdp_store_real(words.out, words.out_dtype, (first + row) * count + word,
                       marks[row] * qdp_within_one(components[row], 1));
}

} // namespace

qdp_status qdp_cuda_closed_form(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_closed_form_args *>(packed);
    const qdp::Grid grid = qdp::grid_for_each(args.draws.rows * qdp_closed_items_a_row(&args));
    return qdp::launch<closed_form_kernel>(queue, grid, err, args);
}

qdp_status qdp_cuda_held_words(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    const auto &args = *static_cast<const qdp_held_words_args *>(packed);
    const qdp::Grid grid{qdp::blocks_for(args.rows.in.rows, QDP_HELD_ROWS), QDP_HELD_ROWS,
                         sizeof(double) * QDP_HELD_ROWS * args.length};
    return qdp::launch<held_words_kernel>(queue, grid, err, args);
}
