// Keeps the last few large blocks that were freed, for the next call that wants the same sizes.
// CUDA's pool may have to join such a block from smaller free ones. It then maps their pages anew
// for every allocation, which takes over a millisecond a GiB.
#pragma once

#include <algorithm>
#include <iterator>
#include <mutex>
#include <utility>

namespace qdp {

// `release` is called with each block that goes back to the pool.
class IdleBlocks {
  public:
    static constexpr size_t least_bytes = 128 << 20;

    // If the size is large and no block has it, this releases them all, so that the pool grows no
    // more than it would without them.
    template <typename Release>
    void *take(size_t bytes, Release release) {
        if (bytes < least_bytes) return nullptr;
        const std::lock_guard lock(mutex_);
        for (Block &block : blocks_)
            if (block.bytes == bytes) return std::exchange(block, {}).memory;
        release_all(release);
        return nullptr;
    }

    template <typename Release>
    void keep(void *memory, size_t bytes, Release release) {
        const std::lock_guard lock(mutex_);
        Block &smallest =
            *std::min_element(std::begin(blocks_), std::end(blocks_),
                              [](const Block &a, const Block &b) { return a.bytes < b.bytes; });
        if (smallest.memory) release(smallest.memory);
        smallest = {memory, bytes};
    }

    template <typename Release>
    void clear(Release release) {
        const std::lock_guard lock(mutex_);
        release_all(release);
    }

    size_t bytes() {
        const std::lock_guard lock(mutex_);
        size_t sum = 0;
        for (const Block &block : blocks_) sum += block.bytes;
        return sum;
    }

  private:
    struct Block {
        void *memory;
        size_t bytes;
    };

    template <typename Release>
    void release_all(Release release) {
        for (Block &block : blocks_)
            if (block.memory) release(std::exchange(block, {}).memory);
    }

    std::mutex mutex_;
    Block blocks_[4] = {};
};

} // namespace qdp
