// One thread's share of a row in the amplitude kernel. It is loaded into registers from any dtype,
// summed, and stored as amplitudes. Which values a thread holds never depends on alignment or
// strides, and so neither does the order of a sum.
#pragma once

#include <cuda_runtime.h>

#include <type_traits>

#include "kernels/kernel.h"
#include "kernels/norm.h"

namespace qdp {

// The form in which registers hold a value without loss: one or two floats or doubles.
template <typename Real, int Parts>
struct Held {
    using Part = Real;
    static constexpr int parts = Parts;
    static constexpr int bytes = sizeof(Real) * Parts;
};

// Calls `body` with the Held for a dtype.
template <typename Body>
auto with_held(qdp_dtype dtype, Body body) {
    if (dtype == QDP_COMPLEX128) return body(Held<double, 2>{});
    if (dtype == QDP_COMPLEX64) return body(Held<float, 2>{});
    if (dtype == QDP_FLOAT32 || qdp_dtype_size(dtype) <= 2) return body(Held<float, 1>{});
    return body(Held<double, 1>{});
}

// Hides a float from the optimiser. Otherwise it would keep the doubles that it made for the sum
// until the store, and spill registers.
__device__ inline float opaque(float x) {
    asm volatile("" : "+f"(x));
    return x;
}
__device__ inline double opaque(double x) { return x; }

// 2^lane_bits threads take turns along a row, `run` amplitudes of type Out at a time, so that each
// store is 16 bytes wide and a warp's stores are contiguous. With `LastUse`, the values are marked
// to leave L2 first.
template <typename Value, typename Out, int Slots, bool LastUse = false>
class Slice {
    using Part = typename Value::Part;
    using Bits = std::conditional_t<sizeof(Part) == 4, uint32_t, uint64_t>;
    using OutPart = decltype(Out::x);
    static constexpr int parts = Value::parts;

  public:
    static constexpr int run = sizeof(Out) == 8 ? 2 : 1;

    // Loads this lane's share of the columns from `first` on. Slots past `width` hold zeros.
    __device__ Slice(const qdp_rows &in, int64_t row, int64_t first, int64_t width, int lane,
                     int lane_bits)
        : column(first + int64_t{lane} * run), step(run << lane_bits) {
        const int left =
            static_cast<int>(max(int64_t{0}, min(width - column, int64_t{Slots} * step)));
        filled = (left >> lane_bits) / run * run + min(left & (step - 1), run);
        load(in, row * in.row_stride + column * in.column_stride);
    }

    __device__ qdp_squares squares() const {
        if constexpr (std::is_same_v<Part, float>) {
            return qdp_plain_squares(sum_of_squares(1));
        } else {
            int largest = 0;
#pragma unroll
            for (const Part x : part) largest = max(largest, qdp_exponent_field(x));
            const int exponent = qdp_exponent_for(largest);
            return {sum_of_squares(qdp_power_of_two(-exponent)), exponent};
        }
    }

    __device__ int64_t column_of(int slot) const {
        return column + int64_t{slot / run} * step + slot % run;
    }

    __device__ Out amplitude(int slot, qdp_normaliser by, double pad) const {
        const Out padding{static_cast<OutPart>(qdp_normalise(pad, by)),
                          static_cast<OutPart>(by.zero)};
        Out value{static_cast<OutPart>(qdp_normalise(part[slot * parts], by)), padding.y};
        if constexpr (parts == 2)
            value.y = static_cast<OutPart>(qdp_normalise(part[2 * slot + 1], by));
        return slot < filled ? value : padding;
    }

    // Writes the first `slots` amplitudes into the state that starts at `state`.
    __device__ void store(Out *state, int slots, qdp_normaliser by, double pad) const {
        Out *to = state + column;
#pragma unroll
        for (int slot = 0; slot < Slots; slot += run, to += step) {
            if (slot >= slots) break;
            if constexpr (run == 1) {
                __stcs(to, amplitude(slot, by, pad));
            } else {
                const Out a = amplitude(slot, by, pad), b = amplitude(slot + 1, by, pad);
                __stcs(reinterpret_cast<float4 *>(to), float4{a.x, a.y, b.x, b.y});
            }
        }
    }

  private:
    int64_t column; // of the first slot
    int step;       // columns from one run to the next
    int filled;     // how many slots hold a value; it may exceed Slots
    Part part[Slots * parts];

    __device__ double sum_of_squares(double power) const {
        double sum[2] = {};
#pragma unroll
        for (int i = 0; i < Slots * parts; i++) {
            const double x = opaque(part[i]) * power;
            sum[i % 2] = fma(x, x, sum[i % 2]);
        }
        return sum[0] + sum[1];
    }

    template <typename Word>
    static __device__ Word read(const Word *from) {
        return LastUse ? __ldcs(from) : __ldg(from);
    }

    template <typename Word>
    __device__ void fetch(const qdp_rows &in, int64_t offset, Bits (&bits)[Slots * parts]) const {
        const Word *from = static_cast<const Word *>(in.data) + offset * parts;
        const int64_t stride = in.column_stride * parts;
#pragma unroll
        for (int slot = 0; slot < Slots; slot += run, from += step * stride)
#pragma unroll
            for (int i = 0; i < run * parts; i++)
                bits[slot * parts + i] =
                    slot + i / parts < filled ? read(from + i / parts * stride + i % parts) : 0;
    }

    template <typename Stored>
    __device__ void convert(const Bits (&bits)[Slots * parts], qdp_dtype dtype) {
#pragma unroll
        for (int i = 0; i < Slots * parts; i++) {
            Stored stored;
            memcpy(&stored, &bits[i], sizeof stored);
            part[i] = static_cast<Part>(qdp_load_real(&stored, dtype, 0));
        }
    }

    // Fetches raw bits before converting any, so that all of a thread's loads are in flight at
    // once.
    __device__ void load(const qdp_rows &in, int64_t offset) {
        Bits bits[Slots * parts];
        const qdp_dtype dtype = in.dtype;
        if constexpr (parts == 2) {
            fetch<Bits>(in, offset, bits);
            convert<Part>(bits, sizeof(Part) == 4 ? QDP_FLOAT32 : QDP_FLOAT64);
        } else if constexpr (std::is_same_v<Part, float>) {
            if (dtype == QDP_FLOAT32) fetch<uint32_t>(in, offset, bits);
            else if (dtype == QDP_UINT8 || dtype == QDP_INT8 || dtype == QDP_BOOL)
                fetch<uint8_t>(in, offset, bits);
            else fetch<uint16_t>(in, offset, bits);
            if (dtype == QDP_FLOAT32) convert<float>(bits, QDP_FLOAT32);
            else if (dtype == QDP_UINT8 || dtype == QDP_UINT16) convert<uint16_t>(bits, QDP_UINT16);
            else if (dtype == QDP_FLOAT16) convert<uint16_t>(bits, QDP_FLOAT16);
            else if (dtype == QDP_BFLOAT16) convert<uint16_t>(bits, QDP_BFLOAT16);
            else if (dtype == QDP_INT16) convert<int16_t>(bits, QDP_INT16);
            else if (dtype == QDP_INT8) convert<int8_t>(bits, QDP_INT8);
            else convert<uint8_t>(bits, QDP_BOOL);
        } else {
            if (dtype == QDP_INT32 || dtype == QDP_UINT32) fetch<uint32_t>(in, offset, bits);
            else fetch<uint64_t>(in, offset, bits);
            if (dtype == QDP_FLOAT64) convert<double>(bits, QDP_FLOAT64);
            else if (dtype == QDP_INT64) convert<int64_t>(bits, QDP_INT64);
            else if (dtype == QDP_INT32) convert<int32_t>(bits, QDP_INT32);
            else convert<uint64_t>(bits, QDP_UINT64);
        }
    }
};

} // namespace qdp
