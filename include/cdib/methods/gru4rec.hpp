#pragma once

// GRU4Rec, which docs/baselines.md describes.

#include "cdib/encoder/gru.hpp"
#include "cdib/model/model.hpp"

namespace cdib {

using Gru4Rec = Plain<Gru>;

template <>
inline constexpr VariantNames published<Gru4Rec>{"gru4rec", "a recurrent encoder", "GRU4Rec"};

}  // namespace cdib
