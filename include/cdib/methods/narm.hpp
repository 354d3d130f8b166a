#pragma once

// NARM, which docs/ncl-sr.md describes.

#include "cdib/encoder/narm.hpp"
#include "cdib/model/model.hpp"

namespace cdib {

using NarmRec = Plain<Narm>;

template <>
inline constexpr VariantNames published<NarmRec>{"narm", "a recurrent encoder with attention over its states", "NARM"};

}  // namespace cdib
