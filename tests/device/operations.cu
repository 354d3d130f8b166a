#include "backend/operations.hpp"
#include "cdib/methods/prefergrow/exponentials_on_cuda.hpp"

#include <doctest/doctest.h>

#include <set>

#include "cdib/backend/cuda.hpp"
#include "device/limits.hpp"

namespace cdib::detail::testing {
namespace {

template <class Action>
bool fails_saying(std::string_view words, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return std::string_view(error.what()).find(words) != std::string_view::npos;
  }
  return false;
}

}  // namespace

TEST_CASE("the CUDA backend's operations") {
  cuda::Device device;
  check_operations(device);
}

TEST_CASE("cuBLAS's and CUB's part in the operations") {
  cuda::Device device;
  const WithoutSmallKernels without;
  check_products_and_scatters(device);
  SUBCASE("cross_entropy") { check_cross_entropy(device, {.rows = 101, .items = 211, .width = 19, .adds = true}); }
}

TEST_CASE("late sums reach their places, also where many share one") {
  cuda::Device device;
  Fixture make(device);
  constexpr int rows = 40, cols = 131, places = 7;
  const auto x = make.floats(rows, cols);
  auto totals = make.outcome(places + 1, cols, true);
  with_late_sums(device, {totals.data(), std::size_t{places} * cols}, [&] {
    for (int i = 0; i < 120; ++i) {
      const int place = i % (places + 1);
      sum_columns(device, 1 + i % rows, cols, cuda::Element{x.view()}, {totals.view().row(place), true});
      for (int cell = 0; cell < (1 + i % rows) * cols; ++cell) totals.should(place, cell % cols) += x[cell];
    }
    CHECK(device.late_sums().waiting.size() == 105);
  });
  totals.check("totals");
}

TEST_CASE("a shape's step is called twice, and then replayed on fresh uploads") {
  cuda::Device device;
  const auto addend = zeros_on<float>(device, 1);
  const auto total = zeros_on<float>(device, 1);
  int calls = 0;
  for (int i = 1; i <= 10; ++i) {
    const auto value = static_cast<float>(i);
    device.upload(&value, 1, addend.data());
    device.run_step(8, 4 + i % 2, [&] {
      ++calls;
      sum_rows(device, 1, 1, Square{{addend.data(), 1, 1}}, PutSum{{total.data(), true}});
    });
  }
  CHECK(calls == 4);
  CHECK(copy_from(device, total.data(), 1).front() == 385);
}

TEST_CASE("a step that can't be replayed is refused, and leaves the device usable") {
  cuda::Device device;
  const auto value = copy_to(device, std::vector{7});
  const auto reads = [&] { device.run_step(4, 4, [&] { copy_from(device, value.data(), 1); }); };
  CHECK(fails_saying("a training step can't download", reads));
  device.run_step(4, 4, [] {});
  CHECK(fails_saying("a training step can't download", reads));
  CHECK(fails_saying("CUDA failed", [&] { device.run_step(4, 4, [&] { device.take<float>(1 << 24); }); }));
  CHECK(copy_from(device, value.data(), 1).front() == 7);
}

TEST_CASE("counts are padded to few sizes, with little filler") {
  std::set<int> sizes;
  for (int count = 1024; count < 4096; ++count) {
    const int padded = cuda::Device::padded(count);
    if (padded < count || 16 * padded > 17 * count) FAIL(count << " is padded to " << padded);
    sizes.insert(padded);
  }
  CHECK(sizes.size() == 33);
}

TEST_CASE("too little memory is reported, and the device goes on") {
  cuda::Device device;
  CHECK(fails_saying("too little memory for the GPU", [&] { device.take<float>(std::size_t{1} << 40); }));
  check_loops(device, 3, 5);
}

#ifndef __CUDACC__
TEST_CASE("products round to TF32 only on request") {
  for (const bool tf32 : {false, true}) {
    cuda::Device device({.tf32 = tf32});
    const WithoutSmallKernels without;
    const auto values = copy_to(device, std::vector{1.0001F, 1.F, 0.F});
    multiply(device, {{values.data(), 1, 1}}, {{values.data() + 1, 1, 1}}, {values.data() + 2});
    CHECK(copy_from(device, values.data(), 3).back() == (tf32 ? 1.F : 1.0001F));
  }
}

TEST_CASE("a machine without a GPU is reported") {
  rig::machine.has_gpu = false;
  CHECK(fails_saying("found no GPU", [] { const cuda::Device device; }));
  rig::machine.has_gpu = true;
}
#endif

}  // namespace cdib::detail::testing
