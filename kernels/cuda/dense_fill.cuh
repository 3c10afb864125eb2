// A block works out records in shared memory.
#pragma once

#include "kernels/cuda/dense_shears.cuh"

namespace qdp::dense {

// Neighbouring threads take different records, so that they run the same code on different words.
// The threads of one record take every stride-th source or entry.
template <typename Real>
class Filler {
    using W = Word<Real>;

  public:
    __device__ __forceinline__ Filler(const Job &job, W *record, int64_t row, uint64_t origin,
                                      int first, int stride)
        : job_(job), origin_(origin), first_(first), stride_(stride), row_(row), record_(record) {}

    // For a block that fills the records of its own rows.
    static __device__ __forceinline__ Filler of_rows(const Job &job, W *records, int64_t first_row,
                                                     uint64_t origin) {
        const int local_row = static_cast<int>(thread_index() % (1U << job.row_bits));
        return Filler(job, records + local_row * job.record_stride, first_row + local_row, origin,
                      static_cast<int>(thread_index() >> job.row_bits), 1 << job.thread_bits);
    }

    // Called by the whole block. Reports the bad rows. `Tiled` compiles faster loops for rows of
    // several tiles, and otherwise for rows of one.
    template <bool Tiled>
    __device__ __forceinline__ void fill(const qdp_fill &work) const {
#pragma unroll 1
        for (int word = 4 * first_; word < work.words; word += 4 * stride_)
            *reinterpret_cast<Quad<W> *>(record_ + word) = {};
        __syncthreads();
        if (row_ < job_.in.rows) {
            bool good = !work.check_features ||
                        !qdp_features_fault(&job_.in, row_, job_.bits, first_, stride_);
            good &= add_sources<Tiled>(work);
            good &= write_entries(work.entries);
            if (!good) atomicOr(record_, W{1});
        }
        __syncthreads();
        if (first_ == 0 && origin_ == 0 && record_[0])
            qdp_report_bad_record(&job_.report, &job_.in, row_, job_.bits);
    }

  private:
    // Integer sums are exact, so the order in which threads add phases makes no difference.
    __device__ __forceinline__ bool add_phase(const qdp_phase_source &source, const qdp_rows &in,
                                              int64_t row, uint32_t negated) const {
        uint64_t phase;
        const bool good =
            qdp_source_phase(&source, job_.program.tables.ops, &in, row, sizeof(W) == 8, &phase);
#pragma unroll
        for (int t = 0; t < QDP_TARGETS; t++) {
            const W change = static_cast<W>(phase) * static_cast<W>(source.multiples[t]);
            // Most sources have two targets, and an unused one only adds 0 to word 0.
            if (t < 2 || source.multiples[t])
                atomicAdd(record_ + source.words[t], negated >> t & 1 ? 0 - change : change);
        }
        return good;
    }

    // Bit t is set if this tile negates what the source adds to its target t.
    __device__ __forceinline__ uint32_t negated_targets(const qdp_phase_source &stored) const {
        uint32_t negated = 0;
#pragma unroll
        for (int t = 0; t < QDP_TARGETS; t++)
            negated |= uint32_t{qdp_dot(origin_, __ldg(&stored.origin_masks[t]))} << t;
        return negated;
    }

    __device__ __forceinline__ bool add_phases(qdp_range range) const {
        bool good = true;
#pragma unroll 1
        for (int s = first_; s < range.count; s += stride_) {
            const qdp_phase_source &stored = job_.program.sources[range.first + s];
            good &= add_phase(read_whole(stored), job_.in, row_,
                              job_.number_bits ? negated_targets(stored) : 0);
        }
        return good;
    }

    // The same for compact rows of a known dtype and no ops, in fewer instructions.
    // For short states this loop is much of the work.
    template <typename Feature, bool Tiled>
    __device__ __forceinline__ bool add_plain_phases(qdp_range range) const {
        qdp_rows row = job_.in;
        row.data = static_cast<const Feature *>(row.data) + row_ * row.row_stride;
        row.column_stride = 1;
        row.dtype = sizeof(Feature) == 4 ? QDP_FLOAT32 : QDP_FLOAT64;
        const qdp_phase_source *stored = job_.program.sources + range.first + first_;
        bool good = true;
#pragma unroll 1
        for (int s = first_; s < range.count; s += stride_, stored += stride_) {
            qdp_phase_source source = read_whole(*stored);
            source.angle.op_count = 0;
            good &= add_phase(source, row, 0, Tiled ? negated_targets(*stored) : 0);
        }
        return good;
    }

    template <bool Tiled>
    __device__ __forceinline__ bool add_sources(const qdp_fill &work) const {
        const bool plain = sizeof(W) == 4 && !work.runs_ops && job_.in.column_stride == 1 &&
                           Tiled == (job_.number_bits > 0);
        if (plain && job_.in.dtype == QDP_FLOAT32)
            return add_plain_phases<float, Tiled>(work.sources);
        if (plain && job_.in.dtype == QDP_FLOAT64)
            return add_plain_phases<double, Tiled>(work.sources);
        return add_phases(work.sources);
    }

    // Starts from the last thread, so that few threads have both sources and entries.
    __device__ __forceinline__ bool write_entries(qdp_range range) const {
        bool good = true;
#pragma unroll 1
        for (int e = stride_ - 1 - first_; e < range.count; e += stride_) {
            const qdp_entry entry = read_whole(job_.program.entries[range.first + e]);
            double values[8];
            good &= qdp_entry_values(&entry, &job_.program.tables, &job_.in, row_, origin_, values);
            if (entry.kind == QDP_ENTRY_SHEARS) {
                *reinterpret_cast<Shears<Real> *>(record_ + entry.word) = shears_of<Real>(values);
                continue;
            }
            const auto narrow = [&](int i) { return static_cast<Real>(values[i]); };
            auto *quads = reinterpret_cast<Quad<Real> *>(record_ + entry.word);
            quads[0] = {{narrow(0), narrow(1), narrow(2), narrow(3)}};
            if (entry.kind == QDP_ENTRY_GENERAL)
                quads[1] = {{narrow(4), narrow(5), narrow(6), narrow(7)}};
        }
        return good;
    }

    const Job &job_;
    uint64_t origin_;
    int first_, stride_;
    int64_t row_;
    W *record_;
};

// Enqueues a kernel that fills job.records and clears job.counters. A tile has `fills` of them.
qdp_status fill_ahead(const Job &job, int fills, qdp_dtype dtype, qdp_gpu_queue queue,
                      qdp_error *err);

} // namespace qdp::dense
