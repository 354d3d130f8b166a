#pragma once

// NCL-SR, which docs/ncl-sr.md describes.

#include "cdib/encoder/transformer.hpp"
#include "cdib/generator/correlated_items.hpp"
#include "cdib/generator/crop_mask_reorder.hpp"
#include "cdib/generator/explained_views.hpp"
#include "cdib/generator/same_target.hpp"
#include "cdib/generator/synonyms.hpp"
#include "cdib/generator/synonyms_and_same_target.hpp"
#include "cdib/model/model.hpp"
#include "cdib/objective/matrix_cross_entropy.hpp"
#include "cdib/objective/view_contrast.hpp"

namespace cdib {

using NclSr = Model<Transformer, None, Synonyms, MatrixCrossEntropy>;
using NclSrRandom = NclSr::with_generator<CropMaskReorderPair>;
using NclSrNce = NclSr::with_objective<ViewContrast>;

// The paper's other crossings. The command doesn't have these.
using NclSrCorrelated = NclSr::with_generator<CorrelatedItems>;
using NclSrSameTarget = NclSr::with_generator<SameTarget>;
using NclSrExplained = NclSr::with_generator<ExplainedViews>;  // of whose views it ties the first two
using SynonymsWithDuoRec = NclSrNce::with_generator<SynonymsAndSameTarget>;

template <>
inline constexpr VariantNames published<NclSr>{
    "ncl-sr", "SASRec with synonyms in a second view, tied to the first without negatives", "NCL-SR"};

template <>
inline constexpr VariantNames published<NclSrRandom>{
    "ncl-sr-random", "NCL-SR's losses on two cropped, masked or reordered views", "NCL-SR, random views"};

template <>
inline constexpr VariantNames published<NclSrNce>{"ncl-sr-nce", "NCL-SR's synonym views under InfoNCE",
                                                  "NCL-SR, InfoNCE"};

}  // namespace cdib
