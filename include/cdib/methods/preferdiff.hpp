#pragma once

// PreferDiff, which docs/prefergrow.md describes.

#include "cdib/head/vector_diffusion.hpp"
#include "cdib/methods/sasrec.hpp"
#include "cdib/model/model.hpp"

namespace cdib {

using PreferDiff = SasRec::with_head<PreferenceDiffusion>;

template <>
inline constexpr VariantNames published<PreferDiff>{
    "preferdiff", "DreamRec with a cosine loss, and the batch's other targets as a negative", "PreferDiff"};

}  // namespace cdib
