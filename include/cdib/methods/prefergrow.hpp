#pragma once

// PreferGrow, which docs/prefergrow.md describes.

#include "cdib/head/fading.hpp"
#include "cdib/head/prefer_grow.hpp"
#include "cdib/methods/sasrec.hpp"
#include "cdib/model/model.hpp"

namespace cdib {

using PreferGrowHybrid = SasRec::with_head<PreferGrow<HybridFading>>;
using PreferGrowAdaptive = SasRec::with_head<PreferGrow<AdaptiveFading>>;
using PreferGrowPointwise = SasRec::with_head<PreferGrow<PointwiseFading>>;
using PreferGrowPairwise = SasRec::with_head<PreferGrow<PairwiseFading>>;

template <>
inline constexpr VariantNames published<PreferGrowHybrid>{
    "prefergrow-hybrid", "a diffusion over the catalogue: targets fade to any item, or a mask", "PreferGrow (hybrid)"};

template <>
inline constexpr VariantNames published<PreferGrowAdaptive>{
    "prefergrow-adaptive", "PreferGrow that learns what targets fade to", "PreferGrow (adaptive)"};

template <>
inline constexpr VariantNames published<PreferGrowPointwise>{
    "prefergrow-pointwise", "PreferGrow whose targets fade to the mask alone", "PreferGrow (point-wise)"};

template <>
inline constexpr VariantNames published<PreferGrowPairwise>{
    "prefergrow-pairwise", "PreferGrow whose targets fade to other items alone", "PreferGrow (pair-wise)"};

}  // namespace cdib
