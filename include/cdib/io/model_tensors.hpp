#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/data/lists.hpp"
#include "cdib/data/vocabulary.hpp"
#include "cdib/model/tensor_file.hpp"
#include "cdib/nn/layout.hpp"

// The tensors of a model's file. Each is checked as it is read.

namespace cdib::detail {

inline void require_sound(bool sound, const TensorFile& file, const std::string& name) {
  if (!sound) throw InputError(concat(file.source, " is damaged: '", name, "' makes no sense"));
}

template <class T>
void put_list(TensorFile& file, const std::string& name, std::span<const T> values) {
  file.tensors[name] = StoredTensor::of(values, {static_cast<std::int64_t>(values.size())});
}

template <class T>
std::span<const T> list_in(const TensorFile& file, const std::string& name) {
  const StoredTensor& tensor = file.at(name);
  if (tensor.dtype != dtype_of<T>())
    throw InputError(concat(file.source, " is damaged: '", name, "' holds ", tensor.dtype));
  return tensor.as<T>();
}

/// Ids are stored as their bytes, joined, and the offset at which each ends.
inline void put_ids(TensorFile& file, const std::string& name, const Vocabulary& ids) {
  std::vector<std::uint8_t> text;
  std::vector<std::int64_t> ends;
  for (std::int32_t i = 0; i < ids.size(); ++i) {
    text.insert(text.end(), ids[i].begin(), ids[i].end());
    ends.push_back(static_cast<std::int64_t>(text.size()));
  }
  put_list<std::uint8_t>(file, name + ".text", text);
  put_list<std::int64_t>(file, name + ".ends", ends);
}

inline Vocabulary ids_in(const TensorFile& file, const std::string& name) {
  const auto bytes = list_in<std::uint8_t>(file, name + ".text");
  const std::string text(bytes.begin(), bytes.end());
  const auto ends = list_in<std::int64_t>(file, name + ".ends");
  Vocabulary ids;
  std::int64_t begin = 0;
  for (const std::int64_t end : ends) {
    const std::int32_t number = ids.size();
    if (end <= begin || end > std::ssize(text) ||
        ids.add(std::string_view(text).substr(begin, end - begin)) != number) {
      throw InputError(
          concat(file.source, " is damaged: entry ", number, " of '", name, "' is empty, cut or repeated"));
    }
    begin = end;
  }
  return ids;
}

inline void put_lists(TensorFile& file, const std::string& name, const Lists& lists) {
  put_list<std::int64_t>(file, name + ".offsets", lists.offsets);
  put_list<std::int32_t>(file, name + ".entries", lists.entries);
}

/// Of numbers below `limit`.
inline Lists lists_in(const TensorFile& file, const std::string& name, std::int32_t limit) {
  const auto offsets = list_in<std::int64_t>(file, name + ".offsets");
  const auto entries = list_in<std::int32_t>(file, name + ".entries");
  require_sound(!offsets.empty() && offsets.front() == 0 && offsets.back() == std::ssize(entries) &&
                    std::ranges::is_sorted(offsets) &&
                    std::ranges::all_of(entries, [&](std::int32_t entry) { return entry >= 0 && entry < limit; }),
                file, name);
  return {{offsets.begin(), offsets.end()}, {entries.begin(), entries.end()}};
}

inline bool all_finite(std::span<const float> values) {
  int faults = 0;  // a loop that never leaves early is vectorised
  for (const float x : values) faults |= math::is_finite(x) ? 0 : 1;
  return faults == 0;
}

/// A weight's values, checked against its shape. A table may have fewer rows if `may_grow`.
inline std::span<const float> weight_in(const TensorFile& file, const std::string& name, nn::Weight weight,
                                        bool may_grow = false) {
  const auto values = list_in<float>(file, name);
  const std::vector<std::int64_t>& shape = file.at(name).shape;
  if (shape.size() != 2 || shape[1] != weight.cols || (may_grow ? shape[0] > weight.rows : shape[0] != weight.rows)) {
    throw InputError(concat(file.source, ": the weight '", name, "' is not ", weight.rows, " x ", weight.cols));
  }
  if (!all_finite(values)) {
    throw InputError(concat(file.source, ": the weight '", name, "' is not finite"));
  }
  return values;
}

/// So many numbers that are not negative, such as a decayed count for each item.
inline std::span<const float> counts_in(const TensorFile& file, const std::string& name, std::int64_t size) {
  const auto counts = list_in<float>(file, name);
  if (std::ssize(counts) != size || !all_finite(counts) || std::ranges::any_of(counts, [](float x) { return x < 0; }))
    throw InputError(concat(file.source, " is damaged: '", name, "' lacks a sound count for each id"));
  return counts;
}

inline constexpr const char* live_part = "live.";  // how the names of the live state's tensors start
inline constexpr const char* transitions_part = "transitions.";
inline constexpr const char* item_ids_name = "catalogue.ids";
inline constexpr const char* item_counts_name = "catalogue.counts";
inline constexpr const char* item_trends_name = "catalogue.trends";
inline constexpr const char* served_user_ids_name = "catalogue.users";
inline constexpr const char* type_ids_name = "catalogue.types";
inline constexpr const char* attribute_values_name = "catalogue.attribute_values";
inline constexpr const char* attributes_name = "catalogue.attributes";
inline constexpr const char* user_ids_name = "training.user_ids";

inline TensorFile without_training_part(TensorFile file) {
  std::erase_if(file.tensors, [](const auto& named) { return named.first.starts_with(training_part); });
  return file;
}

}  // namespace cdib::detail
