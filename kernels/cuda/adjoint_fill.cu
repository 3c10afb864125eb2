// Works out each row's record for all passes of an adjoint program: its matrices and its phases.
#include "kernels/cuda/adjoint_steps.cuh"
#include "kernels/cuda/each.cuh"
#include "kernels/cuda/l1_prefetch.cuh"

namespace qdp::adjoint {
namespace {

// Four neighbouring threads each take one fold, and then a quarter of the two merged diagonals.
template <typename Real>
__device__ void fill_folds(const qdp_undo_args &args, const qdp_undo_step &step, int64_t row,
                           Real *words) {
    using C = Complex<Real>;
    static_assert(R == 4);
    const unsigned own = threadIdx.x % R, group = 0xFU << (threadIdx.x % 32 - own);
    dense::Shears<double> shears{0, 0, {1, 0}, {{1, 0}, {1, 0}}};
    if (step.undone >> own & 1) {
        double inverse[8];
        qdp_inverse_of_fold(step.folds[own], &args.plan, &args.in, row, inverse);
        shears = dense::shears_of<double>(inverse);
    }
    const auto narrow = [](double2 z) { return C{static_cast<Real>(z.x), static_cast<Real>(z.y)}; };
    C *entries = reinterpret_cast<C *>(words);
    // A cosine is raised to less than a rounding error, so that its tangent is finite. Each
    // diagonal takes its square root, which keeps the values between the two far from overflow.
    const double cosine =
        fmax(1 - shears.sine * shears.tangent, sizeof(Real) == 4 ? 0x1p-26 : 0x1p-55);
    const double2 root{sqrt(cosine), 0};
    words[4 * kCount + own] = static_cast<Real>(shears.sine / cosine);
#pragma unroll
    for (int side = 0; side < 2; side++) {
        const double2 mine[] = {side ? times(root, shears.after[0]) : root,
                                times(root, side ? shears.after[1] : shears.before)};
        double2 of[R][2];
#pragma unroll
        for (int k = 0; k < 2 * R; k++)
            of[k / 2][k % 2] = {__shfl_sync(group, mine[k % 2].x, k / 2, R),
                                __shfl_sync(group, mine[k % 2].y, k / 2, R)};
        const double2 high = times(own & 1 ? of[2][1] : of[2][0], own & 2 ? of[3][1] : of[3][0]);
#pragma unroll
        for (int i = 0; i < 4; i++)
            entries[side * kCount + 4 * own + i] =
                narrow(times(high, times(of[0][i % 2], of[1][i / 2])));
    }
}

// A row has four items for each step, and then one for each term.
template <typename Real>
__global__ void __launch_bounds__(kEachThreads)
    fill_kernel(const __grid_constant__ qdp_undo_args args, const qdp_undo_step *steps,
                const qdp_undo_term *terms, const __grid_constant__ qdp_undo_header header,
                int64_t a_row) {
    __shared__ unsigned unread[512];
    L1Prefetch prefetch(unread, sizeof unread / sizeof *unread);
    prefetch.table(args.plan.gates, args.plan.gate_count);
    prefetch.table(args.plan.angles, args.plan.angle_count);
    for_each(args.in.rows * a_row, [&](int64_t item) {
        const int64_t row = item / a_row, at = item - row * a_row,
                      t = at - int64_t{R} * header.step_count;
        Real *record = static_cast<Real *>(args.records) + row * header.record_words;
        if (t < 0 && steps[at / R].undone)
            fill_folds(args, steps[at / R], row, record + steps[at / R].word);
        if (t >= 0 && t < header.term_count)
            reinterpret_cast<Word<Real> *>(record)[terms[t].word] = static_cast<Word<Real>>(
                qdp_undo_phase(&terms[t], &args.plan, &args.in, row, sizeof(Real) == 8));
    });
}

} // namespace
} // namespace qdp::adjoint

qdp_status qdp_cuda_fill_undo(const void *packed, qdp_gpu_queue queue, qdp_error *err) {
    using namespace qdp::adjoint;
    const auto &args = *static_cast<const qdp_undo_args *>(packed);
    const qdp_undo_header &header = *args.header;
    const auto *steps = static_cast<const qdp_undo_step *>(
        qdp_undo_section_at(&header, args.device_program, QDP_UNDO_STEPS));
    const auto *terms = static_cast<const qdp_undo_term *>(
        qdp_undo_section_at(&header, args.device_program, QDP_UNDO_TERMS));
    const int64_t a_row = R * (int64_t{header.step_count} + qdp::blocks_for(header.term_count, R));
    const qdp::Grid grid = qdp::grid_for_each(args.in.rows * a_row);
    return args.dtype == QDP_COMPLEX64
               ? qdp::launch<fill_kernel<float>>(queue, grid, err, args, steps, terms, header,
                                                 a_row)
               : qdp::launch<fill_kernel<double>>(queue, grid, err, args, steps, terms, header,
                                                  a_row);
}
