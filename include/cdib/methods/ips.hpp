#pragma once

// IPS, which docs/baselines.md describes.

#include "cdib/head/ips.hpp"
#include "cdib/methods/sasrec.hpp"
#include "cdib/model/model.hpp"

namespace cdib {

using IpsRec = SasRec::with_head<Ips<>>;

template <>
inline constexpr VariantNames published<IpsRec>{"ips", "SASRec with rare targets weighing more", "IPS"};

}  // namespace cdib
