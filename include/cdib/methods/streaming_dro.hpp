#pragma once

// S-DRO, which docs/baselines.md describes.

#include "cdib/head/streaming_dro.hpp"
#include "cdib/methods/sasrec.hpp"
#include "cdib/model/model.hpp"

namespace cdib {

using SDroRec = SasRec::with_head<StreamingDro<>>;

template <>
inline constexpr VariantNames published<SDroRec>{"s-dro", "SASRec with the worst-served group of users weighing more",
                                                 "S-DRO"};

}  // namespace cdib
