#pragma once

#include <optional>
#include <span>

#include "cdib/nn/contrast.hpp"
#include "cdib/objective/conformity.hpp"
#include "cdib/objective/objective.hpp"

namespace cdib {

/// The usual contrastive objective, which pulls each view towards its original. Where the mask or the generator reads
/// the users' vectors, L_con still shapes them.
class InfoNce {
 public:
  explicit InfoNce(const nn::Builder& builder) {
    if (builder.has_user_table()) conformity_.emplace(builder);
  }

  template <class Step, class Tensor>
  void operator()(Step& step, const Encoded<Tensor>& original, std::span<const Encoded<Tensor>> views) const {
    const Settings& settings = step.settings();
    const nn::RowWeights weights = step.batch().window_weights;
    if (conformity_) (*conformity_)(step);
    for (const Encoded<Tensor>& view : views) {
      step.add_loss("view_nce", settings.alpha2 * settings.contrast,
                    settings.equations == Equations::paper ? nn::one_way_nce(original.last, view.last, weights)
                                                           : nn::pooled_nce(original.last, view.last, weights));
    }
  }

 private:
  std::optional<detail::Conformity> conformity_;
};

}  // namespace cdib
