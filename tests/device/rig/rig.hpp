#pragma once

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <functional>

// The rig runs the CUDA backend's source on the host, for tests alone. It is as unkind as CUDA's rules allow: work is
// put off until the host waits for it, threads and blocks take turns in changing orders, and fresh memory holds NaN.
// Host and device can't touch one another's memory.
namespace rig {

/// Stops the program, since kernels can't throw.
inline void require(bool condition, const char* otherwise) {
  if (condition) return;
  std::fprintf(stderr, "device rig: %s\n", otherwise);
  std::abort();
}

/// What the host has asked of the runtime so far.
struct Counts {
  long allocations = 0;
  long waits = 0;
  long launches = 0;  // of anything but a copy or a graph
  long replays = 0;
};
Counts counts();

/// The machine that the rig pretends to be.
struct Machine {
  bool has_gpu = true;
  bool skips_work = false;  // for counting launches at sizes that would take minutes
  bool peer_failed = false;
  std::size_t largest_allocation = std::size_t{16} << 30;
};
inline Machine machine;
inline constexpr int gpus = 2;

/// Whether the bytes lie within one allocation of the device.
bool on_device(const void* memory, std::size_t bytes);

/// The bytes will hold NaN when this thread's next work starts.
void spoil_before_next_work(void* memory, std::size_t bytes);

/// Lets `work` use these bytes of the device, as a copy would.
void touch(const void* memory, std::size_t bytes, const std::function<void()>& work);

/// Makes any pointer to the host's memory among a kernel's arguments one that faults. Refusing them wouldn't do, since
/// padding may look like one.
void break_host_pointers(void* arguments, std::size_t bytes);

void wait_for_block();
unsigned exchange(unsigned bits, int from_lane);

}  // namespace rig
