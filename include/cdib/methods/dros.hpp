#pragma once

// DROS, which docs/baselines.md describes.

#include "cdib/head/dros.hpp"
#include "cdib/methods/sasrec.hpp"
#include "cdib/model/model.hpp"

namespace cdib {

using DrosRec = SasRec::with_head<Dros<>>;

template <>
inline constexpr VariantNames published<DrosRec>{"dros", "SASRec with a worst-case loss over nearby item distributions",
                                                 "DROS"};

}  // namespace cdib
