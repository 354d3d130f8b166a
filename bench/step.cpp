// A training step of each variant, on a synthetic shop of MovieLens 100K's size. It also counts allocations, of which
// a steady step should make none.
#include <benchmark/benchmark.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <string>

#include "cdib/train.hpp"
#include "cdib/train/job.hpp"

namespace {

std::atomic<std::int64_t> allocations = 0;

/// The size that PreferGrow was published with. The shop is then as large as Amazon Beauty.
const cdib::Settings wide_settings{.positions = cdib::Positions::last,
                                   .repeat_bias = false,
                                   .batch = 256,
                                   .dropout = 0.1,
                                   .width = 256,
                                   .layers = 1,
                                   .max_length = 10};

template <class Model>
void training_step(benchmark::State& state, bool wide) {
  using namespace cdib;
  Settings settings = wide ? wide_settings : Settings{};
  settings.threads = static_cast<int>(state.range(0));
  if (!detail::TrainsAtEveryPosition<typename Model::Encoder>) settings.positions = Positions::last;
  const Split data = split(wide ? synthetic_shop({.users = 22363, .items = 12101, .mean_events = 9})
                                : synthetic_shop({.users = 943, .items = 1682, .mean_events = 106}),
                           PerUserRatio{});
  const TrainingEvents events = detail::plan_job(data, {}, {}).events;
  const detail::EpochPlan plan(events, settings, 1);
  detail::GradientLearner learner(detail::spec_of<Model>(settings, events), events, settings);

  std::int64_t steps = 0;
  double targets = 0;
  const auto step = [&] {
    const auto batch = plan.batch(static_cast<int>(steps % plan.batches()));
    learner.step(batch, ++steps);
    for (const detail::Window& window : batch) targets += window.targets;
  };
  for (int warm_up = 0; warm_up < 5; ++warm_up) step();
  targets = 0;
  const std::int64_t before = allocations;
  for ([[maybe_unused]] auto iteration : state) step();
  const auto allocated = static_cast<double>(allocations - before);
  state.counters["allocations"] = allocated;
  state.counters["targets/s"] = {targets, benchmark::Counter::kIsRate};
}

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size, std::align_val_t alignment) {
  ++allocations;
  const auto multiple = static_cast<std::size_t>(alignment);
  if (void* memory = std::aligned_alloc(multiple, cdib::detail::round_up(size + 1, multiple))) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void* operator new(std::size_t size) {
  return operator new (size, std::align_val_t{alignof(std::max_align_t)});
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }

int main(int argc, char** argv) {
  cdib::for_each_variant([]<class Model>(const cdib::Variant<Model>& variant) {
    if constexpr (cdib::detail::Learned<Model> && !cdib::detail::IsAugmented<Model>) {
      const auto add = [](const std::string& name, bool wide) {
        auto* step = benchmark::RegisterBenchmark(name.c_str(), training_step<Model>, wide);
        step->ArgName("threads")->Arg(1)->Arg(2)->UseRealTime()->Unit(benchmark::kMillisecond);
      };
      const std::string name(variant.name);
      add(name, false);
      if (name == "sasrec" || name.starts_with("prefergrow")) add(name + "/wide", true);
    }
  });
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
