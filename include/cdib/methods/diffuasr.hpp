#pragma once

// DiffuASR, which docs/baselines.md describes.

#include "cdib/methods/diffuasr/guidance.hpp"
#include "cdib/methods/sasrec.hpp"
#include "cdib/model/model.hpp"

namespace cdib {

using DiffuAsrCG = SasRec::with_augmenter<ClassifierGuided>;
using DiffuAsrCF = SasRec::with_augmenter<ClassifierFree>;

template <>
inline constexpr VariantNames published<DiffuAsrCG>{
    "diffuasr-cg", "SASRec on histories with invented beginnings, guided by a recommender", "DiffuASR-CG"};

template <>
inline constexpr VariantNames published<DiffuAsrCF>{
    "diffuasr-cf", "SASRec on histories with invented beginnings, guided without one", "DiffuASR-CF"};

}  // namespace cdib
