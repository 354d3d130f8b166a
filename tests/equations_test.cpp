// The paper and fast presets against the values that fixtures/equations.py works out from the written method.
#include <doctest/doctest.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "cdib/train.hpp"
#include "support/models.hpp"
#include "support/scripted.hpp"

namespace cdib::test {
namespace {

class WorkedStep {
 public:
  explicit WorkedStep(const std::string& preset_name)
      : file_(detail::read_tensor_file(
            std::filesystem::path(CDIB_FIXTURE_DIR) / ("equations-" + preset_name + ".safetensors"),
            {.require_checksum = false})),
        settings_(preset(preset_name)) {
    settings_.threads = 2;
    settings_.dropout = 0;
    settings_.width = 8;
    settings_.feed_forward = 12;
    settings_.max_length = 6;
    settings_.denoiser_width = 8;
    settings_.alpha1 = 0.7;
    settings_.alpha2 = 1.3;
    settings_.beta = 2.5;
  }

  void check() const {
    const TrainingEvents training = events();
    const auto learner = learner_for<Cdib::on<Scripted>>(training, settings_);
    learner->start_from(part("weight."));
    script_draws();
    const detail::TensorFile gradients = learner->gradients(windows(*training.log), 1);
    CHECK(ScriptedDevice::normals.empty());

    const auto close_to = [](const detail::StoredTensor& value) {
      return doctest::Approx(value.as<float>()[0]).epsilon(1e-4).scale(0);
    };
    std::map<std::string, double> losses;
    for (const LossTerm& term : learner->losses()) losses[term.name] = term.value;
    const detail::TensorFile expected_losses = part("loss.");
    CHECK(losses.size() == expected_losses.tensors.size());
    for (const auto& named : expected_losses.tensors) {
      CAPTURE(named.first);
      CHECK(losses.at(named.first) == close_to(named.second));
    }
    CHECK(total_loss(*learner) == close_to(file_.at("total")));

    const detail::TensorFile expected_gradients = part("gradient.");
    for (const auto& named : expected_gradients.tensors) {
      CAPTURE(named.first);
      CHECK(relative_gap(gradients.at(named.first).as<float>(), named.second.as<float>()) < 1e-4);
    }
  }

 private:
  std::vector<std::int32_t> integers(const std::string& name) const {
    std::vector<std::int32_t> values;
    for (const std::int64_t value : file_.at(name).as<std::int64_t>()) values.push_back(static_cast<int>(value));
    return values;
  }

  /// The tensors whose names start with `prefix`, named without it.
  detail::TensorFile part(const std::string& prefix) const {
    detail::TensorFile found;
    for (const auto& [name, tensor] : file_.tensors) {
      if (name.starts_with(prefix)) found.tensors[name.substr(prefix.size())] = tensor;
    }
    return found;
  }

  /// All but each user's first event are training targets.
  TrainingEvents events() const {
    EventLog log;
    TrainingEvents training;
    log.items = integers("input.items");
    for (std::int64_t item = 0; item < file_.at("weight.items").shape[0]; ++item)
      log.item_ids.add(std::to_string(item));
    for (const std::int32_t length : integers("input.lengths")) {
      log.user_ids.add(std::to_string(log.user_ids.size()));
      training.first_target.push_back(log.offsets.back() + 1);
      training.end.push_back(log.offsets.back() + length);
      log.offsets.push_back(training.end.back());
    }
    training.log = std::make_shared<const EventLog>(std::move(log));
    return training;
  }

  std::vector<detail::Window> windows(const EventLog& log) const {
    const auto fields = integers("input.windows");
    std::vector<detail::Window> found;
    for (auto row = fields.begin(); row != fields.end(); row += 4)
      found.push_back(
          {row[0], log.offsets[row[0]] + row[1], row[2], settings_.positions == Positions::all ? row[3] : 1});
    return found;
  }

  void script_draws() const {
    ScriptedDevice::steps = integers("input.steps");
    ScriptedDevice::normals.clear();
    const detail::StoredTensor& normals = file_.at("input.normals");
    const std::int64_t size = normals.shape[1] * normals.shape[2];
    for (std::int64_t draw = 0; draw < normals.shape[0]; ++draw) {
      const auto values = normals.as<float>().subspan(draw * size, size);
      ScriptedDevice::normals.emplace_back(values.begin(), values.end());
    }
  }

  detail::TensorFile file_;
  Settings settings_;
};

TEST_CASE("the paper preset gives the losses and gradients of the printed equations") { WorkedStep("paper").check(); }

TEST_CASE("the fast preset gives the losses and gradients of its written recipe") { WorkedStep("fast").check(); }

}  // namespace
}  // namespace cdib::test
