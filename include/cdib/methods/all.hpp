#pragma once

#include <tuple>

#include "cdib/methods/bert4rec.hpp"
#include "cdib/methods/caser.hpp"
#include "cdib/methods/cdib.hpp"
#include "cdib/methods/cl4srec.hpp"
#include "cdib/methods/coserec.hpp"
#include "cdib/methods/dcrec.hpp"
#include "cdib/methods/ddsr.hpp"
#include "cdib/methods/diffrec.hpp"
#include "cdib/methods/diffuasr.hpp"
#include "cdib/methods/dreamrec.hpp"
#include "cdib/methods/dros.hpp"
#include "cdib/methods/duorec.hpp"
#include "cdib/methods/ec4srec.hpp"
#include "cdib/methods/gru4rec.hpp"
#include "cdib/methods/ips.hpp"
#include "cdib/methods/lrurec.hpp"
#include "cdib/methods/narm.hpp"
#include "cdib/methods/ncl_sr.hpp"
#include "cdib/methods/preferdiff.hpp"
#include "cdib/methods/prefergrow.hpp"
#include "cdib/methods/sasrec.hpp"
#include "cdib/methods/streaming_dro.hpp"

namespace cdib {

/// The one list of published methods, which the command, the tests and the benchmarks all read. Each has a line.
// clang-format off
inline constexpr std::tuple variants{
    published<Cdib>, published<WithoutLM>, published<WithoutDG>,
    published<WithoutIB>, published<RandomViews>,
    published<SasRec>,
    published<Popularity>,
    published<Gru4Rec>,
    published<CaserRec>,
    published<IpsRec>,
    published<SDroRec>,
    published<DrosRec>,
    published<DiffuAsrCG>, published<DiffuAsrCF>,
    published<Cl4SRec>,
    published<DuoRec>,
    published<DcRec>,
    published<PreferGrowHybrid>, published<PreferGrowAdaptive>, published<PreferGrowPointwise>, published<PreferGrowPairwise>,
    published<DreamRec>,
    published<PreferDiff>,
    published<DiffRec>,
    published<Ddsr>,
    published<NclSr>, published<NclSrRandom>, published<NclSrNce>,
    published<CoSeRec>,
    published<Ec4SRec>,
    published<Bert4Rec>,
    published<NarmRec>,
    published<LruRec>,
};
// clang-format on

template <class Visit>
void for_each_variant(const Visit& visit) {
  std::apply([&](const auto&... variant) { (visit(variant), ...); }, variants);
}

}  // namespace cdib
