// Any Pauli words, in the rounds that engine/measure/readings.c has planned.
#pragma once

#include "kernels/cuda/reading_block.cuh"

namespace qdp {

template <typename Real>
class WordReading : public ReadingBlock<Real> {
    using B = ReadingBlock<Real>;
    using C = Complex<Real>;
    using B::R, B::kSlice, B::kShift, B::reading, B::held, B::lane_bits, B::slices, B::at,
        B::weight, B::each_slice, B::sums_of, B::each_result, B::total, B::within_one, B::store;

  public:
    using B::B;

    // A warp collects a batch as [words, lanes], and then each lane adds up one word. It first
    // copies the batch's terms, since the stores of short states would push those out of L1.
    __device__ __forceinline__ void run() const {
        Real *own = sums_of(slices) + thread_index() / 32 * QDP_BATCH_NUMBERS;
        auto *terms = reinterpret_cast<float4 *>(own);
        Real *batch = own + QDP_BATCH_WORDS * R;
        int written = 0, kept = 0; // of the terms
#pragma unroll 1
        for (int first = 0, round = 0; first < reading.count; first = round) {
            int count = 0;
            each_slice([&](unsigned slice) {
                const int word = static_cast<int>(slice % 32);
                if (word < QDP_BATCH_WORDS)
                    terms[word] = __ldg(
                        reinterpret_cast<const float4 *>(reading.terms + written + kept + word));
                __syncwarp();
                Cursor cursor{terms, batch + word};
                round = first;
#pragma unroll 1
                do run_round(reading.rounds[round], slice, cursor);
                while (!(count = reading.rounds[round++].finished));
                __syncwarp();
                if (word < count)
                    add_up_word(batch + word * 33, slice - word,
                                reading.slots[written + kept + word], kept + word);
                __syncwarp();
            });
            kept += count;
            if (round < reading.count && kept + QDP_BATCH_WORDS <= QDP_KEPT_WORDS) continue;
            if (reading.bits > QDP_GROUP_BITS) {
                __syncthreads();
                each_result(kept, [&](int row, int k) {
                    store(row, reading.slots[written + k], total(row, k));
                });
                __syncthreads();
            }
            written += kept;
            kept = 0;
        }
    }

  private:
    // Adds up 2^Bits values. Value i is multiplied by signs[j] for each bit j of i.
    template <int Bits>
    static __device__ __forceinline__ Real signed_sum(const Real *values, const Real *signs) {
        if constexpr (Bits == 0) return *values;
        else
            return fma(signs[Bits - 1], signed_sum<Bits - 1>(values + (1 << (Bits - 1)), signs),
                       signed_sum<Bits - 1>(values, signs));
    }

    struct Cursor {
        const float4 *terms; // of the batch
        Real *sums;          // this lane's
        int next = 0;
    };

    // Sums 2^Bits values for each of the next `count` terms, with that term's signs.
    template <int Bits>
    static __device__ __forceinline__ void run_terms(const Real *values, Cursor &cursor,
                                                     int count) {
        const int end = cursor.next + count;
#pragma unroll 1
        do {
            const float4 term = cursor.terms[cursor.next];
            const Real signs[R] = {term.x, term.y, term.z, term.w};
            cursor.sums[33 * cursor.next] = signed_sum<Bits>(values, signs);
        } while (++cursor.next < end);
    }

    __device__ __forceinline__ void run_round(const qdp_word_round &round, unsigned slice,
                                              Cursor &cursor) const {
        C x[kSlice];
        const unsigned first = round.lane_place[slice % 32] ^ round.group_place[slice / 32];
        const uint2 counts = __ldg(reinterpret_cast<const uint2 *>(round.counts));
        walk<R, kShift>(first, round.steps, [&](int i, unsigned offset) { x[i] = at(offset); });
#pragma unroll
        for (int kind = 0; kind < QDP_WEIGHT_TERMS; kind++) {
            const int count =
                static_cast<int>((kind < 4 ? counts.x : counts.y) >> kind % 4 * 8 & 255);
            if (!count) continue;
            Real products[kSlice / 2];
            int pair = 0;
            pairs(x, kind / 2, [&](C a, C b) {
                products[pair++] = kind % 2 ? a.x * b.y - a.y * b.x : a.x * b.x + a.y * b.y;
            });
            run_terms<R - 1>(products, cursor, count);
        }
        if (!round.counts[QDP_WEIGHT_TERMS]) return;
        Real weights[kSlice];
#pragma unroll
        for (int i = 0; i < kSlice; i++) weights[i] = weight(x[i]);
        run_terms<R>(weights, cursor, round.counts[QDP_WEIGHT_TERMS]);
    }

    // Writes a word for each of the short states that a warp holds, from their slices' sums.
    template <int LaneBits>
    __device__ __forceinline__ void write_word(const Real *sums, const Real *signs,
                                               unsigned first_slice, const qdp_slot &slot) const {
        const int first = static_cast<int>(first_slice >> LaneBits), rows = held.rows - first;
        Real *to = static_cast<Real *>(reading.out) + (held.first_row + first) * reading.columns +
                   slot.column;
        const Real factor = slot.factor;
#pragma unroll 4
        for (int row = 0; row < min(rows, 32 >> LaneBits); row++, to += reading.columns)
            __stcg(to, within_one(factor * signed_sum<LaneBits>(sums + (row << LaneBits), signs)));
    }

    // Adds up a word's sums from the 32 slices from `first` on. A group of a long state keeps the
    // result as its sum number `place`.
    __device__ __forceinline__ void add_up_word(const Real *sums, unsigned first,
                                                const qdp_slot slot, int place) const {
        Real signs[5];
#pragma unroll
        for (int a = 0; a < 5; a++) signs[a] = slot.z >> a & 1 ? -1 : 1;
        if (reading.bits > QDP_GROUP_BITS) {
            const Real sum = signed_sum<5>(sums, signs);
            sums_of(first)[place] = __popc(first & slot.z) & 1 ? -sum : sum;
            return;
        }
        switch (lane_bits) {
        case 0: return write_word<0>(sums, signs, first, slot);
        case 1: return write_word<1>(sums, signs, first, slot);
        case 2: return write_word<2>(sums, signs, first, slot);
        case 3: return write_word<3>(sums, signs, first, slot);
        case 4: return write_word<4>(sums, signs, first, slot);
        default: return write_word<5>(sums, signs, first, slot);
        }
    }
};

} // namespace qdp
