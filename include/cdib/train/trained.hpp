#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cdib/eval/metrics.hpp"
#include "cdib/nn/optim/losses.hpp"
#include "cdib/serve/recommender.hpp"

namespace cdib {

struct EpochResult {
  int epoch = 0;                                   ///< From 1.
  std::vector<LossTerm> losses{};                  ///< Means over its steps, or over those since it was resumed.
  std::optional<double> valid_hr{}, valid_ndcg{};  ///< At 10; none without validation cases.
};

/// What an update found.
struct UpdateReport {
  int new_items = 0, new_users = 0;
  std::int64_t replayed_targets = 0;   ///< The older events that each epoch learns again, beside the new.
  std::int64_t valid_cases = 0;        ///< The split's, or else those of the newest events, which it then learns too.
  std::optional<double> start_ndcg{};  ///< At 10, on those cases, before the first step.
  bool kept_old_weights = false;       ///< Training did worse than that, so only the new items and the counts changed.
};

/// How a call to `fit` went, together with the runs that it resumed.
struct TrainingReport {
  std::int64_t targets = 0;  ///< In one epoch.
  std::vector<EpochResult> epochs{};
  int best_epoch = 0;  ///< The one whose weights were kept.
  double seconds = 0;
  double targets_per_second = 0;        ///< Of the steps alone, without validation and checkpoints.
  bool stopped = false;                 ///< On request, before the end.
  bool out_of_time = false;             ///< The time limit ended it, and so its last epoch may be a part of one.
  std::vector<std::string> warnings{};  ///< Such as of a setting that this model ignores.
  double ranker_seconds = 0;            ///< The part of `seconds` that the live state and its ranker took.
  std::optional<UpdateReport> update{};
  /// Under `train_on_validation`, the validation metrics of the first model, which had not learned those cases.
  std::optional<Metrics> validation{};
};

class Trained;

namespace detail {
inline const TensorFile& file_of(const Trained& model);
inline Trained with_report(Trained model, TrainingReport report);
inline Trained with_catalogue(const Trained& model, const Recommender& resized);
}  // namespace detail

/// A recommender that still has all that was learned, so that it can be saved or trained further.
class Trained : public Recommender {
 public:
  Trained(std::shared_ptr<const detail::ServedModel> model, detail::TensorFile file, TrainingReport report)
      : Recommender(std::move(model)),
        file_(std::make_shared<const detail::TensorFile>(std::move(file))),
        report_(std::move(report)) {}

  /// As `Recommender::load`, with the training part. The report is empty.
  template <class... Models, class = Host>
  static Trained load(const std::filesystem::path& path) {
    detail::TensorFile file = detail::read_model(path, true);
    auto model = detail::serve<Models...>(file);
    return {std::move(model), std::move(file), {}};
  }

  /// Writes the file whole, or leaves the previous one.
  void save(const std::filesystem::path& path) const { detail::write_model(path, *file_); }

  /// Leaves out what only training needs, which includes every user's id and vector.
  void save_for_serving(const std::filesystem::path& path) const {
    detail::write_model(path, detail::without_training_part(*file_));
  }

  /// As those of `Recommender`, and the results can be saved.
  Trained with_items(const ItemVectors& vectors) const {
    return detail::with_catalogue(*this, Recommender::with_items(vectors));
  }
  Trained with_listed_items(const ItemMetadata& table, const ItemVectors& vectors = {}) const {
    return detail::with_catalogue(*this, Recommender::with_listed_items(table, vectors));
  }

  const TrainingReport& report() const { return report_; }

 private:
  friend Trained detail::with_report(Trained model, TrainingReport report);
  friend Trained detail::with_catalogue(const Trained& model, const Recommender& resized);
  friend const detail::TensorFile& detail::file_of(const Trained& model);

  std::shared_ptr<const detail::TensorFile> file_;
  TrainingReport report_;
};

inline const detail::TensorFile& detail::file_of(const Trained& model) { return *model.file_; }

inline Trained detail::with_catalogue(const Trained& model, const Recommender& resized) {
  const TensorFile& weights = served(resized).scorers.weights;
  TensorFile file = *model.file_;
  if (weights.tensors.contains(ItemTable::finished_name))
    file.tensors[ItemTable::finished_name] = weights.at(ItemTable::finished_name);
  put_items(file, served(resized));
  Trained result = model;
  static_cast<Recommender&>(result) = resized;
  result.file_ = std::make_shared<const TensorFile>(std::move(file));
  return result;
}

namespace detail {

/// For the epochs that its validation chose.
inline Settings settings_to_refit(const Recommender& model) {
  Settings settings = model.info().settings;
  settings.epochs = std::max(model.info().epochs, 1);
  return settings;
}

}  // namespace detail

inline Trained detail::with_report(Trained model, TrainingReport report) {
  model.report_ = std::move(report);
  return model;
}

}  // namespace cdib
