#pragma once

#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/io/model_file.hpp"
#include "cdib/train/job.hpp"
#include "cdib/train/learner.hpp"
#include "cdib/train/trained.hpp"

namespace cdib::detail {

/// How far training has come. Batches and random draws follow from these numbers, so they need no state of their own.
struct Position {
  int batch = 0;  // finished in the current epoch
  std::int64_t steps = 0;
  std::int64_t targets = 0;
  double step_seconds = 0;
  TrainingReport report;
  TensorFile best;                // the weights of `report.best_epoch`
  std::vector<LossSum> losses{};  // of the current epoch, as of the last checkpoint

  int epochs() const { return static_cast<int>(report.epochs.size()); }
};

inline nlohmann::json to_json(const EpochResult& result) {
  nlohmann::json json{{"epoch", result.epoch}, {"losses", nlohmann::json::array()}};
  for (const LossTerm& term : result.losses)
    json["losses"].push_back({{"name", term.name}, {"weight", term.weight}, {"value", term.value}});
  if (result.valid_hr && result.valid_ndcg)
    json["valid"] = {{"hr@10", *result.valid_hr}, {"ndcg@10", *result.valid_ndcg}};
  return json;
}

inline LossTerm loss_term_from_json(const nlohmann::json& json) {
  return {json.at("name").get<std::string>(), json.at("weight").get<double>(), json.at("value").get<double>()};
}

inline EpochResult epoch_result_from_json(const nlohmann::json& json) {
  EpochResult result{.epoch = integer_at<int>(json, "epoch")};
  for (const nlohmann::json& term : json.at("losses")) result.losses.push_back(loss_term_from_json(term));
  if (json.contains("valid")) {
    result.valid_hr = json.at("valid").at("hr@10").get<double>();
    result.valid_ndcg = json.at("valid").at("ndcg@10").get<double>();
  }
  return result;
}

inline TensorFile read_checkpoint(const std::filesystem::path& path) {
  return read_tensor_file(
      path, {.check_metadata = [&](const auto& found) { checkpoint_format.require(found, path.string()); }});
}

/// Of the model that a checkpoint's run is training.
inline ModelInfo model_info_in(const std::filesystem::path& checkpoint) {
  return read_description(read_checkpoint(checkpoint),
                          [](const nlohmann::json& json) { return model_info_from_json(json.at("model")); });
}

/// A file from which training goes on exactly as if it had never stopped.
class Checkpoint {
 public:
  Checkpoint(std::filesystem::path path, const Job& job) : path_(std::move(path)), job_(job) {}

  void write(Learner& learner, const Position& position) const {
    TensorFile file = learner.state();
    for (const auto& [name, tensor] : position.best.tensors) file.tensors[concat(best_prefix, name)] = tensor;
    nlohmann::json json{{"model", detail::to_json(job_.info)},
                        {"origin", job_.origin},
                        {"targets_per_epoch", position.report.targets},
                        {"batch", position.batch},
                        {"steps", position.steps},
                        {"targets", position.targets},
                        {"step_seconds", position.step_seconds},
                        {"seconds", position.report.seconds},
                        {"best_epoch", position.report.best_epoch},
                        {"epochs", nlohmann::json::array()}};
    for (const EpochResult& result : position.report.epochs) json["epochs"].push_back(to_json(result));
    for (const auto& [term, steps] : position.losses)
      json["loss_sums"].push_back(
          {{"name", term.name}, {"weight", term.weight}, {"value", term.value}, {"steps", steps}});
    checkpoint_format.stamp(file, json.dump());
    write_tensor_file(path_, file);
  }

  Position read(Learner& learner) const {
    TensorFile file = read_checkpoint(path_);
    Position position = read_description(file, position_from_json);
    require_same("", identity(job_.info, job_.new_targets(), job_.origin),
                 read_description(file, [&](const nlohmann::json& json) {
                   ModelInfo earlier = model_info_from_json(json.at("model"));
                   if (!json["model"].contains("policies")) earlier.policies = job_.info.policies;  // the first release
                   // A policy may have gained settings since.
                   earlier.settings.own.insert(job_.info.settings.own.begin(), job_.info.settings.own.end());
                   allow_other_warm_up(earlier.settings, position, learner);
                   return identity(std::move(earlier), position.report.targets,
                                   integer_at<std::int64_t>(json, "origin"));
                 }));
    if (position.epochs() > job_.epochs) {
      throw InputError(concat("cannot resume from ", path_.string(), ": it has trained ", position.epochs(),
                              " epochs, and epochs is ", job_.epochs));
    }
    learner.restore(file, position.steps);
    position.best.source = file.source;
    for (auto& [name, tensor] : file.tensors) {
      if (name.starts_with(best_prefix)) position.best.tensors[name.substr(best_prefix.size())] = std::move(tensor);
    }
    return position;
  }

  /// Differs between runs that can't be resumed from one another.
  std::string identity() const { return identity(job_.info, job_.new_targets(), job_.origin).dump(); }

 private:
  static constexpr std::string_view best_prefix = "best.";

  static Position position_from_json(const nlohmann::json& json) {
    Position position{integer_at<int>(json, "batch"),
                      integer_at<std::int64_t>(json, "steps"),
                      integer_at<std::int64_t>(json, "targets"),
                      json.at("step_seconds").get<double>(),
                      {.targets = integer_at<std::int64_t>(json, "targets_per_epoch"),
                       .best_epoch = integer_at<int>(json, "best_epoch"),
                       .seconds = json.at("seconds").get<double>()},
                      {}};
    for (const nlohmann::json& result : json.at("epochs"))
      position.report.epochs.push_back(epoch_result_from_json(result));
    for (const nlohmann::json& sum : json.value("loss_sums", nlohmann::json::array()))
      position.losses.push_back({loss_term_from_json(sum), integer_at<std::int64_t>(sum, "steps")});
    if (position.batch < 0 || position.steps < 0 || position.report.best_epoch < 0 ||
        position.report.best_epoch > position.epochs()) {
      throw InputError("its position is out of range");
    }
    return position;
  }

  /// A run that is within both warm-ups has been the same under either. So runs with and without views can share one.
  void allow_other_warm_up(Settings& earlier, const Position& position, const Learner& learner) const {
    const int begun = position.epochs() + (position.batch > 0 ? 1 : 0);
    const auto& own = job_.info.settings.own;
    const auto length = own.find("warm_up");
    if (length == own.end() || length->second != learner.warm_up() || begun > learner.warm_up()) return;
    if (double& before = earlier.own.at("warm_up"); begun <= before) before = length->second;
  }

  /// What a resumed run must share with the first. It may run for more epochs, and on other threads.
  static nlohmann::json identity(ModelInfo info, std::int64_t targets, std::int64_t origin) {
    info.settings.epochs.reset();
    info.settings.threads = 0;
    return {{"data",
             {{"fingerprint", info.fingerprint},
              {"baskets", info.baskets},
              {"target_types", info.target_types},
              {"filters", detail::to_json(info.filters)},
              {"split", detail::to_json(info.split)},
              {"targets", targets},
              {"attributes", info.attribute_fingerprint},
              {"item_vectors", info.vector_fingerprint}}},
            {"from", {{"checksum", origin}}},
            {"model", info.name},
            {"policies", info.policies},
            {"settings", detail::to_json(info.settings)}};
  }

  void require_same(const std::string& name, const nlohmann::json& here, const nlohmann::json& there) const {
    if (here == there) return;
    if (here.is_object() && here.size() == there.size()) {
      for (const auto& entry : here.items()) {
        require_same(concat(name, name.empty() ? "" : ".", entry.key()), entry.value(),
                     there.value(entry.key(), nlohmann::json()));
      }
    }
    throw InputError(
        concat("cannot resume from ", path_.string(), ": its ", name, " is ", there, ", but this run's is ", here));
  }

  std::filesystem::path path_;
  const Job& job_;
};

}  // namespace cdib::detail
