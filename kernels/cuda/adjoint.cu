// A pass of the adjoint method on a GPU. A block takes a tile of both states, or several short
// rows, through the pass's rounds.
#include "kernels/cuda/adjoint_steps.cuh"
#include "kernels/cuda/l1_prefetch.cuh"
#include "kernels/cuda/launch.cuh"

namespace qdp::adjoint {
namespace {

struct Job {
    const qdp_indices *indices;
    const qdp_round *rounds;
    const qdp_undo_step *steps;
    const qdp_undo_term *terms;
    void *states, *adjoint, *sums;
    const void *source, *records;
    uint64_t pivots;
    int64_t rows;
    int qubits, row_bits, number_bits, thread_bits, part_bits;
    int record_words, sum_count, round_count, step_count;
    unsigned amplitude_bytes;
    bool stores;
};

// What a tile's origin adds to a thread's first index or place.
template <typename T>
__device__ __forceinline__ uint32_t skew(const qdp_round &round, uint64_t origin, const T *steps) {
    uint32_t sum = 0;
#pragma unroll
    for (int j = 0; j < R; j++)
        if (qdp_dot(origin, __ldg(&round.origin_mask[j])))
            sum ^= static_cast<uint32_t>(__ldg(steps + j));
    return sum;
}

// Calls body(i, index, exists). An index counts from the block's first row, and may be padding.
template <typename Body>
__device__ __forceinline__ void each_index(const Job &job, bool last, int64_t first_row,
                                           uint64_t origin, Body body) {
    const qdp_indices &indices = job.indices[last];
    const unsigned thread = thread_index();
    auto first =
        static_cast<uint32_t>(origin ^ indices.of_lane[thread % 32] ^ indices.of_warp[thread / 32]);
    if (job.number_bits)
        first ^= skew(job.rounds[last ? job.round_count - 1 : 0], origin, indices.of_register);
    if (!job.row_bits) {
        walk<R>(first, indices.of_register, [&](int i, uint32_t index) { body(i, index, true); });
        return;
    }
    const int64_t rows = min(job.rows - first_row, int64_t{1} << job.row_bits);
    const auto highest = static_cast<uint32_t>((rows << job.qubits) - 1);
    walk<R>(first, indices.of_register,
            [&](int i, uint32_t index) { body(i, index, index <= highest); });
}

// With a size that it cannot see, the compiler forms an address in one instruction, and not three.
template <typename C>
__device__ __forceinline__ C *address(C *first, uint32_t index, unsigned size) {
    using Byte = std::conditional_t<std::is_const_v<C>, const char, char>;
    return reinterpret_cast<C *>(reinterpret_cast<Byte *>(first) + uint64_t{index} * size);
}

// Where a thread's amplitudes lie in shared memory in one round.
struct Places {
    qdp_round_head head;
    uint32_t first;

    __device__ __forceinline__ Places(const qdp_round &round, uint64_t origin)
        : head(read_whole(round.head)), first(__ldg(&round.lane_place[thread_index() % 32]) ^
                                              __ldg(&round.warp_place[thread_index() / 32])) {
        if (head.flags & QDP_ROUND_SKEWED) first ^= skew(round, origin, round.head.place);
    }

    template <typename C, typename Body>
    __device__ __forceinline__ void each(char *shared, Body body) const {
        walk<R, sizeof(C) == 8 ? 3 : 4>(first, head.place, [&](int i, uint32_t offset) {
            body(i, *reinterpret_cast<C *>(shared + offset),
                 *reinterpret_cast<C *>(shared + offset + QDP_UNDO_LINE_BYTES));
        });
    }
};

// The sector of a step's matrices that this lane of a row asks for, while the sums are taken.
template <typename Real>
__device__ __forceinline__ const Real *own_sector(const Real *words, int lane_bits) {
    constexpr unsigned a_sector = 32 / sizeof(Real);
    return words + min(thread_index() % (1U << lane_bits) * a_sector, QDP_UNDO_WORDS - 1U);
}

template <typename Real>
__global__ void __launch_bounds__(sizeof(Real) == 4 ? 512 : 256, 1)
    undo_kernel(const __grid_constant__ Job job) {
    using C = Complex<Real>;
    extern __shared__ __attribute__((aligned(16))) char shared[];
    const unsigned number = blockIdx.x % (1U << job.number_bits);
    const int64_t first_row = int64_t{blockIdx.x >> job.number_bits} << job.row_bits;
    const uint64_t origin = qdp_tile_origin(number, job.pivots);
    const C *source = static_cast<const C *>(job.source) + (first_row << job.qubits);
    C *states = static_cast<C *>(job.states) + (first_row << job.qubits);
    C *adjoint = static_cast<C *>(job.adjoint) + (first_row << job.qubits);

    L1Prefetch prefetch(reinterpret_cast<unsigned *>(shared + (5 * sizeof(Real) * blockDim.x << R)),
                        qdp_undo_prefetch_words(blockDim.x));
    prefetch.table(job.rounds, job.round_count);
    prefetch.table(job.steps, job.step_count);

    Registers<Real> x;
    each_index(job, false, first_row, origin, [&](int i, uint32_t index, bool exists) {
        x.state[i] = exists ? __ldcg(address(source, index, job.amplitude_bytes)) : C{};
        x.adjoint[i] = exists ? __ldcg(address(adjoint, index, job.amplitude_bytes)) : C{};
    });

    const unsigned thread = threadIdx.x;
    const int64_t row = first_row + (thread >> job.thread_bits);
    const int64_t part =
        (row << job.part_bits) +
        ((number << job.thread_bits | thread % (1U << job.thread_bits)) >> QDP_LANE_BITS);
    const Place<Real> place{
        static_cast<const Real *>(job.records) + min(row, job.rows - 1) * job.record_words,
        row < job.rows ? static_cast<Real *>(job.sums) + part * job.sum_count : nullptr,
        reinterpret_cast<Word<Real> *>(shared + (2 * sizeof(C) * blockDim.x << R)) +
            size_t{thread / 32} * 32 * kCount,
        origin, min(job.thread_bits, QDP_LANE_BITS)};

    const qdp_undo_step *stored = job.steps;
    for (const qdp_round *round = job.rounds;;) {
        for (int left = __ldg(&round->head.step_count); left > 0; left--, stored++) {
            const qdp_undo_step step = read_whole(*stored);
            if (step.term_count) {
                x.diagonal(step, job.terms, place);
                continue;
            }
            if (step.undone) prefetch.sector(own_sector(place.record + step.word, place.lane_bits));
            if (step.summed) x.sum_folds(step, place);
            if (step.undone) x.undo_folds(place.record + step.word);
        }
        if (round == job.rounds + job.round_count - 1) break;
        Places(*round, origin).each<C>(shared, [&](int i, C &state, C &other) {
            state = x.state[i], other = x.adjoint[i];
        });
        const Places next(*++round, origin);
        __syncthreads();
        next.each<C>(shared, [&](int i, const C &state, const C &other) {
            x.state[i] = state, x.adjoint[i] = other;
        });
    }
    if (!job.stores) return;
    each_index(job, true, first_row, origin, [&](int i, uint32_t index, bool exists) {
        if (!exists) return;
        *address(states, index, job.amplitude_bytes) = x.state[i];
        *address(adjoint, index, job.amplitude_bytes) = x.adjoint[i];
    });
}

template <typename T>
const T *section(const qdp_undo_args &args, qdp_undo_section which) {
    return static_cast<const T *>(qdp_undo_section_at(args.header, args.device_program, which));
}

} // namespace
} // namespace qdp::adjoint

qdp_status qdp_cuda_undo(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    using namespace qdp::adjoint;
    const auto &args = *static_cast<const qdp_undo_args *>(packed);
    const qdp_undo_header &header = *args.header;
    const qdp_undo_pass &undo = static_cast<const qdp_undo_pass *>(
        qdp_undo_section_at(&header, &header, QDP_UNDO_PASSES))[args.pass];
    Job job{};
    job.indices = section<qdp_undo_pass>(args, QDP_UNDO_PASSES)[args.pass].pass.indices;
    job.rounds = section<qdp_round>(args, QDP_UNDO_ROUNDS) + undo.pass.rounds.first;
    job.steps = section<qdp_undo_step>(args, QDP_UNDO_STEPS) + undo.pass.steps.first;
    job.terms = section<qdp_undo_term>(args, QDP_UNDO_TERMS);
    job.states = args.states, job.adjoint = args.adjoint, job.sums = args.sums;
    job.source = args.source, job.records = args.records;
    job.pivots = undo.pass.pivots;
    job.rows = args.in.rows;
    job.qubits = args.plan.qubits;
    job.row_bits = header.row_bits;
    job.number_bits = std::max(job.qubits - header.tile_bits, 0);
    job.thread_bits = header.tile_bits - R;
    job.part_bits = header.part_bits;
    job.record_words = header.record_words;
    job.sum_count = undo.sums.count;
    job.round_count = undo.pass.rounds.count;
    job.step_count = undo.pass.steps.count;
    job.amplitude_bytes = static_cast<unsigned>(qdp_dtype_size(args.dtype));
    job.stores = undo.stores;
    const qdp::Grid grid{qdp::blocks_for(job.rows, int64_t{1} << job.row_bits) << job.number_bits,
                         1U << (job.thread_bits + job.row_bits),
                         qdp_undo_shared_bytes(header.tile_bits + job.row_bits, args.dtype)};
    return args.dtype == QDP_COMPLEX64 ? qdp::launch<undo_kernel<float>>(queue, grid, err, job)
                                       : qdp::launch<undo_kernel<double>>(queue, grid, err, job);
}
