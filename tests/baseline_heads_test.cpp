// The properties of the baselines that change the loss: IPS, S-DRO and DROS.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "support/models.hpp"

namespace cdib::test {
namespace {

/// The loss and the item table's gradient on the first batch.
template <class Model>
std::pair<double, std::vector<float>> first_loss(const TrainingEvents& events, const Settings& settings) {
  const auto learner = learner_for<Model>(events, settings);
  const detail::TensorFile gradients = learner->gradients(detail::EpochPlan(events, settings, 1).batch(0), 1);
  return {total_loss(*learner), floats_of(gradients, "items")};
}

template <class Model>
bool acts_as_sasrec(const TrainingEvents& events, const Settings& settings) {
  const auto found = first_loss<Model>(events, settings), plain = first_loss<SasRec>(events, settings);
  return std::abs(found.first - plain.first) < 1e-5 && relative_gap(found.second, plain.second) < 1e-5;
}

TEST_CASE("a baseline whose addition is switched off is SASRec") {
  const TrainingEvents events = training_events(tiny_shop());
  const auto check = [&]<class Model>(Model /*type*/, const std::string& setting) {
    CAPTURE(setting);
    CHECK(acts_as_sasrec<Model>(events, tiny({.own = {{setting, 0}}})));
    CHECK_FALSE(acts_as_sasrec<Model>(events, tiny()));
  };
  check(IpsRec{}, "ips_power");
  check(SDroRec{}, "dro_mix");
  check(DrosRec{}, "dros_weight");
  check(Cl4SRec{}, "view_contrast");
  check(DuoRec{}, "view_contrast");
}

TEST_CASE("IPS weighs by inverse counts, and only their ratios matter") {
  const auto weights = [](const Settings& settings) {
    return floats_of(learner_for<IpsRec>(events_of({{2, 0, 0, 0, 0, 0, 0, 0, 1}}), settings)->weights(),
                     "training.head.propensity_weights");
  };
  const std::vector<float> textbook = weights(tiny({.own = {{"ips_power", 1}}}));
  CHECK(textbook[1] / textbook[0] == doctest::Approx(4));
  CHECK(weights(tiny({.own = {{"ips_power", 1}, {"ips_cap", 3}}})) == std::vector<float>{1, 3, 3});
  // The batch's targets are equally rare, and a far commoner item makes all their weights large.
  const TrainingEvents events = events_of({{0, 1, 2, 3, 0}, {4, 4, 4, 4, 4, 4, 4, 4}});
  const Settings settings = tiny({.own = {{"ips_power", 1}}});
  const std::vector<detail::Window> rare{{0, 0, 4, 4}};
  CHECK(relative_gap(floats_of(learner_for<IpsRec>(events, settings)->gradients(rare, 1), "items"),
                     floats_of(learner_for<SasRec>(events, settings)->gradients(rare, 1), "items")) < 1e-5);
}

TEST_CASE("S-DRO moves weight to the group with the higher loss") {
  const std::vector<float> shares{0.25F, 0.75F, 0}, loss_sums{0.25F * 1, 0.75F * 2, 0};
  std::vector<float> running(3), log_weights{std::log(0.5F), std::log(0.5F), -100};
  detail::UpdateGroups{shares.data(), loss_sums.data(), 1, 0.1F, running.data(), log_weights.data()}(0, 0);
  CHECK(std::exp(log_weights[0]) == doctest::Approx(0.47502));
  CHECK(std::exp(log_weights[1]) == doctest::Approx(0.52498));
  CHECK(running == std::vector<float>{1, 2, 0});
}

TEST_CASE("S-DRO's groups are a fifth, three fifths and a fifth, and its state is in the checkpoint") {
  const TrainingEvents events = training_events(tiny_shop());
  const auto learner = learner_for<SDroRec>(events, tiny({.own = {{"dro_step", 1}}}));
  const std::vector<float> groups = floats_of(learner->weights(), "training.head.groups");
  CHECK(std::count(groups.begin(), groups.end(), 0.F) == 12);
  CHECK(std::count(groups.begin(), groups.end(), 2.F) == 12);

  const auto state = [&](const char* name) {
    return floats_of(learner->state(), std::string("weights.training.head.") + name);
  };
  const detail::EpochPlan plan(events, tiny(), 1);
  learner->gradients(plan.batch(0), 1);
  CHECK(state("running_losses") == std::vector<float>(3));
  for (int step = 1; step <= 3; ++step) learner->step(plan.batch(step), step);
  CHECK(state("running_losses")[1] == doctest::Approx(0.03 * std::log(53)).epsilon(0.01));
  const std::vector<float> logs = state("log_weights");
  CHECK(std::exp(logs[0]) + std::exp(logs[1]) + std::exp(logs[2]) == doctest::Approx(1));
  CHECK(logs[0] != logs[1]);
}

TEST_CASE("with one group in a batch, S-DRO's loss is the plain one times that group's weight") {
  const TrainingEvents events = events_of({{0, 1, 2, 3}, {3, 1, 0}});
  CHECK(3 * first_loss<SDroRec>(events, tiny()).first == doctest::Approx(first_loss<SasRec>(events, tiny()).first));
}

TEST_CASE("DROS's term is least when the target scores 1 and the rest 0, and survives large scores") {
  struct NoLoss {
    nn::Tensor<detail::Tape<Host::Device>> zero;
    auto minimise(float /*weight*/) const { return zero; }
  };
  constexpr int items = 37, target = 5;
  const auto robust = [&](float target_score, float other_scores) {
    std::vector<float> scores(items, other_scores), gradient(items), nominal(items, 0.8F);
    scores[target] = target_score;
    const detail::WeightPlace place{scores.data(), gradient.data()};
    Host::Device device;
    detail::Tape tape(device, &place, nullptr);
    const float one = 1;
    const auto state = tape.constant({&one, 1, 1});
    const Dros<>::Loss<NoLoss, decltype(0 * state)> loss{{0 * state},
                                                         1,
                                                         state,
                                                         tape[nn::Weight{0, items, 1}],
                                                         tape.constant({nominal.data(), items, 1}),
                                                         {{&target, 1}, {&one, 1}}};
    const float value = *loss.minimise(1).data;
    tape.backward();
    return std::pair(value, gradient);
  };
  CHECK(robust(1, 0).first == doctest::Approx(std::log(items)));
  CHECK(robust(1, 0).second == std::vector<float>(items));
  CHECK(robust(0, 0).first == doctest::Approx(std::log(items - 1 + std::exp(0.8))));
  CHECK(robust(1, 30).first == doctest::Approx(0.8 * 900 + std::log(items - 1)));
}

}  // namespace
}  // namespace cdib::test
