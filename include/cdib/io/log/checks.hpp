#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/data/baskets.hpp"
#include "cdib/data/event_log.hpp"
#include "cdib/io/log/text.hpp"

// Signs that a log isn't what it seems.
namespace cdib::detail {

/// Whether the cells of the items are lists. Brackets leave no doubt, and are an error.
inline bool warn_of_lists(const Vocabulary& items, std::vector<std::string>& warnings) {
  const auto is_bracketed = [](std::string_view id) {
    return id.starts_with('[') && id.ends_with(']') && id.find(',') != id.npos;
  };
  const auto has_many_ids = [](std::string_view id) {
    int parts = 0;
    for (std::size_t begin = 0, end = 0; begin < id.size(); begin = end + 1, ++parts) {
      end = std::min(id.find_first_of(" ,|;", begin), id.size());
      if (end > begin && std::ranges::none_of(id.substr(begin, end - begin), is_digit)) return false;
    }
    return parts >= 3;
  };
  const std::int32_t sample = std::min(items.size(), 1000);
  std::int32_t bracketed = 0, many = 0, example = 0;
  for (std::int32_t item = sample; item-- > 0;) {
    bracketed += is_bracketed(items[item]) ? 1 : 0;
    many += has_many_ids(items[item]) ? 1 : 0;
    if (is_bracketed(items[item]) || has_many_ids(items[item])) example = item;
  }
  if (2 * std::max(bracketed, many) <= sample) return false;
  const std::string fault = concat("the item column holds lists, such as ", shown(items[example]),
                                   "; a log needs a row for each item, as pandas's explode gives");
  if (2 * bracketed > sample) throw InputError(fault);
  warnings.push_back(fault);
  return true;
}

/// A file of a log, and where its rows end.
struct FileRows {
  std::string name;
  std::size_t end;
};

/// Exports that overlap count their shared events twice.
inline void warn_of_overlaps(const EventRows& rows, const std::vector<FileRows>& files,
                             std::vector<std::string>& warnings) {
  if (files.size() < 2) return;
  std::vector<std::pair<std::uint64_t, std::size_t>> keys;  // with their files
  keys.reserve(rows.times.size());
  for (std::size_t file = 0, row = 0; file < files.size(); ++file) {
    for (; row < files[file].end; ++row)
      keys.emplace_back(
          StableHash().add(rows.users.numbers[row]).add(rows.items.numbers[row]).add(rows.times[row]).value(), file);
  }
  std::ranges::sort(keys);
  std::map<std::pair<std::size_t, std::size_t>, std::int64_t> shared;
  for (std::size_t i = 1; i < keys.size(); ++i) {
    if (keys[i].first == keys[i - 1].first && keys[i].second != keys[i - 1].second)
      ++shared[{keys[i - 1].second, keys[i].second}];
  }
  constexpr std::size_t most = 5;
  std::size_t named = 0;
  for (const auto& [pair, count] : shared) {
    if (++named > most) return warnings.push_back(concat(shared.size() - most, " more pairs of files overlap"));
    warnings.push_back(concat(files[pair.first].name, " and ", files[pair.second].name, " overlap in ", count,
                              " events, which count twice"));
  }
}

/// One user's events could decide every metric.
inline void warn_of_bots(const EventLog& log, std::vector<std::string>& warnings) {
  const auto events_of = [&](std::int32_t user) { return std::int64_t{log.offsets[user + 1] - log.offsets[user]}; };
  std::int32_t busiest = 0;
  for (std::int32_t user = 1; user < log.user_count(); ++user) {
    if (events_of(user) > events_of(busiest)) busiest = user;
  }
  const std::int64_t most = events_of(busiest), all = log.event_count();
  if (most < 1000 || 10 * most < all || most * (log.user_count() - 1) < 20 * (all - most) || most == all) return;
  warnings.push_back(concat("user ", shown(log.user_ids[busiest]), " has ", most, " events, ", 100 * most / all,
                            "% of all, and may own as many of the cases; if it is a bot, see --max-user-events"));
}

/// Such as a click and a play that are logged together.
inline void warn_of_twins(const EventLog& log, std::vector<std::string>& warnings) {
  std::vector<std::int32_t> last_event(log.item_count(), -1);
  std::int64_t twins = 0;
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = log.offsets[user]; e < log.offsets[user + 1]; ++e) {
      const std::int32_t last = std::exchange(last_event[log.items[e]], e);
      twins += last >= log.offsets[user] && log.times[last] == log.times[e] ? 1 : 0;
    }
  }
  if (twins == 0) return;
  warnings.push_back(concat(twins, twins == 1 ? " event repeats" : " events repeat",
                            " an earlier one's user, item and time; such twins are history, but no cases to score"));
}

/// Dates alone leave about half of a shop's reviews tied. Nearly all means baskets, or a column that orders nothing.
inline void warn_of_ties(const EventLog& log, std::vector<std::string>& warnings) {
  const double share = tie_share(log);
  if (log.has_baskets() || log.event_count() - log.user_count() < 10 || share < 0.9) return;
  warnings.push_back(
      concat(static_cast<int>(100 * share + 1e-9), "% of a user's neighbouring events have the same time, so ",
             !log.baskets && looks_like_baskets(log) ? "they count as baskets; " : "file order decides; ",
             "if another column orders them, pass it as --time, with --time-unit order if it is no clock time"));
}

}  // namespace cdib::detail
