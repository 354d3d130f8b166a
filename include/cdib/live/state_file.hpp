#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cdib/core/settings.hpp"
#include "cdib/io/model_info.hpp"
#include "cdib/io/model_tensors.hpp"
#include "cdib/live/state.hpp"

// A live state as tensors, within a model's file or a file of trends. It is exact, so a loaded one goes on as the saved
// one would have. Each tensor is checked as it is read.
namespace cdib::detail::live {

template <class T>
std::span<const T> list_of_size(const TensorFile& file, const std::string& name, std::size_t size) {
  const auto list = list_in<T>(file, name);
  require_sound(list.size() == size, file, name);
  return list;
}

/// Counts need doubles, which no model's weight does.
inline void put_doubles(TensorFile& file, const std::string& name, std::span<const double> values) {
  file.tensors[name] = {"F64", {std::ssize(values)}, Bytes::copy_of(std::as_bytes(values))};
}

inline std::span<const double> doubles_in(const TensorFile& file, const std::string& name, std::size_t size) {
  const StoredTensor& tensor = file.at(name);
  require_sound(tensor.dtype == "F64" && tensor.bytes.size() == size * sizeof(double), file, name);
  return tensor.bytes.as<double>();
}

inline void put_pairs(TensorFile& file, const std::string& name, const PairCounts& pairs) {
  std::vector<std::int64_t> times, ends;
  std::vector<std::int32_t> partners;
  std::vector<float> counts;
  for (const PairCounts::Row& row : pairs.rows) {
    for (const Partner partner : row.partners) {
      partners.push_back(partner.item);
      counts.push_back(partner.amount);
    }
    times.push_back(row.time);
    ends.push_back(std::ssize(partners));
  }
  put_list<std::int64_t>(file, name + ".times", times);
  put_list<std::int64_t>(file, name + ".ends", ends);
  put_list<std::int32_t>(file, name + ".partners", partners);
  put_list<float>(file, name + ".counts", counts);
}

/// The first format has 64-bit slots.
template <class Slot>
void read_pairs(const TensorFile& file, const std::string& name, std::int32_t ids, std::int64_t now,
                PairCounts& pairs) {
  const auto times = list_in<std::int64_t>(file, name + ".times");
  const auto ends = list_of_size<std::int64_t>(file, name + ".ends", times.size());
  const auto partners = list_in<Slot>(file, name + ".partners");
  const auto counts = list_of_size<float>(file, name + ".counts", partners.size());
  require_sound(std::ssize(times) <= ids, file, name);
  pairs.rows.resize(times.size());
  std::int64_t next = 0;
  for (std::size_t i = 0; i < times.size(); ++i) {
    const auto most = std::min<std::int64_t>(std::ssize(partners), next + pairs.kind.most_partners);
    require_sound(ends[i] >= next && ends[i] <= most && (ends[i] == next || times[i] <= now), file, name);
    pairs.rows[i].partners.reserve(ends[i] - next);
    for (pairs.rows[i].time = times[i]; next < ends[i]; ++next) {
      require_sound(partners[next] >= 0 && partners[next] < ids && counts[next] >= 0 && counts[next] < 1e30F, file,
                    name);
      pairs.rows[i].partners.push_back({static_cast<std::int32_t>(partners[next]), counts[next]});
    }
  }
}

/// The total follows the items, as one more.
inline void put_item_counts(TensorFile& file, const ItemCounts& items) {
  std::vector<double> counts;
  std::vector<std::int64_t> times;
  const auto put = [&](const ItemCounts::Item& item) {
    counts.insert(counts.end(), item.counts.begin(), item.counts.end());
    times.insert(times.end(), {item.first, item.last});
  };
  std::ranges::for_each(items.items(), put);
  put(items.total());
  put_doubles(file, "live.counts", counts);
  put_list<std::int64_t>(file, "live.times", times);
}

inline ItemCounts item_counts_in(const TensorFile& file, const EventCounts& owner) {
  std::vector<ItemCounts::Item> items(static_cast<std::size_t>(owner.ids.size()) + 1);
  const auto counts = doubles_in(file, "live.counts", items.size() * ItemCounts::scales);
  const auto times = list_of_size<std::int64_t>(file, "live.times", items.size() * 2);
  require_sound(std::ranges::all_of(counts, [](double count) { return count >= 0 && count < 1e30; }), file,
                "live.counts");
  for (std::size_t i = 0; i < items.size(); ++i) {
    items[i] = {{}, times[2 * i], times[2 * i + 1]};
    std::copy_n(&counts[i * ItemCounts::scales], ItemCounts::scales, items[i].counts.begin());
    require_sound(owner.ids.size() == 0 || items[i].last <= owner.now, file, "live.times");
  }
  const ItemCounts::Item total = items.back();
  items.pop_back();
  return {owner.half_life_in_ticks(), std::move(items), total};
}

template <class AnyRanker, class Visit>
void for_each_array(AnyRanker& ranker, const Visit& visit) {
  visit("live.ranker.average", ranker.average);
  visit("live.ranker.weights", ranker.weights);
  visit("live.ranker.gradient", ranker.gradient);
  visit("live.ranker.means", ranker.means);
  visit("live.ranker.squares", ranker.squares);
}

inline void put_ranker(TensorFile& file, const Ranker& ranker) {
  for_each_array(ranker, [&](const char* name, const mlp::Weights& values) { put_list<float>(file, name, values); });
  put_list<std::int64_t>(file, "live.ranker.progress",
                         std::array{ranker.pending, ranker.steps, ranker.events, ranker.stride});
}

inline Ranker ranker_in(const TensorFile& file) {
  Ranker ranker(0);
  for_each_array(ranker, [&](const char* name, mlp::Weights& values) {
    std::ranges::copy(list_of_size<float>(file, name, values.size()), values.begin());
    require_sound(std::ranges::all_of(values, [](float x) { return std::abs(x) < 1e9F; }), file, name);
  });
  require_sound(std::ranges::min(ranker.squares) >= 0, file, "live.ranker.squares");
  const auto progress = list_of_size<std::int64_t>(file, "live.ranker.progress", 4);
  require_sound(std::ranges::min(progress) >= 0 && std::ranges::max(progress) < INT64_MAX / 2 && progress[3] > 0, file,
                "live.ranker.progress");
  ranker.pending = progress[0];
  ranker.steps = progress[1];
  ranker.events = progress[2];
  ranker.stride = progress[3];
  return ranker;
}

inline void put_state(TensorFile& file, const State& state) {
  const EventCounts& counts = state.counts;
  std::vector<std::int64_t> clock;
  if (counts.now) clock.push_back(*counts.now);
  for (const EventCounts::Outlier one : counts.outliers) clock.insert(clock.end(), {one.slot, one.time});
  put_list<std::int64_t>(file, "live.clock", clock);
  put_doubles(file, "live.days", std::array{counts.half_life, counts.horizon});
  put_list<std::int32_t>(file, "live.limits", std::array{counts.capacity, counts.next_sweep});
  put_ids(file, "live.ids", counts.ids);
  if (counts.other_types.size() > 0) put_ids(file, "live.other_types", counts.other_types);
  put_item_counts(file, counts.items);
  put_pairs(file, "live.recent_pairs", counts.pairs[0]);
  put_pairs(file, "live.lasting_pairs", counts.pairs[1]);
  if (state.ranker) put_ranker(file, *state.ranker);
}

inline void erase_state(TensorFile& file) {
  std::erase_if(file.tensors, [](const auto& named) { return named.first.starts_with(live_part); });
}

inline void read_clock(const TensorFile& file, EventCounts& counts) {
  const auto clock = list_in<std::int64_t>(file, "live.clock");
  if (clock.empty() && counts.ids.size() == 0) return;
  require_sound(clock.size() % 2 == 1 && clock.size() < 2 * EventCounts::witnesses, file, "live.clock");
  counts.now = clock[0];
  for (std::size_t i = 1; i < clock.size(); i += 2) {
    require_sound(clock[i] >= 0 && clock[i] < counts.ids.size() && clock[i + 1] > clock[0], file, "live.clock");
    counts.outliers.push_back({static_cast<std::int32_t>(clock[i]), clock[i + 1]});
  }
}

/// The file's description gives the unit of its times.
inline State state_in(const TensorFile& file, TimeUnit unit) {
  const auto days = doubles_in(file, "live.days", 2);
  require_sound(days[0] >= shortest_half_life && days[0] <= 1e9 && days[1] > 0 && unit != TimeUnit::order, file,
                "live.days");
  const auto limits = list_of_size<std::int32_t>(file, "live.limits", 2);
  require_sound(limits[0] >= EventCounts::first_sweep && limits[0] <= 1 << 29 && limits[1] <= limits[0], file,
                "live.limits");

  State state{EventCounts(days[0], unit)};
  EventCounts& counts = state.counts;
  counts.horizon = days[1];
  counts.capacity = limits[0];
  counts.next_sweep = limits[1];
  counts.ids = ids_in(file, "live.ids");
  if (file.tensors.contains("live.other_types.ends")) counts.other_types = ids_in(file, "live.other_types");
  read_clock(file, counts);
  counts.items = item_counts_in(file, counts);
  read_pairs<std::int32_t>(file, "live.recent_pairs", counts.ids.size(), counts.now.value_or(0), counts.pairs[0]);
  read_pairs<std::int32_t>(file, "live.lasting_pairs", counts.ids.size(), counts.now.value_or(0), counts.pairs[1]);
  if (file.tensors.contains("live.ranker.progress")) state.ranker = ranker_in(file);
  return state;
}

/// A model's; null if it has neither a ranker nor a rule.
inline std::shared_ptr<const State> state_of(const TensorFile& file, const ModelInfo& info) {
  if (!info.ranks_new_items()) return nullptr;
  auto state = std::make_shared<const State>(state_in(file, info.time_unit));
  if (info.has_ranker && !state->ranker) throw InputError(concat(file.source, " is damaged: it lacks its ranker"));
  return state;
}

}  // namespace cdib::detail::live
