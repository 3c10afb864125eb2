// Product states on a GPU. A warp owns a tile of consecutive amplitudes, from one row or from
// several. Its lanes first compute the tile's factors between them, and then each writes 16 bytes
// at a time. Warps never wait for each other, so one warp's arithmetic overlaps another's stores.
//
// The low bits of an amplitude's index are fixed by the lane that writes it, and the high bits by
// which store of the warp it is in. The amplitude is the product of the low bits' factors times
// that of the high bits' factors, each multiplied in order of rising bit. The tile's size does not
// affect that order, so it can be chosen to suit the batch without changing the result.
#include "kernels/angles.h"
#include "kernels/cuda/launch.cuh"
#include "kernels/product.h"

namespace qdp {
namespace {

constexpr int WARP = 32;
constexpr int WARPS = 4; // in a thread block
constexpr int BLOCK = WARPS * WARP;
constexpr int TILE_FACTORS = 128;   // the most that a tile's rows may have together
constexpr int STORE_WORK = 24;      // the instructions of a factor that overlap with one store
constexpr int USUAL_STORE_BITS = 4; // a warp makes 2^4 stores, unless its factors are costly
constexpr int MOST_STORE_BITS = 14;

template <typename Real>
struct alignas(2 * sizeof(Real)) Complex {
    Real re, im;
};

template <typename Real>
struct alignas(16) Factor {
    Complex<Real> of[2]; // by the bit's value
};

// The 16 bytes that a lane writes at once.
template <typename Real>
struct alignas(16) Piece {
    static constexpr int BITS = sizeof(Real) == sizeof(float) ? 1 : 0;
    static constexpr int STORE_BITS = BITS + 5; // log2 of the amplitudes in a warp's store
    Complex<Real> of[1 << BITS];
};

struct Job {
    qdp_rows in;
    qdp_row_report report;
    qdp_product_tables tables;
    void *out;
    int qubits;
    int tile_bits; // log2 of the amplitudes in a tile
    int row_bits;  // log2 of the rows in a tile
};

// The fused operations are spelled out, so that every unrolled copy rounds alike.
template <typename Real>
__device__ Complex<Real> operator*(Complex<Real> a, Complex<Real> b) {
    return {fma(a.re, b.re, -(a.im * b.im)), fma(a.re, b.im, a.im * b.re)};
}

__device__ const float *entries(const qdp_product_matrix &m, float /*type*/) { return m.narrow; }
__device__ const double *entries(const qdp_product_matrix &m, double /*type*/) { return m.wide; }

template <typename Real>
__device__ Factor<Real> matrix_row(const qdp_product_matrix &matrix, int row) {
    return reinterpret_cast<const Factor<Real> *>(entries(matrix, Real{}))[row];
}

template <typename Real>
__device__ Complex<Real> dot(const Factor<Real> &row, const Factor<Real> &v) {
    const Complex<Real> a = row.of[0] * v.of[0], b = row.of[1] * v.of[1];
    return {a.re + b.re, a.im + b.im};
}

__device__ void sincos_turns(double turns, float *s, float *c) {
    qdp_sincos_turns_float(turns, s, c);
}
__device__ void sincos_turns(double turns, double *s, double *c) { qdp_sincos_turns(turns, s, c); }

// `c` and `s` are of the whole angle for P, and of half of it for the others.
template <typename Real>
__device__ Factor<Real> rotate(const Factor<Real> &v, int kind, Real c, Real s) {
    const Complex<Real> a = v.of[0], b = v.of[1];
    if (kind == QDP_GATE_RY)
        return {{{c * a.re - s * b.re, c * a.im - s * b.im},
                 {c * b.re + s * a.re, c * b.im + s * a.im}}};
    if (kind == QDP_GATE_RX)
        return {{{c * a.re + s * b.im, c * a.im - s * b.re},
                 {c * b.re + s * a.im, c * b.im - s * a.re}}};
    return {{kind == QDP_GATE_P ? a : a * Complex<Real>{c, -s}, b * Complex<Real>{c, s}}};
}

template <typename Real>
__device__ Factor<Real> hadamard(const Factor<Real> &v) {
    const Complex<Real> a = v.of[0], b = v.of[1];
    const auto root = static_cast<Real>(M_SQRT1_2);
    return {{{(a.re + b.re) * root, (a.im + b.im) * root},
             {(a.re - b.re) * root, (a.im - b.im) * root}}};
}

// The angle whose sine and cosine a step needs.
template <bool Formulas>
__device__ double angle_of(const Job &job, const qdp_product_step *step, qdp_step_head head,
                           int64_t row) {
    if (!Formulas || head.source == QDP_FROM_FEATURE)
        return head.weight * qdp_feature(&job.in, row, head.feature);
    const double angle = qdp_angle_value(&step->angle, job.tables.ops, &job.in, row);
    return head.kind == QDP_GATE_P ? angle : angle / 2;
}

// Computes one qubit's factor. The lanes of a row's qubits each check some of its features. A lane
// that finds a fault returns NaN, which reaches every amplitude of the row.
template <typename Real, bool Formulas>
__device__ Factor<Real> make_factor(const Job &job, int64_t row, int bit, bool reports) {
    const qdp_product_factor &factor = job.tables.factors[bit];
    const qdp_product_step *step = job.tables.steps + factor.first_step;
    Factor<Real> v = matrix_row<Real>(factor.start, 0);
    bool fine = true;
#pragma unroll 1
    for (int column = bit; column < static_cast<int>(job.in.width); column += job.qubits) {
        const double x = qdp_feature(&job.in, row, column);
        if (job.tables.bits ? x != 0 && x != 1 : !qdp_is_finite(x)) fine = false;
    }
    Real s = 0;
    Real c = 1;
#pragma unroll 1
    for (int left = factor.step_count; left > 0; left--, step++) {
        const qdp_step_head head = step->head;
        if (head.source != QDP_FROM_PREVIOUS) {
            const double angle = angle_of<Formulas>(job, step, head, row);
            if (!qdp_is_finite(angle)) fine = false;
            sincos_turns(qdp_turns(angle), &s, &c);
        }
        v = rotate(v, head.kind, c, s);
        if (head.ending == QDP_THEN_HADAMARD) v = hadamard(v);
        if (head.ending == QDP_THEN_MATRIX)
            v = {{dot(matrix_row<Real>(step->matrix, 0), v),
                  dot(matrix_row<Real>(step->matrix, 1), v)}};
    }
    if (fine) return v;
    if (reports) {
        const qdp_row_fault fault =
            qdp_features_fault(&job.in, row, job.tables.bits, bit, job.qubits);
        qdp_report_row(&job.report, row, qdp_first_fault(fault, QDP_ROW_BAD_ANGLE));
    }
    const Complex<Real> nan{Real{NAN}, Real{NAN}};
    return {{nan, nan}};
}

// The product of the low bits' factors, for the piece at amplitude `at` of the tile.
template <typename Real>
__device__ Piece<Real> low_product(const Job &job, const Factor<Real> *factors, unsigned at) {
    const Factor<Real> *row = factors + (job.row_bits ? at >> job.qubits : 0);
    Complex<Real> product{1, 0};
#pragma unroll
    for (int bit = Piece<Real>::BITS; bit < Piece<Real>::STORE_BITS; bit++) {
        if (bit >= job.qubits) break;
        const Complex<Real> factor = row[bit << job.row_bits].of[at >> bit & 1];
        product = bit == Piece<Real>::BITS ? factor : product * factor;
    }
    if constexpr (Piece<Real>::BITS == 0) {
        return {{product}};
    } else {
        const Factor<Real> lowest = row[0];
        return {{product * lowest.of[0], product * lowest.of[1]}};
    }
}

// The product of the high bits' factors, for the store at amplitude `at` of the tile. The tile
// starts at amplitude `first` of the output.
template <typename Real>
__device__ Complex<Real> high_product(const Job &job, const Factor<Real> *factors, int64_t first,
                                      unsigned at) {
    const Factor<Real> *row = factors + (job.row_bits ? at >> job.qubits : 0);
    int64_t index = (first + at) >> Piece<Real>::STORE_BITS;
    Complex<Real> product{1, 0};
#pragma unroll 4
    for (int bit = Piece<Real>::STORE_BITS; bit < job.qubits; bit++, index >>= 1)
        product = product * row[bit << job.row_bits].of[index & 1];
    return product;
}

// Writes rows that are no longer than one store of a warp.
template <typename Real>
__device__ void write_short_rows(const Job &job, const Factor<Real> *factors, Piece<Real> *out,
                                 int amplitudes, int lane) {
    for (int piece = lane; piece < amplitudes >> Piece<Real>::BITS; piece += WARP)
        out[piece] = low_product(job, factors, piece << Piece<Real>::BITS);
}

// Writes longer rows. Lane j computes the high product for the j-th of the next 32 stores, and
// passes it to the other lanes by a shuffle.
template <typename Real>
__device__ void write_long_rows(const Job &job, const Factor<Real> *factors, Piece<Real> *out,
                                int64_t first, int amplitudes, int lane) {
    constexpr int STORE_BITS = Piece<Real>::STORE_BITS;
    const int stores = amplitudes >> STORE_BITS;
    const int run = min(stores, 1 << min(job.qubits - STORE_BITS, 5)); // stores within one row
    Complex<Real> high{};
    for (int start = 0; start < stores; start += run) {
        if ((start & (WARP - 1)) == 0)
            high = high_product(job, factors, first, min(start + lane, stores - 1) << STORE_BITS);
        const Piece<Real> low =
            low_product(job, factors, (start * WARP + lane) << Piece<Real>::BITS);
#pragma unroll 4
        for (int store = start; store < start + run; store++) {
            // A shuffle takes its lane modulo 32.
            const Complex<Real> scale{__shfl_sync(~0U, high.re, store),
                                      __shfl_sync(~0U, high.im, store)};
            Piece<Real> piece;
            for (int i = 0; i < 1 << Piece<Real>::BITS; i++) piece.of[i] = low.of[i] * scale;
            out[store * WARP + lane] = piece;
        }
    }
}

template <typename Real, typename From>
__device__ Factor<Real> rounded(const Factor<From> &v) {
    return {{{static_cast<Real>(v.of[0].re), static_cast<Real>(v.of[0].im)},
             {static_cast<Real>(v.of[1].re), static_cast<Real>(v.of[1].im)}}};
}

// Amplitudes are `Real`, and factors are computed in `FactorReal`. Formulas need many registers,
// and one spilled register costs a third of the speed, since it too is written to memory. So plans
// with formulas have their own kernels, whose launch bounds allow twice the registers.
template <typename Real, typename FactorReal, bool Formulas>
__global__ void __launch_bounds__(BLOCK, Formulas ? 4 : 8)
    product_kernel(const __grid_constant__ Job job) {
    __shared__ Factor<Real> all_factors[WARPS][TILE_FACTORS];
    const int lane = static_cast<int>(threadIdx.x % WARP);
    const unsigned warp = threadIdx.x / WARP;
    const int64_t first = (int64_t{blockIdx.x} * WARPS + warp) << job.tile_bits;
    const int64_t left = (job.in.rows << job.qubits) - first;
    if (left <= 0) return;

    Factor<Real> *factors = all_factors[warp]; // [bit][row of the tile]
    const int64_t first_row = first >> job.qubits;
    const bool starts_row = first_row << job.qubits == first;
    for (int i = lane; i < job.qubits << job.row_bits; i += WARP) {
        const int64_t row = first_row + (i & ((1 << job.row_bits) - 1));
        if (row < job.in.rows)
            factors[i] = rounded<Real>(
                make_factor<FactorReal, Formulas>(job, row, i >> job.row_bits, starts_row));
    }
    __syncwarp();

    Piece<Real> *out = static_cast<Piece<Real> *>(job.out) + (first >> Piece<Real>::BITS);
    const int amplitudes = left >> job.tile_bits ? 1 << job.tile_bits : static_cast<int>(left);
    if (job.qubits <= Piece<Real>::STORE_BITS)
        write_short_rows(job, factors, out, amplitudes, lane);
    else write_long_rows(job, factors, out, first, amplitudes, lane);
}

// A tile must be large enough that its stores outweigh its factors, and small enough that a small
// batch still fills the card.
int choose_tile_bits(const qdp_encode_args &args, const qdp_traits &traits, int store_bits) {
    const int64_t work = static_cast<const qdp_product_program *>(args.program)->work +
                         args.in.width / args.qubits * STORE_WORK;
    const int64_t amplitudes = args.in.rows << args.qubits;
    int bits = store_bits + USUAL_STORE_BITS;
    while (bits < store_bits + MOST_STORE_BITS && int64_t{STORE_WORK} << (bits - store_bits) < work)
        bits++;
    while (bits > args.qubits && args.qubits << (bits - args.qubits) > TILE_FACTORS) bits--;
    while (bits > store_bits && amplitudes >> bits < int64_t{traits.processors} * 4 * WARPS) bits--;
    return bits;
}

template <typename Real>
qdp_status launch_tiles(const qdp_encode_args &args, int tile_bits, qdp_gpu_queue queue,
                        qdp_error *err) {
    const auto *program = static_cast<const qdp_product_program *>(args.program);
    const Job job{args.in,
                  args.report,
                  qdp_product_tables_at(program, args.device_program),
                  args.out,
                  args.qubits,
                  tile_bits,
                  std::max(tile_bits - args.qubits, 0)};
    // A grid holds terabytes of tiles, so the kernel needs no loop over them.
    const unsigned blocks = blocks_for(args.in.rows << args.qubits, int64_t{WARPS} << tile_bits);
    const Grid grid{blocks, BLOCK};
    if (program->formulas) return launch<product_kernel<Real, double, true>>(queue, grid, err, job);
    if (program->narrow) return launch<product_kernel<Real, Real, false>>(queue, grid, err, job);
    return launch<product_kernel<Real, double, false>>(queue, grid, err, job);
}

template <typename Real>
qdp_status encode(const qdp_encode_args &args, qdp_gpu_queue queue, qdp_error *err) {
    const int tile_bits = choose_tile_bits(args, *queue.traits, Piece<Real>::STORE_BITS);
    return launch_tiles<Real>(args, tile_bits, queue, err);
}

} // namespace
} // namespace qdp

qdp_status qdp_cuda_product(const void *args, qdp_gpu_queue queue, qdp_error *err) {
    const auto &encode_args = *static_cast<const qdp_encode_args *>(args);
    if (encode_args.dtype == QDP_COMPLEX64) return qdp::encode<float>(encode_args, queue, err);
    return qdp::encode<double>(encode_args, queue, err);
}
