#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "cdib/data/decayed_counts.hpp"
#include "cdib/live/state.hpp"
#include "cdib/serve/served_model.hpp"

namespace cdib::detail {

/// Works out the hand-weighted terms of a model without a ranker, and keeps them until the counts change.
class TrendTerms {
 public:
  TrendGains gains_for(const live::SharedState& shared, const ServedModel& model, std::span<const History> histories) {
    if (!model.info.follows_trends()) return {};
    const std::lock_guard lock(mutex_);
    Link& link = link_to(model.catalogue);
    TrendGains gains;
    std::shared_ptr<std::vector<float>> recent;
    shared.read([&](const live::State& state, live::SharedState::Versions versions) {
      const live::EventCounts& counts = state.counts;
      if (counts.ids.size() == 0) return;
      if (link.versions.slots != versions.slots) link = {model.catalogue, std::vector(model.catalogue->ids.size(), -1)};
      look_up_new_ids(link, counts.ids, model.catalogue->ids);
      for (std::size_t i = 0; i < histories.size() && model.info.pair_weight() > 0; ++i)
        gains.pair_shares.push_back(pair_shares(link, counts, histories[i]));
      if (link.versions.counts != versions.counts) recent = recent_counts(link, counts);
      link.versions = versions;
    });
    if (recent) {
      to_trend_terms(*recent, model.catalogue->counts, model.info.trend_weight());
      link.terms = recent;
    }
    gains.terms = link.terms;
    return gains;
  }

 private:
  /// What is kept for each catalogue that is alive.
  struct Link {
    std::weak_ptr<const Catalogue> catalogue;
    std::vector<std::int32_t> slots{};  // for each of its items; or -1
    std::vector<std::int32_t> items{};  // for each slot that was looked up; or -1
    std::shared_ptr<const std::vector<float>> terms{};
    live::SharedState::Versions versions{0, 0};
  };

  Link& link_to(const std::shared_ptr<const Catalogue>& catalogue) {
    std::erase_if(links_, [](const Link& link) { return link.catalogue.expired(); });
    for (Link& link : links_) {
      if (link.catalogue.lock() == catalogue) return link;
    }
    return links_.emplace_back(Link{catalogue});
  }

  static void look_up_new_ids(Link& link, const Vocabulary& counted, const Vocabulary& known) {
    for (auto slot = static_cast<std::int32_t>(link.items.size()); slot < counted.size(); ++slot) {
      link.items.push_back(known.find(counted[slot]).value_or(-1));
      if (link.items.back() >= 0) link.slots[link.items.back()] = slot;
    }
  }

  static std::shared_ptr<std::vector<float>> recent_counts(const Link& link, const live::EventCounts& counts) {
    auto recent = std::make_shared<std::vector<float>>(link.slots.size());
    for (std::size_t item = 0; item < recent->size(); ++item)
      (*recent)[item] = static_cast<float>(counts.count(link.slots[item]));
    return recent;
  }

  static std::vector<live::Partner> pair_shares(const Link& link, const live::EventCounts& counts, History history) {
    std::vector<std::int32_t> slots;
    for (const std::int32_t item : history.last(std::min(history.size(), live::recent_pairs.query_reach)))
      slots.push_back(link.slots[item]);
    return counts.pairs[0].shares_after(slots, counts.now.value_or(0),
                                        [&](std::int32_t slot) { return link.items[slot]; });
  }

  std::mutex mutex_;
  std::vector<Link> links_;
};

}  // namespace cdib::detail
