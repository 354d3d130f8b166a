// Each thread of a block is a fiber, which runs until it must wait for others. A warp goes on alone for as long as it
// can, so that a missing barrier shows. The order of blocks, warps and lanes changes, the same way in every run.

#include <cuda_runtime.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <memory>
#include <numeric>
#include <random>
#include <vector>

#include "device/rig/device_memory.hpp"

namespace cdib::detail::cuda {
alignas(32) float4 block_memory[(48 << 10) / sizeof(float4)];
}

namespace {

constexpr int lanes = 32;
constexpr std::size_t stack_bytes = 64 << 10;

enum class Stop { shuffle, barrier, end };

using Place = void* [5];

struct Fiber {
  Place place{};
  Stop stop = Stop::end;
  unsigned bits = 0;
  int from_lane = 0;
  std::unique_ptr<char[]> stack;
};

std::array<Fiber, 1024> fibers;
Place scheduler;
const std::function<void()>* thread_body;
std::minstd_rand turns;

// A switch leaves other values in all registers. At -O2, GCC would keep a caller's in those that this code doesn't
// name.
#ifdef __clang__
#define CDIB_SWITCHES_STACKS [[gnu::noinline, gnu::no_sanitize_address]]
#else
#define CDIB_SWITCHES_STACKS [[gnu::noipa, gnu::no_sanitize_address]]
#endif

// swapcontext makes a system call, and the sanitizer works hard at each longjmp. The built-in jumps do neither.
CDIB_SWITCHES_STACKS void jump_to(Place place) { __builtin_longjmp(place, 1); }

CDIB_SWITCHES_STACKS void switch_between(Place from, Place to) {
  if (__builtin_setjmp(from) == 0) jump_to(to);
}

void stop_at(Stop stop) {
  Fiber& fiber = fibers[threadIdx.x];
  fiber.stop = stop;
  switch_between(fiber.place, scheduler);
}

void serve_threads() {
  for (;;) {
    (*thread_body)();
    stop_at(Stop::end);
  }
}

CDIB_SWITCHES_STACKS void start_fiber(Fiber& fiber) {
  static ucontext_t context;
  fiber.stack.reset(new char[stack_bytes]);
  getcontext(&context);
  context.uc_stack = {fiber.stack.get(), 0, stack_bytes};
  makecontext(&context, serve_threads, 0);
  if (__builtin_setjmp(scheduler) == 0) setcontext(&context);
}

/// Runs a warp up to a barrier or its end.
Stop run_warp(int warp) {
  Fiber* members = &fibers[warp * lanes];
  for (;;) {
    const auto first = static_cast<int>(turns() % lanes);
    const auto stride = static_cast<int>(turns() % lanes) | 1;
    for (int turn = 0; turn < lanes; ++turn) {
      const int lane = (first + turn * stride) % lanes;
      threadIdx.x = warp * lanes + lane;
      if (members[lane].stack) {
        switch_between(scheduler, members[lane].place);
      } else {
        start_fiber(members[lane]);
      }
    }
    const Stop stop = members[0].stop;
    unsigned offered[lanes];
    for (int lane = 0; lane < lanes; ++lane) {
      rig::require(members[lane].stop == stop, "some of a warp's threads missed a shuffle or a barrier");
      offered[lane] = members[lane].bits;
    }
    if (stop != Stop::shuffle) return stop;
    for (int lane = 0; lane < lanes; ++lane) members[lane].bits = offered[members[lane].from_lane];
  }
}

void run_threads(std::vector<int>& warps) {
  for (std::size_t ended = 0; ended == 0;) {
    std::shuffle(warps.begin(), warps.end(), turns);
    for (const int warp : warps) ended += run_warp(warp) == Stop::end ? 1 : 0;
    rig::require(ended == 0 || ended == warps.size(), "some of a block's warps missed a barrier");
  }
}

}  // namespace

void rig::wait_for_block() { stop_at(Stop::barrier); }

unsigned rig::exchange(unsigned bits, int from_lane) {
  Fiber& fiber = fibers[threadIdx.x];
  fiber.bits = bits;
  fiber.from_lane = from_lane;
  stop_at(Stop::shuffle);
  return fiber.bits;
}

void rig::run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread) {
  auto& shared = cdib::detail::cuda::block_memory;
  ASAN_POISON_MEMORY_REGION(shared, sizeof shared);
  ASAN_UNPOISON_MEMORY_REGION(shared, config.dynamicSmemBytes);
  thread_body = &thread;
  gridDim = config.gridDim;
  blockDim = config.blockDim;

  std::vector<int> warps(blockDim.x / lanes);
  std::vector<unsigned> blocks(std::size_t{gridDim.x} * gridDim.y * gridDim.z);
  std::iota(warps.begin(), warps.end(), 0);
  std::iota(blocks.begin(), blocks.end(), 0);
  std::shuffle(blocks.begin(), blocks.end(), turns);
  for (const unsigned block : blocks) {
    blockIdx = {block % gridDim.x, block / gridDim.x % gridDim.y, block / gridDim.x / gridDim.y};
    spoil(shared, config.dynamicSmemBytes);
    run_threads(warps);
  }
}
