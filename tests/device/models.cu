#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <map>
#include <string>
#include <vector>

#include "backend/fixture.hpp"
#include "cdib/backend/cuda.hpp"
#include "cdib/methods/prefergrow/exponentials_on_cuda.hpp"
#include "device/limits.hpp"
#include "device/reference.hpp"
#include "support/thread_cluster.hpp"

namespace cdib::detail::testing {
namespace {

using Named = std::map<std::string, std::vector<float>>;

/// A learner that tells each step's losses and gradients. Those are read from Adam's moments, so replays are covered.
class Watched {
 public:
  explicit Watched(std::unique_ptr<Learner> learner) : learner_(std::move(learner)) {}

  Named step(std::span<const Window> batch, int number) {
    learner_->clear_losses();
    learner_->step(batch, number);
    Named told;
    for (const LossTerm& term : learner_->losses()) told["loss." + term.name] = {static_cast<float>(term.value)};
    const TensorFile state = learner_->state();
    for (const auto& [name, tensor] : state.tensors) {
      const std::span<const float> values = tensor.bytes.as<float>();
      // A table that learns by rows has only second moments, as of each row's last touch. Filler touches rows too.
      const auto touches = state.tensors.find("touched" + name.substr(name.find('.')));
      for (std::size_t i = 0; name.starts_with("squares.") && touches != state.tensors.end() && i < values.size();
           ++i) {
        const auto missed = static_cast<float>(number - touches->second.as<std::int64_t>()[i / tensor.shape[1]]);
        told[name].push_back(values[i] * std::pow(AdamOp::beta2, missed));
      }
      if (!name.starts_with("means.")) continue;
      const std::vector<float> means(values.begin(), values.end());
      std::vector<float>& gradient = told["gradient" + name.substr(name.find('.'))] =
          std::exchange(means_[name], means);
      gradient.resize(means.size());
      for (std::size_t i = 0; i < means.size(); ++i) {
        gradient[i] = (means[i] - AdamOp::beta1 * gradient[i]) / (1 - AdamOp::beta1);
      }
    }
    return told;
  }

 private:
  std::unique_ptr<Learner> learner_;
  Named means_;
};

/// Of the two commonest shapes, so that several steps replay what was captured for another batch.
std::vector<std::span<const Window>> batches_of_two_shapes(const EpochPlan& plan, int longest) {
  std::map<std::pair<int, int>, std::vector<std::span<const Window>>> by_shape;
  for (int i = 0; i < plan.batches(); ++i) {
    const std::span<const Window> batch = plan.batch(i);
    const auto shape = BatchMaker<Cuda::Device>::shape_of(batch, longest);
    by_shape[{shape.rows, shape.windows}].push_back(batch);
  }
  std::vector<std::vector<std::span<const Window>>> groups;
  groups.reserve(by_shape.size());
  for (const auto& [shape, batches] : by_shape) groups.push_back(batches);
  std::stable_sort(groups.begin(), groups.end(), [](const auto& a, const auto& b) { return a.size() > b.size(); });
  const auto &most = groups.front(), &next = groups[1 % groups.size()];
  return {most[0], most[1 % most.size()], next[0], most[2 % most.size()], most[3 % most.size()]};
}

std::vector<Named> ten_steps(std::unique_ptr<Learner> learner, const TrainingEvents& events, const Settings& settings) {
  const EpochPlan plan(events, settings, 1);
  const auto batches = batches_of_two_shapes(plan, settings.max_length);
  Learner& learning = *learner;
  Watched watched(std::move(learner));
  std::vector<Named> steps;
  for (int number = 1; number <= 10; ++number) {
    // Any warm-up lasts long enough for a step to be recorded, which must not be replayed afterwards.
    if (number == 1 || number == 5) learning.start_epoch(number == 1 ? 1 : learning.warm_up() + 1, events, false);
    steps.push_back(watched.step(batches[(number - 1) % batches.size()], number));
  }
  return steps;
}

TrainingEvents shop_events() { return plan_job(small_shop(), {}, std::nullopt).events; }

/// -1 on a GPU, which doesn't tell.
long replays_so_far() {
#ifdef __CUDACC__
  return -1;
#else
  return rig::counts().replays;
#endif
}

void check_training(std::string_view name, const Settings& settings, const TrainingEvents& events = shop_events()) {
  REQUIRE(settings.dropout > 0);
  const auto expected = ten_steps(host_learner(name, events, settings), events, settings);
  const long replays = replays_so_far();
  const auto steps = ten_steps(learner_on<Cuda>(name, events, settings), events, settings);
  if (replays >= 0 && !events.text) CHECK_MESSAGE(replays_so_far() >= replays + 4, name);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    REQUIRE(steps[i].size() == expected[i].size());
    for (const auto& [what, values] : expected[i]) {
      // These are what is left of sums that all but cancel, so their size says nothing of their rounding.
      const bool cancels = what.ends_with("fading.of_mask") || what == "loss.uniformity" ||
                           (what.starts_with("gradient.training.objective.predictor") && what.ends_with("bias"));
      // So is CLUB's bound, a difference of log-likelihoods that are each about as large as the width.
      const double noise = what.starts_with("squares.") ? 1e-16 : what == "loss.club" ? 3e-6 : cancels ? 3e-7 : 1e-8;
      check_close(concat(name, ", step ", i + 1, ", ", what), steps[i].at(what), values, noise);
    }
  }
}

TensorFile made_up_weights(const TextConfig& config) {
  const Settings settings = config.settings();
  WeightLayout layout;
  const TextNetwork network({layout, settings, 0, 0}, config);
  TensorFile weights;
  for (const WeightLayout::Entry& entry : layout.entries()) {
    std::vector<float> values(entry.weight.size());
    for (int i = 0; i < std::ssize(values); ++i) values[i] = 0.5F * RandomRow(1, entry.weight.number).normal(i);
    weights.tensors[entry.name] = StoredTensor::of<float>(values, {entry.weight.rows, entry.weight.cols});
  }
  return weights;
}

void check_same_hits(const Recommendations& given, const Recommendations& expected) {
  REQUIRE(given.size() == expected.size());
  CHECK(given.fell_back == expected.fell_back);
  for (std::size_t i = 0; i < given.size(); ++i) {
    CHECK(given[i].id == expected[i].id);
    CHECK(given[i].score == doctest::Approx(expected[i].score).epsilon(1e-5));
  }
}

void check_serves_alike(const Recommender& model, const Recommender& expected, const Cases& cases) {
  for (const Seen seen : {Seen::keep, Seen::exclude}) {
    const Metrics metrics = evaluate(model, cases, {.seen = seen});
    const Metrics expected_metrics = evaluate(expected, cases, {.seen = seen});
    CHECK(metrics.hr(10) == expected_metrics.hr(10));
    CHECK(metrics.ndcg(50) == doctest::Approx(expected_metrics.ndcg(50)).epsilon(1e-4));
  }
  const Vocabulary& items = expected.items();
  for (const Ids& history : {Ids{items[3]}, Ids{items[9], items[0], items[9], items[5]}, Ids{"unknown"}}) {
    check_same_hits(model.recommend(history), expected.recommend(history));
    check_close("scores", model.score(history, {items[1], items[9]}), expected.score(history, {items[1], items[9]}));
  }
  Trends trends = expected.trends();
  for (const int item : {1, 9, 1}) trends.add(items[item], expected.info().last_time + 1, {items[0], items[3]});
  check_same_hits(model.recommend({items[3]}, {.trends = trends}), expected.recommend({items[3]}, {.trends = trends}));
  if (model.info().name != "popularity") check_same_hits(model.similar(items[2]), expected.similar(items[2]));
}

}  // namespace

TEST_CASE("ten steps of each variant match the host's") {
#ifndef __CUDACC__
  const WithoutSmallKernels for_speed(true);  // the cases below have the others
#endif
  // At the usual rate, Adam would soon turn the rounding of some gradient near 0 into a difference.
  for_each_variant([]<class M>(const Variant<M>& variant) {
    if constexpr (Learned<M> && !IsAugmented<M>)
      check_training(
          variant.name,
          small_settings({.positions = TrainsAtEveryPosition<typename M::Encoder> ? Positions::all : Positions::last,
                          .learning_rate = 1e-4}));
  });
}

TEST_CASE("DiffuASR invents the host's items, with and without a recommender") {
  const TrainingEvents events = shop_events();
  const Settings settings = small_settings({.own = {{"invented_items", 3}, {"inventor_epochs", 3}}});
  const TensorFile recommender = host_learner("sasrec", events, settings)->weights();
  for (const TensorFile* guide : {&recommender, static_cast<const TensorFile*>(nullptr)}) {
    const TrainingEvents longer = Augmentation<Transformer, Cuda::Device>(events, settings, guide).run({});
    CHECK(longer.invented == 3);
    CHECK(longer.log->items == augment_on_host(events, settings, guide).log->items);
  }
}

TEST_CASE("DiffuASR's U-Net has the host's gradients") {
  const TrainingEvents events = shop_events();
  Settings settings = small_settings({.positions = Positions::last, .own = {{"invented_items", 2}, {"u_net", 1}}});
  settings.width = 90;  // so that no group norm is over only two values, which magnifies rounding
  const TensorFile gradients = generator_gradients<Cuda::Device>(events, settings);
  for (const auto& [name, expected] : generator_gradients_on_host(events, settings).tensors) {
    const std::span<const float> ours = gradients.at(name).as<float>(), theirs = expected.as<float>();
    check_close(name, std::vector(ours.begin(), ours.end()), std::vector(theirs.begin(), theirs.end()));
  }
}

TEST_CASE("ten steps of the published recipes match the host's") {
  for (const char* recipe : {"released", "paper", "gated"}) {
    INFO(std::string(recipe));
    check_training("cdib", small_settings(preset(recipe)));
  }
}

TEST_CASE("ten steps with a sampled softmax match the host's") {
  // A row decays when it is touched, which the device's filler does to one of them sooner than the host.
  for (const char* name : {"cdib", "cdib-random"})
    check_training(name, small_settings({.negatives = 11, .lookback = 0.3, .item_decay = 0, .rate_decay = 9}));
}

TEST_CASE("ten steps with soft synonyms match the host's") {
  check_training("ncl-sr", small_settings({.own = {{"soft_synonyms", 1}}}));
}

TEST_CASE("ten steps with item vectors and cosine scores, and of CoSeRec's second phase, match the host's") {
  TrainingEvents events = shop_events();
  events.vectors.width = 5;
  for (int i = 0; i < 5 * events.log->item_count(); ++i) events.vectors.values.push_back(RandomRow(1, i).normal(0));
  events.vectors = normalised(events.vectors);
  // Adam turns rounding into whole steps, and cosines magnify those.
  check_training("ncl-sr", small_settings({.learning_rate = 1e-5, .temperature = 0.5}), events);
  check_training("coserec", small_settings({.own = {{"hybrid_after", 0}}}));
}

TEST_CASE("ten steps with attributes match the host's") {
  TrainingEvents events = shop_events();
  Vocabulary values;
  for (int value = 0; value < 9; ++value) values.add(std::to_string(value));
  Lists lists;
  for (int item = 0; item < events.log->item_count(); ++item) {
    for (int slot = 0; slot < item % 4; ++slot) lists.entries.push_back(3 * slot + item % 3);
    lists.close_list();
  }
  events.attributes = std::make_shared<const Attributes>(values, lists);
  for (const int negatives : {0, 11})
    check_training("sasrec", small_settings({.negatives = negatives, .item_decay = 0}), events);
}

TEST_CASE("ten steps with baskets and event types match the host's") {
  EventLog log = *small_shop().log;
  for (std::size_t e = 0; e < log.items.size(); ++e) {
    log.times[e] = static_cast<std::int64_t>(e / 2);
    log.types.push_back(e % 3 == 0 ? 1 : 0);
  }
  for (const char* type : {"view", "purchase"}) log.type_ids.add(type);
  log.baskets = true;
  check_training("sasrec", small_settings(), plan_job(split(log, PerUserRatio{}), {}, std::nullopt).events);
}

TEST_CASE("ten steps of a fine-tuned text model match the host's") {
  TrainingEvents events = shop_events();
  const TextConfig config{25, 12, 1, 3, 21, 37, Pooling::mean, false};
  TokenizedItems text{config, made_up_weights(config), {}, {1}, {1, 4}, {3}, {2}};
  for (int item = 0; item < events.log->item_count(); ++item) {
    for (const int token : {item % 14, 14 + item / 14}) text.tokens.entries.push_back(5 + token);
    text.tokens.close_list();
  }
  events.text = std::make_shared<const TokenizedItems>(std::move(text));
  const Settings given{.threads = 1, .positions = Positions::last, .negatives = 5, .temperature = 0.5};
  check_training("ncl-sr-e5", HistoryText::text_recipe(given, events), events);
}

#if defined(CDIB_WITH_NCCL) && !defined(__CUDACC__)
TEST_CASE("two ranks on the device match two on the host") {
  const TrainingEvents events = shop_events();
  const Settings settings = small_settings({.negatives = 11});
  const auto train = [&](const auto& make) {
    return test::on_ranks(2, [&](const Cluster* cluster) {
      const auto learner = make("cdib", events, settings, cluster);
      for (int number = 1; number <= 4; ++number) learner->step(EpochPlan(events, settings, 1).batch(number), number);
      return learner->weights();
    });
  };
  const std::vector<TensorFile> found = train(learner_on<Cuda>), expected = train(host_learner);
  CHECK((found[0].tensors == found[1].tensors));
  for (const char* name : {"items", "training.users", "encoder.0.feed_forward.up.weight"}) {
    const auto values = [&](const TensorFile& file) {
      const std::span<const float> stored = file.at(name).as<float>();
      return std::vector(stored.begin(), stored.end());
    };
    check_close(name, values(found[1]), values(expected[1]), 1e-4);
  }
}

TEST_CASE("a rank whose peer has failed says so, and doesn't wait for ever") {
  const TrainingEvents events = shop_events();
  const Settings settings = small_settings();
  test::on_ranks(2, [&](const Cluster* cluster) {
    const auto learner = learner_on<Cuda>("sasrec", events, settings, cluster);
    learner->step(EpochPlan(events, settings, 1).batch(0), 1);
    learner->losses();
    gathered(cluster, std::vector{0});  // so that the other rank is no longer waiting
    if (cluster->rank() == 1) return 0;
    rig::machine.peer_failed = true;
    CHECK_THROWS_WITH_AS(learner->losses(), "NCCL failed: refused by the rig", Error);
    rig::machine.peer_failed = false;
    return 0;
  });
}
#endif

TEST_CASE("training repeats bit for bit, also beside another thread") {
  const TrainingEvents events = shop_events();
  const Settings settings = small_settings();
  const auto train = [&] { return ten_steps(learner_on<Cuda>("sasrec", events, settings), events, settings); };
  auto beside = std::async(std::launch::async, train);
  const bool same = train() == beside.get();
  CHECK(same);
}

TEST_CASE("a model saved on one backend serves alike on the other") {
  const Split data = small_shop();
  const std::filesystem::path path = "across_backends.safetensors";
  const Trained from_host = fit_on_host(data, small_settings());
  from_host.save(path);
  check_serves_alike(Recommender::load<Cdib::on<Cuda>>(path), from_host, data.test);

  for (const Trained& from_gpu : {fit<Cdib::on<Cuda>>(data, small_settings()), fit<Popularity::on<Cuda>>(data)}) {
    from_gpu.save(path);
    check_serves_alike(from_gpu, load_on_host(path), data.test);
  }
  std::filesystem::remove(path);
}

TEST_CASE("the diffusion heads rank as on the host") {
  const Job job = plan_job(small_shop(), {}, std::nullopt);
  const std::vector<std::int32_t> items{3, 9, 0, 9, 5};
  const std::vector<History> histories{History(items).first(1), History(items).last(4)};
  for (const std::string name : {"prefergrow-hybrid", "prefergrow-adaptive", "prefergrow-pointwise",
                                 "prefergrow-pairwise", "dreamrec", "preferdiff", "diffrec", "ddsr"}) {
    Settings settings = small_settings({.positions = Positions::last, .learning_rate = 0.02});
    settings.own = {{"reverse_steps", 7}, {"noise_levels", 9}};
    const auto on_host = host_learner(name, job.events, settings);
    const EpochPlan plan(job.events, settings, 1);
    for (int number = 1; number <= 10; ++number) on_host->step(plan.batch(number), number);
    const TensorFile weights = on_host->weights();
    const auto top = [&](const Learner& learner) {
      return learner.scorers(weights, job.catalogue).model->top({histories, true}, 5, {}, {});
    };
    const TopItems found = top(*learner_on<Cuda>(name, job.events, settings)), expected = top(*on_host);
    CAPTURE(name);
    CHECK(found.items == expected.items);
    check_close("scores", found.scores, expected.scores);
  }
}

TEST_CASE("texts get the host's vectors") {
  for (const Pooling pooling : {Pooling::mean, Pooling::cls}) {
    const TextConfig config{19, 12, 2, 3, 21, 37, pooling, pooling == Pooling::cls};
    const TensorFile weights = made_up_weights(config);
    TokenBatch batch;
    for (const int length : {2, 37, 5}) {
      std::vector<int> tokens(length);
      for (int i = 0; i < length; ++i) tokens[i] = RandomRow(2, length).below(i, config.vocabulary);
      batch.add(tokens);
    }
    const auto vectors = [&](const std::unique_ptr<Embedder>& embedder) {
      std::vector<float> values(batch.texts() * config.width);
      embedder->embed(
          batch, 1, [] {}, values.data());
      return values;
    };
    check_close("vectors", vectors(make_embedder<Cuda::Device>(config, weights)),
                vectors(host_embedder(config, weights)));
  }
}

TEST_CASE("several threads may recommend at once") {
  const std::filesystem::path path = "for_threads.safetensors";
  fit_on_host(small_shop(), small_settings()).save(path);
  const auto model = Recommender::load<Cdib::on<Cuda>>(path);
  std::filesystem::remove(path);
  const auto ask = [&](int item) { return model.recommend({model.items()[item], model.items()[item + 1]}); };
  std::vector<std::future<Recommendations>> answers(6);
  for (int item = 0; item < 6; ++item) answers[item] = std::async(std::launch::async, ask, item);
  for (int item = 0; item < 6; ++item) CHECK((answers[item].get() == ask(item)));
}

#ifndef __CUDACC__
TEST_CASE("at the size of Amazon Beauty, a step has few launches") {
  const Split data = split(synthetic_shop({.users = 23'000, .items = 12'000, .mean_events = 9}), LeaveOneOut{});
  rig::machine.skips_work = true;
  for (const char* recipe : {"fast", "auto"}) {
    const Job job = plan_job(data, {.encoder = "transformer", .settings = preset(recipe)}, std::nullopt,
                             {.tuned_encoder = true, .on_gpu = true});
    CHECK(batch_of(job.info.settings) == (std::string_view(recipe) == "auto" ? 2600 : 1300));
    for (const auto& [name, most] : {std::pair{"sasrec", 45}, std::pair{"cdib", 130}}) {
      const auto learner = learner_on<Cuda>(name, job.events, job.info.settings);
      const long before = rig::counts().launches;
      learner->step(EpochPlan(job.events, job.info.settings, 1).batch(0), 1);
      const long launches = rig::counts().launches - before;
      const std::string what = concat(name, " under ", recipe);
      CHECK_MESSAGE(launches <= most, what);
    }
  }
  rig::machine.skips_work = false;
}

TEST_CASE("a steady step is one launch, and neither allocates nor waits") {
  const TrainingEvents events = shop_events();
  const Settings settings = small_settings();
  const EpochPlan plan(events, settings, 1);
  const auto learner = learner_on<Cuda>("cdib", events, settings);
  int number = 0;
  const auto round = [&] {
    for (int i = 0; i < 3; ++i) learner->step(plan.batch(i), ++number);
  };
  round();
  round();
  const rig::Counts before = rig::counts();
  round();
  const rig::Counts after = rig::counts();
  CHECK(after.replays == before.replays + 3);
  CHECK(after.launches == before.launches);
  CHECK(after.allocations == before.allocations);
  CHECK(after.waits == before.waits);
}
#endif

}  // namespace cdib::detail::testing
