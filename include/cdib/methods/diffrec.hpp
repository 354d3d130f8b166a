#pragma once

// DiffRec, which docs/prefergrow.md describes.

#include "cdib/encoder/bag.hpp"
#include "cdib/head/set_diffusion.hpp"
#include "cdib/model/model.hpp"

namespace cdib {

using DiffRec = Plain<Bag, SetDiffusion>;

template <>
inline constexpr VariantNames published<DiffRec>{
    "diffrec", "a diffusion over the set of a user's items, whatever their order", "DiffRec"};

}  // namespace cdib
