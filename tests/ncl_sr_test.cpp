// NCL-SR's synonyms, losses, teacher and check of preference preservation.
#include <doctest/doctest.h>

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "cdib/compare/diagnoses.hpp"
#include "support/views.hpp"

namespace cdib::test {
namespace {

std::vector<float> chances_of(std::vector<float> cosines, double epsilon) {
  detail::turn_into_probabilities(cosines, epsilon);
  return cosines;
}

TEST_CASE("the exponential mechanism's chances rise with the cosine, from even to certain") {
  CHECK(relative_gap(chances_of({0.9F, 0.5F, 0}, 0.8), std::vector{0.377195F, 0.328575F, 0.294230F}) < 3e-6);
  CHECK(chances_of({0.9F, -1, 0, 1}, 0) == std::vector(4, 0.25F));
  CHECK(chances_of({0.5F, 0.9F, 0}, 1e9) == std::vector{0.F, 1.F, 0.F});

  const std::vector<float> extremes = chances_of({1, -1}, 0.8);
  CHECK(extremes[0] / extremes[1] == doctest::Approx(std::exp(0.8 / 2)));
  const std::vector<float> close = chances_of({0.9F, 0.9125F, 0.925F, 0.9375F, 0.95F}, 0.8);
  CHECK(relative_gap(close, std::vector{0.198F, 0.199F, 0.2F, 0.201F, 0.202F}) < 1e-3);
}

/// Seven items whose given vectors point at these angles, in degrees. Items 3 and 4 are alike.
TrainingEvents items_on_a_circle() {
  TrainingEvents events = events_of({{0, 1, 2, 3, 4, 5, 6, 0}});
  events.vectors.width = 2;
  for (const float degrees : {0.F, 10.F, 25.F, 90.F, 90.F, 100.F, 200.F}) {
    const float angle = degrees * std::numbers::pi_v<float> / 180;
    events.vectors.values.insert(events.vectors.values.end(), {std::cos(angle), std::sin(angle)});
  }
  return events;
}

TEST_CASE("synonyms are the nearest other items, and the substitute is the other item nearest to their expectation") {
  const TrainingEvents events = items_on_a_circle();
  const auto learner = learner_for<NclSr>(events, tiny({.own = {{"synonyms", 3}}}));
  CHECK(learner->warm_up() == 0);
  learner->start_epoch(1, events, false);
  const auto state = [&](const std::string& name) {
    return floats_of(learner->weights(), "training.generator." + name);
  };
  const std::vector<float> synonyms = state("synonyms"), probabilities = state("chances");
  CHECK(synonyms == std::vector<float>{1, 2, 3, 0, 2, 3, 1, 0, 3, 4, 5, 2, 3, 5, 2, 3, 4, 2, 5, 3, 4});
  CHECK(state("substitutes") == std::vector<float>{2, 2, 1, 4, 3, 3, 3});

  const detail::ExpectedVector zhat{
      {synonyms.data(), 7, 3}, {probabilities.data(), 7, 3}, {events.vectors.values.data(), 7, 2}};
  for (int item = 0; item < 7; ++item) {
    CHECK(std::accumulate(&probabilities[3 * item], &probabilities[3 * item] + 3, 0.0) == doctest::Approx(1));
    CHECK(std::hypot(zhat(item, 0), zhat(item, 1)) <= 1);
  }
}

TEST_CASE("learned synonyms are rebuilt at each epoch after the warm-up, but not midway") {
  const TrainingEvents events = training_events(tiny_shop());
  const Settings settings = tiny({.learning_rate = 0.05, .own = {{"warm_up", 2}}});
  const auto learner = learner_for<NclSr>(events, settings);
  int steps = 0;
  const auto synonyms_in = [&](int epoch, bool midway) {
    learner->step(detail::EpochPlan(events, settings, epoch).batch(0), ++steps);
    learner->start_epoch(epoch, events, midway);
    return floats_of(learner->weights(), "training.generator.synonyms");
  };
  CHECK(synonyms_in(2, false)[0] == 0);
  const std::vector<float> first = synonyms_in(3, false);
  CHECK(first[0] != 0);
  CHECK(synonyms_in(3, true) == first);
  CHECK(synonyms_in(4, false) != first);
}

TEST_CASE("a warm-up has the prediction's loss alone, and patience counts from its end") {
  Settings settings = tiny({.patience = 1, .learning_rate = 1e-12, .lookback = 0, .own = {{"warm_up", 3}}});
  settings.epochs = 9;
  const Trained model = fit<NclSr>(tiny_shop(), settings);
  std::vector<std::size_t> terms;
  for (const EpochResult& epoch : model.report().epochs) terms.push_back(epoch.losses.size());
  CHECK(terms == std::vector<std::size_t>{1, 1, 1, 3});
}

TEST_CASE("a checkpoint from within a warm-up serves any warm-up that is no shorter") {
  const TempDir folder;
  const auto run = [&](int epochs, int warm_up, const FitOptions& options) {
    Settings settings = tiny({.own = {{"warm_up", warm_up}}});
    settings.epochs = epochs;
    fit<NclSr>(tiny_shop(), settings, options).save(folder / "model");
    return contents_of(folder / "model");
  };
  const FitOptions resuming{.checkpoint = folder / "run", .resume = true};
  run(2, 5, resuming);
  CHECK_THROWS_AS(run(3, 1, resuming), InputError);
  CHECK((run(3, 2, resuming) == run(3, 2, {})));
  CHECK_THROWS_AS(run(4, 5, resuming), InputError);
}

TEST_CASE("a synonym view changes exactly its number of items, and never the latest") {
  const TrainingEvents events = events_of({{0, 1, 2, 3, 4, 5, 6, 7}, {8, 9, 10, 11}, {3, 4}});
  const std::vector<detail::Window> windows{{0, 0, 7, 7}, {1, 8, 3, 3}, {2, 12, 1, 1}};
  std::set<int> ever_changed;
  for (const int replaced : {0, 3}) {
    for (int step = 1; step <= 12; ++step) {
      const auto view = views_of<NclSr>(events, windows, step, {{"replaced", replaced}}).at(0);
      for (std::size_t w = 0; w < windows.size(); ++w) {
        REQUIRE(std::ssize(view[w]) == windows[w].length);
        int changed = 0;
        for (int i = 0; i < windows[w].length; ++i) {
          if (view[w][i] == events.log->items[windows[w].first + i]) continue;
          ++changed;
          ever_changed.insert(windows[w].first + i);
        }
        CHECK(changed == std::min(replaced, windows[w].length - 1));
      }
    }
  }
  CHECK(ever_changed == std::set{0, 1, 2, 3, 4, 5, 8, 9});
}

TEST_CASE("a soft view feeds the expectation of the synonyms' vectors") {
  const TrainingEvents events = events_of({{2, 1, 0}, {3, 4, 5}});
  ViewRig<NclSr> rig(events, {{"soft_synonyms", 1}, {"synonyms", 3}, {"synonym_epsilon", 9}});
  const detail::TensorFile weights = rig.learner->weights();
  const std::vector<float> synonyms = floats_of(weights, "training.generator.synonyms");
  const std::vector<float> probabilities = floats_of(weights, "training.generator.chances");
  rig.look({{0, 0, 2, 2}}, 1, [&](const auto& views) {
    CHECK(views[0].inputs.view()(0, 0) ==
          doctest::Approx(std::inner_product(&probabilities[6], &probabilities[9], &synonyms[6], 0.0)));
    CHECK(views[0].inputs.view()(1, 0) == 1);
  });
  CHECK_NOTHROW(check_variant<NclSr>({.own = {{"soft_synonyms", 1}, {"alignment_trace", 1}}}));
}

/// The losses of constant rows that weigh alike, or nothing where they are `spare`.
struct MatrixLosses {
  double uniformity, alignment, with_trace;

  MatrixLosses(std::vector<float> p, std::vector<float> z, int cols, int spare = 0) {
    const int rows = static_cast<int>(p.size()) / cols;
    std::vector<float> shares(rows, 1 / static_cast<float>(rows));
    shares.resize(rows + spare);
    for (auto* values : {&p, &z}) values->resize(shares.size() * cols, 1);
    Host::Device device;
    detail::Tape tape(device, nullptr, nullptr);
    const auto of_p = tape.constant({p.data(), rows + spare, cols}),
               of_z = tape.constant({z.data(), rows + spare, cols});
    const nn::RowWeights weights{shares.data(), rows + spare};
    uniformity = *detail::uniformity(of_p, of_z, weights).data;
    alignment = *detail::alignment(of_p, of_z, weights, false).data;
    with_trace = *detail::alignment(of_p, of_z, weights, true).data;
  }
};

auto within_rounding(double value) { return doctest::Approx(value).epsilon(2e-6); }

TEST_CASE("the Taylor logarithm is the scalar series on a diagonal") {
  Host::Device device;
  detail::Tape tape(device, nullptr, nullptr);
  const auto log_of = [&](const std::vector<float>& q) {
    return floats_of(nn::taylor_log1p(nn::shifted(tape.constant({q.data(), 2, 2}), -1)));
  };
  CHECK(log_of({1, 0, 0, 1}) == std::vector<float>(4));
  // 1.995 is the largest eigenvalue that unit rows can give, and so the series' worst case.
  CHECK(relative_gap(log_of({1.5F, 0, 0, 1.995F}), std::vector{0.401042F, 0.F, 0.F, 0.583308F}) < 3e-6);
}

TEST_CASE("the matrix losses have their worked values, and their symmetries") {
  const std::vector<float> p{1, 0, 0, 1, -0.6F, 0.8F}, z{0.8F, 0.6F, 0, 1, -1, 0};
  const MatrixLosses losses(p, z, 2);
  CHECK(losses.uniformity == within_rounding(-0.206000));
  CHECK(losses.alignment == within_rounding(-0.681146));
  CHECK(losses.with_trace == within_rounding(losses.alignment + 1 - (0.2 * 0.2 + 1.6 * 1.6) / 9));

  const auto turned = [](std::vector<float> x) {
    for (std::size_t i = 0; i < x.size(); i += 2)
      x[i + 1] = 0.96F * std::exchange(x[i], 0.28F * x[i] - 0.96F * x[i + 1]) + 0.28F * x[i + 1];
    return x;
  };
  const auto permuted = [](std::vector<float> x) {
    std::rotate(x.begin(), x.begin() + 2, x.end());
    return x;
  };
  for (const MatrixLosses& same :
       {MatrixLosses(turned(p), turned(z), 2), MatrixLosses(permuted(p), permuted(z), 2), MatrixLosses(p, z, 2, 4)}) {
    CHECK(same.uniformity == within_rounding(losses.uniformity));
    CHECK(same.alignment == within_rounding(losses.alignment));
  }
  const MatrixLosses unpaired(p, permuted(z), 2);
  CHECK(unpaired.alignment == within_rounding(losses.alignment));
  CHECK(unpaired.uniformity > losses.uniformity + 0.1);

  const std::vector<float> alike{0.6F, 0.8F, 0.6F, 0.8F, 0.6F, 0.8F};
  CHECK(MatrixLosses(alike, alike, 2).uniformity == within_rounding(-std::log(0.995)));
  CHECK(MatrixLosses(z, z, 2).uniformity < -0.2);
}

TEST_CASE("with fewer rows than columns, the small form of the uniformity equals the large one") {
  std::vector<float> p(3 * 7), z(3 * 7);
  detail::scramble(p, 1, 0.35F);
  detail::scramble(z, 2, 0.35F);
  CHECK(MatrixLosses(p, z, 7).uniformity == within_rounding(MatrixLosses(p, z, 7, 4).uniformity));
}

TEST_CASE("a batch of one history has no covariance, so it learns from its prediction alone") {
  const TrainingEvents events = training_events(tiny_shop());
  const auto gradient = [&](double weight) {
    const auto learner = learner_for<NclSr>(events, tiny({.own = {{"uniformity", weight}, {"alignment", weight}}}));
    learner->start_epoch(learner->warm_up() + 1, events, false);
    return floats_of(learner->gradients(std::vector<detail::Window>{{0, 0, 8, 8}}, 1), "items");
  };
  CHECK(gradient(1) == gradient(0));
}

TEST_CASE("the teacher starts as the student, gets no gradient, and follows at its momentum") {
  const TrainingEvents events = training_events(tiny_shop());
  const Settings settings = tiny({.averaging = 0, .own = {{"warm_up", 0}, {"teacher_momentum", 0.75}}});
  const detail::EpochPlan plan(events, settings, 1);
  const auto learner = learner_for<NclSr>(events, settings);
  learner->start_epoch(1, events, false);
  const detail::TensorFile before = learner->weights(), gradients = learner->gradients(plan.batch(0), 1);
  learner->step(plan.batch(0), 1);
  const detail::TensorFile after = learner->weights();
  for (const std::string name : {"items", "encoder.1.feed_forward.up.weight"}) {
    const std::string copy = "training.objective.teacher." + name;
    std::vector<float> expected = floats_of(before, name);
    CHECK(floats_of(before, copy) == expected);
    CHECK(floats_of(gradients, copy) == std::vector<float>(expected.size()));
    for (std::size_t i = 0; i < expected.size(); ++i) expected[i] += (after.at(name).as<float>()[i] - expected[i]) / 4;
    CHECK(relative_gap(floats_of(after, copy), expected) < 1e-6);
  }
}

struct ShowsItsTeacher : MatrixCrossEntropy {
  using MatrixCrossEntropy::MatrixCrossEntropy;

  template <class Step, class Tensor>
  void operator()(Step& step, const Encoded<Tensor>& original, std::span<const Encoded<Tensor>> views) const {
    step.show("student", nn::stack(original.last, views[0].last));
    step.show("teacher", nn::stack(original.taught, views[0].taught));
    MatrixCrossEntropy::operator()(step, original, views);
  }
};

TEST_CASE("the teacher encodes the student's very views, with its own weights and without dropout") {
  const TrainingEvents events = training_events(tiny_shop());
  const auto states = [&](const char* whose, double dropout, float drift) {
    const Settings settings = tiny({.dropout = dropout, .own = {{"warm_up", 0}}});
    const auto learner = learner_for<NclSr::with_objective<ShowsItsTeacher>>(events, settings);
    learner->start_epoch(1, events, false);
    detail::TensorFile weights = learner->weights();
    for (auto& named : weights.tensors) detail::scramble(values_of(named.second), 1, drift);
    learner->start_from(weights);
    return shown_as(*learner, {{0, 0, 8, 8}}, whose);
  };
  CHECK(states("teacher", 0.5, 0.1F) == states("student", 0, 0));
  CHECK(states("student", 0, 0.1F) != states("student", 0, 0));
}

/// Rows of 12 values.
using Rows = Eigen::Matrix<float, Eigen::Dynamic, 12, Eigen::RowMajor>;

TEST_CASE("each view's prediction is tied to the teacher's state of the other view") {
  const TrainingEvents events = training_events(tiny_shop());
  const Settings settings = tiny({.own = {{"warm_up", 0}}});
  const auto learner = learner_for<NclSr::with_objective<ShowsItsTeacher>>(events, settings);
  learner->start_epoch(1, events, false);
  detail::TensorFile weights = learner->weights();
  for (auto& [name, tensor] : weights.tensors) {
    if (name.starts_with("training.objective.predictor")) detail::scramble(values_of(tensor), 1, 0.5F);
  }
  learner->start_from(weights);
  const detail::EpochPlan plan(events, settings, 1);
  const std::vector<detail::Window> batch(plan.batch(0).begin(), plan.batch(0).end());
  const auto rows_of = [](const std::vector<float>& all) {
    return Rows(Rows::Map(all.data(), std::ssize(all) / 12, 12));
  };
  const auto weight = [&](const std::string& name) {
    return rows_of(floats_of(weights, "training.objective.predictor." + name));
  };
  const auto predicted = [&](const Rows& states) {
    Rows x = states.lazyProduct(weight("in.weight"));
    x.rowwise() -= x.colwise().mean().eval();
    x.array().rowwise() *=
        weight("norm.weight").row(0).array() * (x.array().square().colwise().mean() + 1e-5F).rsqrt().eval();
    x = (x.rowwise() + weight("norm.bias").row(0)).array().tanh();
    return Rows(x.lazyProduct(weight("out.weight")).rowwise() + weight("out.bias").row(0));
  };
  const auto unit = [](Rows x) {
    x.rowwise().normalize();
    return std::vector(x.data(), x.data() + x.size());
  };
  const Rows student = rows_of(shown_as(*learner, batch, "student")),
             teacher = rows_of(shown_as(*learner, batch, "teacher"));
  const auto n = std::ssize(batch);
  const MatrixLosses one(unit(teacher.topRows(n)), unit(predicted(student.bottomRows(n))), 12);
  const MatrixLosses other(unit(teacher.bottomRows(n)), unit(predicted(student.topRows(n))), 12);

  learner->clear_losses();
  learner->gradients(batch, 1);
  const std::vector<LossTerm> terms = learner->losses();
  CHECK(terms.at(1).value == doctest::Approx(one.uniformity + other.uniformity));
  CHECK(terms.at(2).value == doctest::Approx(one.alignment + other.alignment));
}

TEST_CASE("with both weights at 0, NCL-SR trains as SASRec does") {
  const Trained plain = fit<SasRec>(tiny_shop(), tiny());
  const auto is_plain = [&](double weight) {
    const Trained model =
        fit<NclSr>(tiny_shop(), tiny({.own = {{"warm_up", 0}, {"uniformity", weight}, {"alignment", weight}}}));
    return std::ranges::all_of(detail::file_of(plain).tensors, [&](const auto& named) {
      return detail::file_of(model).at(named.first) == named.second;
    });
  };
  CHECK(is_plain(0));
  CHECK_FALSE(is_plain(0.5));
}

template <class Crossing>
std::vector<float> items_after_training(double weight, bool warms_up) {
  Settings settings = tiny({.own = {{"uniformity", weight}, {"alignment", weight}}});
  if (warms_up) settings.own["warm_up"] = 0;
  return floats_of(detail::file_of(fit<Crossing>(tiny_shop(), settings)), "items");
}

TEST_CASE("NCL-SR's losses train the model through each baseline's views") {
  std::set<std::vector<float>> tables;
  const auto is_new = [&](const auto& train, bool warms_up) {
    tables.insert(train(0, warms_up));
    return tables.insert(train(0.5, warms_up)).second;
  };
  CHECK(is_new(items_after_training<NclSr>, true));
  CHECK(is_new(items_after_training<NclSrCorrelated>, false));
  CHECK(is_new(items_after_training<NclSrSameTarget>, false));
  CHECK(is_new(items_after_training<NclSrExplained>, true));
}

TEST_CASE("DuoRec with synonyms trains on other views than either alone") {
  const auto contrast = [&]<class Model>(const Model& /*model*/) {
    Settings settings = tiny_for<NclSr>();
    if (std::is_same_v<Model, DuoRec>) settings.own.clear();
    return fit<Model>(tiny_shop(), settings, {.for_serving = false}).report().epochs.back().losses.back();
  };
  const LossTerm both = contrast(SynonymsWithDuoRec{});
  CHECK(
      (both.name == "view_nce" && both.value != contrast(NclSrNce{}).value && both.value != contrast(DuoRec{}).value));
}

TEST_CASE("Hoeffding's radius halves with four times the views, and a tie is never certified") {
  using detail::hoeffding_radius;
  using detail::is_certified;
  CHECK(hoeffding_radius(12086, 1000, 0.95) == doctest::Approx(0.0809).epsilon(1e-4));
  CHECK(hoeffding_radius(12086, 4000, 0.95) == doctest::Approx(hoeffding_radius(12086, 1000, 0.95) / 2));
  CHECK(is_certified({0, 0.49, 0}, 0.8, 0.0809));
  CHECK_FALSE(is_certified({0, 0.47, 0}, 0.8, 0.0809));
  CHECK_FALSE(is_certified({0.5, 0, 0.5}, 0, 0));
}

TEST_CASE("the check of preservation draws synonyms by their chances, and only for a model that has some") {
  const std::vector<float> synonyms{1, 2, 0, 2, 0, 1}, probabilities{0.8F, 0.2F, 0.5F, 0.5F, 0.5F, 0.5F};
  const detail::SynonymDraws draws{{synonyms.data(), 3, 2}, {probabilities.data(), 3, 2}, 3};
  const std::vector<std::int32_t> history{0, 2};
  int likelier = 0;
  for (int key = 0; key < 1000; ++key) likelier += draws.view_of(history, key) == std::vector{1, 2} ? 1 : 0;
  CHECK(likelier == doctest::Approx(800).epsilon(0.05));

  Cases few = tiny_shop().test;
  few.warm.resize(4);
  const auto check_of = [&](double warm_up, double replaced) {
    const Settings settings = tiny({.learning_rate = 0.05, .own = {{"warm_up", warm_up}, {"replaced", replaced}}});
    return detail::comparing::diagnoses_json(method_of<NclSr>(), fit<NclSr>(tiny_shop(), settings), few);
  };
  CHECK(check_of(0, 0)[0]["figures"][2]["key"] == "same_first");
  CHECK(check_of(0, 0)[0]["figures"][2]["value"].get<double>() == doctest::Approx(1));
  CHECK(check_of(0, 8)[0]["figures"][2]["value"].get<double>() < 0.999);
  CHECK(check_of(2, 3).empty());
  CHECK(detail::comparing::diagnoses_json(method_of<Cdib>(), tiny_cdib(), few).empty());
}

}  // namespace
}  // namespace cdib::test
