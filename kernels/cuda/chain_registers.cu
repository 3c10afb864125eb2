// A chain's overlaps where the vector fits a thread's registers. A lane has one bra, and a warp a
// few kets, so a matrix that it loads serves several pairs of entries. Registers cannot be indexed,
// so the code has a branch for each slot and pair. All threads take the same branches.
#include "kernels/cuda/chain_matrix.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/overlap_block.cuh"

namespace qdp::chain {
namespace {

constexpr int kWarps = 4, kThreads = 32 * kWarps;
// Blocks run in bands of this many columns, so that those which run together share tables in L2.
constexpr unsigned kBand = 16;
// A smaller tile would leave most lanes or warps idle.
constexpr int kLeastRows = 8, kLeastColumns = 16;

template <typename Real, int Slots, int Kets>
class Vectors {
  public:
    __device__ __forceinline__ Vectors() : at{} {
#pragma unroll
        for (auto &vector : at) vector[0].re = 1;
    }

    __device__ __forceinline__ void update(qdp_chain_update u, const Real *kets, const Real *bra) {
        if (u.ket == QDP_NO_TABLE) {
            const Matrix<Real> shared[] = {Matrix<Real>::load(bra, u.bra, -1)};
            return apply(u, shared);
        }
        Matrix<Real> own[Kets];
        load_kets(kets + qdp_matrix_offset(u.ket), own);
        if (u.bra != QDP_NO_TABLE) {
            const auto other = Matrix<Real>::load(bra, u.bra, -1);
#pragma unroll
            for (auto &m : own) m.multiply_entries(other);
        }
        apply(u, own);
    }

    Complex<Real> at[Kets][1 << Slots];

  private:
    struct alignas(Kets * sizeof(Real) < 16 ? Kets * sizeof(Real) : 16) Neighbours {
        Real of[Kets];
    };

    static __device__ __forceinline__ void load_kets(const Real *first, Matrix<Real> (&own)[Kets]) {
#pragma unroll
        for (int k = 0; k < 4; k++) {
            const Real *number = first + 2 * k * QDP_CHAIN_GROUP;
            const auto re = *reinterpret_cast<const Neighbours *>(number);
            const auto im = *reinterpret_cast<const Neighbours *>(number + QDP_CHAIN_GROUP);
#pragma unroll
            for (int ket = 0; ket < Kets; ket++) own[ket].at[k] = {re.of[ket], im.of[ket]};
        }
    }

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
    const qdp_square_args &square = args.square;
    const qdp_sweep &sweep = args.sweep;
    const unsigned band = blockIdx.x / (kBand * down), within = blockIdx.x % (kBand * down);
    const int64_t top = int64_t{within / kBand} * rows;
    const int64_t left = int64_t{band * kBand + within % kBand} * QDP_CHAIN_GROUP;
    if (left >= square.columns || (square.triangle && left + QDP_CHAIN_GROUP <= top)) return;
    const int row = static_cast<int>(threadIdx.x) / 32 * Kets,
              lane = static_cast<int>(threadIdx.x) % 32;
    const Real *kets =
        static_cast<const Real *>(square.states.a) + qdp_tables_of_row(&sweep, top + row);
    const Real *bra =
        static_cast<const Real *>(square.states.b) + qdp_tables_of_row(&sweep, left + lane);

    Vectors<Real, Slots, Kets> vectors;
    const auto *updates = reinterpret_cast<const int4 *>(sweep.updates);
    int4 next = __ldg(updates);
    for (int32_t i = 0; i < sweep.update_count; i++) {
        const qdp_chain_update u = {next.x, static_cast<uint32_t>(next.y), next.z, next.w};
        next = __ldg(updates + i + 1);
        vectors.update(u, kets, bra);
    }
#pragma unroll
    for (int ket = 0; ket < Kets; ket++) {
        if (top + row + ket >= square.rows || left + lane >= square.columns) break;
        const double overlap = squared_overlap(sweep, vectors.at[ket][0], kets + ket, bra);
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
    const unsigned down = blocks_for(args.square.rows, kWarps * kets);
    const unsigned bands = blocks_for(args.square.columns, kBand * QDP_CHAIN_GROUP);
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
