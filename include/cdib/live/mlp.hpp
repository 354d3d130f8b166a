#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cdib/core/math.hpp"
#include "cdib/core/random.hpp"
#include "cdib/live/features.hpp"

// The ranker's function: one hidden ReLU layer and a linear skip connection, with a softmax over the candidates.
// It has a thousand weights and runs within a request on the host, so it needs no tape and no backend.
namespace cdib::detail::live::mlp {

inline constexpr int width = 32;

// Where each part starts among the weights. The two matrices have a row for each feature.
inline constexpr int candidate_layer = 0;
inline constexpr int request_layer = candidate_layer + feature::of_candidate * width;
inline constexpr int bias = request_layer + feature::of_request * width;
inline constexpr int output = bias + width;
inline constexpr int skip = output + width;
inline constexpr int size = skip + feature::of_candidate;

using Weights = std::array<float, size>;
using Hidden = std::array<float, width>;

/// The skip connection starts as a mix of the network, popularity and pairs, so it ranks sensibly before any case.
inline Weights initial_weights(std::uint64_t seed) {
  const RandomRow draws(subkey(seed, "ranker"), 0);
  Weights weights{};
  // The attributes' rows start at zero, so a ranker that has learned without any is not upset by a model that has some.
  int drawn = 0;
  for (int i = 0; i < feature::like_last * width; ++i) weights[i] = 0.3F * draws.normal(drawn++);
  for (int i = request_layer; i < bias; ++i) weights[i] = 0.3F * draws.normal(drawn++);
  for (int h = 0; h < width; ++h) weights[output + h] = 0.02F * draws.normal(drawn + width + h);
  weights[skip + feature::network_score] = 2;
  weights[skip + feature::event_share + ItemCounts::main_scale] = 1.5F;
  weights[skip + feature::pair_share] = 1.5F;
  weights[skip + feature::pair_share + 1] = 1;
  return weights;
}

/// sums += x W
template <std::size_t Inputs>
CDIB_INLINE void add_product(Hidden& sums, const std::array<float, Inputs>& x, const float* matrix) {
  Hidden local = sums;  // which can stay in registers
  CDIB_UNROLL
  for (std::size_t f = 0; f < Inputs; ++f) {
    const float factor = x[f];
    CDIB_SIMD
    for (int h = 0; h < width; ++h) local[h] += factor * matrix[f * width + h];
  }
  sums = local;
}

/// W += x' y
template <std::size_t Inputs>
CDIB_INLINE void add_outer_product(float* matrix, const std::array<float, Inputs>& x, const Hidden& y) {
  for (std::size_t f = 0; f < Inputs; ++f) {
    const float factor = x[f];
    CDIB_SIMD
    for (int h = 0; h < width; ++h) matrix[f * width + h] += factor * y[h];
  }
}

struct Forward {
  std::vector<float> logits;
  std::vector<Hidden> activations;
};

[[gnu::noinline]] CDIB_MULTIVERSION inline Forward forward(const Weights& weights, const Features& features) {
  Hidden shared{};
  std::copy_n(&weights[bias], width, shared.begin());
  add_product(shared, features.request, &weights[request_layer]);

  const std::size_t count = features.candidates.size();
  Forward pass{std::vector<float>(count), std::vector<Hidden>(count, shared)};
  for (std::size_t i = 0; i < count; ++i) {
    const CandidateFeatures& x = features.candidates[i];
    Hidden& hidden = pass.activations[i];
    add_product(hidden, x, &weights[candidate_layer]);
    Hidden terms{};
    CDIB_SIMD
    for (int h = 0; h < width; ++h) {
      hidden[h] = math::select(hidden[h] > 0, hidden[h], 0);
      terms[h] = hidden[h] * weights[output + h];
    }
    CDIB_SIMD
    for (int f = 0; f < feature::of_candidate; ++f) terms[f] += x[f] * weights[skip + f];
    float logit = 0;
    for (int h = 0; h < width / 4; ++h) logit += (terms[h] + terms[h + 8]) + (terms[h + 16] + terms[h + 24]);
    pass.logits[i] = logit;
  }
  return pass;
}

/// Adds the gradient of the mean cross-entropy of the candidates that were chosen.
inline void add_gradient(const Weights& weights, const Features& features, std::span<const std::size_t> targets,
                         Weights& gradient) {
  auto [odds, activations] = forward(weights, features);
  const float top = *std::ranges::max_element(odds);
  float total = 0;
  for (float& one : odds) total += one = math::exp(one - top);
  for (const std::size_t target : targets) odds[target] -= total / static_cast<float>(targets.size());

  Hidden of_shared{};
  for (std::size_t i = 0; i < odds.size(); ++i) {
    const CandidateFeatures& x = features.candidates[i];
    const Hidden& hidden = activations[i];
    const float of_logit = odds[i] / total;
    Hidden of_hidden{};
    CDIB_SIMD
    for (int h = 0; h < width; ++h) {
      gradient[output + h] += of_logit * hidden[h];
      of_hidden[h] = math::select(hidden[h] > 0, of_logit * weights[output + h], 0);
      of_shared[h] += of_hidden[h];
    }
    add_outer_product(&gradient[candidate_layer], x, of_hidden);
    CDIB_SIMD
    for (int f = 0; f < feature::of_candidate; ++f) gradient[skip + f] += of_logit * x[f];
  }
  add_outer_product(&gradient[request_layer], features.request, of_shared);
  for (int h = 0; h < width; ++h) gradient[bias + h] += of_shared[h];
}

}  // namespace cdib::detail::live::mlp
