#pragma once

#include <array>

#include "cdib/generator/same_target.hpp"
#include "cdib/generator/synonyms.hpp"

namespace cdib {

/// DuoRec's views, with synonyms in the first.
class SynonymsAndSameTarget : public Synonyms {
 public:
  using Declared = DeclarationOver<SynonymsAndSameTarget, Synonyms>;

  explicit SynonymsAndSameTarget(const nn::Builder& builder) : Synonyms(builder), same_target_(builder) {}

  template <class Step, class Mask, class Tensor = nn::TensorOf<Step>>
  std::array<View<Tensor>, 2> operator()(Step& step, const Mask& mask) const {
    return {Synonyms::operator()(step, mask)[0], same_target_(step, mask)[1]};
  }

 private:
  SameTarget same_target_;
};

}  // namespace cdib
