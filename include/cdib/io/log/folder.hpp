#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>

#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/data/event_log.hpp"
#include "cdib/data/split_rule.hpp"
#include "cdib/io/log/text.hpp"

/// A folder as one log, which may already be split.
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

inline bool is_not_data(const std::filesystem::path& path) {
  const std::string name = lowered(path.filename().string());
  return name.starts_with('.') || name.starts_with('_') || name.starts_with("readme") || name.starts_with("license") ||
         name.ends_with(".md");
}

/// The files in the order to read them. Either all have a part or none has.
inline std::vector<LogFile> files_in(const std::filesystem::path& folder, std::vector<std::string>& warnings) {
  std::vector<LogFile> files;
  try {
    for (std::filesystem::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
      if (is_not_data(entry->path())) {
        entry.disable_recursion_pending();
      } else if (!entry->is_directory()) {
        files.push_back({entry->path(), part_named_in(entry->path().lexically_relative(folder).string())});
      }
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw InputError(concat("can't read the folder ", folder.string(), ": ", error.code().message()));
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
  return files;
}

/// The parts in the order that `group_by_user` will give the rows, which were read one part after another.
inline GivenSplit parts_by_user(const EventRows& rows, const std::vector<Part>& parts, const std::string& folder) {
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
                              " has a held-out event at time ", rows.times[row], ", before one of an earlier part at ",
                              user.latest[earlier], ", so the split would leak the future"));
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

/// Some data sets start each held-out sequence with the training sequence. Read as new events, those would be
/// targets that the model has trained on.
inline void refuse_repeated_histories(const EventLog& log, const GivenSplit& given, const std::string& folder) {
  std::int32_t continued = 0, repeated = 0;
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    const auto parts = given.parts.begin() + log.offsets[user];
    const auto items = log.items.begin() + log.offsets[user];
    const std::ptrdiff_t all = log.offsets[user + 1] - log.offsets[user];
    const std::ptrdiff_t trained = std::count(parts, parts + all, Part::train);
    if (trained < 2 || trained == all) continue;
    ++continued;
    if (all > 2 * trained && std::equal(items, items + trained, items + trained)) ++repeated;
  }
  if (2 * repeated > continued) {
    throw InputError(folder +
                     ": the held-out files repeat each user's training events; they must hold only the later ones");
  }
}

}  // namespace cdib::detail
