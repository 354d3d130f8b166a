#include <doctest/doctest.h>

#include <algorithm>
#include <stop_token>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/models.hpp"

namespace cdib::test {
namespace {

const auto& tensors_of(const Trained& model) { return detail::file_of(model).tensors; }

bool has_weights(const Trained& model, const std::string& part) {
  return std::any_of(tensors_of(model).begin(), tensors_of(model).end(),
                     [&](const auto& named) { return named.first.find(part) != std::string::npos; });
}

TEST_CASE("CDIB learns the synthetic shop, well beyond popularity") {
  const Split data = split(synthetic_shop({.users = 400, .items = 80}), PerUserRatio{});
  const Settings settings{.epochs = 8,
                          .batch = 200,
                          .learning_rate = 0.01,
                          .dropout = 0.1,
                          .width = 16,
                          .layers = 1,
                          .feed_forward = 32,
                          .max_length = 10,
                          .denoiser_width = 16};
  CHECK(evaluate(fit<Cdib>(data, settings), data.test).ndcg(10) >
        1.3 * evaluate(fit<Popularity>(data), data.test).ndcg(10));
}

TEST_CASE("a seed repeats bit for bit, and a saved model answers as the trained one") {
  const TempDir folder;
  for_each_variant([&]<class Model>(const Variant<Model>& variant) {
    CAPTURE(variant.name);
    Settings settings = tiny_for<Model>();
    settings.batch = 400;  // enough for the kernels to use both threads
    settings.width = 24;
    const Trained model = fit<Model>(tiny_shop(), settings);
    CHECK(model.info().name == variant.name);
    model.save(folder / "first");
    CHECK(evaluate(Recommender::load<Model>(folder / "first"), tiny_shop().test).ranks ==
          evaluate(model, tiny_shop().test).ranks);
    if (sanitized) return;

    fit<Model>(tiny_shop(), settings).save(folder / "second");
    CHECK(contents_of(folder / "first") == contents_of(folder / "second"));
    settings.seed = 2;
    CHECK((tensors_of(fit<Model>(tiny_shop(), settings)) != tensors_of(model)) ==
          (detail::Learned<Model> || variant.name == "counts"));
  });
}

TEST_CASE("an ablation has no weights for the part that it drops") {
  for (const char* part : {"mask.", "denoiser", "objective.", "users"}) CHECK(has_weights(tiny_cdib(), part));
  CHECK_FALSE(has_weights(fit<WithoutLM>(tiny_shop(), tiny()), "mask."));
  CHECK_FALSE(has_weights(fit<WithoutDG>(tiny_shop(), tiny()), "denoiser"));
  CHECK_FALSE(has_weights(fit<SasRec>(tiny_shop(), tiny({.lookback = 0})), "training."));
  const Trained random = fit<RandomViews>(tiny_shop(), tiny());
  CHECK_FALSE((has_weights(random, "mask.") || has_weights(random, "denoiser")));

  const Trained without_bottleneck = fit<WithoutIB>(tiny_shop(), tiny());
  std::vector<std::string> losses;
  for (const LossTerm& term : without_bottleneck.report().epochs[0].losses)
    losses.push_back(term.name + (term.weight > 0 ? "" : " negated"));
  CHECK(losses == std::vector<std::string>{"prediction", "lookback", "mask", "diffusion", "conformity", "view_nce"});
}

TEST_CASE("a view is pushed away only up to the limit, and only under our own equations") {
  const TrainingEvents events = training_events(tiny_shop());
  const auto gradient = [&](Equations equations, double beta, double limit) {
    const Settings settings = tiny({.equations = equations, .beta = beta, .own = {{"push_limit", limit}}});
    return floats_of(learner_for<Cdib>(events, settings)->gradients(detail::EpochPlan(events, settings, 1).batch(0), 1),
                     "items");
  };
  const auto pushes = [&](Equations equations, double limit) {
    return relative_gap(gradient(equations, 1, limit), gradient(equations, 1e9, limit)) > 1e-4;
  };
  CHECK(pushes(Equations::fast, 20));
  CHECK_FALSE(pushes(Equations::fast, 0.1));
  CHECK(pushes(Equations::released, 0.1));
}

TEST_CASE("training stops when validation does, and returns its best epoch") {
  Settings settings = tiny({.patience = 3, .learning_rate = 0.03, .dropout = 0});
  settings.epochs = 200;
  std::vector<int> announced;
  const auto note = [&](const Progress& progress) {
    if (progress.result != nullptr) announced.push_back(progress.epoch);
  };
  const Trained model = fit<SasRec>(tiny_shop(), settings, {.on_progress = note});
  const TrainingReport& report = model.report();
  CHECK(std::ssize(report.epochs) == report.best_epoch + 3);
  CHECK(announced.size() == report.epochs.size());
  const double best = evaluate(model, tiny_shop().valid).ndcg(10);
  CHECK(report.epochs[report.best_epoch - 1].valid_ndcg == best);
  for (const EpochResult& epoch : report.epochs) CHECK(epoch.valid_ndcg <= best);
}

TEST_CASE("test events have no effect on training") {
  EventLog changed = *tiny_shop().log;
  for (const Case& one : tiny_shop().test.warm) changed.items[one.target] = 0;
  Split data = tiny_shop();
  data.log = data.valid.log = std::make_shared<const EventLog>(changed);
  CHECK(tensors_of(fit<Cdib>(data, tiny())) == tensors_of(tiny_cdib()));
}

TEST_CASE("validation events choose the epoch, but are never learned") {
  EventLog changed = *tiny_shop().log;
  for (const Case& one : tiny_shop().valid.warm) changed.items[one.target] = 0;
  Split data = tiny_shop();
  data.log = data.valid.log = std::make_shared<const EventLog>(changed);
  Settings settings = tiny();
  settings.epochs = 1;
  const Trained model = fit<Cdib>(data, settings), original = fit<Cdib>(tiny_shop(), settings);
  CHECK(tensors_of(model) == tensors_of(original));
  CHECK(model.report().epochs[0].valid_ndcg != original.report().epochs[0].valid_ndcg);
}

TEST_CASE("seen items are excluded where under 1% of training events are repeats") {
  const auto excludes = [](int repeats, Seen seen) {
    std::vector<int> users(1000, 0), items(1000, 0);
    std::iota(items.begin() + repeats, items.end(), 0);
    return fit<Popularity>(split(events_from_columns(users, items), NoSplit{}), {.seen = seen}).info().excludes_seen;
  };
  CHECK(excludes(9, Seen::automatic));
  CHECK_FALSE(excludes(10, Seen::automatic));
  CHECK(excludes(10, Seen::exclude));
  CHECK_FALSE(excludes(0, Seen::keep));
}

TEST_CASE("failures name their cause") {
  CHECK(error_of([] {
          fit<SasRec>(tiny_shop(), tiny({.learning_rate = 1e30}));
        }).starts_with("the loss 'prediction' is no longer finite at step "));
  CHECK(error_of([] {
          fit<SasRec>(tiny_shop(), {.epochs = 1, .batch = 5000, .learning_rate = 1e30});
        }).starts_with("the scores are no longer finite after step 1"));
  CHECK(error_of<InputError>([] { fit<SasRec>(tiny_shop(), {.dropout = 1}); }) ==
        "the setting dropout is 1, but must be from 0 to 0.99");
  CHECK(error_of<InputError>([] { fit<SasRec>(tiny_shop(), {.heads = 3}); }) ==
        "the setting heads (3) must divide width (64)");
  const std::vector<int> each_once{1, 2, 3};
  CHECK(error_of<InputError>([&] {
          fit<SasRec>(split(events_from_columns(each_once, each_once), NoSplit{}));
        }).starts_with("nothing to train on"));
}

TEST_CASE("the smallest logs train: one item, one target, or a user who has seen everything") {
  for (const std::vector<int>& items :
       {std::vector{7, 7}, std::vector{7, 8}, std::vector{1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2}}) {
    const Split data = split(events_from_columns(std::vector<int>(items.size(), 1), items), PerUserRatio{});
    for_each_variant([&]<class Model>(const Variant<Model>& /*variant*/) {
      CHECK(fit<Model>(data, tiny_for<Model>())
                .recommend({std::to_string(items[0])}, {.k = 1, .seen = Seen::keep})
                .size() == 1);
    });
  }
}

TEST_CASE("a run that is stopped and resumed, again and again, ends as an uninterrupted one") {
  const TempDir folder;
  for_each_learned_variant([&]<class Model>(const Variant<Model>& variant) {
    if (sanitized && variant.name != "cdib" && variant.name != "s-dro" && variant.name != "diffuasr-cg") return;
    CAPTURE(variant.name);
    Settings settings = tiny_for<Model>({.patience = 2, .learning_rate = 0.05});
    settings.epochs = 5;
    fit<Model>(tiny_shop(), settings).save(folder / "whole");
    int stops = 0;
    for (;; ++stops) {
      std::stop_source stop;
      int calls = 0;
      const auto stop_soon = [&](const Progress& /*progress*/) {
        if (++calls > stops) stop.request_stop();
      };
      const Trained model = fit<Model>(
          tiny_shop(), settings,
          {.on_progress = stop_soon, .stop = stop.get_token(), .checkpoint = folder / variant.name, .resume = true});
      if (model.report().stopped) continue;
      // A stop after the last epoch leaves the network whole, and only the ranker untrained.
      if (stop.stop_requested()) continue;
      model.save(folder / "resumed");
      break;
    }
    CHECK(stops > 4);
    CHECK(contents_of(folder / "resumed") == contents_of(folder / "whole"));
  });
}

TEST_CASE("resuming may add epochs, but refuses other data, settings or models by name") {
  const TempDir folder;
  const FitOptions options{.checkpoint = folder / "run", .resume = true};
  Settings settings = tiny();
  settings.epochs = 1;
  fit<Cdib>(tiny_shop(), settings, options);
  CHECK(tensors_of(fit<Cdib>(tiny_shop(), tiny(), options)) == tensors_of(tiny_cdib()));

  const std::string saved = contents_of(folder / "run");
  const auto refusal = [&]<class Model>(Model /*type*/, const Split& data, const Settings& wanted) {
    const std::string message = error_of<InputError>([&] { fit<Model>(data, wanted, options); });
    return message.substr(std::min(message.find(": it"), message.size()));
  };
  CHECK(refusal(Cdib{}, tiny_shop(), tiny({.averaging = 0.25})) ==
        ": its settings.averaging is 0.995, but this run's is 0.25");
  CHECK(refusal(SasRec{}, tiny_shop(), tiny()) == R"(: its model is "cdib", but this run's is "sasrec")");
  CHECK(refusal(Cdib{}, split(synthetic_shop({.users = 50}), PerUserRatio{}), tiny())
            .starts_with(": its data.fingerprint is"));
  CHECK(refusal(Cdib{}, split(*tiny_shop().log, LeaveOneOut{}), tiny()).starts_with(": its data.split"));
  CHECK(refusal(Cdib{}, tiny_shop(), settings) == ": it has trained 2 epochs, and epochs is 1");
  CHECK(contents_of(folder / "run") == saved);
}

}  // namespace
}  // namespace cdib::test
