// The runtime's memory, streams, events and graphs. Parameters have the names that the toolkit declares.

#include <cuda_runtime.h>

#include <algorithm>
#include <cfenv>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "device/rig/device_memory.hpp"

struct CUgraph_st {
  std::deque<std::function<void()>> work;
};

struct CUgraphExec_st {
  std::shared_ptr<const CUgraph_st> graph;  // which its launches keep
};

struct CUstream_st {
  std::deque<std::function<void()>> waiting;
  std::unique_ptr<CUgraph_st> capture;
  int gpu = 0;
  std::thread::id capturer;
  bool broken = false;  // the capture
};

struct CUevent_st {
  cudaStream_t stream = nullptr;  // until the event is reached
};

namespace {

class Allocations {
 public:
  void add(void* memory, std::size_t bytes) { sizes_[static_cast<char*>(memory)] = bytes; }

  std::size_t remove(void* memory) {
    const auto block = sizes_.extract(static_cast<char*>(memory));
    rig::require(!block.empty(), "freeing memory of another kind");
    return block.mapped();
  }

  bool hold(const void* memory, std::size_t bytes) const {
    const auto* first = static_cast<const char*>(memory);
    auto block = sizes_.upper_bound(first);
    if (block == sizes_.begin()) return false;
    --block;
    return first + bytes <= block->first + block->second;
  }

 private:
  std::map<const char*, std::size_t> sizes_;
};

std::recursive_mutex runtime_mutex;
Allocations device_memory, pinned_memory;
rig::DeviceMemory pages;
thread_local int current_gpu = 0;
std::set<cudaStream_t> streams;
rig::Counts so_far;
thread_local std::vector<std::pair<void*, std::size_t>> to_spoil;

void append(cudaStream_t stream, std::function<void()> work) {
  rig::require(streams.contains(stream), "work outside a device's stream");
  rig::require(stream->gpu == current_gpu, "work for a GPU that is not the thread's");
  auto after_spoiling = [spoilt = std::exchange(to_spoil, {}), work = std::move(work)] {
    for (const auto& [memory, bytes] : spoilt) {
      pages.open_all();
      rig::spoil(memory, bytes);
    }
    work();
  };
  (stream->capture ? stream->capture->work : stream->waiting).emplace_back(std::move(after_spoiling));
}

template <class Condition>
void run_while(cudaStream_t stream, const Condition& condition) {
  for (; condition(); stream->waiting.pop_front()) stream->waiting.front()();
  pages.close();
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
  *memory = &kind == &device_memory ? pages.add(bytes) : new char[bytes];
  kind.add(*memory, bytes);
  return cudaSuccess;
}

/// It does not wait for work that uses the memory: CUDA only says that it may.
cudaError_t free_in(Allocations& kind, void* memory) {
  const std::scoped_lock lock(runtime_mutex);
  std::erase_if(to_spoil, [=](const auto& block) { return block.first == memory; });
  const std::size_t bytes = kind.remove(memory);
  &kind == &device_memory ? pages.remove(memory, bytes) : delete[] static_cast<char*>(memory);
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
  append(stream, [work = std::move(work)] {
    if (machine.skips_work) return;
    pages.open_all();
    std::feclearexcept(FE_INVALID);
    feenableexcept(FE_INVALID);  // SIGFPE then means that a kernel computes with unset memory or NaN
    work();
    fedisableexcept(FE_INVALID);
  });
}

void rig::touch(const void* memory, std::size_t bytes, const std::function<void()>& work) {
  const std::scoped_lock lock(runtime_mutex);
  pages.open(memory, bytes);
  work();
  pages.close();
}

void rig::break_host_pointers(void* arguments, std::size_t bytes) {
  for (std::size_t i = 0; i + sizeof(void*) <= bytes; i += sizeof(void*)) {
    char* word = static_cast<char*>(arguments) + i;
    char* pointer = nullptr;
    std::memcpy(&pointer, word, sizeof pointer);
    const auto address = reinterpret_cast<std::uintptr_t>(pointer);
    if (address >> 46 != 1 || pages.covers(address)) continue;  // Linux puts a program's memory in that range
    unsigned char resident = 0;
    if (mincore(pointer - address % 4096, 1, &resident) == 0 && resident % 2 == 1) word[sizeof pointer - 1] = 0x40;
  }
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = rig::gpus;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_gpu;
  return rig::machine.has_gpu ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaSetDevice(int device) {
  if (device >= rig::gpus) return cudaErrorInvalidDevice;
  current_gpu = device;
  return cudaSuccess;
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
  if (!pinned_memory.hold(up ? src : dst, count)) {
    ++so_far.waits;  // or so it may
    rig::require(!rig::machine.peer_failed, "a copy would wait for ever");
  }
  append(stream, [=] {
    pages.open(up ? dst : src, count);
    std::memcpy(dst, src, count);
  });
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
  (*stream)->gpu = current_gpu;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const std::scoped_lock lock(runtime_mutex);
  if (stream == cudaStreamPerThread) return cudaSuccess;
  if (refused_by([=](cudaStream_t other) { return other == stream; })) return cudaErrorStreamCaptureUnsupported;
  ++so_far.waits;
  run_while(stream, [=] { return !stream->waiting.empty(); });
  return cudaSuccess;
}

/// After another rank has failed, nothing ends.
cudaError_t cudaStreamQuery(cudaStream_t /*stream*/) {
  return rig::machine.peer_failed ? cudaErrorNotReady : cudaSuccess;
}
cudaError_t cudaEventQuery(cudaEvent_t event) { return cudaStreamQuery(event->stream); }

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
  run_while(event->stream, [=] { return event->stream != nullptr; });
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
