// One tile of one pass on a GPU: its rounds, the exchanges between them, and its load and store.
#pragma once

#include "kernels/cuda/dense_fill.cuh"
#include "kernels/cuda/dense_steps.cuh"

namespace qdp::layers {

// Calls body(i, position) for each register i, where position is `first` XOR steps[j] for each bit
// j of i. In Gray order that takes one XOR each.
template <int R, int Shift = 0, typename T, typename Stored, typename Body>
__device__ __forceinline__ void walk(T first, const Stored *steps, Body body) {
    T step[R];
#pragma unroll
    for (int j = 0; j < R; j++) step[j] = static_cast<T>(steps[j]) << Shift;
    first <<= Shift;
#pragma unroll
    for (int k = 0; k < 1 << R; k++) {
#pragma unroll
        for (int j = 0; j < R; j++)
            if ((k & -k) == 1 << j) first ^= step[j];
        // Or the compiler widens each step to an address, and XORs 64 bits.
        if constexpr (sizeof(T) == 4) first = opaque(first);
        body(k ^ k >> 1, first);
    }
}

template <typename Real, int R>
class Tile {
    using C = Complex<Real>;
    using W = Word<Real>;

  public:
    __device__ __forceinline__ Tile(const Job &job, char *shared, const Pass &pass, unsigned number)
        : job_(job), shared_(shared), pass_(pass),
          first_row_(int64_t{number >> job.number_bits} << job.row_bits),
          origin_(job.number_bits ? qdp_tile_origin(number % (1U << job.number_bits), pass_.pivots)
                                  : 0) {}

    // Reads each round and step ahead of time, so that they do not queue behind the amplitudes.
    __device__ __forceinline__ void run() const {
        const qdp_round *round = pass_.rounds;
        const qdp_step *step = pass_.steps;
        Places places = places_of(*round);
        qdp_step next = read_whole(*step);
        for (bool first = true;; first = false) {
            W *records = reinterpret_cast<W *>(shared_ + (size_t{blockDim.x} * sizeof(C) << R));
            if (places.head().flags & QDP_ROUND_FILLS)
                Filler<Real>(job_, records, first_row_, origin_).fill(read_whole(round->fill));
            const W *record = records + (thread_index() >> job_.thread_bits) * job_.record_stride;
            const StepInputs inputs{record, job_.program.items, job_.thread_bits,
                                    job_.rough_phases};
            const qdp_step *end = step + places.head().step_count;
            Registers<Real, R> x;
            if (!first) {
                each_place(places, [&](int i, const C &slot) { x.at[i] = slot; });
            } else if (pass_.loads) {
                load(*round, x);
            } else {
                x.start(read_whole(*step), inputs);
                next = read_whole(*++step);
            }
            for (; step < end; next = read_whole(*++step)) x.apply(next, *step, inputs);
            // Later steps spread the NaN, and never lose it.
            if (places.head().flags & QDP_ROUND_FILLS && record[0])
                x.rescale(static_cast<Real>(NAN));
            if (places.head().flags & QDP_ROUND_LAST) {
                store(*round, x);
                return;
            }
            const Places following = places_of(*++round);
            each_place(places, [&](int i, C &slot) { slot = x.at[i]; });
            __syncthreads();
            places = following;
        }
    }

  private:
    // What this tile's origin adds to a thread's first index or place.
    template <typename T>
    __device__ __forceinline__ T skew(const qdp_round &round, const T *steps) const {
        T sum = 0;
#pragma unroll 1
        for (int j = 0; j < R; j++)
            if (qdp_dot(origin_, round.origin_mask[j])) sum ^= steps[j];
        return sum;
    }

    struct Places {
        uint4 packed_head;
        uint32_t first;

        // Unpacks at each use: unpacked once, the fields would each keep a register.
        __device__ __forceinline__ qdp_round_head head() const {
            const unsigned words[] = {opaque(packed_head.x), opaque(packed_head.y),
                                      opaque(packed_head.z), packed_head.w};
            qdp_round_head copy;
            memcpy(&copy, words, sizeof copy);
            return copy;
        }
    };

    __device__ __forceinline__ Places places_of(const qdp_round &round) const {
        const unsigned thread = thread_index();
        Places places{__ldg(reinterpret_cast<const uint4 *>(&round.head)),
                      static_cast<uint32_t>(__ldg(&round.lane_place[thread % 32]) ^
                                            __ldg(&round.warp_place[thread / 32]))};
        if (job_.number_bits && places.head().flags & QDP_ROUND_SKEWED)
            places.first ^= skew(round, round.head.place);
        return places;
    }

    template <typename Body>
    __device__ __forceinline__ void each_place(const Places &places, Body body) const {
        walk<R, sizeof(C) == 8 ? 3 : 4>(
            places.first, places.head().place,
            [&](int i, uint32_t offset) { body(i, *reinterpret_cast<C *>(shared_ + offset)); });
    }

    __device__ __forceinline__ uint64_t first_index(const qdp_round &round) const {
        const unsigned thread = thread_index();
        const uint64_t first =
            origin_ ^ round.lane_index[thread % 32] ^ round.warp_index[thread / 32];
        return job_.number_bits && round.head.flags & QDP_ROUND_SKEWED
                   ? first ^ skew(round, round.index)
                   : first;
    }

    template <typename Index, typename Body>
    __device__ __forceinline__ void each_index(const qdp_round &round, Body body) const {
        walk<R>(static_cast<Index>(first_index(round)), round.index, body);
    }

    __device__ __forceinline__ C *memory() const {
        C *first = static_cast<C *>(job_.out) + (first_row_ << job_.qubits);
        asm volatile("" : "+l"(first)); // or the compiler redoes that sum for each amplitude
        __builtin_assume(__isGlobal(first));
        return first;
    }

    // Past L1, which does not see what other multiprocessors wrote.
    __device__ __forceinline__ void load(const qdp_round &round, Registers<Real, R> &x) const {
        const C *from = memory();
        const auto read = [&](int i, auto index) { x.at[i] = __ldcg(from + index); };
        if (job_.qubits <= 32) each_index<uint32_t>(round, read);
        else each_index<uint64_t>(round, read);
    }

    // The last pass marks its lines to leave L2 first, which keeps there what is still to be read.
    __device__ __forceinline__ void store(const qdp_round &round,
                                          const Registers<Real, R> &x) const {
        C *to = memory();
        const int64_t rows = min(job_.in.rows - first_row_, int64_t{1} << job_.row_bits);
        if (job_.qubits >= R && job_.qubits <= 32 && rows == int64_t{1} << job_.row_bits) {
            if (pass_.ends)
                each_index<uint32_t>(round,
                                     [&](int i, uint32_t index) { __stcs(to + index, x.at[i]); });
            else each_index<uint32_t>(round, [&](int i, uint32_t index) { to[index] = x.at[i]; });
            return;
        }
        const auto end = static_cast<uint64_t>(rows << job_.qubits); // padding lies past it too
        each_index<uint64_t>(round, [&](int i, uint64_t index) {
            if (index < end) to[index] = x.at[i];
        });
    }

    const Job &job_;
    char *shared_;
    const Pass &pass_;
    int64_t first_row_;
    uint64_t origin_;
};

} // namespace qdp::layers
