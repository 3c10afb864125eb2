// Cuts a dense program's passes into launches.
#pragma once

#include "kernels/cuda/dense_kernel.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/dense_memory.h"

namespace qdp::dense {

template <typename End, typename Real, int R>
class Launches {
    // Without tickets, each block takes tiles at a fixed stride. The grid holds several waves of
    // blocks, so that the multiprocessors finish at about the same time.
    static constexpr unsigned waves = 16;

  public:
    Launches(const qdp_encode_args &args, const qdp_reading &reading, qdp_gpu_queue queue)
        : args_(args), header_(*static_cast<const qdp_dense_header *>(args.program)), queue_(queue),
          ahead_bytes_(qdp_ahead_bytes(&args, queue.traits)), job_(job_of(reading)),
          threads_(1U << (job_.thread_bits + job_.row_bits)),
          resident_(queue.traits->processors * Occupancy<Real, R>::blocks *
                    Occupancy<Real, R>::block_threads / threads_),
          tiles_(blocks_for(args.in.rows, int64_t{1} << (job_.row_bits + job_.twin_bits))
                 << job_.number_bits) {
        if (header_.slow_fills && tiles_ * qdp_slow_fill_bytes(&header_, args.dtype) > ahead_bytes_)
            job_.records = nullptr;
    }

    qdp_status run(qdp_error *err) {
        for (int pass = 0; pass < header_.pass_count; pass += job_.counters ? 2 : 1) {
            const unsigned most = choose_passes(pass);
            for (job_.first_tile = 0; job_.first_tile < tiles_; job_.first_tile += job_.tiles) {
                job_.tiles = std::min(most, tiles_ - job_.first_tile);
                job_.lag = std::min(lag(), job_.tiles);
                QDP_TRY(prepare(err));
                QDP_TRY(launch_tiles(err));
            }
        }
        return QDP_OK;
    }

  private:
    Job job_of(const qdp_reading &reading) const {
        Job job{};
        job.program = qdp_dense_locate(&header_, args_.device_program);
        job.in = args_.in;
        job.out = args_.out;
        job.report = args_.report;
        job.qubits = args_.qubits;
        job.row_bits = header_.row_bits;
        job.twin_bits = End::takes_twins && header_.twin_rows && ahead_bytes_ && args_.in.rows > 1;
        job.number_bits = std::max(args_.qubits - header_.tile_bits, 0);
        job.thread_bits = header_.tile_bits - header_.register_bits;
        job.record_stride = qdp_record_stride(&header_);
        job.block_record_bytes = static_cast<int>(qdp_block_record_bytes(&header_, args_.dtype));
        job.pass_bytes = header_.pass_bytes;
        job.held_pass_bytes = static_cast<int>(qdp_held_pass_bytes(&header_));
        job.element_bytes = static_cast<int>(qdp_dtype_size(args_.in.dtype));
        job.bits = header_.bits;
        job.rough_phases = header_.rough_phases;
        job.records = ahead_bytes_ ? static_cast<uint4 *>(args_.scratch) : nullptr;
        job.reading = reading;
        return job;
    }

    Pass pass_of(int number) const {
        const qdp_pass &pass = qdp_dense_locate(&header_, &header_).passes[number];
        return {pass.pivots,
                job_.program.passes[number].indices,
                job_.program.rounds + pass.rounds.first,
                job_.program.steps + pass.steps.first,
                pass.rounds.count,
                pass.steps.count,
                pass.start,
                pass.end};
    }

    // The second pass of a launch stays behind the end of a group in the first by as many blocks as
    // the device holds at once, so that it seldom waits.
    unsigned lag() const { return (1U << job_.group_bits) + resident_; }

    // The tiles whose records fit the scratch.
    unsigned most_tiles(size_t passes) const {
        if (!ahead_bytes_ || header_.slow_fills) return tiles_;
        const size_t each = passes * qdp_record_bytes(&header_, args_.dtype) << job_.twin_bits;
        return static_cast<unsigned>(std::min<size_t>(tiles_, ahead_bytes_ / each));
    }

    // Gives the job pass `first`, and the next if they gain from sharing a launch. Returns the most
    // tiles of one launch.
    unsigned choose_passes(int first) {
        job_.passes[0] = pass_of(first);
        job_.counters = nullptr;
        if (first + 1 == header_.pass_count) return most_tiles(1);
        job_.passes[1] = pass_of(first + 1);
        // Neither pass mixes amplitudes that differ above its highest pivot.
        const uint64_t pivots = job_.passes[0].pivots | job_.passes[1].pivots;
        job_.group_bits = qdp_highest_bit(pivots) + 1 - header_.tile_bits;
        const unsigned in_whole_groups = most_tiles(2) >> job_.group_bits << job_.group_bits;
        if (lag() >= in_whole_groups) return most_tiles(1);
        job_.counters =
            reinterpret_cast<unsigned *>(static_cast<char *>(args_.scratch) + ahead_bytes_);
        return in_whole_groups;
    }

    // Fills the launch's records and clears its counters, where it has them.
    qdp_status prepare(qdp_error *err) const {
        const int fills = header_.slow_fills ? header_.slow_fills : job_.counters ? 2 : 1;
        if (job_.records) return fill_ahead(job_, fills, args_.dtype, queue_, err);
        if (!job_.counters) return QDP_OK;
        const size_t bytes = ((job_.tiles >> job_.group_bits) + 1) * sizeof(unsigned);
        return check(
            cudaMemsetAsync(job_.counters, 0, bytes, static_cast<cudaStream_t>(queue_.stream)),
            "clearing a launch's counters", err);
    }

    qdp_status launch_tiles(qdp_error *err) const {
        const Grid grid{std::min(job_.tiles, job_.counters ? resident_ : waves * resident_),
                        threads_, qdp_dense_shared_bytes(&header_, args_.dtype, job_.reading.kind)};
        if constexpr (has_long_states<Real, R>) {
            if (job_.records && header_.fills_ahead)
                return launch<prefilled_kernel<End, Real, R>>(queue_, grid, err, job_);
        }
        return launch<dense_kernel<End, Real, R>>(queue_, grid, err, job_);
    }

    const qdp_encode_args &args_;
    const qdp_dense_header &header_;
    qdp_gpu_queue queue_;
    size_t ahead_bytes_;
    Job job_;
    unsigned threads_, resident_; // of a block, and the blocks that the device holds at once
    unsigned tiles_;              // of one pass
};

template <typename End>
qdp_status run(const qdp_encode_args &args, const qdp_reading &reading, qdp_gpu_queue queue,
               qdp_error *err) {
    if (args.dtype == QDP_COMPLEX128)
        return Launches<End, double, 4>(args, reading, queue).run(err);
    if constexpr (!std::is_same_v<End, Overlap>) {
        if (static_cast<const qdp_dense_header *>(args.program)->register_bits == 4)
            return Launches<End, float, 4>(args, reading, queue).run(err);
    }
    return Launches<End, float, 5>(args, reading, queue).run(err);
}

} // namespace qdp::dense
