// A block works out its rows' records in shared memory.
#pragma once

#include "kernels/cuda/dense_job.cuh"

namespace qdp::dense {

// Neighbouring threads take different rows, so that they run the same code on different words.
// The threads of one row take every 2^thread_bits-th source or entry.
template <typename Real>
class Filler {
    using W = Word<Real>;

  public:
    __device__ __forceinline__ Filler(const Job &job, W *records, int64_t first_row,
                                      uint64_t origin)
        : job_(job), origin_(origin), first_(static_cast<int>(thread_index() >> job.row_bits)),
          stride_(1 << job.thread_bits) {
        const int local_row = static_cast<int>(thread_index() % (1U << job.row_bits));
        row_ = first_row + local_row;
        record_ = records + local_row * job.record_stride;
    }

    // Called by the whole block. Reports the bad rows.
    __device__ __forceinline__ void fill(const qdp_fill &work) const {
#pragma unroll 1
        for (int word = 4 * first_; word < work.words; word += 4 * stride_)
            *reinterpret_cast<Quad<W> *>(record_ + word) = {};
        __syncthreads();
        if (row_ < job_.in.rows) {
            bool good = !work.check_features ||
                        !qdp_features_fault(&job_.in, row_, job_.bits, first_, stride_);
            const bool plain =
                sizeof(W) == 4 && !work.runs_ops && !job_.number_bits && job_.in.column_stride == 1;
            if (plain && job_.in.dtype == QDP_FLOAT32)
                good &= add_plain_phases<float>(work.sources);
            else if (plain && job_.in.dtype == QDP_FLOAT64)
                good &= add_plain_phases<double>(work.sources);
            else good &= add_phases(work.sources);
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

    __device__ __forceinline__ bool add_phases(qdp_range range) const {
        bool good = true;
#pragma unroll 1
        for (int s = first_; s < range.count; s += stride_) {
            const qdp_phase_source &stored = job_.program.sources[range.first + s];
            const qdp_phase_source source = read_whole(stored);
            uint32_t negated = 0;
            if (job_.number_bits) {
#pragma unroll
                for (int t = 0; t < QDP_TARGETS; t++)
                    negated |= uint32_t{qdp_dot(origin_, stored.origin_masks[t])} << t;
            }
            good &= add_phase(source, job_.in, row_, negated);
        }
        return good;
    }

    // The same for whole states, compact rows of a known dtype and no ops, in fewer instructions.
    // For short states this loop is much of the work.
    template <typename Feature>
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
            good &= add_phase(source, row, 0, 0);
        }
        return good;
    }

    // Starts from the last thread, so that few threads have both sources and entries.
    __device__ __forceinline__ bool write_entries(qdp_range range) const {
        bool good = true;
#pragma unroll 1
        for (int e = stride_ - 1 - first_; e < range.count; e += stride_) {
            const qdp_entry entry = read_whole(job_.program.entries[range.first + e]);
            double values[8];
            good &= qdp_entry_values(&entry, &job_.program.tables, &job_.in, row_, origin_, values);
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

} // namespace qdp::dense
