#pragma once

// DreamRec, which docs/prefergrow.md describes.

#include "cdib/head/vector_diffusion.hpp"
#include "cdib/methods/sasrec.hpp"
#include "cdib/model/model.hpp"

namespace cdib {

using DreamRec = SasRec::with_head<VectorDiffusion>;

template <>
inline constexpr VariantNames published<DreamRec>{
    "dreamrec", "a guided diffusion that generates the next item's vector", "DreamRec"};

}  // namespace cdib
