// Inner products in single precision on Hopper, whose tensor cores reach their full speed only for
// groups of four warps. While the products of one stage run, the threads convert the next one.
//
// A stage has two sheets for the block's rows, and two for its columns. In a sheet, a state has 32
// real parts and then 32 imaginary parts in float16.
#include "kernels/cuda/inner_block.cuh"
#include "kernels/cuda/warpgroup_ops.cuh"

namespace qdp::inner {
namespace {

using Square = Shape<128, 128, 8, 1, 2, 2, 1>;

template <typename Format>
class WarpgroupProducts : public Block<Format, Square> {
    using B = Block<Format, Square>;
    static constexpr int sheet_bytes = Square::rows * QDP_LINE_BYTES, apart = 16, own_states = 4;
    static constexpr bool imaginary = Format::imaginary, rounded = std::is_same_v<Format, Rounded>;

  public:
    static constexpr unsigned alignment = 1024;
    using B::B;

    // The two groups take turns on the tensor cores, and each converts while the other multiplies.
    // A group converts its own rows, but half of the columns that both need.
    __device__ __forceinline__ void run() {
        load<COLUMNS>(0);
        __syncthreads();
        convert<COLUMNS>(0);
        load<ROWS>(0);
        convert<ROWS>(0);
        publish_to_products();
        load<COLUMNS>(1);
        if (!imaginary) load<ROWS>(1);
        __syncthreads();
        // The shuffle shows the compiler that a warp's lanes agree on it.
        group = __shfl_sync(~0U, B::thread() / 128, 0);
        WarpgroupSums step;
        this->add_stages([&](int stage) {
            tell_other(DONE_WITH_LAST, stage);
            start<false>(step, stage);
            wait_for_other(DONE_WITH_LAST, stage);
            convert<COLUMNS>(stage + 1);
            if (!imaginary) convert<ROWS>(stage + 1);
            publish_to_products();
            tell_other(NEXT_WRITTEN, stage);
            load<ROWS>(stage + (imaginary ? 1 : 2));
            if (imaginary) {
                add<false>(step);
                start<true>(step, stage);
                convert<ROWS>(stage + 1);
                publish_to_products();
            }
            load<COLUMNS>(stage + 2);
            add<imaginary>(step);
            wait_for_other(NEXT_WRITTEN, stage);
        });
    }

  private:
    enum Side { ROWS, COLUMNS };
    // What a thread has loaded: a piece from each of a stage's two lines, for some states. With the
    // sums of imaginary parts, the registers have room for one side at a time.
    static constexpr int sides_held = imaginary ? 1 : 2;
    uint4 loaded[sides_held][own_states][2] = {};
    const char *sources[2] = {this->part_of(false, own_state()) + B::thread() % 8 * 16,
                              this->part_of(true, own_state()) + B::thread() % 8 * 16};
    int group = 0;

    // Barrier 0 is the block's. Stages alternate between two barriers of each kind for each group,
    // so that a group which runs ahead never arrives at one twice.
    enum Signal { DONE_WITH_LAST = 1, NEXT_WRITTEN = 5 };

    __device__ __forceinline__ void tell_other(Signal signal, int stage) const {
        arrive_at(signal + 2 * (stage & 1) + 1 - group, Square::threads);
    }

    // It waits for all of the own group too.
    __device__ __forceinline__ void wait_for_other(Signal signal, int stage) const {
        wait_at(signal + 2 * (stage & 1) + group, Square::threads);
    }

    // Eight threads share a state. Those of half a warp have states that differ by four, which
    // gives their stores different banks.
    static __device__ __forceinline__ int own_state() {
        const int eighth = B::thread() / 8;
        return (eighth & 16) << 2 | (eighth & 8) | (eighth & 1) << 2 | (eighth >> 1 & 3);
    }

    // The branch also keeps the compiler from moving the loads closer to their use.
    template <Side Of>
    __device__ __forceinline__ void load(int stage) {
        if (stage * B::stage_length >= this->length) return;
        constexpr int line_length = QDP_LINE_BYTES / Format::amplitude_bytes;
        const int amplitude = stage * B::stage_length + B::thread() % 8 * line_length / 8;
        const int existing = Of == ROWS ? this->rows : this->columns;
        const char *from = sources[Of] + int64_t{stage} * 2 * QDP_LINE_BYTES;
#pragma unroll
        for (int i = 0; i < own_states; i++, from += apart * this->pitch()) {
#pragma unroll
            for (int line = 0; line < 2; line++) {
                const bool exists = own_state() + i * apart < existing &&
                                    amplitude + line * line_length < this->length;
                loaded[Of % sides_held][i][line] =
                    exists ? __ldcg(reinterpret_cast<const uint4 *>(from) + int64_t{8} * line)
                           : uint4{};
            }
        }
    }

    // The two sheets are the high and the low halves, or the two lines of rounded states.
    template <Side Of>
    __device__ __forceinline__ void convert(int stage) const {
        const auto &pieces = loaded[Of % sides_held];
        const int state = own_state(), lane = B::thread() % 8;
        char *sheets = this->memory.stages[stage % 2] + (Of == COLUMNS ? 2 * sheet_bytes : 0) +
                       state * QDP_LINE_BYTES;
        const int real = (lane / 2 ^ state % 8) * 16 + lane % 2 * 8;
#pragma unroll
        for (int i = 0; i < own_states; i++) {
            const auto put = [&](int sheet, uint2 re, uint2 im) {
                const int offset = sheet * sheet_bytes + i * apart * QDP_LINE_BYTES;
                char *to = sheets + offset;
                *reinterpret_cast<uint2 *>(to + real) = re;
                *reinterpret_cast<uint2 *>(to + (real ^ 64)) = im;
            };
            const uint4 first = pieces[i][0], second = pieces[i][1];
            if constexpr (rounded) {
                put(0, {first.x, first.y}, {first.z, first.w});
                put(1, {second.x, second.y}, {second.z, second.w});
            } else {
                const float lift =
                    this->memory.lifts[(Of == COLUMNS ? Square::rows : 0) + state + i * apart];
                const auto halves = Format::halves_of(first, second, lift);
                put(0, halves.re, halves.im);
                put(1, halves.re_low, halves.im_low);
            }
        }
    }

    // Starts the real or the imaginary parts of the products of two sheets.
    template <bool OfImaginary, bool First>
    static __device__ __forceinline__ void start_sheets(WarpgroupSums &step, uint64_t a,
                                                        uint64_t b) {
        constexpr int next = 2, im = 4, real_with = OfImaginary ? im : 0;
        constexpr int sign = OfImaginary ? -1 : 1;
        step.start<1, First>(a, b + real_with);
        step.start<1, false>(a + next, b + real_with + next);
        step.start<sign, false>(a + im, b + (real_with ^ im));
        step.start<sign, false>(a + im + next, b + (real_with ^ im) + next);
    }

    // As in Split, the sums start from zero and the small terms come first.
    template <bool OfImaginary>
    __device__ __forceinline__ void start(WarpgroupSums &step, int stage) const {
        constexpr int second = sheet_bytes / 16;
        const unsigned sheets = shared_address(this->memory.stages[stage % 2]);
        const uint64_t a = describe_rows(sheets + group * sheet_bytes / 2);
        const uint64_t b = describe_rows(sheets + 2 * sheet_bytes);
        step.begin();
        start_sheets<OfImaginary, true>(step, a + second, rounded ? b + second : b);
        if (!rounded) start_sheets<OfImaginary, false>(step, a, b + second);
        start_sheets<OfImaginary, false>(step, a, b);
        step.commit();
    }

    template <bool OfImaginary>
    __device__ __forceinline__ void add(WarpgroupSums &step) {
        step.wait();
#pragma unroll
        for (int n = 0; n < B::N; n++)
            add_to(OfImaginary ? this->sums[0][n].im : this->sums[0][n].re, step.at[n]);
    }
};

} // namespace

qdp_status run_warpgroups(const qdp_inner_args &args, qdp_gpu_queue queue, qdp_error *err) {
    constexpr int hopper = QDP_WARPGROUP_CAPABILITY;
    static_assert(shared_bytes<WarpgroupProducts<Rounded>> <= QDP_WARPGROUP_SHARED_BYTES);
    if (args.plan.method == QDP_INNER_ROUNDED)
        return run_blocks<WarpgroupProducts<Rounded>, hopper>(args, queue, err);
    return args.plan.paired ? run_blocks<WarpgroupProducts<Split<false>>, hopper>(args, queue, err)
                            : run_blocks<WarpgroupProducts<Split<true>>, hopper>(args, queue, err);
}

} // namespace qdp::inner
