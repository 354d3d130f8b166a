#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "cdib/backend/compiled.hpp"
#include "cdib/model/tensor_file.hpp"
#include "cdib/text/network.hpp"

namespace cdib::detail {

/// A text network with its weights, on some backend. One caller uses it at a time.
class Embedder {
 public:
  virtual ~Embedder() = default;

  /// The tokens that a batch should have.
  virtual int batch_rows() const = 0;

  /// Writes a vector for each text. `before_layer` may throw.
  virtual void embed(const TokenBatch& batch, int threads, const std::function<void()>& before_layer, float* out) = 0;
};

template <class Device>
class EmbedderOn final : public Embedder {
 public:
  /// The weights have the network's names and shapes.
  EmbedderOn(const TextConfig& config, const TensorFile& weights)
      : settings_(config.settings()), network_({layout_, settings_, 0, 0}, config) {
    for (const WeightLayout::Entry& entry : layout_.entries())
      weights_.push_back(owners_.emplace_back(place_on<float>(device_, weights.at(entry.name).bytes)).get());
  }

  int batch_rows() const override { return Device::inference_rows; }

  void embed(const TokenBatch& batch, int threads, const std::function<void()>& before_layer, float* out) override {
    device_.use_threads(threads);
    device_.recycle();
    Inference<Device> pass(device_, weights_.data(), nullptr);
    const Matrix vectors = take_matrix(device_, batch.texts(), settings_.width);
    network_.infer(pass, batch, take_matrix(device_, batch.rows(), vectors.cols).data, vectors.data, before_layer);
    device_.download(vectors.data, vectors.size(), out);
  }

 private:
  Device device_;
  Settings settings_;
  WeightLayout layout_;
  TextNetwork network_;
  std::vector<std::shared_ptr<const float>> owners_;
  std::vector<const float*> weights_;
};

template <class Device>
std::unique_ptr<Embedder> make_embedder(const TextConfig& config, const TensorFile& weights) {
  return std::make_unique<EmbedderOn<Device>>(config, weights);
}

#if !CDIB_DEFINES_ENGINE && !defined(__CUDACC__)
extern template std::unique_ptr<Embedder> make_embedder<Host::Device>(const TextConfig&, const TensorFile&);
#endif

using EmbedderMaker = std::unique_ptr<Embedder> (*)(const TextConfig&, const TensorFile&);

}  // namespace cdib::detail
