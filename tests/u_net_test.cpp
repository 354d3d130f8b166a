// DiffuASR's U-Net against what fixtures/u_net.py gets from PyTorch.
#include <doctest/doctest.h>

#include <cdib/methods/diffuasr/u_net.hpp>
#include <cmath>
#include <cstddef>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "support/models.hpp"

namespace cdib::test {
namespace {

double pattern_of(const std::string& name, std::size_t index) {
  std::size_t phase = 0;
  for (std::size_t i = 0; i < name.size(); ++i) phase += (i + 1) * name[i];
  return std::sin(static_cast<double>(phase + index * index));
}

TEST_CASE("the U-Net has PyTorch's output and gradients") {
  const Settings settings = tiny({.threads = 2, .positions = Positions::last});
  detail::ModelSpec<Host::Device> spec{};
  const nn::Builder builder(spec.layout, settings, 3, 0);
  const detail::UNet network(builder, 3, 90, 8);
  const nn::Weight x = builder.weight("x", 2, 270), t = builder.weight("t", 2, 8), c = builder.weight("c", 2, 90);
  std::vector<float> output;
  spec.add_losses = [&](const detail::StepContext<Host::Device>& context) {
    const auto denoised = network(context.tape[x], context.tape[t], context.tape[c], false);
    output = floats_of(denoised);
    context.losses.add("squares", 1, nn::sum_of_squares(denoised));
  };
  const TrainingEvents events = events_of({{0, 1, 2}});
  detail::GradientLearner learner(std::move(spec), events, settings);
  detail::TensorFile weights = learner.weights();
  for (auto& [name, tensor] : weights.tensors) {
    std::vector<float> values(tensor.as<float>().size(), name.ends_with("norm.weight") ? 1 : 0);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] += static_cast<float>(0.2 * pattern_of(name, i));
    tensor = detail::StoredTensor::of<float>(values, tensor.shape);
  }
  learner.start_from(weights);

  std::vector<float> probes;
  for (const auto& [name, tensor] : learner.gradients(std::vector<detail::Window>{{0, 0, 2, 1}}, 1).tensors) {
    double probe = 0;
    for (std::size_t i = 0; const float value : tensor.as<float>()) probe += value * pattern_of("probe " + name, i++);
    probes.push_back(static_cast<float>(probe));
  }
  const detail::TensorFile expected = detail::read_tensor_file(
      std::filesystem::path(CDIB_FIXTURE_DIR) / "u-net.safetensors", {.require_checksum = false});
  CHECK(relative_gap(output, expected.at("output").as<float>()) < 1e-4);
  const std::vector<float> theirs = floats_of(expected, "probes");
  REQUIRE(probes.size() == theirs.size());
  for (std::size_t i = 0; i < probes.size(); ++i) CHECK(probes[i] == doctest::Approx(theirs[i]).epsilon(1e-3));
}

TEST_CASE("DiffuASR's generator invents other items with its U-Net, and the same ones again") {
  const TrainingEvents events = events_of({{0, 1, 2, 3, 4, 5, 6, 7}, {7, 5, 3, 1, 0, 2, 4, 6}});
  const auto invented = [&](double u_net) {
    const Settings settings = tiny({.own = {{"invented_items", 3}, {"inventor_epochs", 3}, {"u_net", u_net}}});
    return detail::Augmentation<Transformer, Host::Device>(events, settings, nullptr).run({}).log->items;
  };
  const std::vector<int> first = invented(1);
  CHECK(first.size() == 22);
  CHECK(first == invented(1));
  CHECK(first != invented(0));
}

}  // namespace
}  // namespace cdib::test
