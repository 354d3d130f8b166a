// The runtime's memory, streams, events and graphs. Parameters have the names that the toolkit declares.

#include <cuda_runtime.h>

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <set>
#include <thread>
#include <utility>
#include <vector>

struct CUgraph_st {
  std::deque<std::function<void()>> work;
};

struct CUgraphExec_st {
  std::shared_ptr<const CUgraph_st> graph;  // which its launches keep
};

struct CUstream_st {
  std::deque<std::function<void()>> waiting;
  std::unique_ptr<CUgraph_st> capture;
  std::thread::id capturer;
  bool broken = false;  // the capture
};

struct CUevent_st {
  cudaStream_t stream = nullptr;  // until the event is reached
};

namespace {

class Allocations {
 public:
  void* add(std::size_t bytes) {
    auto* memory = static_cast<char*>(::operator new(bytes, alignment));
    std::memset(memory, 0xFF, bytes);
    sizes_[memory] = bytes;
    return memory;
  }

  void remove(void* memory) {
    rig::require(sizes_.erase(static_cast<char*>(memory)) == 1, "freeing memory of another kind");
    ::operator delete(memory, alignment);
  }

  bool hold(const void* memory, std::size_t bytes) const {
    const auto* first = static_cast<const char*>(memory);
    auto block = sizes_.upper_bound(first);
    if (block == sizes_.begin()) return false;
    --block;
    return first + bytes <= block->first + block->second;
  }

 private:
  static constexpr std::align_val_t alignment{256};

  std::map<const char*, std::size_t> sizes_;
};

std::recursive_mutex runtime_mutex;
Allocations device_memory, pinned_memory;
std::set<cudaStream_t> streams;
rig::Counts so_far;
thread_local std::vector<std::pair<void*, std::size_t>> to_spoil;

void append(cudaStream_t stream, std::function<void()> work) {
  rig::require(streams.contains(stream), "work outside a device's stream");
  auto after_spoiling = [spoilt = std::exchange(to_spoil, {}), work = std::move(work)] {
    for (const auto& [memory, bytes] : spoilt) std::memset(memory, 0xFF, bytes);
    work();
  };
  (stream->capture ? stream->capture->work : stream->waiting).emplace_back(std::move(after_spoiling));
}

void run_next(cudaStream_t stream) {
  stream->waiting.front()();
  stream->waiting.pop_front();
}

/// Breaks the captures that `forbid` a call, and says whether there were any.
template <class Forbid>
bool refused_by(const Forbid& forbid) {
  bool refused = false;
  for (cudaStream_t stream : streams) {
    if (stream->capture && forbid(stream)) refused = stream->broken = true;
  }
  return refused;
}

bool refused_on_this_thread() {
  return refused_by([](cudaStream_t stream) { return stream->capturer == std::this_thread::get_id(); });
}

cudaError_t allocate_in(Allocations& kind, void** memory, std::size_t bytes) {
  const std::scoped_lock lock(runtime_mutex);
  if (!rig::machine.has_gpu) return cudaErrorNoDevice;
  if (refused_on_this_thread()) return cudaErrorStreamCaptureUnsupported;
  if (bytes > rig::machine.largest_allocation) return cudaErrorMemoryAllocation;
  ++so_far.allocations;
  *memory = kind.add(bytes);
  return cudaSuccess;
}

/// It does not wait for work that uses the memory: CUDA only says that it may.
cudaError_t free_in(Allocations& kind, void* memory) {
  const std::scoped_lock lock(runtime_mutex);
  std::erase_if(to_spoil, [=](const auto& block) { return block.first == memory; });
  kind.remove(memory);
  return refused_on_this_thread() ? cudaErrorStreamCaptureUnsupported : cudaSuccess;
}

template <class Resource>
cudaError_t destroy(Resource* resource) {
  delete resource;
  return cudaSuccess;
}

}  // namespace

rig::Counts rig::counts() {
  const std::scoped_lock lock(runtime_mutex);
  return so_far;
}

bool rig::on_device(const void* memory, std::size_t bytes) {
  const std::scoped_lock lock(runtime_mutex);
  return device_memory.hold(memory, bytes);
}

void rig::spoil_before_next_work(void* memory, std::size_t bytes) { to_spoil.emplace_back(memory, bytes); }

void rig::enqueue(cudaStream_t stream, std::function<void()> work) {
  const std::scoped_lock lock(runtime_mutex);
  ++so_far.launches;
  append(stream, std::move(work));
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

const char* cudaGetErrorString(cudaError_t error) {
  return error >= cudaErrorStreamCaptureUnsupported ? "not permitted in a capture" : "refused by the rig";
}

cudaError_t cudaMallocAsync(void** devPtr, std::size_t size, cudaStream_t hStream) {
  rig::require(hStream == cudaStreamPerThread, "only allocations outside a device's stream are emulated");
  return allocate_in(device_memory, devPtr, size);
}
cudaError_t cudaMallocHost(void** ptr, std::size_t size) { return allocate_in(pinned_memory, ptr, size); }
cudaError_t cudaFreeAsync(void* devPtr, cudaStream_t /*hStream*/) { return free_in(device_memory, devPtr); }
cudaError_t cudaFreeHost(void* ptr) { return free_in(pinned_memory, ptr); }

cudaError_t cudaMemcpyAsync(void* dst, const void* src, std::size_t count, cudaMemcpyKind kind, cudaStream_t stream) {
  const std::scoped_lock lock(runtime_mutex);
  const bool up = kind == cudaMemcpyHostToDevice;
  if (device_memory.hold(dst, count) != up || device_memory.hold(src, count) == up) return cudaErrorInvalidValue;
  if (!pinned_memory.hold(up ? src : dst, count)) ++so_far.waits;  // or so it may
  append(stream, [=] { std::memcpy(dst, src, count); });
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, std::size_t count, cudaStream_t stream) {
  if (!rig::on_device(devPtr, count)) return cudaErrorInvalidValue;
  rig::enqueue(stream, [=] { std::memset(devPtr, value, count); });
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  const std::scoped_lock lock(runtime_mutex);
  if (!rig::machine.has_gpu) return cudaErrorNoDevice;
  streams.insert(*stream = new CUstream_st);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const std::scoped_lock lock(runtime_mutex);
  if (stream == cudaStreamPerThread) return cudaSuccess;
  if (refused_by([=](cudaStream_t other) { return other == stream; })) return cudaErrorStreamCaptureUnsupported;
  ++so_far.waits;
  while (!stream->waiting.empty()) run_next(stream);
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  const std::scoped_lock lock(runtime_mutex);
  if (refused_by([](cudaStream_t /*any*/) { return true; })) return cudaErrorStreamCaptureUnsupported;
  for (cudaStream_t stream : streams) cudaStreamSynchronize(stream);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const std::scoped_lock lock(runtime_mutex);
  cudaStreamSynchronize(stream);
  streams.erase(stream);
  return destroy(stream);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const std::scoped_lock lock(runtime_mutex);
  rig::require(event->stream == nullptr, "an event is recorded again before it was reached");
  event->stream = stream;
  append(stream, [=] { event->stream = nullptr; });
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const std::scoped_lock lock(runtime_mutex);
  if (refused_on_this_thread()) return cudaErrorStreamCaptureUnsupported;
  if (event->stream != nullptr) ++so_far.waits;
  while (event->stream != nullptr) run_next(event->stream);
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  cudaEventSynchronize(event);
  return destroy(event);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  const std::scoped_lock lock(runtime_mutex);
  if (stream->capture) return cudaErrorStreamCaptureUnsupported;
  stream->capture = std::make_unique<CUgraph_st>();
  stream->capturer = std::this_thread::get_id();
  stream->broken = false;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const std::scoped_lock lock(runtime_mutex);
  if (stream->broken) stream->capture.reset();
  *graph = stream->capture.release();
  return *graph != nullptr ? cudaSuccess : cudaErrorStreamCaptureInvalidated;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* pGraphExec, cudaGraph_t graph, unsigned long long /*flags*/) {
  *pGraphExec = new CUgraphExec_st{std::make_shared<CUgraph_st>(*graph)};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  const std::scoped_lock lock(runtime_mutex);
  ++so_far.replays;
  append(stream, [graph = graphExec->graph] {
    for (const auto& work : graph->work) work();
  });
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy(graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) { return destroy(graphExec); }
