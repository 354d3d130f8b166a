// Training on several ranks, with threads in place of MPI's processes.
#include <doctest/doctest.h>

#include <filesystem>
#include <stop_token>
#include <string>

#include "support/files.hpp"
#include "support/models.hpp"
#include "support/thread_cluster.hpp"

namespace cdib::test {
namespace {

Settings on_one_thread(Settings settings = {}) {
  settings = tiny(settings);
  settings.threads = 1;
  return settings;
}

TEST_CASE("shards cover a batch once, evenly, and their shares add up") {
  const detail::EpochPlan plan(training_events(tiny_shop()), tiny(), 1);
  for (const int ranks : {1, 2, 3, 40}) {
    const auto batch = plan.batch(ranks % plan.batches());
    const detail::Window* next = batch.data();
    double shares = 0;
    for (int rank = 0; rank < ranks; ++rank) {
      const detail::Shard shard = detail::shard_of(batch, rank, ranks);
      REQUIRE_FALSE(shard.windows.empty());
      if (shard.share == 0) continue;
      CHECK(shard.windows.data() == next);
      CHECK(shard.share <= 1.0 / ranks + 0.12);
      next += shard.windows.size();
      shares += shard.share;
    }
    CHECK(next == batch.data() + batch.size());
    CHECK(shares == doctest::Approx(1));
  }
}

TEST_CASE("without dropout, several ranks give one rank's gradients on the same batch") {
  const TrainingEvents events = training_events(tiny_shop());
  // So many draws list every item, and so a sampled softmax is the full one, but its table is exchanged by rows.
  for (const int negatives : {0, 2000}) {
    const Settings settings = on_one_thread({.dropout = 0, .negatives = negatives});
    const detail::EpochPlan plan(events, settings, 1);
    const auto gradients = [&](const detail::Cluster* cluster) {
      return learner_for<SasRec>(events, settings, cluster)->gradients(plan.batch(0), 1);
    };
    const detail::TensorFile alone = gradients(nullptr);
    for (const int ranks : {2, 3, 17}) {  // the last are more than the batch has windows
      const auto together = on_ranks(ranks, gradients);
      CHECK(together.front().tensors == together.back().tensors);
      for (const auto& named : alone.tensors) {
        INFO(ranks, " ranks, ", negatives, " negatives, ", named.first);
        CHECK(relative_gap(together[0].at(named.first).as<float>(), named.second.as<float>(), 1e-4) < 1e-4);
      }
    }
  }
}

TEST_CASE("all ranks end with one model, also through a stop on one of them, and count each case once") {
  const TempDir folder;
  const Settings settings = on_one_thread({.negatives = 7});
  const auto train = [&](int stop_after) {
    return on_ranks(2, [&](const detail::Cluster* cluster) {
      std::stop_source stop;
      const auto stop_soon = [&](const Progress& progress) {
        if (cluster->rank() == 1 && progress.batch == stop_after) stop.request_stop();
      };
      return fit<Cdib>(tiny_shop(), settings,
                       {.on_progress = stop_soon,
                        .stop = stop.get_token(),
                        .checkpoint = folder / "run",
                        .resume = true,
                        .cluster = cluster});
    });
  };
  const auto whole = train(-1);
  CHECK(detail::file_of(whole[0]).tensors == detail::file_of(whole[1]).tensors);
  CHECK(whole[0].report().epochs[whole[0].report().best_epoch - 1].valid_ndcg ==
        evaluate(whole[0], tiny_shop().valid).ndcg(10));

  std::filesystem::remove(folder / "run");
  CHECK(train(3)[0].report().stopped);
  CHECK(detail::file_of(train(-1)[1]).tensors == detail::file_of(whole[0]).tensors);

  for (const int ranks : {2, 7, 100}) {
    const auto shared = on_ranks(ranks, [&](const detail::Cluster* cluster) {
      return evaluate(whole[0], tiny_shop().test, {.threads = 1, .cluster = cluster}).ranks;
    });
    CHECK(shared.back() == evaluate(whole[0], tiny_shop().test).ranks);
  }
}

TEST_CASE("a loss that is a sum over rows keeps its weight on several ranks") {
  const TrainingEvents events = training_events(tiny_shop());
  Settings settings = on_one_thread(preset("released"));
  settings.dropout = 0;
  const auto gradient = [&](const detail::Cluster* cluster) {
    return floats_of(
        learner_for<Cdib>(events, settings, cluster)->gradients(detail::EpochPlan(events, settings, 1).batch(0), 1),
        "training.objective.mean.weight");
  };
  CHECK(relative_gap(on_ranks(2, gradient)[0], gradient(nullptr)) < 1e-4);
}

TEST_CASE("S-DRO's groups are weighed over all ranks, as on one") {
  const TrainingEvents events = training_events(tiny_shop());
  const Settings settings = on_one_thread({.dropout = 0, .own = {{"dro_memory", 1}, {"dro_step", 5}}});
  const auto train = [&](const detail::Cluster* cluster) {
    const auto learner = learner_for<SDroRec>(events, settings, cluster);
    for (int step = 1; step <= 3; ++step) learner->step(detail::EpochPlan(events, settings, 1).batch(step), step);
    return floats_of(learner->weights(), "training.head.log_weights");
  };
  const auto together = on_ranks(2, train);
  CHECK(together[0] == together[1]);
  CHECK(relative_gap(together[0], train(nullptr)) < 1e-4);
}

TEST_CASE("ranks that evaluate different models all say so") {
  const std::vector<Recommender> models{tiny_cdib(), fit<SasRec>(tiny_shop(), tiny())};
  const auto refused = on_ranks(2, [&](const detail::Cluster* cluster) {
    try {
      evaluate(models[cluster->rank()], tiny_shop().test, {.threads = 1, .cluster = cluster});
    } catch (const InputError&) {
      return 1;
    }
    return 0;
  });
  CHECK(refused == std::vector{1, 1});
}

TEST_CASE("ranks that were given different jobs all say so") {
  const auto messages = on_ranks(2, [](const detail::Cluster* cluster) -> std::string {
    try {
      fit<SasRec>(tiny_shop(), on_one_thread({.seed = cluster->rank()}), {.cluster = cluster});
    } catch (const InputError& error) {
      return error.what();
    }
    return "";
  });
  for (const std::string& message : messages) CHECK(message.starts_with("rank 1 has other data, settings or"));
}

}  // namespace
}  // namespace cdib::test
