#pragma once

// Caser, which docs/baselines.md describes.

#include "cdib/encoder/caser.hpp"
#include "cdib/model/model.hpp"

namespace cdib {

using CaserRec = Plain<Caser>;

template <>
inline constexpr VariantNames published<CaserRec>{
    "caser", "filters along and across the history, and a vector for each user", "Caser"};

}  // namespace cdib
