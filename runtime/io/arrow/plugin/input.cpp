#include "io/arrow/plugin/input.hpp"

#include <algorithm>
#include <atomic>

#include <arrow/buffer.h>
#include <arrow/result.h>

namespace qdp {
namespace {

using arrow::Result;
using arrow::Status;

// Each open file raises the limit by a fixed amount, and by a multiple of its size.
constexpr int64_t fixed_allowance = int64_t{512} << 20;
constexpr int64_t most_expansion = 1024;
std::atomic<int64_t> allowance{0};

class LimitedPool : public arrow::MemoryPool {
  public:
    Status Allocate(int64_t size, int64_t alignment, uint8_t **out) override {
        ARROW_RETURN_NOT_OK(admit(size));
        return counted(inner_->Allocate(size, alignment, out), size);
    }
    Status Reallocate(int64_t old_size, int64_t size, int64_t alignment, uint8_t **out) override {
        // Parquet's reader trims every batch to size, which Arrow's pools do by a copy.
        if (size > 0 && size <= old_size) return counted(Status::OK(), size - old_size);
        ARROW_RETURN_NOT_OK(admit(size - old_size));
        return counted(inner_->Reallocate(old_size, size, alignment, out), size - old_size);
    }
    void Free(uint8_t *buffer, int64_t size, int64_t alignment) override {
        inner_->Free(buffer, size, alignment);
        held_ -= size;
    }
    int64_t bytes_allocated() const override { return held_; }
    int64_t total_bytes_allocated() const override { return inner_->total_bytes_allocated(); }
    int64_t num_allocations() const override { return inner_->num_allocations(); }
    std::string backend_name() const override { return inner_->backend_name(); }

  private:
    Status admit(int64_t size) const {
        if (size <= allowance - held_) return Status::OK();
        return Status::CapacityError("a part of it claims to unpack to ", size >> 20,
                                     " MiB, over the limit for a file of its size");
    }
    Status counted(Status status, int64_t size) {
        if (status.ok()) held_ += size;
        return status;
    }

    // malloc would hand pages back after each row group, only to fault them in again.
    std::unique_ptr<arrow::MemoryPool> inner_ = CreateDefault();
    std::atomic<int64_t> held_{0};
};

class Input : public arrow::io::RandomAccessFile {
  public:
    explicit Input(const qdp_arrow_input &input) : input_(input) {
        allow(fixed_allowance + most_expansion * std::clamp<int64_t>(input.size, 0, 1LL << 40));
    }
    ~Input() override { allowance -= allowed_; }

    Status Close() override { return Status::OK(); }
    bool closed() const override { return false; }
    Result<int64_t> GetSize() override { return input_.size; }
    Result<int64_t> Tell() const override { return position_; }
    Status Seek(int64_t position) override {
        position_ = position;
        return Status::OK();
    }

    using RandomAccessFile::ReadAt;
    Result<int64_t> ReadAt(int64_t position, int64_t size, void *out) override {
        ARROW_ASSIGN_OR_RAISE(size, within_file(position, size));
        size_t got = 0;
        qdp_error err;
        if (size > 0 &&
            input_.read(input_.context, position, out, static_cast<size_t>(size), &got, &err))
            return Status::IOError(static_cast<const char *>(err.text));
        return static_cast<int64_t>(got);
    }
    Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t position, int64_t size) override {
        ARROW_ASSIGN_OR_RAISE(size, within_file(position, size));
        ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateBuffer(size, memory_pool()));
        ARROW_RETURN_NOT_OK(ReadAt(position, size, buffer->mutable_data()));
        return std::shared_ptr<arrow::Buffer>(std::move(buffer));
    }

    Result<int64_t> Read(int64_t size, void *out) override {
        ARROW_ASSIGN_OR_RAISE(const int64_t got, ReadAt(position_, size, out));
        position_ += got;
        if (input_.size < 0) allow(most_expansion * got);
        return got;
    }
    // A size that a pipe claims cannot be checked, so the buffer grows only as the bytes arrive.
    Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
        ARROW_ASSIGN_OR_RAISE(size, within_file(position_, size));
        ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateResizableBuffer(0, memory_pool()));
        int64_t step = input_.size < 0 ? int64_t{16} << 20 : size;
        for (int64_t filled = 0; filled < size; step = filled) {
            step = std::min(step, size - filled);
            ARROW_RETURN_NOT_OK(buffer->Resize(filled + step));
            ARROW_ASSIGN_OR_RAISE(const int64_t got, Read(step, buffer->mutable_data() + filled));
            filled += got;
            if (got < step) size = filled;
        }
        ARROW_RETURN_NOT_OK(buffer->Resize(size, false));
        return std::shared_ptr<arrow::Buffer>(std::move(buffer));
    }

  private:
    void allow(int64_t size) {
        allowed_ += size;
        allowance += size;
    }
    Result<int64_t> within_file(int64_t position, int64_t size) const {
        if (position < 0 || size < 0) return Status::Invalid("it points outside itself");
        return input_.size < 0 ? size : std::clamp<int64_t>(input_.size - position, 0, size);
    }

    qdp_arrow_input input_;
    int64_t position_ = 0, allowed_ = 0;
};

} // namespace

arrow::MemoryPool *memory_pool() {
    static auto *const pool = new LimitedPool; // outlives any buffer that is freed at exit
    return pool;
}

std::shared_ptr<arrow::io::RandomAccessFile> as_file(const qdp_arrow_input &input) {
    return std::make_shared<Input>(input);
}

} // namespace qdp
