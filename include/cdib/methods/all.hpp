#pragma once

#include <tuple>

#include "cdib/methods/bert4rec.hpp"
#include "cdib/methods/buy_again.hpp"
#include "cdib/methods/caser.hpp"
#include "cdib/methods/cdib.hpp"
#include "cdib/methods/cl4srec.hpp"
#include "cdib/methods/coserec.hpp"
#include "cdib/methods/counts.hpp"
#include "cdib/methods/dcrec.hpp"
#include "cdib/methods/ddsr.hpp"
#include "cdib/methods/diffrec.hpp"
#include "cdib/methods/diffuasr.hpp"
#include "cdib/methods/dreamrec.hpp"
#include "cdib/methods/dros.hpp"
#include "cdib/methods/duorec.hpp"
#include "cdib/methods/ease.hpp"
#include "cdib/methods/ec4srec.hpp"
#include "cdib/methods/gru4rec.hpp"
#include "cdib/methods/ips.hpp"
#include "cdib/methods/item_knn.hpp"
#include "cdib/methods/lrurec.hpp"
#include "cdib/methods/narm.hpp"
#include "cdib/methods/ncl_sr.hpp"
#include "cdib/methods/ncl_sr_e5.hpp"
#include "cdib/methods/pctm.hpp"
#include "cdib/methods/preferdiff.hpp"
#include "cdib/methods/prefergrow.hpp"
#include "cdib/methods/recent_popularity.hpp"
#include "cdib/methods/sasrec.hpp"
#include "cdib/methods/streaming_dro.hpp"
#include "cdib/methods/vstan.hpp"

namespace cdib {

/// The one list of published methods, which the command, the tests and the benchmarks all read. Each has a line.
// clang-format off
inline constexpr std::tuple variants{
    detail::listed<Cdib>, detail::listed<WithoutLM>, detail::listed<WithoutDG>,
    detail::listed<WithoutIB>, detail::listed<RandomViews>, detail::listed<CdibControl>, detail::listed<CdibClub>,
    detail::listed<SasRec>,
    detail::listed<Popularity>,
    detail::listed<Gru4Rec>,
    detail::listed<CaserRec>,
    detail::listed<IpsRec>,
    detail::listed<SDroRec>,
    detail::listed<DrosRec>,
    detail::listed<DiffuAsrCG>, detail::listed<DiffuAsrCF>,
    detail::listed<Cl4SRec>,
    detail::listed<DuoRec>,
    detail::listed<DcRec>,
    detail::listed<PreferGrowHybrid>, detail::listed<PreferGrowAdaptive>, detail::listed<PreferGrowPointwise>, detail::listed<PreferGrowPairwise>,
    detail::listed<DreamRec>,
    detail::listed<PreferDiff>,
    detail::listed<DiffRec>,
    detail::listed<Ddsr>,
    detail::listed<NclSr>, detail::listed<NclSrRandom>, detail::listed<NclSrNce>,
    detail::listed<CoSeRec>,
    detail::listed<Ec4SRec>,
    detail::listed<Bert4Rec>,
    detail::listed<NarmRec>,
    detail::listed<LruRec>,
    detail::listed<Counts>,
    detail::listed<RecentPopularity>,
    detail::listed<BuyAgain>,
    detail::listed<ItemKnn>,
    detail::listed<Pctm>,
    detail::listed<Vstan>,
    detail::listed<Ease>,
};
// clang-format on

template <class Visit>
void for_each_variant(const Visit& visit) {
  std::apply([&](const auto&... variant) { (visit(variant), ...); }, variants);
}

}  // namespace cdib
