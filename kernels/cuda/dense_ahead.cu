// Fills the records of a launch's tiles ahead of it. In the dense kernel a fill is a chain of loads
// that the whole block waits for. Here each lane has a record of its own, and many warps run.
#include "kernels/cuda/dense_fill.cuh"
#include "kernels/cuda/l1_prefetch.cuh"
#include "kernels/cuda/launch.cuh"

namespace qdp::dense {
namespace {

constexpr int kThreads = 256, kResident = 3;
constexpr size_t kMostSharedBytes = 32 << 10;

// A block takes 2^record_bits records of the pass blockIdx.y, or for short states of that fill.
template <typename Real>
__global__ void __launch_bounds__(kThreads, kResident)
    fill_kernel(const __grid_constant__ Job job, int record_bits) {
    extern __shared__ __attribute__((aligned(16))) char shared[];
    __shared__ unsigned unread[512];
    L1Prefetch prefetch(unread, sizeof unread / sizeof *unread);
    if (job.row_bits) { // the sections from the entries to the gates lie together
        const auto *start = reinterpret_cast<const char *>(job.program.entries);
        prefetch.table(start, reinterpret_cast<const char *>(job.program.tables.matrices) - start);
    }
    const Pass &pass = job.passes[job.row_bits ? 0 : blockIdx.y];
    const int row_bits = job.row_bits + job.twin_bits;
    const unsigned count = job.tiles << row_bits, first = blockIdx.x << record_bits;
    const unsigned local = threadIdx.x % (1U << record_bits), own = first + local;
    const unsigned tile = job.first_tile + (own >> row_bits);
    const int64_t row = job.first_row_of(tile) + own % (1U << row_bits);
    const Filler<Real> filler(
        job, reinterpret_cast<Word<Real> *>(shared) + local * job.record_stride,
        own < count ? row : job.in.rows, job.origin_of(tile, pass),
        static_cast<int>(threadIdx.x >> record_bits), kThreads >> record_bits);
    qdp_fill work = read_whole(job.row_bits ? job.program.fills[blockIdx.y] : pass.rounds->fill);
    work.words = job.record_stride; // all of them are copied, even for a pass that has no fill
    if (job.number_bits) filler.template fill<true>(work);
    else filler.template fill<false>(work);
    const unsigned pieces = job.record_stride * sizeof(Real) / sizeof(uint4);
    uint4 *to = job.records + size_t{blockIdx.y * count + first} * pieces;
    for (unsigned i = threadIdx.x; i < min(count - first, 1U << record_bits) * pieces;
         i += kThreads)
        to[i] = reinterpret_cast<const uint4 *>(shared)[i];
    const unsigned counter = blockIdx.x * kThreads + threadIdx.x;
    if (job.counters && counter <= job.tiles >> job.group_bits) job.counters[counter] = 0;
}

} // namespace

// A block takes a record for each lane, unless they are too long, or too few to fill the device.
qdp_status fill_ahead(const Job &job, int fills, qdp_dtype dtype, qdp_gpu_queue queue,
                      qdp_error *err) {
    const size_t bytes = job.record_stride * qdp_dtype_size(dtype) / 2;
    const unsigned records = job.tiles << (job.row_bits + job.twin_bits);
    const unsigned resident = kResident * queue.traits->processors;
    int bits = QDP_LANE_BITS;
    while (bits && (bytes << bits > kMostSharedBytes ||
                    2 * fills * blocks_for(records, 1 << bits) <= resident))
        bits--;
    const Grid grid{{blocks_for(records, int64_t{1} << bits), static_cast<unsigned>(fills)},
                    kThreads,
                    bytes << bits};
    return dtype == QDP_COMPLEX64 ? launch<fill_kernel<float>>(queue, grid, err, job, bits)
                                  : launch<fill_kernel<double>>(queue, grid, err, job, bits);
}

} // namespace qdp::dense
