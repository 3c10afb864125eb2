// The steps of a dense program, on the 2^R amplitudes that one thread holds in registers.
// Every loop over them is unrolled: an index known only at run time would move them to memory.
#pragma once

#include "kernels/cuda/dense_shears.cuh"
#include "kernels/cuda/dense_start.cuh"

namespace qdp::dense {

// exp(i phase). The series take the phase modulo a half turn, which leaves a sign to restore.
__device__ __forceinline__ float2 unit(unsigned phase) {
    const float x = static_cast<float>(static_cast<int>(phase << 1)) * 0x1p-32F, y = x * x;
    const float sign = (phase + (1U << 30)) >> 31 ? -1 : 1;
    return {sign * QDP_COSPI_FLOAT(y), sign * QDP_SINPI_FLOAT(x, y)};
}

__device__ __forceinline__ double2 unit(unsigned long long phase) {
    const double x = static_cast<double>(static_cast<long long>(phase << 1)) * 0x1p-64, y = x * x;
    const double cosine = QDP_COSPI_DOUBLE(y), sine = QDP_SINPI_DOUBLE(x, y);
    return (phase + (1ULL << 62)) >> 63 ? double2{-cosine, -sine} : double2{cosine, sine};
}

// The same from the special function unit, in a third of the instructions.
__device__ __forceinline__ float2 rough_unit(unsigned phase) {
    constexpr auto radians = static_cast<float>(QDP_TWO_PI * 0x1p-32);
    float2 result;
    __sincosf(static_cast<float>(static_cast<int>(phase)) * radians, &result.y, &result.x);
    return result;
}

__device__ __forceinline__ double2 rough_unit(unsigned long long phase) { return unit(phase); }

template <typename Real, int R>
struct Registers {
    static constexpr int count = 1 << R;
    using C = Complex<Real>;
    using W = Word<Real>;
    C at[count];

    __device__ __forceinline__ void rescale(Real first, Real second) {
#pragma unroll
        for (C &x : at) x = {first * x.x, second * x.y};
    }

    // QDP_START_PRODUCT: runs the step that makes the amplitudes.
    __device__ __forceinline__ void start(const qdp_step &step, const StepInputs &in) {
        const auto scale = static_cast<Real>(step.scale);
        if (step.kind == QDP_STEP_START) {
            at[0] = {scale, in.twin_words ? scale : 0};
            if (in.twin_words) Product<Real, R, Parts::kTwins>(step, in).multiply_out(at);
            else if (step.stays_real) Product<Real, R, Parts::kReal>(step, in).multiply_out(at);
            else Product<Real, R, Parts::kComplex>(step, in).multiply_out(at);
            return;
        }
        W phases[count];
        sum_phases(step, in, phases);
#pragma unroll
        for (int i = 0; i < count; i++) {
            const C z = rough_unit(phases[i]);
            at[i] = {scale * z.x, scale * z.y};
        }
    }

    // `step` is a copy of `stored`, of which only the first 16 bytes need registers.
    __device__ __forceinline__ void apply(const qdp_step &step, const qdp_step &stored,
                                          const StepInputs &in) {
        if (step.kind == QDP_STEP_HADAMARD) hadamard(step.mask);
        else if (step.kind == QDP_STEP_REAL && step.stays_real && !in.twin_words)
            real_matrices<true>(step, in);
        else if (step.kind == QDP_STEP_REAL) real_matrices<false>(step, in);
        else if (step.kind == QDP_STEP_DIAGONAL) diagonal(step, in);
        else if (step.kind == QDP_STEP_GENERAL) general_matrices(step, in);
        else if (has_long_states<Real, R> && step.kind == QDP_STEP_SHEARS) shears(step, in);
        else rescale(static_cast<Real>(stored.scale), static_cast<Real>(stored.scale));
    }

  private:
    static __device__ __forceinline__ bool thread_is_odd(uint32_t mask) {
        return __popc(thread_index() & mask >> R) & 1;
    }

    // The quadratic form, once a thread has put in its own bits.
    struct RegisterForm {
        W constant, linear[R], product[R][R]; // product[j][k] for k < j
    };

    static __device__ __forceinline__ RegisterForm read_form(int word, const StepInputs &in) {
        constexpr int quads = (1 + R * (R + 1) / 2 + 3) / 4;
        Quad<W> head[quads];
#pragma unroll
        for (int q = 0; q < quads; q++) head[q] = read_quad<W>(in.record, word + 4 * q);
        RegisterForm form{head[0].at[0], {}, {}};
#pragma unroll
        for (int j = 0; j < R; j++) {
#pragma unroll
            for (int k = 0; k < R; k++) {
                const int i = qdp_form_offset(R, j) + k;
                if (k < j) form.product[j][k] = head[i / 4].at[i % 4];
                if (k == j) form.linear[j] = head[i / 4].at[i % 4];
            }
        }
        const unsigned thread = thread_index();
        W signs[QDP_MAX_THREAD_BITS];
#pragma unroll
        for (int a = 0; a < QDP_MAX_THREAD_BITS; a++) {
            if (a >= in.thread_bits) break;
            signs[a] = thread >> a & 1 ? ~W{0} : 1;
            W own = 0;
#pragma unroll
            for (int first = 0; first <= R + a; first += 4) {
                const Quad<W> terms =
                    read_quad<W>(in.record, word + qdp_form_offset(R, R + a) + first);
#pragma unroll
                for (int k = first; k < first + 4; k++) {
                    if (k < R) form.linear[k] += signs[a] * terms.at[k % 4];
                    else if (k < R + a) own += signs[k - R] * terms.at[k % 4];
                    else if (k == R + a) own += terms.at[k % 4];
                }
            }
            form.constant += signs[a] * own;
        }
        return form;
    }

    // Doubles the phases a register bit at a time. The sums in two halves repeat, so they are
    // shared, and each new phase is one addition of three.
    template <int J = 0>
    static __device__ __forceinline__ void expand(const RegisterForm &form, W (&phases)[count]) {
#pragma unroll
        for (int i = 0; i < 1 << J; i++) {
            W low = form.linear[J], high = 0;
#pragma unroll
            for (int k = 0; k < J; k++)
                (k < 2 ? low : high) += i >> k & 1 ? 0 - form.product[J][k] : form.product[J][k];
            phases[i | 1 << J] = phases[i] - low - high;
            phases[i] = phases[i] + low + high;
        }
        if constexpr (J + 1 < R) expand<J + 1>(form, phases);
    }

    // Adds the terms that the form has no word for. They come sorted by their register bits.
    static __device__ __forceinline__ void add_items(qdp_range items, const StepInputs &in,
                                                     W (&phases)[count]) {
        const qdp_item *item = in.items + items.first, *end = item + items.count;
        qdp_item next = *item;
#pragma unroll
        for (int group = 0; group < count; group++) {
#pragma unroll 1
            while (static_cast<int>(next.mask % count) == group) {
                const W phase = static_cast<const W *>(in.record)[next.word];
                phases[group] += thread_is_odd(next.mask) ? 0 - phase : phase;
                if (++item == end) return;
                next = *item;
            }
        }
    }

    // With longer terms, all are gathered by their register bits, and the phases are the Hadamard
    // transform of those sums.
    static __device__ __forceinline__ void sum_phases(const qdp_step &step, const StepInputs &in,
                                                      W (&phases)[count]) {
        const RegisterForm form = read_form(step.word, in);
        phases[0] = form.constant;
        if (!step.items.count) {
            expand(form, phases);
            return;
        }
#pragma unroll
        for (int i = 1; i < count; i++) phases[i] = 0;
#pragma unroll
        for (int j = 0; j < R; j++) {
            phases[1 << j] = form.linear[j];
#pragma unroll
            for (int k = 0; k < j; k++) phases[1 << j | 1 << k] = form.product[j][k];
        }
        add_items(step.items, in, phases);
#pragma unroll
        for (int j = 0; j < R; j++) hadamard_along(phases, j);
    }

    __device__ __forceinline__ void diagonal(const qdp_step &step, const StepInputs &in) {
        W phases[count];
        sum_phases(step, in, phases);
        if (sizeof(Real) == 4 && in.rough_phases) {
#pragma unroll
            for (int i = 0; i < count; i++) at[i] = times(at[i], rough_unit(phases[i]));
        } else {
#pragma unroll
            for (int i = 0; i < count; i++) at[i] = times(at[i], unit(phases[i]));
        }
    }

    // The difference is taken from the sum, so that neither needs a register of its own.
    __device__ __forceinline__ void hadamard(uint32_t mask) {
#pragma unroll
        for (int j = 0; j < R; j++) {
            if (!(mask >> j & 1)) continue;
            pairs(at, j, [](C &a, C &b) {
                a = {a.x + b.x, a.y + b.y};
                b = {fma(Real{-2}, b.x, a.x), fma(Real{-2}, b.y, a.y)};
            });
        }
    }

    template <bool StaysReal>
    __device__ __forceinline__ void real_matrices(const qdp_step &step, const StepInputs &in) {
        int word = step.word;
#pragma unroll
        for (int j = 0; j < R; j++) {
            if (!(step.mask >> j & 1)) continue;
            const Quad<Real> first = read_quad<Real>(in.record, word);
            const Quad<Real> second = read_quad<Real>(in.record, word + in.twin_words);
            word += 4;
            const auto mix = [](const Quad<Real> &m, Real &a, Real &b) {
                const Real from_b = m.at[1] * b, from_a = m.at[2] * a;
                a = fma(m.at[0], a, from_b);
                b = fma(m.at[3], b, from_a);
            };
            pairs(at, j, [&](C &a, C &b) {
                mix(first, a.x, b.x);
                if (!StaysReal) mix(second, a.y, b.y);
            });
        }
    }

    __device__ __forceinline__ void shears(const qdp_step &step, const StepInputs &in) {
        const Real *entries = static_cast<const Real *>(in.record) + step.word;
        apply_shears<R>(at, step.mask, reinterpret_cast<const Shears<Real> *>(entries),
                        static_cast<C *>(in.workspace));
    }

    __device__ __forceinline__ void general_matrices(const qdp_step &step, const StepInputs &in) {
        int word = step.word;
#pragma unroll
        for (int j = 0; j < R; j++) {
            if (!(step.mask >> j & 1)) continue;
            const Quad<Real> re = read_quad<Real>(in.record, word);
            const Quad<Real> im = read_quad<Real>(in.record, word + 4);
            word += 8;
            const auto row = [&](int k, C a, C b) -> C {
                return {re.at[k] * a.x - im.at[k] * a.y + re.at[k + 1] * b.x - im.at[k + 1] * b.y,
                        re.at[k] * a.y + im.at[k] * a.x + re.at[k + 1] * b.y + im.at[k + 1] * b.x};
            };
            pairs(at, j, [&row](C &a, C &b) {
                const C upper = row(0, a, b);
                b = row(2, a, b);
                a = upper;
            });
        }
    }
};

} // namespace qdp::dense
