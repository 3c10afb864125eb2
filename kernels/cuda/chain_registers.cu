// A chain's overlaps where the vector fits a thread's registers. A lane has one bra, and a warp a
// few kets, so a matrix that it loads serves several pairs of entries. Registers cannot be indexed,
// so the code has a branch for each slot and pair. All threads take the same branches.
#include "kernels/cuda/chain_matrix.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/memory_ops.cuh"
#include "kernels/cuda/overlap_block.cuh"

namespace qdp::chain {
namespace {

constexpr int kWarps = 4, kThreads = 32 * kWarps;
// Blocks run in bands of this many columns, so that those which run together share tables in L2.
constexpr unsigned kBand = 16;
// A smaller tile would leave most lanes or warps idle.
constexpr int kLeastRows = 8, kLeastColumns = 16;

// An update with the block's matrices for it. In shared memory they arrive ahead of their use,
// since too few warps fit a multiprocessor to hide the latency of L2.
template <typename Real, int Kets>
struct alignas(16) Staged {
    struct alignas(Kets * sizeof(Real) < 16 ? Kets * sizeof(Real) : 16) OfWarp {
        Real of[Kets];
    };
    Real bras[QDP_MATRIX_NUMBERS][QDP_CHAIN_GROUP];
    OfWarp kets[QDP_MATRIX_NUMBERS][kWarps];
    int4 update;

    // Called by one warp, with the first numbers of the block's first ket and bra.
    __device__ __forceinline__ void fetch(int4 u, const Real *ket, const Real *bra, int lane) {
        constexpr int each = 16 / sizeof(Real), a_number = sizeof kets[0] / 16;
        if (lane == 0) update = u;
#pragma unroll
        for (int first = 0; first < QDP_MATRIX_NUMBERS * a_number; first += 32) {
            const int piece = first + lane;
            const int within = piece / a_number * QDP_CHAIN_GROUP + piece % a_number * each;
            if (u.z != QDP_NO_TABLE && piece < QDP_MATRIX_NUMBERS * a_number)
                start_copy(reinterpret_cast<int4 *>(kets) + piece,
                           ket + qdp_matrix_offset(u.z) + within, true);
        }
        if (u.w == QDP_NO_TABLE) return;
#pragma unroll
        for (int k = 0; k < QDP_MATRIX_NUMBERS / each; k++) {
            const int piece = 32 * k + lane;
            start_copy(reinterpret_cast<int4 *>(bras) + piece,
                       reinterpret_cast<const int4 *>(bra + qdp_matrix_offset(u.w)) + piece, true);
        }
    }

    __device__ __forceinline__ Matrix<Real> bra(int lane) const {
        Matrix<Real> m;
#pragma unroll
        for (int k = 0; k < 4; k++) m.at[k] = {bras[2 * k][lane], -bras[2 * k + 1][lane]};
        return m;
    }

    __device__ __forceinline__ void load_kets(int warp, Matrix<Real> (&own)[Kets]) const {
#pragma unroll
        for (int k = 0; k < 4; k++) {
            const OfWarp re = kets[2 * k][warp], im = kets[2 * k + 1][warp];
#pragma unroll
            for (int ket = 0; ket < Kets; ket++) own[ket].at[k] = {re.of[ket], im.of[ket]};
        }
    }
};

template <typename Real, int Slots, int Kets>
class Vectors {
  public:
    __device__ __forceinline__ Vectors() : at{} {
#pragma unroll
        for (auto &vector : at) vector[0].re = 1;
    }

    __device__ __forceinline__ void update(int4 words, const Staged<Real, Kets> &staged, int warp,
                                           int lane) {
        const qdp_chain_update u = {words.x, static_cast<uint32_t>(words.y), words.z, words.w};
        if (u.ket == QDP_NO_TABLE) {
            const Matrix<Real> shared[] = {staged.bra(lane)};
            return apply(u, shared);
        }
        Matrix<Real> own[Kets];
        staged.load_kets(warp, own);
        if (u.bra != QDP_NO_TABLE) {
            const Matrix<Real> other = staged.bra(lane);
#pragma unroll
            for (auto &m : own) m.multiply_entries(other);
        }
        apply(u, own);
    }

    Complex<Real> at[Kets][1 << Slots];

  private:
    template <int Slot = 0, int Count>
    __device__ __forceinline__ void apply(qdp_chain_update u, const Matrix<Real> (&m)[Count]) {
        if constexpr (Slot + 1 < Slots) {
            if (u.slot != Slot) return apply<Slot + 1>(u, m);
        }
#pragma unroll
        for (uint32_t pair = 0; pair < 1U << (Slots - 1); pair++) {
            if (!(u.pairs >> pair & 1)) continue;
            const uint32_t index = qdp_open_slot(pair, Slot);
#pragma unroll
            for (int ket = 0; ket < Kets; ket++)
                m[ket % Count].apply(at[ket][index], at[ket][index + (1 << Slot)]);
        }
    }
};

template <typename Real, int Slots, int Kets>
__global__ void __launch_bounds__(kThreads)
    overlaps_kernel(const __grid_constant__ qdp_chain_overlaps_args args, unsigned down) {
    constexpr int rows = kWarps * Kets;
    __shared__ OverlapBlock<Real, rows, QDP_CHAIN_GROUP, kThreads> block;
    __shared__ Staged<Real, Kets> rounds[2][kWarps];
    const qdp_square_args &square = args.square;
    const qdp_sweep &sweep = args.sweep;
    const unsigned band = blockIdx.x / (kBand * down), within = blockIdx.x % (kBand * down);
    const int64_t top = int64_t{within / kBand} * rows;
    const int64_t left = int64_t{band * kBand + within % kBand} * QDP_CHAIN_GROUP;
    if (left >= square.columns || (square.triangle && left + QDP_CHAIN_GROUP <= top)) return;
    const int warp = static_cast<int>(threadIdx.x) / 32, lane = static_cast<int>(threadIdx.x) % 32;
    const int row = warp * Kets;
    const Real *kets = static_cast<const Real *>(square.states.a) + qdp_tables_of_row(&sweep, top);
    const Real *bras = static_cast<const Real *>(square.states.b) + qdp_tables_of_row(&sweep, left);

    // A round has one update for each warp to fetch, and is fetched while the one before it runs.
    Vectors<Real, Slots, Kets> vectors;
    const auto update_at = [&](int32_t i) {
        return i < sweep.update_count ? __ldg(reinterpret_cast<const int4 *>(sweep.updates) + i)
                                      : int4{0, 0, QDP_NO_TABLE, QDP_NO_TABLE};
    };
    rounds[0][warp].fetch(update_at(warp), kets, bras, lane);
    int4 ahead = update_at(kWarps + warp);
    for (int32_t first = 0, round = 0; first < sweep.update_count; first += kWarps, round ^= 1) {
        group_copies();
        wait_for_copies<0>();
        __syncthreads();
        rounds[round ^ 1][warp].fetch(ahead, kets, bras, lane);
        ahead = update_at(first + 2 * kWarps + warp);
        int4 next = rounds[round][0].update;
#pragma unroll 1
        for (int i = 0; i < kWarps; i++) {
            const int4 update = next;
            next = rounds[round][(i + 1) % kWarps].update;
            if (update.y) vectors.update(update, rounds[round][i], warp, lane);
        }
    }
#pragma unroll
    for (int ket = 0; ket < Kets; ket++) {
        if (top + row + ket >= square.rows || left + lane >= square.columns) break;
        const double overlap =
            squared_overlap(sweep, vectors.at[ket][0], kets + row + ket, bras + lane);
        block.set(row + ket, lane, static_cast<Real>(overlap), block.most(square));
    }
    block.store(square, top, left,
                static_cast<int>(min(square.columns - left, int64_t{QDP_CHAIN_GROUP})));
}

// A thread takes as many kets as fill 64 registers, from one to four.
template <typename Real, int Slots>
qdp_status launch_for(const qdp_chain_overlaps_args &args, qdp_gpu_queue queue, qdp_error *err) {
    if constexpr (Slots > 2) {
        if (args.sweep.slots < Slots) return launch_for<Real, Slots - 1>(args, queue, err);
    }
    constexpr int kets = std::clamp(static_cast<int>(256 / sizeof(Complex<Real>)) >> Slots, 1, 4);
    const unsigned down = blocks_for(args.square.rows, int64_t{kWarps} * kets);
    const unsigned bands = blocks_for(args.square.columns, int64_t{kBand} * QDP_CHAIN_GROUP);
    return launch<overlaps_kernel<Real, Slots, kets>>(queue, {bands * kBand * down, kThreads}, err,
                                                      args, down);
}

} // namespace

bool fits_registers(const qdp_chain_overlaps_args &args) {
    return args.sweep.slots + (args.sweep.real == QDP_FLOAT64) <= QDP_MOST_REGISTER_SLOTS &&
           args.square.rows >= kLeastRows && args.square.columns >= kLeastColumns;
}

qdp_status overlaps_in_registers(const qdp_chain_overlaps_args &args, qdp_gpu_queue queue,
                                 qdp_error *err) {
    return args.sweep.real == QDP_FLOAT32
               ? launch_for<float, QDP_MOST_REGISTER_SLOTS>(args, queue, err)
               : launch_for<double, QDP_MOST_REGISTER_SLOTS - 1>(args, queue, err);
}

} // namespace qdp::chain
