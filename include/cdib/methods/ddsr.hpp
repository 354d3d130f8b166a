#pragma once

// DDSR, which docs/prefergrow.md describes.

#include "cdib/head/code_diffusion.hpp"
#include "cdib/methods/sasrec.hpp"
#include "cdib/model/model.hpp"

namespace cdib {

using Ddsr = SasRec::with_head<CodeDiffusion>;

template <>
inline constexpr VariantNames published<Ddsr>{
    "ddsr", "DDSR-style: items are codes, which are corrupted in the history and predicted", "DDSR"};

}  // namespace cdib
