#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/compiled.hpp"
#include "cdib/data/decayed_counts.hpp"
#include "cdib/data/event_log.hpp"
#include "cdib/io/model_info.hpp"
#include "cdib/serve/catalogue.hpp"
#include "cdib/serve/query.hpp"
#include "cdib/serve/scorer.hpp"

#if CDIB_DEFINES_ENGINE
#include "cdib/io/model_file.hpp"
#include "cdib/io/pairs_file.hpp"
#endif

namespace cdib {

/// What is popular now, and what follows what: decayed counts of events and of pairs, by raw id. Requests that are
/// given it follow the drift without any training. It works with any model, copies share their counts, and any number
/// of threads may add and ask at once.
class Trends {
 public:
  /// The times of its events count `unit`s from 1970.
  explicit Trends(double half_life_in_days, TimeUnit unit = TimeUnit::seconds)
      : shared_(std::make_shared<Shared>(half_life_in_days, unit)) {
    if (unit == TimeUnit::order) throw InputError("trends need times, and not only an order");
    detail::check_range(half_life_in_days, {"trend_half_life", "", detail::shortest_half_life, 1e9});
  }

  /// Events may come late, and in any order. The present is the latest time that it has been told. `history` is what
  /// the same user had before it; without that it counts towards no pair.
  void add(std::string_view item, std::int64_t time, const Ids& history = {}) {
    const std::span<const std::string> recent = last_few(history);
    if (item.empty() || std::ranges::any_of(recent, &std::string::empty)) throw InputError("an event's item is empty");
    change_at(time, [&] {
      std::vector<std::int32_t> before;
      for (const std::string& id : recent) before.push_back(shared_->ids.add(id));
      const std::int32_t number = shared_->ids.add(item);
      shared_->counts.add(number, time);
      shared_->pairs.add(before, number, time);
    });
  }

  /// Adds those of a log's events that are later than the present, so that it may overlap what was added before.
  void catch_up(const EventLog& log) {
    const std::optional<std::int64_t> known_until = now();
    struct Event {
      std::int64_t time;
      std::int32_t number, first_before;
    };
    std::vector<Event> events;
    for (std::int32_t user = 0; user < log.user_count(); ++user) {
      for (std::int32_t e = log.offsets[user]; e < log.offsets[user + 1]; ++e) {
        const std::int64_t time = detail::convert_time(log.times[e], log.time_unit, shared_->unit);
        if (time > known_until)
          events.push_back({time, e, std::max(log.offsets[user], e - int{detail::RecentPairs::reach})});
      }
    }
    std::ranges::stable_sort(events, {}, &Event::time);  // so that the latest pairs are those that stay
    for (const Event& event : events) {
      Ids history;
      for (std::int32_t e = event.first_before; e < event.number; ++e) history.push_back(log.item_ids[log.items[e]]);
      add(log.item_ids[log.items[event.number]], event.time, history);
    }
  }

  std::optional<std::int64_t> now() const {
    const std::lock_guard lock(shared_->mutex);
    return shared_->counts.now();
  }

  /// Lets time pass without an event.
  void advance_to(std::int64_t time) {
    change_at(time, [&] { shared_->counts.advance_to(time); });
  }

  double count(std::string_view item) const {
    const std::lock_guard lock(shared_->mutex);
    double count = 0;
    shared_->counts.read(std::span(&count, 1), [&](std::size_t) { return shared_->ids.find(item).value_or(-1); });
    return count;
  }

  /// Writes the file whole, or leaves the previous one.
  void save(const std::filesystem::path& path) const;
  static Trends load(const std::filesystem::path& path);

 private:
  friend class Recommender;
  using Terms = std::shared_ptr<const std::vector<float>>;

  /// What is kept for each catalogue that is alive.
  struct Link {
    std::weak_ptr<const detail::Catalogue> catalogue;
    std::vector<std::int32_t> numbers{};  // ours, for each of its items; or -1
    std::vector<std::int32_t> items{};    // its number, for each of our ids that was looked up; or -1
    Terms terms{};
    std::uint64_t version = 0;  // of the terms
  };

  struct Shared {
    Shared(double days, TimeUnit time_unit)
        : half_life(days), unit(time_unit), counts(days, time_unit), pairs(days, time_unit) {}

    const double half_life;
    const TimeUnit unit;
    std::mutex mutex;
    Vocabulary ids;
    detail::DecayedCounts counts;
    detail::RecentPairs pairs;
    std::uint64_t version = 1;
    std::vector<std::shared_ptr<Link>> links;
  };

  void start_from(const Vocabulary& ids, std::span<const float> counts, std::int64_t time) const {
    shared_->ids = ids;
    shared_->counts.add_each(counts, time);
  }

  template <class Change>
  void change_at(std::int64_t time, const Change& change) {
    // One time in too fine a unit would fade every count to nothing.
    if (static_cast<double>(time) > 1000 * 365 * detail::ticks_per_day(shared_->unit))
      throw InputError(detail::concat("the time ", time, " is too far off to be in ", name_of(shared_->unit)));
    const std::lock_guard lock(shared_->mutex);
    change();
    ++shared_->version;
  }

  std::shared_ptr<Link> link_to(const std::shared_ptr<const detail::Catalogue>& catalogue) const {
    auto& links = shared_->links;
    std::erase_if(links, [](const auto& link) { return link->catalogue.expired(); });
    for (const auto& link : links) {
      if (link->catalogue.lock() == catalogue) return link;
    }
    return links.emplace_back(std::make_shared<Link>(Link{catalogue, std::vector(catalogue->ids.size(), -1)}));
  }

  /// What a model's histories gain at one moment.
  struct Gains {
    Terms terms{};  // null before the first event
    std::vector<std::vector<detail::PairedItem>> pair_shares{};
  };

  static std::span<const std::string> last_few(const Ids& history) {
    return std::span(history.begin(), history.end()).last(std::min(history.size(), detail::RecentPairs::reach));
  }

  void look_up_new_ids(Link& link, const Vocabulary& known) const {
    for (auto number = static_cast<std::int32_t>(link.items.size()); number < shared_->ids.size(); ++number) {
      link.items.push_back(known.find(shared_->ids[number]).value_or(-1));
      if (link.items.back() >= 0) link.numbers[link.items.back()] = number;
    }
  }

  std::vector<detail::PairedItem> pair_shares(const Link& link, detail::History history) const {
    std::vector<std::int32_t> ours;
    for (const std::int32_t item : history.last(std::min(history.size(), detail::RecentPairs::reach)))
      ours.push_back(link.numbers[item]);
    return shared_->pairs.shares_after(ours, shared_->counts.now().value_or(0),
                                       [&](std::int32_t id) { return link.items[id]; });
  }

  /// Only a change has the terms worked out again.
  Gains gains_for(const std::shared_ptr<const detail::Catalogue>& catalogue, const ModelInfo& info,
                  std::span<const detail::History> histories) const {
    std::unique_lock lock(shared_->mutex);
    if (shared_->ids.size() == 0 || !info.follows_trends()) return {};
    const std::shared_ptr<Link> link = link_to(catalogue);
    look_up_new_ids(*link, catalogue->ids);
    Gains gains{link->terms};
    for (std::size_t i = 0; i < histories.size() && info.pair_weight() > 0; ++i)
      gains.pair_shares.push_back(pair_shares(*link, histories[i]));
    const std::uint64_t version = shared_->version;
    if (link->version == version) return gains;
    const auto terms = std::make_shared<std::vector<float>>(link->numbers.size());
    shared_->counts.read(std::span(*terms), [&](std::size_t item) { return link->numbers[item]; });

    lock.unlock();
    detail::to_trend_terms(*terms, catalogue->counts, info.trend_weight());
    lock.lock();
    gains.terms = link->terms = terms;
    link->version = version;
    return gains;
  }

  std::shared_ptr<Shared> shared_;
};

#if CDIB_DEFINES_ENGINE

CDIB_ENGINE void Trends::save(const std::filesystem::path& path) const {
  detail::TensorFile file;
  std::unique_lock lock(shared_->mutex);
  std::vector<float> counts(shared_->ids.size());
  shared_->counts.read(std::span(counts));
  detail::put_ids(file, "ids", shared_->ids);
  detail::put_pairs(file, shared_->pairs);
  const nlohmann::json description{{"half_life", shared_->half_life},
                                   {"time_unit", name_of(shared_->unit)},
                                   {"now", shared_->counts.now().value_or(0)}};
  lock.unlock();
  detail::put_list<float>(file, "counts", counts);
  detail::trends_format.stamp(file, description.dump());
  detail::write_tensor_file(path, file);
}

CDIB_ENGINE Trends Trends::load(const std::filesystem::path& path) {
  const detail::TensorFile file = detail::read_tensor_file(
      path, {.check_metadata = [&](const auto& found) { detail::trends_format.require(found, path.string()); }});
  const auto [trends, now] = detail::read_description(file, [](const nlohmann::json& json) {
    return std::pair(
        Trends(json.at("half_life").get<double>(), time_unit_named(json.at("time_unit").get<std::string>())),
        detail::integer_at<std::int64_t>(json, "now"));
  });
  const Vocabulary ids = detail::ids_in(file, "ids");
  trends.start_from(ids, detail::counts_in(file, "counts", ids.size()), now);
  trends.shared_->pairs.rows = detail::pairs_in(file, ids.size(), now);
  return trends;
}

#endif

}  // namespace cdib
