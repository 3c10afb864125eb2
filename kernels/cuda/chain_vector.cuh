// A chain's vector in shared memory, or in scratch where it is too large for that. A thread block
// has several lanes, each one sweep, and each lane has several workers. A worker's number gives the
// lowest bits of its pairs' indices, so a warp reads neighbouring entries.
#pragma once

#include "kernels/cuda/chain_matrix.cuh"

namespace qdp::chain {

template <typename Real>
class Vector {
  public:
    using Entry = Complex<Real>;

    // `memory` is that of all the block's lanes.
    __device__ __forceinline__ Vector(Entry *memory, const qdp_vector_layout &layout)
        : lane(threadIdx.x % layout.lanes), worker(threadIdx.x / layout.lanes), lanes(layout.lanes),
          workers(layout.workers), first(memory + lane) {}

    __device__ __forceinline__ Entry &operator[](uint32_t index) const {
        const uint32_t at = index * lanes;
        return first[at];
    }

    __device__ __forceinline__ Vector with_workers(uint32_t fewer) const {
        Vector other = *this;
        other.workers = fewer;
        return other;
    }

    // Each method that changes the vector ends with this.
    __device__ __forceinline__ void sync() const {
        if (workers > 1) __syncthreads();
    }

    __device__ __forceinline__ void start(int slots) const {
        for (uint32_t i = worker; i < 1U << slots; i += workers) (*this)[i] = {Real(i == 0), 0};
        sync();
    }

    // Calls body(index) for the lower entry of each of this worker's pairs.
    template <typename Body>
    __device__ __forceinline__ void each_pair(int slot, uint32_t live, Body body) const {
        const uint32_t base = qdp_open_slot(worker, slot);
        const uint32_t own = live & ~qdp_open_slot(workers - 1, slot);
        if (worker >= workers || base & ~live) return;
        uint32_t index = 0;
        do body(base | index);
        while ((index = qdp_next_subset(index, own)));
    }

    // Runs the steps from `begin` up to `end`, or their transposes in reverse.
    __device__ __forceinline__ void run(const qdp_sweep &sweep, int32_t begin, int32_t end,
                                        bool backward, const Real *ket, const Real *bra) const {
        if (begin == end) return;
        const qdp_chain_step *at = sweep.steps + (backward ? end - 1 : begin);
        qdp_chain_step next = *at;
        for (int32_t left = end - begin - 1; left >= 0; left--) {
            const qdp_chain_step step = next;
            if (left) next = *(at += backward ? -1 : 1);
            take(step, backward, ket, bra);
            sync();
        }
    }

    uint32_t lane, worker, lanes, workers;

  private:
    static __device__ __forceinline__ Matrix<Real> load(const qdp_chain_step &step, int32_t index,
                                                        const Real *ket, const Real *bra) {
        if (step.ket == QDP_NO_TABLE) return Matrix<Real>::load(bra, step.bra + index, -1);
        auto m = Matrix<Real>::load(ket, step.ket + index, 1);
        if (step.bra != QDP_NO_TABLE)
            m.multiply_entries(Matrix<Real>::load(bra, step.bra + index, -1));
        return m;
    }

    // It loads two pairs before it stores them, where it has two, to hide the loads' latency.
    __device__ __forceinline__ void apply(const Matrix<Real> &m, Entry *at, uint32_t free,
                                          uint32_t apart) const {
        if (!free) return m.apply(at[0], at[apart]);
        const uint32_t twin = free & -free, rest = free ^ twin;
        uint32_t index = 0;
        do {
            Entry a = at[index], b = at[index + apart];
            Entry c = at[index + twin], d = at[index + twin + apart];
            m.apply(a, b);
            m.apply(c, d);
            at[index] = a, at[index + apart] = b;
            at[index + twin] = c, at[index + twin + apart] = d;
        } while ((index = qdp_next_subset(index, rest)));
    }

    __device__ __forceinline__ void take(const qdp_chain_step &step, bool transposed,
                                         const Real *ket, const Real *bra) const {
        const uint32_t base = qdp_open_slot(worker, step.slot);
        const uint32_t own = step.live & ~qdp_open_slot(workers - 1, step.slot);
        if (base & ~step.live) return;
        uint32_t controls = 0;
        do {
            Matrix<Real> m = load(step, qdp_picked_bits(base | controls, step.controls), ket, bra);
            if (transposed) m = {{m.at[0], m.at[2], m.at[1], m.at[3]}};
            apply(m, &(*this)[base | controls], (own & ~step.controls) * lanes, lanes << step.slot);
        } while ((controls = qdp_next_subset(controls, own & step.controls)));
    }

    Entry *const first;
};

template <typename Real>
__device__ __forceinline__ Complex<Real> *shared_entries() {
    extern __shared__ __align__(16) char chain_memory[];
    return reinterpret_cast<Complex<Real> *>(chain_memory);
}

} // namespace qdp::chain
