#pragma once

// LRURec, which docs/ncl-sr.md describes.

#include "cdib/encoder/lru.hpp"
#include "cdib/model/model.hpp"

namespace cdib {

using LruRec = Plain<Lru>;

template <>
inline constexpr VariantNames published<LruRec>{"lrurec", "linear recurrences in place of attention", "LRURec"};

}  // namespace cdib
