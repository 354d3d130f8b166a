// No score may depend on its own target, or on anything after it.
#include <doctest/doctest.h>

#include <memory>
#include <numeric>
#include <vector>

#include "support/models.hpp"

namespace cdib::test {
namespace {

/// Keeps every item's score at every position that a loss is asked for: the original's first, then the view's.
struct ScoreSpy : Softmax {
  using Softmax::Softmax;
  using Rows = std::vector<std::vector<float>>;
  static inline std::vector<Rows> scored;

  template <class Step, class Tensor>
  auto loss(const Step& step, const Tensor& states, nn::Outputs outputs) const {
    const auto loss = Softmax::loss(step, states, outputs);
    const Tensor& items = loss.logits.table;
    const nn::Targets& targets = loss.targets;
    for (int r = 0; auto& scores : scored.emplace_back(states.rows)) {
      for (int item = 0; item < items.rows; ++item) {
        scores.push_back(
            std::inner_product(states.view().row(r), states.view().row(r + 1), items.view().row(item), 0.F));
      }
      const nn::Indices seen = targets.seen.of(r++);
      for (int i = 0; i < seen.count; ++i) scores[seen[i]] += 1;
    }
    return loss;
  }
};

/// The scores of one window of eight inputs, after all of its user's events from `first_changed` on have changed.
template <class Model>
std::vector<ScoreSpy::Rows> scores_with_changes(const Settings& settings, int first_changed) {
  EventLog log = synthetic_shop({.users = 3, .items = 53, .mean_events = 60});
  REQUIRE(log.offsets[1] > 10);
  for (int e = first_changed; e < log.offsets[1]; ++e) log.items[e] = (log.items[e] + 1) % log.item_count();
  const auto learner =
      learner_for<typename Model::template with_head<ScoreSpy>>(training_events(split(log, NoSplit{})), settings);
  ScoreSpy::scored.clear();
  const int targets = settings.positions == Positions::all ? 8 : 1;
  learner->gradients(std::vector<detail::Window>{{0, 1, 8, targets}}, 1);
  return ScoreSpy::scored;
}

template <class Model>
bool leaks(const Settings& settings) {
  const auto before = scores_with_changes<Model>(settings, 1000);
  const bool scores_view =
      !detail::Empty<typename Model::Objective> && !std::is_same_v<typename Model::Objective, InfoNce>;
  CHECK(before.size() == (scores_view ? 2 : 1));
  CHECK(scores_with_changes<Model>(settings, 1) != before);
  for (int position = 0; position < 8; ++position) {
    // The window starts at event 1, so this position's target is event position + 2.
    const auto after = scores_with_changes<Model>(settings, position + 2);
    for (std::size_t view = 0; view < before.size(); ++view) {
      const bool last_only = before[view].size() == 1;
      if (last_only && position < 7) continue;
      if (after[view][last_only ? 0 : position] != before[view][last_only ? 0 : position]) return true;
    }
  }
  return false;
}

TEST_CASE("changing a target or anything after it changes none of its scores, in either view") {
  for_each_learned_variant([]<class Model>(const Variant<Model>& variant) {
    for (const std::string_view name : {"fast", "released", "paper"}) {
      for (const Positions positions : {Positions::all, Positions::last}) {
        INFO(variant.name, " ", name);
        Settings settings = tiny(preset(name));
        settings.positions = positions;
        CHECK_FALSE(leaks<Model>(settings));
      }
    }
  });
}

template <bool ClaimsToBeCausal>
struct PeekingMask {
  static constexpr bool causal = ClaimsToBeCausal;

  explicit PeekingMask(const nn::Builder& /*builder*/) {}

  template <class Step, class Tensor>
  Tensor operator()(Step& step, const Tensor& tokens) const {
    const nn::Windows& windows = step.batch().windows;
    return nn::sigmoid(nn::gather(nn::window_means(nn::row_sums(tokens), windows), windows.window_of));
  }
};

TEST_CASE("a mask that reads the whole window leaks, unless it says so") {
  CHECK(leaks<WithoutDG::with_mask<PeekingMask<true>>>(tiny()));
  CHECK_FALSE(leaks<WithoutDG::with_mask<PeekingMask<false>>>(tiny()));
}

}  // namespace
}  // namespace cdib::test
