#pragma once

#include <optional>
#include <span>

#include "cdib/methods/cdib/conformity.hpp"
#include "cdib/methods/cdib/equations.hpp"
#include "cdib/objective/objective.hpp"

namespace cdib {

/// The usual contrastive objective, which pulls each view towards its original. Where the mask or the generator reads
/// the users' vectors, L_con still shapes them.
class InfoNce {
 public:
  using Declared = Declaration<InfoNce>;

  explicit InfoNce(const nn::Builder& builder)
      : equations_(builder), weight_(builder.read(&Settings::alpha2) * builder.read(&Settings::contrast)) {
    if (builder.has_user_table()) conformity_.emplace(builder);
  }

  template <class Step, class Tensor>
  void operator()(Step& step, const Encoded<Tensor>& original, std::span<const Encoded<Tensor>> views) const {
    const nn::RowWeights weights = step.batch().window_weights;
    if (conformity_) (*conformity_)(step);
    for (const Encoded<Tensor>& view : views) {
      step.add_loss("view_nce", weight_,
                    equations_.apply([&](auto form) { return form.nce(original.last, view.last, weights); }));
    }
  }

 private:
  detail::CdibEquations equations_;
  double weight_;
  std::optional<detail::Conformity> conformity_;
};

}  // namespace cdib
