#pragma once

#include <limits>
#include <span>

#include "cdib/nn/contrast.hpp"
#include "cdib/objective/conformity.hpp"
#include "cdib/objective/objective.hpp"

namespace cdib {
namespace detail {

struct IsBelow {
  const float* value;
  float limit;

  CDIB_SHARED float operator()(int /*r*/, int /*c*/) const { return *value < limit ? 1 : 0; }
};

struct AtMost {
  float limit;

  CDIB_SHARED auto operator()(auto x) const { return x - nn::relu(x - limit); }
};

/// min(loss, limit)
template <class Pass>
struct Capped {
  nn::CrossEntropy<Pass> loss;
  float limit;

  nn::Tensor<Pass> minimise(float weight) const {
    const nn::Tensor<Pass> value = loss.minimise(0);
    const nn::Tensor<Pass> below = nn::tabulated(*value.pass, loss.targets.items.count, 1, IsBelow{value.data, limit});
    nn::Weighted<Pass>{loss, below}.row_losses(weight);
    return nn::detached(nn::map(AtMost{limit}, value));
  }
};

template <class Pass>
Capped(nn::CrossEntropy<Pass>, float) -> Capped<Pass>;

}  // namespace detail

/// CDIB's conditional information bottleneck. Given the user, a view is pushed away from the original, yet must still
/// predict the same item:
///   beta CE(h~) + InfoNCE(h, e_u) - InfoNCE(h, h~)
/// The last term has no floor: over some thousands of steps, an encoder can learn to inflate it and predict nothing. So
/// our own equations cap it.
class ConditionalIB {
 public:
  explicit ConditionalIB(const nn::Builder& builder)
      : conformity_(builder),
        limit_(static_cast<float>(builder.setting(
            "push_limit", 20.0, {0, 1e30}, "under equations=fast, the NCE past which a view is pushed no further"))) {}

  template <class Step, class Tensor>
  void operator()(Step& step, const Encoded<Tensor>& original, std::span<const Encoded<Tensor>> views) const {
    const Settings& settings = step.settings();
    const bool printed = settings.equations == Equations::paper;
    const auto nce = [&](const Tensor& other) {
      const nn::RowWeights weights = step.batch().window_weights;
      return printed ? nn::one_way_nce(original.last, other, weights) : nn::pooled_nce(original.last, other, weights);
    };
    // The authors' code has the view's two terms in the paper's ratio, but divided by beta.
    const double scale = settings.alpha2 / (printed ? 1 : settings.beta);

    step.add_loss("user_nce", settings.alpha2 * (printed ? 1 : 0.01), nce(conformity_(step)));
    for (const Encoded<Tensor>& view : views) {
      step.add_loss("view_prediction", scale * settings.beta, step.prediction_loss(view));
      const float limit = settings.equations == Equations::fast ? limit_ : std::numeric_limits<float>::infinity();
      step.add_loss("view_nce", -scale, detail::Capped{nce(view.last), limit});
    }
  }

 private:
  detail::Conformity conformity_;
  float limit_;
};

}  // namespace cdib
