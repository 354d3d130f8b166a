#pragma once

// CL4SRec, which docs/baselines.md describes.

#include "cdib/encoder/transformer.hpp"
#include "cdib/generator/crop_mask_reorder.hpp"
#include "cdib/model/model.hpp"
#include "cdib/objective/view_contrast.hpp"

namespace cdib {

using Cl4SRec = Model<Transformer, None, CropMaskReorderPair, ViewContrast>;

template <>
inline constexpr VariantNames published<Cl4SRec>{
    "cl4srec", "SASRec with a contrast between two cropped, masked or reordered views", "CL4SRec"};

}  // namespace cdib
