// Baselines against the values that fixtures/baselines.py gets from RecBole and from the written methods.
#include <doctest/doctest.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "support/models.hpp"
#include "support/scripted.hpp"

namespace cdib::test {
namespace {

class BaselineStep {
 public:
  BaselineStep(const std::string& name, Positions positions, std::map<std::string, double> own)
      : file_(detail::read_tensor_file(std::filesystem::path(CDIB_FIXTURE_DIR) / ("baseline-" + name + ".safetensors"),
                                       {.require_checksum = false})),
        settings_{.threads = 2,
                  .positions = positions,
                  .repeat_bias = false,
                  .dropout = 0,
                  .width = static_cast<int>(file_.at("weight.items").shape[1]),
                  .feed_forward = 12,
                  .max_length = 6,
                  .own = std::move(own)} {}

  template <class Model>
  void check() const {
    const TrainingEvents training = events();
    const std::vector<detail::Window> batch = windows(training);
    const auto learner = learner_for<Model>(training, settings_);
    learner->start_from(part("weight."));

    script_draws();
    const detail::TensorFile gradients = learner->gradients(batch, 1);
    for (const auto& named : part("gradient.").tensors) {
      CAPTURE(named.first);
      CHECK(relative_gap(gradients.at(named.first).as<float>(), named.second.as<float>()) < 1e-4);
    }

    const auto close_to = [](const detail::StoredTensor& value) {
      return doctest::Approx(value.as<float>()[0]).epsilon(1e-4).scale(0);
    };
    std::map<std::string, double> losses;
    for (const LossTerm& term : learner->losses()) losses[term.name] = term.value;
    for (const auto& named : part("loss.").tensors) {
      CAPTURE(named.first);
      CHECK(losses.at(named.first) == close_to(named.second));
    }
    CHECK(total_loss(*learner) == close_to(file_.at("total")));

    script_draws();
    CHECK(relative_gap(shown_as(*learner, batch, "scored"), file_.at("states").as<float>()) < 1e-4);
  }

 private:
  /// The tensors whose names start with `prefix`, named without it.
  detail::TensorFile part(const std::string& prefix) const {
    detail::TensorFile found;
    for (const auto& [name, tensor] : file_.tensors) {
      if (name.starts_with(prefix)) found.tensors[name.substr(prefix.size())] = tensor;
    }
    return found;
  }

  /// Each user's last event is held out.
  TrainingEvents events() const {
    std::span<const std::int64_t> items = file_.at("input.items").as<std::int64_t>();
    std::vector<std::vector<int>> histories;
    for (const std::int64_t length : file_.at("input.lengths").as<std::int64_t>()) {
      histories.emplace_back(items.begin(), items.begin() + length);
      items = items.subspan(length);
    }
    TrainingEvents training = events_of(histories);
    for (std::int32_t& end : training.end) --end;
    return training;
  }

  std::vector<detail::Window> windows(const TrainingEvents& training) const {
    std::vector<detail::Window> found;
    for (const std::int64_t user : file_.at("input.users").as<std::int64_t>()) {
      const std::int32_t first = training.log->offsets[user], length = training.end[user] - 1 - first;
      found.push_back({static_cast<int>(user), first, length, settings_.positions == Positions::all ? length : 1});
    }
    return found;
  }

  void script_draws() const { ScriptedDevice::normals = {floats_of(file_, "input.normals")}; }

  detail::TensorFile file_;
  Settings settings_;
};

TEST_CASE("GRU4Rec has RecBole's states, loss and gradients") {
  BaselineStep("gru4rec", Positions::all, {{"gru_dropout", 0}}).check<Gru4Rec>();
}

TEST_CASE("Caser has RecBole's states, loss and gradients") {
  BaselineStep("caser", Positions::last, {{"caser_dropout", 0}, {"caser_penalty", 0.05}}).check<CaserRec>();
}

TEST_CASE("DROS has the loss and gradients of its written formula") {
  BaselineStep("dros", Positions::all, {{"dros_weight", 0.7}, {"dros_beta", 2.5}}).check<DrosRec>();
}

TEST_CASE("DCRec has the states, losses and gradients of its written formulas") {
  BaselineStep("dcrec", Positions::all, {{"edge_dropout", 0}, {"graph_contrast", 0.6}, {"conformity_spread", 0.9}})
      .check<DcRec::on<Scripted>>();
}

TEST_CASE("NARM has RecBole's states, loss and gradients") {
  BaselineStep("narm", Positions::all, {}).check<NarmRec>();
}

TEST_CASE("BERT4Rec and LRURec have the states, losses and gradients of their written formulas") {
  BaselineStep("bert4rec", Positions::last, {}).check<Bert4Rec>();
  BaselineStep("lrurec", Positions::all, {}).check<LruRec>();
}

}  // namespace
}  // namespace cdib::test
