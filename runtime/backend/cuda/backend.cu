// A GPU as a device: queues are CUDA streams, and memory comes from a pool of qdp's own. Some
// virtual GPUs have no pools, and there it comes from a cache of plain allocations.
#include <cuda.h>
#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <thread>
#include <tuple>

#include "backend/backend.h"
#include "backend/cache.h"
#include "backend/cuda/idle_blocks.cuh"
#include "base/errors.h"
#include "base/threads.h"
#include "kernels/cuda/launch.cuh"

qdp_status qdp::check(cudaError_t result, const char *what, qdp_error *err) {
    if (result == cudaSuccess) return QDP_OK;
    static_cast<void>(cudaGetLastError()); // or the next launch would report it again
    return qdp_fail(err, result == cudaErrorMemoryAllocation ? QDP_ENOMEM : QDP_EDEVICE,
                    "CUDA failed in %s: %s (%s)", what, cudaGetErrorString(result),
                    cudaGetErrorName(result));
}

namespace {

using qdp::check;

struct Gpu {
    CUcontext context;
    cudaMemPool_t pool;
    cudaStream_t side; // runs no kernels; orders memory that belongs to no stream
    decltype(&cuCtxGetCurrent) get_current;
    decltype(&cuCtxSetCurrent) set_current;
    qdp_traits traits;
    qdp_cache pinned, plain;
    qdp::IdleBlocks idle;
};

// Makes the GPU current for one entry, and puts back what the thread had. cudaSetDevice cannot do
// that: going back to device 0 would make a context there. It also relaxes the thread's capture
// mode, so that a finalizer may free or query while another library captures a graph.
class Entered {
  public:
    explicit Entered(void *context) : gpu_(static_cast<Gpu *>(context)) {
        gpu_->get_current(&before_);
        if (before_ != gpu_->context) gpu_->set_current(gpu_->context);
        cudaThreadExchangeStreamCaptureMode(&mode_);
    }
    ~Entered() {
        cudaThreadExchangeStreamCaptureMode(&mode_);
        if (before_ != gpu_->context && !qdp_on_own_thread()) gpu_->set_current(before_);
    }
    Entered(const Entered &) = delete;
    Entered &operator=(const Entered &) = delete;

  private:
    Gpu *gpu_;
    CUcontext before_ = nullptr;
    cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

// Set in a child that was forked after a GPU was opened. A CUDA context does not survive a fork,
// and its handles may hang or crash the child. So all work is refused there, and nothing is freed.
bool forked;

qdp_status refuse_in_child(qdp_error *err) {
    return qdp_fail(err, QDP_EDEVICE,
                    "a GPU cannot be used in a process that was forked after its parent used it: "
                    "use the CPU here, or start the process by spawning it");
}

// Turns a function of a Gpu into an entry of the table, which runs it with that GPU current.
template <auto function, typename Result, typename... Args>
Result entry(void *context, Args... args) {
    if (!forked) {
        const Entered entered(context);
        return function(static_cast<Gpu *>(context), args...);
    }
    if constexpr (std::is_same_v<Result, qdp_status>)
        return refuse_in_child(std::get<qdp_error *>(std::tuple(args...)));
    else return Result();
}

cudaStream_t as_stream(void *queue) { return static_cast<cudaStream_t>(queue); }
cudaEvent_t as_event(void *event) { return static_cast<cudaEvent_t>(event); }

// For entries that cannot return an error. A fault of the device shows again at the next wait.
void ignore(cudaError_t result) { check(result, "", nullptr); }

// Gives NULL where there is no driver. A program that linked it could not start there.
void *load_driver() {
    static void *const driver = dlopen("libcuda.so.1", RTLD_NOW);
    return driver;
}

// The runtime gives one code for a driver that is too old and for none at all.
int count(qdp_error *why) {
    if (forked) return 1; // with 0, the default device would silently become the CPU
    int gpus = 0, version = 0;
    const cudaError_t result = cudaGetDeviceCount(&gpus);
    if (result == cudaSuccess && gpus > 0) return gpus;
    if (result == cudaSuccess || result == cudaErrorNoDevice) {
        qdp_fail(why, QDP_EDEVICE, "the NVIDIA driver finds no GPU");
        return 0;
    }
    if (!load_driver()) {
        qdp_fail(why, QDP_EDEVICE, "there is no NVIDIA driver for CUDA %d", CUDART_VERSION / 1000);
        return 0;
    }
    ignore(cudaDriverGetVersion(&version));
    if (result == cudaErrorInsufficientDriver && version > 0)
        qdp_fail(why, QDP_EDEVICE,
                 "the NVIDIA driver is for CUDA %d.%d, and this qdp needs CUDA %d", version / 1000,
                 version % 1000 / 10, CUDART_VERSION / 1000);
    else check(result, "counting the GPUs", why);
    qdp_with_cause(why, QDP_EDEVICE, QDP_CAUSE_DRIVER);
    return 0;
}

void *pin(Gpu * /*gpu*/, size_t bytes) {
    void *memory = nullptr;
    const auto flags = cudaHostAllocPortable | cudaHostAllocMapped;
    return check(cudaHostAlloc(&memory, bytes, flags), "", nullptr) == QDP_OK ? memory : nullptr;
}

void unpin(Gpu * /*gpu*/, void *memory) { ignore(cudaFreeHost(memory)); }

void *allocate_plain(Gpu * /*gpu*/, size_t bytes) {
    void *memory = nullptr;
    return check(cudaMalloc(&memory, bytes), "", nullptr) == QDP_OK ? memory : nullptr;
}

void free_plain(Gpu * /*gpu*/, void *memory) { ignore(cudaFree(memory)); }

// QDP_PORTABLE has a card take the paths of a lesser one, so that they can be tested on any card.
void apply_test_limits(qdp_traits &traits) {
    const char *portable = getenv("QDP_PORTABLE");
    if (!portable) return;
    if (strcmp(portable, "1") == 0) { // Turing
        traits.cluster_blocks = 1;
        traits.shared_bytes = std::min<size_t>(traits.shared_bytes, 64 << 10);
    } else if (strcmp(portable, "virtual") == 0) {
        traits.cluster_blocks = std::min(traits.cluster_blocks, 2);
        traits.pools = false;
    }
}

qdp_traits traits_of(int ordinal, const cudaDeviceProp &card) {
    constexpr int portable_cluster_blocks = 8;
    qdp_traits traits{};
    traits.gpu = true;
    traits.ordinal = ordinal;
    traits.capability = 10 * card.major + card.minor;
    traits.pools = card.memoryPoolsSupported != 0;
    traits.cluster_blocks = card.clusterLaunch ? portable_cluster_blocks : 1;
    traits.processors = card.multiProcessorCount;
    traits.shared_bytes = card.sharedMemPerBlockOptin;
    traits.cache_bytes = static_cast<size_t>(card.l2CacheSize);
    apply_test_limits(traits);
    return traits;
}

// Lowers the cluster size to what the kernel's largest blocks allow. A slice of a card (MIG) may
// have too few multiprocessors in one group for 8 blocks.
void fit_clusters(qdp_traits &traits, const void *kernel, const cudaFuncAttributes &needs) {
    if (needs.ptxVersion < 90) traits.cluster_blocks = 1; // built for an older card than this
    if (traits.cluster_blocks == 1) return;
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(traits.cluster_blocks * traits.processors);
    config.blockDim = dim3(needs.maxThreadsPerBlock);
    int most = 0;
    ignore(cudaOccupancyMaxPotentialClusterSize(&most, kernel, &config));
    if (most > 0) traits.cluster_blocks = std::min(traits.cluster_blocks, most);
}

qdp_status load_kernels(qdp_traits &traits, qdp_error *err) {
    for (const auto *kernel = qdp::KernelEntry::first; kernel; kernel = kernel->next) {
        if (kernel->capability && kernel->capability != traits.capability) continue;
        cudaFuncAttributes needs{};
        QDP_TRY(check(cudaFuncGetAttributes(&needs, kernel->function), "loading a kernel", err));
        const int dynamic = static_cast<int>(traits.shared_bytes - needs.sharedSizeBytes);
        QDP_TRY(check(cudaFuncSetAttribute(kernel->function,
                                           cudaFuncAttributeMaxDynamicSharedMemorySize, dynamic),
                      "giving a kernel its shared memory", err));
        if (traits.cluster_blocks > 1 && needs.ptxVersion >= 90)
            ignore(cudaFuncSetAttribute(kernel->function,
                                        cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
        fit_clusters(traits, kernel->function, needs);
    }
    return QDP_OK;
}

qdp_status make_pool(Gpu &gpu, qdp_error *err) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = gpu.traits.ordinal;
    QDP_TRY(check(cudaMemPoolCreate(&gpu.pool, &properties), "making a memory pool", err));
    uint64_t keep_all = UINT64_MAX;
    ignore(cudaMemPoolSetAttribute(gpu.pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
    int never = 0; // the pool must not make one stream wait for another to reuse its memory
    ignore(cudaMemPoolSetAttribute(gpu.pool, cudaMemPoolReuseAllowInternalDependencies, &never));
    return check(cudaStreamCreateWithFlags(&gpu.side, cudaStreamNonBlocking), "making a stream",
                 err);
}

qdp_status find_context(Gpu &gpu, int ordinal, qdp_error *err) {
    void *driver = load_driver();
    if (!driver) return qdp_fail(err, QDP_EDEVICE, "cannot load the NVIDIA driver");
    gpu.get_current = reinterpret_cast<decltype(gpu.get_current)>(dlsym(driver, "cuCtxGetCurrent"));
    gpu.set_current = reinterpret_cast<decltype(gpu.set_current)>(dlsym(driver, "cuCtxSetCurrent"));
    CUcontext before = nullptr;
    gpu.get_current(&before);
    QDP_TRY(check(cudaSetDevice(ordinal), "opening the GPU", err));
    gpu.get_current(&gpu.context);
    gpu.set_current(before);
    return QDP_OK;
}

qdp_status open_gpu(int ordinal, qdp_hardware *out, qdp_error *err) {
    if (forked) return refuse_in_child(err);
    std::unique_ptr<Gpu> gpu(new (std::nothrow) Gpu{});
    if (!gpu) return qdp_no_host_memory(err);
    QDP_TRY(find_context(*gpu, ordinal, err));
    cudaDeviceProp card{};
    {
        const Entered entered(gpu.get());
        QDP_TRY(check(cudaGetDeviceProperties(&card, ordinal), "reading the GPU's limits", err));
        gpu->traits = traits_of(ordinal, card);
        QDP_TRY(load_kernels(gpu->traits, err));
        if (gpu->traits.pools) QDP_TRY(make_pool(*gpu, err));
    }
    gpu->pinned.obtain = entry<pin>;
    gpu->pinned.surrender = entry<unpin>;
    gpu->plain.obtain = entry<allocate_plain>;
    gpu->plain.surrender = entry<free_plain>;
    gpu->pinned.context = gpu->plain.context = gpu.get();
    static_cast<void>(snprintf(out->model, sizeof out->model, "%.127s", card.name));
    out->traits = gpu->traits;
    out->context = gpu.release();
    pthread_atfork(nullptr, nullptr, [] { forked = true; });
    return QDP_OK;
}

qdp_status drain(Gpu * /*gpu*/, qdp_error *err) {
    return check(cudaDeviceSynchronize(), "work on the device", err);
}

// Gives unused memory back to the pool. The stream can have it again at once.
auto freeing_on(cudaStream_t stream) {
    return [stream](void *memory) { ignore(cudaFreeAsync(memory, stream)); };
}

qdp_status allocate(Gpu *gpu, size_t bytes, void *queue, void **out, qdp_error *err) {
    if (!gpu->traits.pools)
        return (*out = qdp_cache_take(&gpu->plain, bytes)) ? QDP_OK : QDP_ENOMEM;
    cudaStream_t stream = queue ? as_stream(queue) : gpu->side;
    *out = gpu->idle.take(bytes, freeing_on(stream));
    if (*out) return QDP_OK;
    QDP_TRY(check(cudaMallocFromPoolAsync(out, bytes, gpu->pool, stream), "an allocation", err));
    return queue ? QDP_OK : check(cudaStreamSynchronize(stream), "an allocation", err);
}

void deallocate(Gpu *gpu, void *memory, size_t bytes, void *queue) {
    if (!gpu->traits.pools) qdp_cache_give(&gpu->plain, memory, bytes);
    else if (queue) freeing_on(as_stream(queue))(memory);
    else if (bytes < qdp::IdleBlocks::least_bytes) freeing_on(gpu->side)(memory);
    else gpu->idle.keep(memory, bytes, freeing_on(gpu->side));
}

void *host_allocate(void *context, size_t bytes) {
    return forked ? nullptr : qdp_cache_take(&static_cast<Gpu *>(context)->pinned, bytes);
}

void host_deallocate(void *context, void *memory, size_t bytes) {
    if (!forked) qdp_cache_give(&static_cast<Gpu *>(context)->pinned, memory, bytes);
}

void trim(Gpu *gpu) {
    if (gpu->traits.pools) {
        gpu->idle.clear(freeing_on(gpu->side));
        ignore(cudaStreamSynchronize(gpu->side)); // the pool keeps what it has not seen freed
        ignore(cudaMemPoolTrimTo(gpu->pool, 0));
    }
    qdp_cache_shrink(&gpu->plain, 0);
    qdp_cache_shrink(&gpu->pinned, 0);
}

uint64_t spare_bytes(Gpu *gpu) {
    if (!gpu->traits.pools) return qdp_cache_bytes(&gpu->plain);
    uint64_t reserved = 0, used = 0;
    ignore(cudaMemPoolGetAttribute(gpu->pool, cudaMemPoolAttrReservedMemCurrent, &reserved));
    ignore(cudaMemPoolGetAttribute(gpu->pool, cudaMemPoolAttrUsedMemCurrent, &used));
    return gpu->idle.bytes() + (reserved > used ? reserved - used : 0);
}

qdp_memory_info memory_info(Gpu *gpu) {
    size_t free_bytes = 0, total_bytes = 0;
    ignore(cudaMemGetInfo(&free_bytes, &total_bytes));
    return {free_bytes + spare_bytes(gpu), total_bytes};
}

qdp_status queue_open(Gpu * /*gpu*/, int priority, void **out, qdp_error *err) {
    cudaStream_t stream = nullptr;
    QDP_TRY(check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority),
                  "making a stream", err));
    *out = stream;
    return QDP_OK;
}

void queue_close(Gpu * /*gpu*/, void *queue) { ignore(cudaStreamDestroy(as_stream(queue))); }

qdp_status queue_state(Gpu * /*gpu*/, void *queue, qdp_queue_state *out, qdp_error *err) {
    cudaStreamCaptureStatus capture{};
    QDP_TRY(check(cudaStreamIsCapturing(as_stream(queue), &capture), "a stream's state", err));
    unsigned long long id = 0;
    if (capture == cudaStreamCaptureStatusNone)
        QDP_TRY(check(cudaStreamGetId(as_stream(queue), &id), "a stream's identity", err));
    *out = {id, capture != cudaStreamCaptureStatusNone};
    return QDP_OK;
}

qdp_status answer(cudaError_t query, bool *done, qdp_error *err) {
    *done = query == cudaSuccess;
    return query == cudaErrorNotReady ? QDP_OK : check(query, "work on the device", err);
}

qdp_status queue_idle(Gpu * /*gpu*/, void *queue, bool *idle, qdp_error *err) {
    return answer(cudaStreamQuery(as_stream(queue)), idle, err);
}

void queue_drain(Gpu * /*gpu*/, void *queue) { ignore(cudaStreamSynchronize(as_stream(queue))); }

qdp_status queue_wait(Gpu * /*gpu*/, void *queue, void *event, qdp_error *err) {
    return check(cudaStreamWaitEvent(as_stream(queue), as_event(event)), "a stream's wait", err);
}

qdp_status event_open(Gpu * /*gpu*/, bool timing, void **out, qdp_error *err) {
    cudaEvent_t event = nullptr;
    QDP_TRY(check(cudaEventCreateWithFlags(&event, timing ? 0 : cudaEventDisableTiming),
                  "making an event", err));
    *out = event;
    return QDP_OK;
}

qdp_status event_record(Gpu * /*gpu*/, void *event, void *queue, qdp_error *err) {
    return check(cudaEventRecord(as_event(event), as_stream(queue)), "recording an event", err);
}

// Polls, since Ctrl-C cannot end cudaEventSynchronize.
qdp_status event_wait(Gpu * /*gpu*/, void *event, double seconds, bool *done, qdp_error *err) {
    for (const double end = qdp_now() + seconds;;) {
        QDP_TRY(answer(cudaEventQuery(as_event(event)), done, err));
        if (*done || qdp_now() >= end) return QDP_OK;
        std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
}

qdp_status event_elapsed(Gpu * /*gpu*/, void *start, void *stop, double *ms, qdp_error *err) {
    float elapsed = 0;
    QDP_TRY(check(cudaEventElapsedTime(&elapsed, as_event(start), as_event(stop)),
                  "timing two events", err));
    *ms = elapsed;
    return QDP_OK;
}

qdp_status launch(Gpu *gpu, void *queue, const qdp_kernel *kernel, const void *args,
                  qdp_error *err) {
    const qdp_status status = kernel->cuda(args, {queue, &gpu->traits}, err);
    return status == QDP_OK ? status : qdp_fail_within(err, status, "%s", kernel->name);
}

qdp_status transfer(Gpu * /*gpu*/, void *queue, void *to, const void *from, size_t bytes,
                    qdp_error *err) {
    return check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, as_stream(queue)), "a copy",
                 err);
}

qdp_status capture_begin(Gpu * /*gpu*/, void *queue, qdp_error *err) {
    return check(cudaStreamBeginCapture(as_stream(queue), cudaStreamCaptureModeRelaxed),
                 "starting a capture", err);
}

qdp_status capture_end(Gpu * /*gpu*/, void *queue, void **out, qdp_error *err) {
    cudaGraph_t graph = nullptr;
    QDP_TRY(check(cudaStreamEndCapture(as_stream(queue), &graph), "ending a capture", err));
    cudaGraphExec_t executable = nullptr;
    const cudaError_t result = cudaGraphInstantiate(&executable, graph, 0);
    ignore(cudaGraphDestroy(graph));
    *out = executable;
    return check(result, "building a graph", err);
}

qdp_status graph_launch(Gpu * /*gpu*/, void *graph, void *queue, qdp_error *err) {
    return check(cudaGraphLaunch(static_cast<cudaGraphExec_t>(graph), as_stream(queue)),
                 "a graph's launch", err);
}

void graph_close(Gpu * /*gpu*/, void *graph) {
    ignore(cudaGraphExecDestroy(static_cast<cudaGraphExec_t>(graph)));
}

} // namespace

extern "C" const qdp_backend qdp_cuda_backend = {
    .count = count,
    .open = open_gpu,
    .drain = entry<drain>,
    .allocate = entry<allocate>,
    .deallocate = entry<deallocate>,
    .host_allocate = host_allocate,
    .host_deallocate = host_deallocate,
    .trim = entry<trim>,
    .memory_info = entry<memory_info>,
    .spare_bytes = entry<spare_bytes>,
    .queue_open = entry<queue_open>,
    .queue_close = entry<queue_close>,
    .queue_state = entry<queue_state>,
    .queue_idle = entry<queue_idle>,
    .queue_drain = entry<queue_drain>,
    .queue_wait = entry<queue_wait>,
    .event_open = entry<event_open>,
    .event_record = entry<event_record>,
    .event_wait = entry<event_wait>,
    .event_elapsed = entry<event_elapsed>,
    .launch = entry<launch>,
    .transfer = entry<transfer>,
    .capture_begin = entry<capture_begin>,
    .capture_end = entry<capture_end>,
    .graph_launch = entry<graph_launch>,
    .graph_close = entry<graph_close>,
};
