#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <tuple>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/data/event_log.hpp"
#include "cdib/data/split_rule.hpp"
#include "cdib/io/log/byte_source.hpp"
#include "cdib/io/log/data_files.hpp"
#include "cdib/io/log/text.hpp"

/// A folder or an archive as one log, which may already be split.
namespace cdib::detail {

struct LogFile {
  std::filesystem::path path{};
  std::optional<Part> part{};
};

/// Pads numbers, so that day-2 comes before day-10.
inline std::string sort_key(std::string_view name) {
  std::string key;
  while (!name.empty()) {
    const std::string_view digits = take_digits(name);
    if (!digits.empty()) key.append(20 - std::min<std::size_t>(digits.size(), 20), '0').append(digits);
    key.append(name.substr(0, 1));
    name.remove_prefix(name.empty() ? 0 : 1);
  }
  return key;
}

/// By a word in the name, as in train.txt, shop.valid.inter or test/part-0.csv.
inline std::optional<Part> part_named_in(std::string_view name) {
  std::string words = " " + lowered(name) + " ";
  std::replace_if(
      words.begin(), words.end(), [](char c) { return !is_letter(c); }, ' ');
  const auto has = [&](const char* word) { return words.find(word) != std::string::npos; };
  if (has(" train ") || has(" training ")) return Part::train;
  if (has(" valid ") || has(" validation ") || has(" val ") || has(" dev ")) return Part::valid;
  return has(" test ") ? std::optional(Part::test) : std::nullopt;
}

/// Such as events.csv.gz or events.csv.bak beside events.csv, but not part-10 beside part-1.
inline void warn_of_copies(const std::vector<LogFile>& files, std::vector<std::string>& warnings) {
  std::set<std::string> paths;
  for (const LogFile& file : files) paths.insert(file.path.string());
  for (const std::string& path : paths) {
    for (std::size_t end = path.rfind('/') + 1; end < path.size(); ++end) {
      if (is_digit(path[end]) || is_letter(path[end]) || !paths.contains(path.substr(0, end))) continue;
      warnings.push_back(concat(path, " may be a copy of ", path.substr(0, end), ", and both are read"));
    }
  }
}

/// The data files of a folder or an archive, relative to it. None for any other file.
inline std::optional<std::vector<std::filesystem::path>> names_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> names;
  if (std::error_code left_to_opening; folder == "-" || !std::filesystem::is_directory(folder, left_to_opening)) {
    names = members_below(folder);
    return names.empty() ? std::nullopt : std::optional(names);
  }
  try {
    for (std::filesystem::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
      if (is_not_data(entry->path())) {
        entry.disable_recursion_pending();
      } else if (!entry->is_directory()) {
        names.push_back(entry->path().lexically_relative(folder));
      }
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw InputError(concat("can't read the folder ", folder.string(), ": ", error.code().message()));
  }
  return names;
}

/// A log's files in the order to read them. Either all have a part or none has.
inline std::vector<LogFile> files_in(const std::filesystem::path& folder, std::vector<std::string>& warnings) {
  const auto names = names_in(folder);
  if (!names) return {{.path = folder}};
  std::vector<LogFile> files;
  for (const std::filesystem::path& name : *names) files.push_back({folder / name, part_named_in(name.string())});
  // RecBole's data sets describe their items and users beside the log.
  if (std::ranges::any_of(files, [](const LogFile& file) { return file.path.extension() == ".inter"; })) {
    std::erase_if(files, [](const LogFile& file) {
      return std::ranges::count(std::array{".item", ".user", ".kg", ".link", ".net"}, file.path.extension().string()) >
             0;
    });
  }
  const auto has = [&](Part part) {
    return std::any_of(files.begin(), files.end(), [&](const LogFile& file) { return file.part == part; });
  };
  const bool is_split = has(Part::train) && (has(Part::valid) || has(Part::test));
  for (LogFile& file : files) {
    if (!is_split) file.part.reset();
    if (is_split && !file.part) warnings.push_back(file.path.string() + " is in no part of the split, and is not read");
  }
  if (is_split) std::erase_if(files, [](const LogFile& file) { return !file.part; });
  const auto key = [](const LogFile& file) { return std::tuple(file.part, sort_key(file.path.string()), file.path); };
  std::sort(files.begin(), files.end(), [&](const LogFile& a, const LogFile& b) { return key(a) < key(b); });
  warn_of_copies(files, warnings);
  return files;
}

/// Files whose names differ in more than digits may be the tables of a data set, of which only one is the log.
inline std::string advice_on_tables(const std::vector<LogFile>& files) {
  std::set<std::string> kinds;
  std::string list;
  for (const LogFile& file : files) {
    std::string kind = file.path.filename().string();
    std::erase_if(kind, is_digit);
    if (kinds.insert(kind).second && kinds.size() <= 30) list += "\n  " + file.path.string();
  }
  if (kinds.size() < 2 || files.front().part) return "";
  return "\nAll these files are read as one log. If only one of them is the log, pass that:" + list;
}

/// The parts in the order that `group_by_user` will give the rows, which were read one part after another.
inline GivenSplit parts_by_user(const EventRows& rows, const std::vector<Part>& parts, TimeUnit unit,
                                const std::string& folder) {
  struct Tally {
    std::array<std::int32_t, 3> events{};
    std::array<std::int64_t, 3> latest{INT64_MIN, INT64_MIN, INT64_MIN};
  };
  std::vector<Tally> users(rows.users.ids.size());
  for (std::size_t row = 0; row < parts.size(); ++row) {
    Tally& user = users[rows.users.numbers[row]];
    const auto part = static_cast<std::size_t>(parts[row]);
    for (std::size_t earlier = 0; earlier < part; ++earlier) {
      if (rows.times[row] >= user.latest[earlier]) continue;
      throw InputError(concat(folder, ": user ", shown(rows.users.ids[rows.users.numbers[row]]),
                              " has a held-out event at time ", format_time(rows.times[row], unit),
                              ", before one of an earlier part at ", format_time(user.latest[earlier], unit),
                              ", so the split would leak the future"));
    }
    ++user.events[part];
    user.latest[part] = std::max(user.latest[part], rows.times[row]);
  }
  GivenSplit given;
  for (const Tally& user : users) {
    for (const Part part : {Part::train, Part::valid, Part::test}) {
      given.parts.insert(given.parts.end(), user.events[static_cast<std::size_t>(part)], part);
    }
  }
  return given;
}

/// Where a user's training, validation and test events begin, and where the last end.
using PartBounds = std::array<std::int32_t, 4>;

/// Whether a part has an item at the same time as an earlier part. Parts follow in time, so only a tie can hold one.
inline bool repeats_an_event(const EventLog& log, const PartBounds& bounds, std::size_t part) {
  const auto times = log.times.begin();
  const auto [first, last] = std::equal_range(times + bounds[0], times + bounds[part + 1], times[bounds[part]]);
  const auto items = log.items.begin();
  const std::set<std::int32_t> earlier(items + (first - times), items + bounds[part]);
  return std::any_of(items + bounds[part], items + (last - times),
                     [&](std::int32_t item) { return earlier.contains(item); });
}

/// Whether a part starts as an earlier one ends. One item may be chance, unless it is all of either part.
inline bool repeats_an_ending(const EventLog& log, const PartBounds& bounds, std::size_t part) {
  const auto items = log.items.begin();
  const std::int32_t size = bounds[part + 1] - bounds[part];
  for (std::size_t earlier = 0; earlier < part; ++earlier) {
    const std::int32_t end = bounds[earlier + 1];
    const std::int32_t shortest = size == 1 || end - bounds[earlier] == 1 ? 1 : 2;
    for (std::int32_t length = std::min(size, end - bounds[0]); length >= shortest; --length) {
      if (std::equal(items + end - length, items + end, items + bounds[part])) return true;
    }
  }
  return false;
}

/// Some data sets repeat earlier events in their held-out files. Read as new events, those would be targets that the
/// model has already seen.
inline void refuse_repeated_histories(const EventLog& log, const GivenSplit& given, const std::string& folder) {
  const auto parts = given.parts.begin();
  for (const Part held_out : {Part::valid, Part::test}) {
    const auto part = static_cast<std::size_t>(held_out);
    std::int64_t continued = 0, repeated = 0;
    for (std::int32_t user = 0; user < log.user_count(); ++user) {
      const std::int32_t begin = log.offsets[user], end = log.offsets[user + 1];
      const auto first_of = [&](Part wanted) {
        return static_cast<std::int32_t>(std::lower_bound(parts + begin, parts + end, wanted) - parts);
      };
      const PartBounds bounds{begin, first_of(Part::valid), first_of(Part::test), end};
      if (bounds[part] == begin || bounds[part] == bounds[part + 1]) continue;
      ++continued;
      if (repeats_an_event(log, bounds, part) ||
          (log.time_unit == TimeUnit::order && repeats_an_ending(log, bounds, part)))
        ++repeated;
    }
    if (2 * repeated > continued) {
      throw InputError(concat(
          folder, ": for ", repeated, " of ", continued, " users, the ",
          held_out == Part::valid ? "validation" : "test",
          " files repeat events of an earlier part, so the split would leak; they must hold only the later events"));
    }
  }
}

}  // namespace cdib::detail
