#pragma once

// EC4SRec, which docs/ncl-sr.md describes.

#include "cdib/encoder/transformer.hpp"
#include "cdib/generator/explained_views.hpp"
#include "cdib/model/model.hpp"
#include "cdib/objective/signed_contrast.hpp"

namespace cdib {

using Ec4SRec = Model<Transformer, None, ExplainedViews, SignedContrast>;

template <>
inline constexpr VariantNames published<Ec4SRec>{
    "ec4srec", "contrasts between views that spare or spoil a history's important items", "EC4SRec"};

}  // namespace cdib
