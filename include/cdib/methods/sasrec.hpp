#pragma once

// SASRec, which docs/baselines.md describes.

#include "cdib/encoder/transformer.hpp"
#include "cdib/model/model.hpp"

namespace cdib {

using SasRec = Plain<Transformer>;

template <>
inline constexpr VariantNames published<SasRec>{"sasrec", "the Transformer alone", "SASRec"};

}  // namespace cdib
