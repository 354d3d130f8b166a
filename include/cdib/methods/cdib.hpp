#pragma once

// CDIB: a learned mask, a diffusion generator and a conditional information bottleneck. Its formulas, in all four
// forms, are in cdib/equations.hpp; docs/method.md describes it.

#include "cdib/encoder/transformer.hpp"
#include "cdib/generator/crop_mask_reorder.hpp"
#include "cdib/generator/diffusion.hpp"
#include "cdib/generator/gaussian.hpp"
#include "cdib/generator/unchanged.hpp"
#include "cdib/mask/full_mask.hpp"
#include "cdib/mask/learnable_mask.hpp"
#include "cdib/model/model.hpp"
#include "cdib/objective/club.hpp"
#include "cdib/objective/conditional_ib.hpp"
#include "cdib/objective/info_nce.hpp"

namespace cdib {

using Cdib = Model<Transformer, LearnableMask, Diffusion, ConditionalIB>;
using WithoutLM = Cdib::with_mask<FullMask>;
using WithoutDG = Cdib::with_generator<Gaussian>;
using WithoutIB = Cdib::with_objective<InfoNce>;
using RandomViews = Cdib::with_mask<None>::with_generator<CropMaskReorder>;
using CdibControl = Cdib::with_mask<None>::with_generator<Unchanged>;
using CdibClub = Cdib::with_objective<Club>;

template <>
inline constexpr VariantNames published<Cdib>{
    "cdib", "a learned mask, a diffusion generator and a conditional information bottleneck", "CDIB"};

template <>
inline constexpr VariantNames published<WithoutLM>{
    "cdib-no-lm", "CDIB without the learned mask: every position is regenerated", "CDIB w/o LM"};

template <>
inline constexpr VariantNames published<WithoutDG>{
    "cdib-no-dg", "CDIB without the diffusion generator: Gaussian noise in its place", "CDIB w/o DG"};

template <>
inline constexpr VariantNames published<WithoutIB>{
    "cdib-no-ib", "CDIB without the bottleneck: InfoNCE pulls the views together", "CDIB w/o IB"};

template <>
inline constexpr VariantNames published<RandomViews>{
    "cdib-random", "CDIB's bottleneck on views made by cropping, masking or reordering", "CDIB, random views"};

template <>
inline constexpr VariantNames published<CdibControl>{
    "cdib-control", "CDIB's second view and user terms, without its mask and generator", "CDIB, control"};

template <>
inline constexpr VariantNames published<CdibClub>{
    "cdib-club", "CDIB with CLUB, an upper bound on mutual information, in its bottleneck", "CDIB with CLUB"};

}  // namespace cdib
