#include "backend/operations.hpp"
#include "cdib/methods/prefergrow/exponentials_on_cuda.hpp"

#include <doctest/doctest.h>

#include <set>
#include <thread>

#include "cdib/backend/cuda.hpp"
#include "cdib/nn/ops/rows.hpp"
#include "device/limits.hpp"
#include "device/random_stages.hpp"
#include "device/sampling.hpp"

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
  const int usual = std::exchange(cuda::Device::limits.score_tile, 1 << 20);  // so that the large cases take several
  device.fusing([&] { check_operations(device); });
  cuda::Device::limits.score_tile = usual;
}

TEST_CASE("the operations that have other kernels outside a step") {
  cuda::Device device;
  SUBCASE("linear") { check_linear(device, {.rows = 35, .inputs = 70, .outputs = 67, .gelu = true, .dropout = true}); }
  SUBCASE("norm") { check_norm(device, {.rows = 35, .width = 37, .branch = true, .dropout = true}); }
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
      sum_columns(device, {x.data(), 1 + i % rows, cols}, {totals.view().row(place), true});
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
  CHECK(copy_from(device, value.data(), 1).front() == 7);
}

TEST_CASE("chains give the same bits as their stages one by one, whatever those share") {
  cuda::Device device;
  for (int seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    CHECK((after_random_stages(device, seed, true) == after_random_stages(device, seed, false)));
  }
}

TEST_CASE("a sample of candidates is that of the plain loops") {
  cuda::Device device;
  SUBCASE("sampling") {
    check_sampling(device, {1, 1, 1, 1}, 3, 5);
    check_sampling(device, {7, 1, 300, 40}, 600, 900);
    check_sampling(device, {70, 9}, 20, 30);
  }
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

TEST_CASE("on tensor cores, layers and attention are right to TF32's precision") {
  cuda::Device device({.tf32 = true});
  const Tolerance coarse(5e-3);
  device.fusing([&] {
    SUBCASE("linear") { check_linear(device, {.rows = 19, .inputs = 70, .outputs = 67, .gelu = true}); }
    SUBCASE("attention") { check_attention(device, {{35, 3}, 1, 37, false, true, true}); }
  });
}

#ifndef __CUDACC__
TEST_CASE("products round to TF32 only on request") {
  for (const bool tf32 : {false, true}) {
    cuda::Device device({.tf32 = tf32});
    const auto values = copy_to(device, std::vector{1.0001F, 1.F, 0.F});
    const auto product = [&] {
      multiply(device, {{values.data(), 1, 1}}, {{values.data() + 1, 1, 1}}, {values.data() + 2});
      return copy_from(device, values.data(), 3).back();
    };
    CHECK(product() == (tf32 ? 1.F : 1.0001F));
    const WithoutSmallKernels without;
    CHECK(product() == (tf32 ? 1.F : 1.0001F));
  }
}

TEST_CASE("a new thread uses the process's GPU") {
  cuda::ChosenGpu::claim(1);
  {
    cuda::Device device;
    std::thread([&] { check_loops(device, 3, 5); }).join();
  }
  cuda::ChosenGpu::claim(0);
}

TEST_CASE("a step whose capture another thread breaks runs once all the same, and is captured the next time") {
  cuda::Device device;
  const auto one = copy_to(device, std::vector{1.F});
  const auto total = zeros_on<float>(device, 1);
  int calls = 0;
  for (int step = 0; step < 5; ++step) {
    device.run_step(4, 4, [&] {
      if (++calls == 2) std::thread(cudaDeviceSynchronize).join();
      copy_rows(device, {one.data(), 1, 1}, {total.data(), true});
    });
  }
  CHECK(calls == 4);
  CHECK(copy_from(device, total.data(), 1).front() == 5);
}

/// It makes a number of a NaN.
struct Sigmoid {
  const float* values;

  CDIB_SHARED float operator()(int /*r*/, int c) const { return math::sigmoid(values[c]); }
};

// Each of these mistakes must stop the program. faults.sh runs them.
TEST_CASE("mistakes" * doctest::skip()) {
  cuda::Device device;
  const auto set = zeros_on<float>(device, 4);
  const std::vector<float> on_host(4);
  const auto wait = [&] { copy_from(device, set.data(), 4); };
  const auto copy = [&](const float* from) {
    copy_rows(device, {from, 1, 4}, {set.data()});
    wait();
  };
  SUBCASE("none") { copy(set.data()); }
  SUBCASE("host_reads_device") { CHECK(*set.data() != 1); }
  SUBCASE("loop_reads_host") { copy(on_host.data()); }
  SUBCASE("stage_reads_host") {
    device.fusing([&] { copy(on_host.data()); });
  }
  SUBCASE("overrun") { copy(set.data() + 1); }
  SUBCASE("unset_memory") {
    for_each(device, 1, 4, SetElement<Sigmoid>{{device.take<float>(4)}, {set.data(), 1, 4}});
    wait();
  }
  SUBCASE("other_gpu") {
    cudaStream_t stream = device.stream();
    cudaSetDevice(1);
    cudaMemsetAsync(set.data(), 0, 4, stream);
  }
}

TEST_CASE("a machine without a GPU is reported") {
  rig::machine.has_gpu = false;
  CHECK(fails_saying("found no GPU", [] { const cuda::Device device; }));
  rig::machine.has_gpu = true;
}
#endif

}  // namespace cdib::detail::testing
