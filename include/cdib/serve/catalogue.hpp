#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cdib/data/attributes.hpp"
#include "cdib/data/vocabulary.hpp"
#include "cdib/serve/query.hpp"

namespace cdib {
namespace detail {

/// The items that a model ranks.
struct Catalogue {
  Vocabulary ids;
  std::vector<std::int64_t> counts;                // of training events
  std::vector<int> tie_order;                      // each item's place when the ids are sorted as bytes
  Vocabulary users{};                              // only of a model that serves with their vectors
  Vocabulary types{};                              // of the events that it was trained on, if they had any
  std::shared_ptr<const Attributes> attributes{};  // only of a model that was trained with some

  Catalogue(Vocabulary item_ids, std::vector<std::int64_t> item_counts)
      : ids(std::move(item_ids)), counts(std::move(item_counts)), tie_order(ids.size()) {
    std::vector<int> sorted(ids.size());
    std::iota(sorted.begin(), sorted.end(), 0);
    std::sort(sorted.begin(), sorted.end(), [&](int a, int b) { return ids[a] < ids[b]; });
    for (int place = 0; place < ids.size(); ++place) tie_order[sorted[place]] = place;
  }
};

/// What a rule makes of a catalogue, once for each that is alive. Any number of threads may ask.
template <class Value>
class PerCatalogue {
 public:
  template <class Make>
  std::shared_ptr<const Value> get(const std::shared_ptr<const Catalogue>& catalogue, const Make& make) {
    const std::lock_guard lock(mutex_);
    std::erase_if(known_, [](const auto& entry) { return entry.first.expired(); });
    for (const auto& [owner, value] : known_) {
      if (owner.lock() == catalogue) return value;
    }
    return known_.emplace_back(catalogue, std::make_shared<const Value>(make())).second;
  }

 private:
  std::mutex mutex_;
  std::vector<std::pair<std::weak_ptr<const Catalogue>, std::shared_ptr<const Value>>> known_;
};

}  // namespace detail

/// Raw ids to allow or deny. Build it once: it is cheap to copy, safe to share between threads, and works with any
/// model. Ids that neither a model nor its trends know have no effect there.
class ItemSet {
 public:
  explicit ItemSet(Ids ids) : shared_(std::make_shared<Shared>()) { shared_->ids = std::move(ids); }

 private:
  friend class Recommender;
  using Flags = std::shared_ptr<const std::vector<std::uint8_t>>;

  struct Shared {
    Ids ids;
    std::mutex mutex;
    std::optional<Vocabulary> lookup;
    detail::PerCatalogue<std::vector<std::uint8_t>> flags;
  };

  Flags flags_in(const std::shared_ptr<const detail::Catalogue>& catalogue) const {
    return shared_->flags.get(catalogue, [&] {
      std::vector<std::uint8_t> flags(catalogue->ids.size());
      for (const std::string& id : shared_->ids) {
        if (const auto item = catalogue->ids.find(id)) flags[*item] = 1;
      }
      return flags;
    });
  }

  /// For ids that are in no catalogue. It is made on first use.
  const Vocabulary& lookup() const {
    const std::lock_guard lock(shared_->mutex);
    if (!shared_->lookup) {
      Vocabulary all;
      for (const std::string& id : shared_->ids) all.add(id);
      shared_->lookup = std::move(all);
    }
    return *shared_->lookup;
  }

  std::shared_ptr<Shared> shared_;
};

}  // namespace cdib
