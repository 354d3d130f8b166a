#pragma once

// BERT4Rec, which docs/ncl-sr.md describes.

#include "cdib/encoder/bert.hpp"
#include "cdib/encoder/cloze.hpp"
#include "cdib/model/model.hpp"

namespace cdib {

using Bert4Rec = Plain<Bert>;

template <>
inline constexpr VariantNames published<Bert4Rec>{
    "bert4rec", "a bidirectional Transformer that learns to predict masked items", "BERT4Rec"};

}  // namespace cdib
