// What PreferGrow and its baselines have in common, and the properties of DreamRec, PreferDiff, DiffRec and DDSR.
#include <doctest/doctest.h>

#include <cmath>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/models.hpp"

namespace cdib::test {
namespace {

template <class Check>
void for_each_diffusion_head(const Check& check) {
  const auto named = [&]<class... Models>(Models... models) { (check(models, std::string(Models::Head::name)), ...); };
  named(PreferGrowHybrid{}, PreferGrowAdaptive{}, PreferGrowPointwise{}, PreferGrowPairwise{}, DreamRec{}, PreferDiff{},
        DiffRec{}, Ddsr{});
}

template <class Model>
Settings with_a_chain(Settings settings) {
  if (method_of<Model>().anatomy.only_ranks(settings, "reverse_steps")) settings.own["reverse_steps"] = 5;
  return settings;
}

/// Each user goes round one of six rings of five items, so the last item tells the next.
Split ring_shop() {
  std::vector<int> users, items;
  for (int user = 0; user < 120; ++user) {
    for (int e = 0; e < 4; ++e) {
      users.push_back(user);
      items.push_back(user % 6 * 5 + (user / 6 + e) % 5);
    }
  }
  return split(events_from_columns(users, items), HeldOutUsers{.valid = 0, .test = 0.25});
}

TEST_CASE("each diffusion head learns which items go together") {
  const Split data = ring_shop();
  for_each_diffusion_head([&]<class Model>(Model /*type*/, const std::string& name) {
    CAPTURE(name);
    const Settings settings{.epochs = 40,
                            .threads = 1,
                            .seen = Seen::keep,
                            .batch = 45,
                            .learning_rate = 0.01,
                            .averaging = 0.9,
                            .dropout = 0.1,
                            .width = 16,
                            .layers = 1,
                            .feed_forward = 16};
    CHECK(evaluate(fit<Model>(data, with_a_chain<Model>(settings)), data.test).hr(5) > 0.8);  // probability is 1 in 6
    if (!name.starts_with("prefergrow")) return;
    const Metrics without_chain = evaluate(fit<Model>(data, settings), data.test);
    CHECK(without_chain.hr(1) > 0.5);
    CHECK(without_chain.protocol.ends_with("no repeat bias"));
  });
}

TEST_CASE("a chain's answer is the same alone, again, among others, for chosen candidates and after loading") {
  const TempDir folder;
  std::vector<Ids> histories;
  for (const Case& one : tiny_shop().test.warm) histories.push_back(raw_history(tiny_shop().test, one));
  for_each_diffusion_head([&]<class Model>(Model /*type*/, const std::string& name) {
    CAPTURE(name);
    const Trained model = fit<Model>(tiny_shop(), with_a_chain<Model>(tiny()));
    model.save(folder / name);
    const std::vector<Recommendations> together = Recommender::load<Model>(folder / name).recommend_many(histories);
    for (const int i : {0, 7, 7, 30}) {
      CHECK(model.recommend(histories[i]) == together[i]);
      CHECK(model.score(histories[i], {together[i][2].id}).front() == together[i][2].score);
    }
  });
}

TEST_CASE("the Gaussian steps back have the posterior's mean and variance, and a leap keeps the noise") {
  const detail::NoiseSchedule schedule(3, 0.1, 0.3);
  const double before = 0.9 * 0.8, now = before * 0.7;
  CHECK(schedule.back_from_clean(2).of_prediction == doctest::Approx(0.3 * std::sqrt(before) / (1 - now)));
  CHECK(schedule.back_from_clean(2).of_state == doctest::Approx((1 - before) * std::sqrt(0.7) / (1 - now)));
  CHECK(schedule.deviation(2) == doctest::Approx(std::sqrt(0.3 * (1 - before) / (1 - now))));
  CHECK(schedule.deviation(0) == 0);

  const float clean = 2, noise = -0.5;
  const auto leap = [&](int to) {
    const auto [of_state, of_prediction] = schedule.leap_back_from_clean(2, to);
    return of_state * (schedule.signal(2) * clean + schedule.noise(2) * noise) + of_prediction * clean;
  };
  CHECK(leap(0) == doctest::Approx(schedule.signal(0) * clean + schedule.noise(0) * noise));
  CHECK(leap(-1) == doctest::Approx(clean));

  const auto linear = detail::NoiseSchedule::with_variances(3, 0.1, 0.5);
  CHECK(linear.noise(1) == doctest::Approx(std::sqrt(0.3)));
  CHECK(linear.signal_to_noise(0) == doctest::Approx(9));
}

TEST_CASE("PreferDiff's negative is the mean of the batch's other targets, without filler") {
  Host::Device device;
  detail::Tape tape(device, nullptr, nullptr);
  const std::vector<float> targets{1, 2, 6, 100};
  const auto negatives = [&](const std::vector<float>& weights) {
    return floats_of(PreferenceDiffusion::mean_of_others(tape.constant({targets.data(), 4, 1}), {weights.data(), 4}));
  };
  CHECK(negatives({0.25, 0.25, 0.25, 0}) == std::vector<float>{4, 3.5, 1.5, 3});
  CHECK(negatives({1, 0, 0, 0}).front() == 0);
  CHECK(detail::PreferenceLoss{0.4F}(0.3F, 0.5F) == doctest::Approx(0.4 * 0.3 + 0.6 * std::log1p(std::exp(-1))));
}

TEST_CASE("DiffRec reads a history as a set, and has no query vectors") {
  const Trained model = fit<DiffRec>(tiny_shop(), tiny());
  const Vocabulary& items = model.items();
  const Ids history{items[1], items[2], items[3]};
  CHECK(model.recommend(history) == model.recommend({items[3], items[1], items[2], items[1]}));
  CHECK(model.recommend(history) != model.recommend({items[1], items[2]}));
  CHECK(error_of<InputError>([&] {
          model.query_vectors({&history, 1});
        }) == "a diffrec model has no query vectors, since its scores are no dot products");
}

TEST_CASE("DiffRec draws levels evenly until each has a loss, and then by the root of its mean square") {
  const auto chance_of_first = [](const std::vector<float>& squares) {
    return detail::ProbabilityOfLevel{{squares.data(), 2}}(0, 0);
  };
  CHECK(chance_of_first({9, 0}) == 0.5F);
  CHECK(chance_of_first({9, 1}) == doctest::Approx(0.75).epsilon(1e-3));
}

TEST_CASE("items with the same users get the same codes, and given vectors come first") {
  TrainingEvents events = events_of({{0, 1}, {0, 1}, {1, 0}, {2, 3}, {3, 2}});
  const std::vector<int> by_users = detail::item_codes(events, 1, 2);
  CHECK(by_users == std::vector{0, 0, 1, 1});
  events.vectors = {2, {1, 5, 9, 5, 8, -5, 2, -5}};
  CHECK(detail::item_codes(events, 2, 2) == std::vector{0, 1, 1, 0, 0, 0, 1, 1});
}

TEST_CASE("DDSR scores an item by the sum of its codes' logits") {
  const Trained model = fit<Ddsr>(tiny_shop(), tiny({.own = {{"codebooks", 3}, {"codebook_size", 4}}}));
  const detail::TensorFile& file = detail::file_of(model);
  const auto codes = file.at("head.codes").as<int>();
  const std::vector<float> vectors = floats_of(file, "head.outputs");
  const Ids history{model.items()[4], model.items()[9]};
  const Vectors query = model.query_vectors({&history, 1});
  for (const int item : {0, 17}) {
    double sum = 0;
    for (int book = 0; book < 3; ++book) {
      const int row = book * 4 + codes[book * model.items().size() + item];
      for (int c = 0; c < query.width; ++c) sum += query.values[c] * vectors[row * query.width + c];
    }
    CHECK(model.score(history, {model.items()[item]}).front() == doctest::Approx(sum));
  }
}

}  // namespace
}  // namespace cdib::test
