#pragma once

// DuoRec, which docs/baselines.md describes.

#include "cdib/encoder/transformer.hpp"
#include "cdib/generator/same_target.hpp"
#include "cdib/model/model.hpp"
#include "cdib/objective/view_contrast.hpp"

namespace cdib {

using DuoRec = Model<Transformer, None, SameTarget, ViewContrast>;

template <>
inline constexpr VariantNames published<DuoRec>{
    "duorec", "SASRec with a contrast between histories that led to the same item", "DuoRec"};

}  // namespace cdib
