// Our numbers against those of RecBole and of the CDIB authors' code.
#include <doctest/doctest.h>

#include <map>
#include <string>
#include <vector>

#include "cdib/cdib.hpp"
#include "support/files.hpp"
#include "support/foreign_weights.hpp"
#include "support/models.hpp"
#include "support/scripted.hpp"

namespace cdib::test {
namespace {

/// A reference file's batch: a row for each window, padded on the right.
struct ReferenceBatch {
  detail::TensorFile file;
  TrainingEvents events;
  std::vector<detail::Window> windows;

  explicit ReferenceBatch(const std::filesystem::path& path)
      : file(detail::read_tensor_file(path, {.require_checksum = false})) {
    const bool has_users = file.tensors.contains("input.users");
    const auto lengths = integers("input.lengths");
    EventLog log;
    for (std::int64_t item = 0; item < file.at("weight.items").shape[0]; ++item) log.item_ids.add(std::to_string(item));
    windows.resize(lengths.size());
    for (int user = 0; user < 7; ++user) {
      log.user_ids.add(std::to_string(user));
      for (int row = 0; row < std::ssize(lengths); ++row) {
        if ((has_users ? integers("input.users")[row] : row) != user) continue;
        windows[row] = {user, log.event_count(), static_cast<int>(lengths[row]), 1};
        for (int i = 0; i < lengths[row]; ++i)
          log.items.push_back(static_cast<int>(integers("input.items")[row * 50 + i]));
        log.items.push_back(static_cast<int>(integers("input.targets")[row]));
      }
      log.offsets.push_back(log.event_count());
      events.first_target.push_back(log.event_count());
      events.end.push_back(log.event_count());
    }
    // The popularity that conformity reads comes from further events of the last user.
    for (int item = 0; has_users && item < log.item_count(); ++item)
      log.items.insert(log.items.end(), integers("input.target_counts")[item], item);
    events.end.back() = log.offsets.back() = log.event_count();
    events.log = std::make_shared<const EventLog>(std::move(log));
  }

  std::span<const std::int64_t> integers(const std::string& name) const { return file.at(name).as<std::int64_t>(); }
  std::span<const float> floats(const std::string& name) const { return file.at(name).as<float>(); }

  std::vector<float> without_padding(const std::string& name) const {
    const std::size_t width = floats(name).size() / windows.size() / 50;
    std::vector<float> packed;
    for (std::size_t row = 0; row < windows.size(); ++row) {
      const auto real = floats(name).subspan(row * 50 * width, windows[row].length * width);
      packed.insert(packed.end(), real.begin(), real.end());
    }
    return packed;
  }

  void check_gradients(const detail::TensorFile& found) const {
    const ForeignWeights expected(file, "gradient.");
    for (const auto& named : expected.ours().tensors) {
      CAPTURE(named.first);
      CHECK(relative_gap(found.at(named.first).as<float>(), named.second.as<float>()) < 1e-4);
    }
  }
};

Settings reference_settings(int width, int feed_forward) {
  Settings settings = preset("released");
  settings.dropout = 0;
  settings.width = width;
  settings.feed_forward = feed_forward;
  return settings;
}

Recommender recommender_of(detail::TensorFile weights, const Settings& settings, const Vocabulary& items) {
  detail::put_ids(weights, detail::item_ids_name, items);
  detail::put_list<std::int64_t>(weights, detail::item_counts_name, std::vector<std::int64_t>(items.size()));
  detail::model_format.stamp(weights, detail::to_json(ModelInfo{"sasrec", "transformer", "softmax", settings}).dump());
  return Recommender(detail::serve(weights));
}

TEST_CASE("SASRec gives RecBole's states, scores, gradients and ten Adam steps") {
  const auto path = shared_file("reference/sasrec-step.safetensors");
  if (!path) return;
  const ReferenceBatch batch(*path);
  const detail::TensorFile weights = ForeignWeights(batch.file, "weight.").ours();
  Settings settings = reference_settings(16, 32);
  settings.learning_rate = 0.01;

  const EventLog& log = *batch.events.log;
  const Recommender model = recommender_of(weights, settings, log.item_ids);
  Ids all_items;
  for (int item = 0; item < log.item_count(); ++item) all_items.push_back(log.item_ids[item]);
  std::vector<Ids> histories;
  std::vector<float> scores;
  for (const detail::Window& window : batch.windows) {
    histories.push_back(raw_history({.log = batch.events.log}, {window.user, window.first + window.length}));
    for (const float score : model.score(histories.back(), all_items)) scores.push_back(score);
  }
  CHECK(relative_gap(model.query_vectors(histories).values, batch.floats("output.h")) < 1e-4);
  CHECK(relative_gap(scores, batch.floats("output.scores")) < 1e-4);

  const auto learner = learner_for<SasRec>(batch.events, settings);
  learner->start_from(weights);
  batch.check_gradients(learner->gradients(batch.windows, 1));
  learner->clear_losses();
  for (int step = 1; step <= 10; ++step) {
    learner->step(batch.windows, step);
    CHECK(total_loss(*learner) == doctest::Approx(batch.floats("loss.by_step")[step - 1]).epsilon(1e-4).scale(0));
  }
}

TEST_CASE("the released preset gives the CDIB authors' mask, view, losses and gradients") {
  const auto path = shared_file("reference/cdib-step.safetensors");
  if (!path) return;
  const ReferenceBatch batch(*path);
  Settings settings = reference_settings(64, 32);
  settings.denoiser_width = 64;
  ScriptedDevice::steps.assign(batch.integers("input.steps").begin(), batch.integers("input.steps").end());
  ScriptedDevice::normals = {batch.without_padding("input.noise")};

  using Watched = Model<Transformer, SpyMask<LearnableMask, true>, SpyGenerator<Diffusion>, SpyObjective<ConditionalIB>,
                        Softmax, Scripted>;
  const auto learner = learner_for<Watched>(batch.events, settings);
  learner->start_from(ForeignWeights(batch.file, "weight.").ours());
  batch.check_gradients(learner->gradients(batch.windows, 1));
  CHECK(relative_gap(Spied::mask, batch.without_padding("output.mask")) < 1e-4);
  CHECK(relative_gap(Spied::view, batch.without_padding("output.view")) < 1e-4);
  CHECK(relative_gap(Spied::states, batch.floats("output.h")) < 1e-4);
  CHECK(relative_gap(Spied::view_states, batch.floats("output.h_view")) < 1e-4);

  std::map<std::string, double> losses;
  for (const LossTerm& term : learner->losses()) losses[term.name] = term.value;
  losses["cross_entropies"] = losses.at("prediction") + losses.at("view_prediction");
  for (const std::string name : {"cross_entropies", "diffusion", "user_nce", "view_nce", "conformity"}) {
    CAPTURE(name);
    CHECK(losses.at(name) == doctest::Approx(batch.floats("loss." + name)[0]).epsilon(1e-4).scale(0));
  }

  // The file leaves the mask's loss out, so it is worked out here: -(mean of 1 / n) (sum of M) / (B L).
  double per_length = 0, opened = 0;
  for (const detail::Window& window : batch.windows) per_length += 1.0 / window.length / 6;
  for (const float share : batch.without_padding("output.mask")) opened += share;
  CHECK(losses.at("mask") == doctest::Approx(-per_length * opened / (6 * 50)).epsilon(1e-4).scale(0));
}

TEST_CASE("a SASRec trained elsewhere gets the metrics that RecBole's evaluator gave it") {
  const auto path = shared_file("reference/sasrec-ml-100k.safetensors");
  const auto ratings = shared_file("data/ml-100k/u.data");
  if (!path || !ratings) return;
  const detail::TensorFile file = detail::read_tensor_file(*path, {.require_checksum = false});
  Vocabulary items;
  for (const std::int64_t id : file.at("item_ids").as<std::int64_t>()) items.add(std::to_string(id));
  const Recommender model = recommender_of(ForeignWeights(file, "").ours(), reference_settings(64, 256), items);
  const Split data = split(read_events(*ratings), PerUserRatio{});
  CHECK(data.train_targets() == 80065);

  const auto check_metrics = [&](const Cases& cases, const std::vector<float>& expected) {
    const Metrics found = evaluate(model, cases);
    CHECK(found.cases() == 9496);
    const std::vector<double> values{found.hr(10), found.hr(20), found.ndcg(10), found.ndcg(20), found.mrr(10)};
    for (std::size_t i = 0; i < values.size(); ++i)
      CHECK(values[i] == doctest::Approx(expected[i]).epsilon(1e-4).scale(0));
  };
  check_metrics(data.valid, {0.0731887F, 0.1301601F, 0.0338889F, 0.0481411F, 0.0222716F});
  check_metrics(data.test, {0.0587616F, 0.1082561F, 0.0261975F, 0.0386084F, 0.0165286F});
}

TEST_CASE("the released models have the published numbers of parameters on ML-100K") {
  // Theirs have one padding row in each table.
  const auto parameters = []<class Model>(Model /*type*/) {
    detail::WeightLayout layout;
    const Settings settings = preset("released");
    const detail::Network<Model> network(nn::Builder(layout, settings, 1683, 944));
    std::ptrdiff_t count = 0;
    for (const auto& entry : layout.entries())
      count += entry.learning != detail::Learning::none ? entry.weight.size() : 0;
    return count;
  };
  CHECK(parameters(SasRec{}) == 211008);
  CHECK(parameters(Cdib{}) == 412483);
}

}  // namespace
}  // namespace cdib::test
