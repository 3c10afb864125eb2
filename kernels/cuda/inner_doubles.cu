// Inner products in complex128 on tensor cores. By Gauss's trick a complex product takes three real
// ones: that of the first parts of two amplitudes, that of their second parts, and that of a mix of
// both. A warp reads the operands of each while it multiplies those of the one before.
//
// Half of the lanes take an amplitude's imaginary part first, so that a read uses all the banks.
// With the opposite signs in their mixes, their sums are those of both amplitudes times i, which
// have the same inner product.
#include "kernels/cuda/inner_stages.cuh"

namespace qdp::inner {
namespace {

// Without `Imaginary`, only the real parts of the inner products are summed.
template <bool Imaginary>
struct Wide {
    using Real = double;
    static constexpr int amplitude_bytes = 16, read_together = 4;
    static constexpr bool imaginary = Imaginary, narrows = true;

    struct Sums {
        Doubles firsts, seconds, mixes;

        __device__ __forceinline__ double2 at(int i) const {
            const auto pick = [i](const Doubles &of) {
                const double all[] = {of.x, of.y, of.z, of.w};
                return all[i];
            };
            return {pick(firsts) + pick(seconds),
                    Imaginary ? pick(firsts) - pick(seconds) - pick(mixes) : 0};
        }
    };

    static __device__ double lift(const double * /*norms*/, int64_t /*row*/) { return 1; }
    static __device__ double drop(const double * /*norms*/, int64_t /*row*/) { return 1; }
};

template <bool Imaginary, typename S>
class DoubleProducts : public StagedBlock<Wide<Imaginary>, S> {
    using B = StagedBlock<Wide<Imaginary>, S>;
    using Sums = typename Wide<Imaginary>::Sums;
    // A step takes four amplitudes of each state, and a batch as many steps as fit the registers.
    static constexpr int steps = B::M * B::N <= 4 ? 2 : 1, batches = B::pieces / 4 / steps;

  public:
    using B::B;

    __device__ __forceinline__ void run() {
        if (this->is_striped()) this->clear_stages();
        auto source = this->first_source();
#pragma unroll
        for (int stage = 0; stage < S::stages - 1; stage++) this->load(source, stage, true);
        wait_for_copies<S::stages - 2>();
        __syncthreads();
        int slot = 0;
        this->add_stretches(
            [&](int first, int end) { add_stretch<B::M, B::N>(source, slot, first, end); });
    }

  private:
    // One real number of each of a lane's amplitudes in a batch, for the first 16 * M of its
    // warp's rows and 8 * N of its columns.
    template <int M, int N>
    struct Operands {
        double a[steps][2 * M], b[steps][N];
    };

    static __device__ __forceinline__ bool is_swapped() { return B::thread() % 4 >= 2; }

    template <int M, int N>
    __device__ __forceinline__ Operands<M, N> read(int slot, int batch, bool second) const {
        const int group = B::thread() % 32 / 4;
        const auto number = [&](int step, int state) {
            const int first = 4 * (batch * steps + step);
            const char *line = this->memory.stages[slot] +
                               (first / 8 * S::states + state + group) * QDP_LINE_BYTES;
            const int piece = B::swizzled(group, first % 8 + B::thread() % 4);
            return reinterpret_cast<const double *>(line)[2 * piece + (is_swapped() != second)];
        };
        Operands<M, N> operands;
#pragma unroll
        for (int s = 0; s < steps; s++) {
#pragma unroll
            for (int m = 0; m < 2 * M; m++)
                operands.a[s][m] = number(s, this->top_of(m / 2) + m % 2 * 8);
#pragma unroll
            for (int n = 0; n < N; n++) operands.b[s][n] = number(s, S::rows + this->left_of(n));
        }
        return operands;
    }

    template <int Count>
    static __device__ __forceinline__ auto of_state(const double (&numbers)[steps][Count], int i) {
        if constexpr (steps == 2) return double2{numbers[0][i], numbers[1][i]};
        else return numbers[0][i];
    }

    template <int M, int N>
    __device__ __forceinline__ void add(const Operands<M, N> &o, Doubles Sums::*which) {
#pragma unroll
        for (int k = 0; k < M * N; k++) {
            const int m = k / N, n = k % N;
            Doubles &sum = this->sums[m][n].*which;
            sum =
                multiply_add(of_state(o.a, 2 * m), of_state(o.a, 2 * m + 1), of_state(o.b, n), sum);
        }
    }

    // Additions of doubles share a pipeline with the tensor cores, and switching between the two is
    // slow. The loop runs once (gridDim.y is 1), and keeps the compiler from spreading the
    // additions among the products.
    template <int M, int N>
    static __device__ __forceinline__ void mix(Operands<M, N> &first,
                                               const Operands<M, N> &second) {
        const double sign = is_swapped() ? -1 : 1;
        unsigned turn = 0;
#pragma unroll 1
        do {
#pragma unroll
            for (int s = 0; s < steps; s++) {
#pragma unroll
                for (int m = 0; m < 2 * M; m++)
                    first.a[s][m] = fma(sign, second.a[s][m], first.a[s][m]);
#pragma unroll
                for (int n = 0; n < N; n++)
                    first.b[s][n] = fma(-sign, second.b[s][n], first.b[s][n]);
            }
        } while (++turn < gridDim.y);
    }

    // A narrow block, or one at the matrix's edge, leaves out the products of states that it lacks.
    template <int M, int N>
    __device__ __forceinline__ void add_stretch(typename B::Source &source, int &slot, int first,
                                                int end) {
        if constexpr (M > 1 && N == B::N) {
            if (this->rows <= (M - 1) * 16 * S::down)
                return add_stretch<M - 1, N>(source, slot, first, end);
        }
        if constexpr (N > 1) {
            if (this->columns <= (N - 1) * 8 * S::across)
                return add_stretch<M, N - 1>(source, slot, first, end);
        }
        Operands<M, N> firsts = read<M, N>(slot, 0, false);
        B::each_stage(first, end, [&](int /*stage*/) {
            this->load(source, slot ? slot - 1 : S::stages - 1, true);
#pragma unroll
            for (int batch = 1; batch <= batches; batch++) {
                const Operands<M, N> seconds = read<M, N>(slot, batch - 1, true);
                add(firsts, &Sums::firsts);
                add(seconds, &Sums::seconds);
                if (batch == batches) {
                    wait_for_copies<S::stages - 2>();
                    __syncthreads();
                    slot = slot + 1 < S::stages ? slot + 1 : 0;
                }
                Operands<M, N> mixes = firsts;
                if (Imaginary) mix(mixes, seconds);
                firsts = read<M, N>(slot, batch % batches, false);
                if (Imaginary) add(mixes, &Sums::mixes);
            }
        });
    }
};

// These fit the shared memory of every card.
using Tiny = DoubleProducts<true, Shape<16, 16, 1, 2, 2, 6, 4>>;
using Small = DoubleProducts<true, Shape<32, 32, 2, 2, 2, 3, 3>>;
using Medium = DoubleProducts<true, Shape<64, 64, 2, 2, 1, 3, 2>>;
using Paired = DoubleProducts<false, Shape<64, 64, 2, 2, 1, 3, 2>>;
// These have more of their states on the way from memory. Half as many tall blocks as there are
// multiprocessors can read at its full speed.
using Tall = DoubleProducts<true, Shape<64, QDP_FEW_COLUMNS, 4, 1, 2, 4, 2>>;
using SmallDeep = DoubleProducts<true, Shape<32, 32, 2, 2, 4, 3, 2>>;
using Taller = DoubleProducts<true, Shape<96, 32, 2, 2, 2, 3, 2>>;
using MediumDeep = DoubleProducts<true, Shape<64, 64, 2, 2, 1, 4, 2>>;
// This one is for striped plans. The wider blocks cannot read stripes, so it and Tall must fit.
using Tallest = DoubleProducts<true, Shape<128, QDP_FEW_COLUMNS, 8, 1, 2, 5, 1>>;
static_assert(shared_bytes<Tallest> <= QDP_STRIPED_SHARED_BYTES);
static_assert(shared_bytes<Tall> <= QDP_STRIPED_SHARED_BYTES / Tall::Layout::resident);

// The products should end with the encode that runs beside them. More columns need more blocks.
unsigned blocks_beside_encode(const qdp_inner_args &args, qdp_gpu_queue queue) {
    const int64_t thirds = args.square.columns > QDP_FEW_COLUMNS / 2 ? 2 : 1;
    return blocks_for(thirds * queue.traits->processors, 3);
}

} // namespace

qdp_status run_doubles(const qdp_inner_args &args, qdp_gpu_queue queue, qdp_error *err) {
    const qdp_block_shape &block = args.block;
    if (block.columns == Tiny::Layout::columns) return run_blocks<Tiny>(args, queue, err);
    if (block.rows <= Small::Layout::rows)
        return args.square.states.length >= QDP_LEAST_LONG_LENGTH && fits<SmallDeep>(queue)
                   ? run_blocks<SmallDeep>(args, queue, err)
                   : run_blocks<Small>(args, queue, err);
    if (args.plan.paired) return run_blocks<Paired>(args, queue, err);
    if (block.rows > Tall::Layout::rows && !args.shares_card) {
        if (block.rows > Taller::Layout::rows) return run_blocks<Tallest>(args, queue, err);
        if (fits<Taller>(queue)) return run_blocks<Taller>(args, queue, err);
    }
    if (block.columns == Tall::Layout::columns && fits<Tall>(queue)) {
        const unsigned most = args.shares_card ? blocks_beside_encode(args, queue) : UINT32_MAX;
        return run_blocks<Tall, 0, true>(args, queue, err, most);
    }
    return fits<MediumDeep>(queue) ? run_blocks<MediumDeep>(args, queue, err)
                                   : run_blocks<Medium>(args, queue, err);
}

} // namespace qdp::inner
