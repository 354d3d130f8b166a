// The host's hot kernels at the default sizes, beside the processor's peak and Eigen's product. The argument is the
// number of threads.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "cdib/backend/host.hpp"
#include "cdib/backend/host/matmul.hpp"

namespace cdib::detail::host {
namespace {

constexpr int batch_rows = 1300, model_width = 64, window_length = 50;

/// Random operands that last for one benchmark.
class Operands {
 public:
  Matrix matrix(int rows, int cols) {
    const Matrix made{arena_.take<float>(static_cast<std::size_t>(rows) * cols), rows, cols};
    for (int i = 0; i < made.size(); ++i) made.data[i] = 0.3F * RandomRow(++key_, 0).normal(0);
    return made;
  }

  template <class Formula>
  const int* integers(int count, const Formula& formula) {
    int* made = arena_.take<int>(count);
    for (int i = 0; i < count; ++i) made[i] = formula(i);
    return made;
  }

  Dropout dropout() const { return Dropout::at_rate(0.5F, {&key_, 0}); }

 private:
  Arena<HostMemory> arena_;
  std::uint64_t key_ = 1;
};

template <class Kernel>
void measure(benchmark::State& state, double operations, const Kernel& kernel) {
  Device device({.threads = static_cast<int>(state.range(0))});
  for ([[maybe_unused]] auto iteration : state) {
    device.recycle();
    kernel(device);
    benchmark::ClobberMemory();
  }
  state.counters["FLOP/s"] = {operations, benchmark::Counter::kIsIterationInvariantRate};
}

void peak(benchmark::State& state) {
  constexpr int rounds = 100000;
  const int threads = static_cast<int>(state.range(0));
  measure(state, 2.0 * threads * rounds * tile_rows * lanes, [&](Device& /*device*/) {
    as_team(threads, [](Member member) {
      Lanes sums[tile_rows];
      for (int i = 0; i < tile_rows; ++i) sums[i] = Lanes::of(static_cast<float>(i + member.index));
      for (int round = 0; round < rounds; ++round) {
        CDIB_UNROLL
        for (Lanes& sum : sums) sum = sum.plus(-1e-6F, sum);
      }
      benchmark::DoNotOptimize(std::accumulate(sums, sums + tile_rows, Lanes::of(0)).sum());
    });
  });
}

void eigen_product(benchmark::State& state) {
  using Rows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Rows input = Rows::Random(batch_rows, model_width), weight = Rows::Random(model_width, 256);
  Rows out(batch_rows, 256);
  Eigen::setNbThreads(static_cast<int>(state.range(0)));
  measure(state, 2.0 * batch_rows * model_width * 256, [&](Device& /*device*/) { out.noalias() = input * weight; });
}

void linear_layer(benchmark::State& state, int inputs, int outputs, bool gelu, bool backward) {
  Operands make;
  const LinearOp op{make.matrix(batch_rows, inputs), make.matrix(inputs, outputs), make.matrix(1, outputs), gelu, {}};
  const Matrix out = make.matrix(batch_rows, outputs);
  std::vector<float> derivatives(out.size(), 1);
  const LinearGradients to{
      {make.matrix(1, outputs).data}, {make.matrix(batch_rows, inputs).data}, make.matrix(inputs, outputs).data};
  measure(state, (backward ? 4.0 : 2.0) * batch_rows * inputs * outputs, [&](Device& device) {
    backward ? linear_backward(device, op, derivatives.data(), out, to) : linear(device, op, out, derivatives.data());
  });
}

void residual_norm(benchmark::State& state, bool backward) {
  Operands make;
  const auto rows = [&] { return make.matrix(batch_rows, model_width); };
  const NormOp op{rows(), rows().data, rows().data, rows().data, make.dropout(), {}};
  const Matrix out = rows(), moments = rows();
  const NormGradients to{{rows().data}, {rows().data}, rows().data, rows().data};
  measure(state, 8.0 * batch_rows * model_width, [&](Device& device) {
    backward ? norm_backward(device, op, moments.data, out, to) : norm(device, op, out, moments.data);
  });
}

void causal_attention(benchmark::State& state, bool backward) {
  Operands make;
  constexpr int count = batch_rows / window_length;
  const Windows windows{count, window_length,         make.integers(count + 1, [](int w) { return w * window_length; }),
                        {},    {nullptr, batch_rows}, {}};
  const AttentionOp op{make.matrix(batch_rows, model_width),
                       make.matrix(batch_rows, 2 * model_width),
                       windows,
                       false,
                       2,
                       make.matrix(2, window_length).data,
                       make.dropout()};
  const Matrix out = make.matrix(batch_rows, model_width);
  const AttentionGradients to{{make.matrix(batch_rows, model_width).data},
                              {make.matrix(batch_rows, 2 * model_width).data},
                              make.matrix(2, window_length).data};
  measure(state, (backward ? 4.0 : 2.0) * batch_rows * (window_length + 1) * model_width,
          [&](Device& device) { backward ? attention_backward(device, op, out, to) : attention(device, op, out); });
}

void softmax_loss(benchmark::State& state, int items) {
  Operands make;
  const std::vector<float> weights(batch_rows, 1.F / batch_rows);
  const CrossEntropyOp op{make.matrix(batch_rows, model_width),
                          make.matrix(items, model_width),
                          make.integers(batch_rows, [](int r) { return r; }),
                          weights.data(),
                          1,
                          nullptr,
                          {},
                          nullptr};
  const CrossEntropyGradients to{
      {make.matrix(batch_rows, model_width).data}, make.matrix(items, model_width).data, nullptr};
  float* losses = make.matrix(batch_rows, 1).data;
  measure(state, 6.0 * batch_rows * model_width * items,
          [&](Device& device) { cross_entropy(device, op, losses, to); });
}

void top_ten(benchmark::State& state, int queries, int items) {
  Operands make;
  Device indexer;
  const auto index = index_items(indexer, make.matrix(items, model_width));
  const ScoringOp op{make.matrix(queries, model_width), index.data(), items, {}, nullptr, false};
  const Shortlist list{10, nullptr, nullptr, make.integers(items, [](int item) { return item; })};
  std::vector<int> found(10 * queries);
  std::vector<float> scores(found.size());
  measure(state, 2.0 * queries * model_width * items,
          [&](Device& device) { top_items(device, op, list, found.data(), scores.data()); });
}

void on_one_and_all_threads(benchmark::internal::Benchmark* kernel) {
  kernel->Arg(1)->UseRealTime()->Unit(benchmark::kMicrosecond);
  if (available_threads() > 1) kernel->Arg(available_threads());
}

BENCHMARK(peak)->Apply(on_one_and_all_threads);
BENCHMARK(eigen_product)->Apply(on_one_and_all_threads);
BENCHMARK_CAPTURE(linear_layer, up, 64, 256, false, false)->Apply(on_one_and_all_threads);
BENCHMARK_CAPTURE(linear_layer, up_gelu, 64, 256, true, false)->Apply(on_one_and_all_threads);
BENCHMARK_CAPTURE(linear_layer, up_gelu_backward, 64, 256, true, true)->Apply(on_one_and_all_threads);
BENCHMARK_CAPTURE(linear_layer, down, 256, 64, false, false)->Apply(on_one_and_all_threads);
BENCHMARK_CAPTURE(linear_layer, down_backward, 256, 64, false, true)->Apply(on_one_and_all_threads);
BENCHMARK_CAPTURE(linear_layer, square, 64, 64, false, false)->Apply(on_one_and_all_threads);
BENCHMARK_CAPTURE(linear_layer, square_backward, 64, 64, false, true)->Apply(on_one_and_all_threads);
BENCHMARK_CAPTURE(residual_norm, forward, false)->Apply(on_one_and_all_threads);
BENCHMARK_CAPTURE(residual_norm, backward, true)->Apply(on_one_and_all_threads);
BENCHMARK_CAPTURE(causal_attention, forward, false)->Apply(on_one_and_all_threads);
BENCHMARK_CAPTURE(causal_attention, backward, true)->Apply(on_one_and_all_threads);
BENCHMARK_CAPTURE(softmax_loss, 1682_items, 1682)->Apply(on_one_and_all_threads);
BENCHMARK_CAPTURE(softmax_loss, 12101_items, 12101)->Apply(on_one_and_all_threads);
BENCHMARK_CAPTURE(top_ten, 1_of_12101, 1, 12101)->Apply(on_one_and_all_threads);
BENCHMARK_CAPTURE(top_ten, 256_of_12101, 256, 12101)->Apply(on_one_and_all_threads);

}  // namespace
}  // namespace cdib::detail::host

BENCHMARK_MAIN();
