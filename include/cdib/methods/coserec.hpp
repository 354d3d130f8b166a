#pragma once

// CoSeRec, which docs/ncl-sr.md describes.

#include "cdib/encoder/transformer.hpp"
#include "cdib/generator/correlated_items.hpp"
#include "cdib/model/model.hpp"
#include "cdib/objective/view_contrast.hpp"

namespace cdib {

using CoSeRec = Model<Transformer, None, CorrelatedItems, ViewContrast>;

template <>
inline constexpr VariantNames published<CoSeRec>{
    "coserec", "CL4SRec with views that also substitute and insert correlated items", "CoSeRec"};

}  // namespace cdib
