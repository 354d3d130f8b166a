#pragma once

#include <string_view>
#include <tuple>
#include <type_traits>

#include "cdib/encoder/bag.hpp"
#include "cdib/encoder/bert.hpp"
#include "cdib/encoder/caser.hpp"
#include "cdib/encoder/graph_fusion.hpp"
#include "cdib/encoder/gru.hpp"
#include "cdib/encoder/lru.hpp"
#include "cdib/encoder/narm.hpp"
#include "cdib/encoder/transformer.hpp"
#include "cdib/generator/correlated_items.hpp"
#include "cdib/generator/crop_mask_reorder.hpp"
#include "cdib/generator/diffusion.hpp"
#include "cdib/generator/explained_views.hpp"
#include "cdib/generator/gaussian.hpp"
#include "cdib/generator/prefix_diffusion.hpp"
#include "cdib/generator/same_target.hpp"
#include "cdib/generator/second_pass.hpp"
#include "cdib/generator/synonyms.hpp"
#include "cdib/head/code_diffusion.hpp"
#include "cdib/head/dros.hpp"
#include "cdib/head/ips.hpp"
#include "cdib/head/prefer_grow.hpp"
#include "cdib/head/set_diffusion.hpp"
#include "cdib/head/streaming_dro.hpp"
#include "cdib/head/vector_diffusion.hpp"
#include "cdib/mask/full_mask.hpp"
#include "cdib/mask/learnable_mask.hpp"
#include "cdib/model/model.hpp"
#include "cdib/objective/conditional_ib.hpp"
#include "cdib/objective/graph_contrast.hpp"
#include "cdib/objective/info_nce.hpp"
#include "cdib/objective/matrix_cross_entropy.hpp"
#include "cdib/objective/signed_contrast.hpp"
#include "cdib/objective/view_contrast.hpp"

namespace cdib {

using Cdib = Model<Transformer, LearnableMask, Diffusion, ConditionalIB>;
using WithoutLM = Cdib::with_mask<FullMask>;
using WithoutDG = Cdib::with_generator<Gaussian>;
using WithoutIB = Cdib::with_objective<InfoNce>;
using RandomViews = Cdib::with_mask<None>::with_generator<CropMaskReorder>;
using SasRec = Plain<Transformer>;
using Gru4Rec = Plain<Gru>;
using CaserRec = Plain<Caser>;
using IpsRec = SasRec::with_head<Ips<>>;
using SDroRec = SasRec::with_head<StreamingDro<>>;
using DrosRec = SasRec::with_head<Dros<>>;
using DiffuAsrCG = Augmented<SasRec, ClassifierGuided>;
using DiffuAsrCF = Augmented<SasRec, ClassifierFree>;
using Cl4SRec = Model<Transformer, None, CropMaskReorderPair, ViewContrast>;
using DuoRec = Model<Transformer, None, SameTarget, ViewContrast>;
using DcRec = Model<GraphFusion, None, SecondPass, GraphContrast>;
using PreferGrowHybrid = SasRec::with_head<PreferGrow<HybridFading>>;
using PreferGrowAdaptive = SasRec::with_head<PreferGrow<AdaptiveFading>>;
using PreferGrowPointwise = SasRec::with_head<PreferGrow<PointwiseFading>>;
using PreferGrowPairwise = SasRec::with_head<PreferGrow<PairwiseFading>>;
using DreamRec = SasRec::with_head<VectorDiffusion>;
using PreferDiff = SasRec::with_head<PreferenceDiffusion>;
using DiffRec = Plain<Bag, SetDiffusion>;
using Ddsr = SasRec::with_head<CodeDiffusion>;
using NclSr = Model<Transformer, None, Synonyms, MatrixCrossEntropy>;
using NclSrRandom = NclSr::with_generator<CropMaskReorderPair>;
using NclSrNce = NclSr::with_objective<ViewContrast>;
using CoSeRec = Model<Transformer, None, CorrelatedItems, ViewContrast>;
using Ec4SRec = Model<Transformer, None, ExplainedViews, SignedContrast>;
using Bert4Rec = Plain<Bert>;
using NarmRec = Plain<Narm>;
using LruRec = Plain<Lru>;

template <class M>
struct Variant {
  using Model = M;

  std::string_view name;
  std::string_view summary;
};

/// The one list of published methods, which the command, the tests and the benchmarks all read.
inline constexpr std::tuple variants{
    Variant<Cdib>{"cdib", "a learned mask, a diffusion generator and a conditional information bottleneck"},
    Variant<WithoutLM>{"cdib-no-lm", "CDIB without the learned mask: every position is regenerated"},
    Variant<WithoutDG>{"cdib-no-dg", "CDIB without the diffusion generator: Gaussian noise in its place"},
    Variant<WithoutIB>{"cdib-no-ib", "CDIB without the bottleneck: InfoNCE pulls the views together"},
    Variant<RandomViews>{"cdib-random", "CDIB's bottleneck on views made by cropping, masking or reordering"},
    Variant<SasRec>{"sasrec", "the Transformer alone"},
    Variant<Popularity>{"popularity", "the most frequent items, for every user alike"},
    Variant<Gru4Rec>{"gru4rec", "a recurrent encoder"},
    Variant<CaserRec>{"caser", "filters along and across the history, and a vector for each user"},
    Variant<IpsRec>{"ips", "SASRec with rare targets weighing more"},
    Variant<SDroRec>{"s-dro", "SASRec with the worst-served group of users weighing more"},
    Variant<DrosRec>{"dros", "SASRec with a worst-case loss over nearby item distributions"},
    Variant<DiffuAsrCG>{"diffuasr-cg", "SASRec on histories with invented beginnings, guided by a recommender"},
    Variant<DiffuAsrCF>{"diffuasr-cf", "SASRec on histories with invented beginnings, guided without one"},
    Variant<Cl4SRec>{"cl4srec", "SASRec with a contrast between two cropped, masked or reordered views"},
    Variant<DuoRec>{"duorec", "SASRec with a contrast between histories that led to the same item"},
    Variant<DcRec>{"dcrec", "a Transformer fused with two item graphs, and contrasts weighed by conformity"},
    Variant<PreferGrowHybrid>{"prefergrow-hybrid",
                              "a diffusion over the catalogue: targets fade to any item, or a mask"},
    Variant<PreferGrowAdaptive>{"prefergrow-adaptive", "PreferGrow that learns what targets fade to"},
    Variant<PreferGrowPointwise>{"prefergrow-pointwise", "PreferGrow whose targets fade to the mask alone"},
    Variant<PreferGrowPairwise>{"prefergrow-pairwise", "PreferGrow whose targets fade to other items alone"},
    Variant<DreamRec>{"dreamrec", "a guided diffusion that generates the next item's vector"},
    Variant<PreferDiff>{"preferdiff", "DreamRec with a cosine loss, and the batch's other targets as a negative"},
    Variant<DiffRec>{"diffrec", "a diffusion over the set of a user's items, whatever their order"},
    Variant<Ddsr>{"ddsr", "DDSR-style: items are codes, which are corrupted in the history and predicted"},
    Variant<NclSr>{"ncl-sr", "SASRec with synonyms in a second view, tied to the first without negatives"},
    Variant<NclSrRandom>{"ncl-sr-random", "NCL-SR's losses on two cropped, masked or reordered views"},
    Variant<NclSrNce>{"ncl-sr-nce", "NCL-SR's synonym views under InfoNCE"},
    Variant<CoSeRec>{"coserec", "CL4SRec with views that also substitute and insert correlated items"},
    Variant<Ec4SRec>{"ec4srec", "contrasts between views that spare or spoil a history's important items"},
    Variant<Bert4Rec>{"bert4rec", "a Transformer that looks both ways, and learns to fill in blanks"},
    Variant<NarmRec>{"narm", "a recurrent encoder with attention over its states"},
    Variant<LruRec>{"lrurec", "linear recurrences in place of attention"},
};

template <class Visit>
void for_each_variant(const Visit& visit) {
  std::apply([&](const auto&... variant) { (visit(variant), ...); }, variants);
}

namespace detail {

template <class Model>
Variant<Model> variant_of() {
  Variant<Model> found{"custom", "a variant of your own"};
  for_each_variant([&]<class M>(const Variant<M>& variant) {
    if (std::is_same_v<typename M::template on<typename Model::Backend>, Model>)
      found = {variant.name, variant.summary};
  });
  if constexpr (requires { Model::name; }) found.name = Model::name;
  if constexpr (requires { Model::summary; }) found.summary = Model::summary;
  return found;
}

}  // namespace detail
}  // namespace cdib
