#pragma once

#include <span>

#include "cdib/methods/cdib/capped.hpp"
#include "cdib/methods/cdib/conformity.hpp"
#include "cdib/methods/cdib/equations.hpp"
#include "cdib/objective/objective.hpp"

namespace cdib {
/// CDIB's conditional information bottleneck. Given the user, a view is pushed away from the original, yet must still
/// predict the same item:
///   beta CE(h~) + InfoNCE(h, e_u) - InfoNCE(h, h~)
class ConditionalIB {
 public:
  using Declared = Declaration<ConditionalIB>;

  explicit ConditionalIB(const nn::Builder& builder)
      : equations_(builder), conformity_(builder), gradient_samples_(builder.read(&Settings::gradient_samples)) {
    const double alpha2 = builder.read(&Settings::alpha2), beta = builder.read(&Settings::beta);
    const auto limit = static_cast<float>(builder.setting(
        "push_limit", 20.0, {0, 1e30}, "under equations=fast, the NCE past which a view is pushed no further"));
    weights_ = equations_.apply([&](auto form) { return form.bottleneck(alpha2, beta, limit); });
  }

  template <class Step, class Tensor>
  void operator()(Step& step, const Encoded<Tensor>& original, std::span<const Encoded<Tensor>> views) const {
    const auto nce = [&](const Tensor& other) {
      auto loss =
          equations_.apply([&](auto form) { return form.nce(original.last, other, step.batch().window_weights); });
      loss.gradient_samples = gradient_samples_;
      return loss;
    };
    step.add_loss("user_nce", weights_.user_nce, nce(conformity_(step)));
    for (const Encoded<Tensor>& view : views) {
      step.add_loss("view_prediction", weights_.view_prediction, step.prediction_loss(view));
      step.add_loss("view_nce", weights_.view_nce, detail::Capped{nce(view.last), weights_.view_nce_limit});
    }
  }

 private:
  detail::CdibEquations equations_;
  detail::Conformity conformity_;
  int gradient_samples_;
  detail::BottleneckWeights weights_{};
};

}  // namespace cdib
