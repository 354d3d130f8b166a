#pragma once

// DCRec, which docs/baselines.md describes.

#include "cdib/encoder/graph_fusion.hpp"
#include "cdib/generator/second_pass.hpp"
#include "cdib/model/model.hpp"
#include "cdib/objective/graph_contrast.hpp"

namespace cdib {

using DcRec = Model<GraphFusion, None, SecondPass, GraphContrast>;

template <>
inline constexpr VariantNames published<DcRec>{
    "dcrec", "a Transformer fused with two item graphs, and contrasts weighed by conformity", "DCRec"};

}  // namespace cdib
