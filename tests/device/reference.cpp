#include "device/reference.hpp"

#include "cdib/backend/host.hpp"

namespace cdib::detail::testing {

std::unique_ptr<Learner> host_learner(std::string_view name, const TrainingEvents& events, const Settings& settings,
                                      const Cluster* cluster) {
  return learner_on<Host>(name, events, settings, cluster);
}

TrainingEvents augment_on_host(const TrainingEvents& events, const Settings& settings, const TensorFile* guide) {
  return Augmentation<Transformer, Host::Device>(events, settings, guide).run({});
}

TensorFile generator_gradients_on_host(const TrainingEvents& events, const Settings& settings) {
  return generator_gradients<Host::Device>(events, settings);
}

Trained fit_on_host(const Split& data, const Settings& settings) { return fit<Cdib>(data, settings); }

std::unique_ptr<Embedder> host_embedder(const TextConfig& config, const TensorFile& weights) {
  return make_embedder<Host::Device>(config, weights);
}

Recommender load_on_host(const std::filesystem::path& path) { return Recommender::load(path); }

}  // namespace cdib::detail::testing
