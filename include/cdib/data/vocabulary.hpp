#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/core/error.hpp"

namespace cdib {

/// Raw ids, numbered from 0 in the order of their arrival. A number never changes, so a model can grow with it.
class Vocabulary {
 public:
  static constexpr std::int32_t max_size = 1 << 30;

  /// The number of `id`, which is the next free one if `id` is new.
  std::int32_t add(std::string_view id) { return add(id, hash_of(id)); }

  void reserve(std::size_t ids) {
    while (2 * ids >= slots_.size()) grow();
    starts_.reserve(ids);
  }

  /// Adds each of a few dozen ids and appends its number. In a large vocabulary a look-up waits for two cache
  /// misses in a row; here the ids wait for theirs together.
  void add_all(std::span<const std::string_view> ids, std::vector<std::int32_t>& numbers) {
    if (slots_.empty()) grow();
    const std::vector<std::uint32_t> hashes = prefetched_hashes(ids);
    for (std::size_t i = 0; i < ids.size(); ++i) numbers.push_back(add(ids[i], hashes[i]));
  }

  /// The number of each id, or -1. They too wait for their cache misses together.
  std::vector<std::int32_t> find_all(std::span<const std::string_view> ids) const {
    std::vector<std::int32_t> numbers(ids.size(), vacant);
    if (slots_.empty()) return numbers;
    const std::vector<std::uint32_t> hashes = prefetched_hashes(ids);
    for (std::size_t i = 0; i < ids.size(); ++i) numbers[i] = slots_[place_of(ids[i], hashes[i])].number;
    return numbers;
  }

  std::optional<std::int32_t> find(std::string_view id) const {
    if (slots_.empty()) return std::nullopt;
    const std::int32_t number = slots_[place_of(id, hash_of(id))].number;
    return number == vacant ? std::nullopt : std::optional(number);
  }

  /// The view lasts until the next `add`.
  std::string_view operator[](std::int32_t number) const {
    const std::size_t end = number + 1 == size() ? text_.size() : starts_[number + 1];
    return {text_.data() + starts_[number], end - starts_[number]};
  }

  std::int32_t size() const { return static_cast<std::int32_t>(starts_.size()); }

  bool operator==(const Vocabulary& other) const { return starts_ == other.starts_ && text_ == other.text_; }

 private:
  static constexpr std::int32_t vacant = -1;

  /// With the hash a probe rarely has to fetch the text, and with its place it fetches nothing else.
  struct Slot {
    std::uint32_t hash = 0;
    std::int32_t number = vacant;
    std::uint32_t start = 0, length = 0;
  };

  static std::uint32_t hash_of(std::string_view id) {
    return static_cast<std::uint32_t>(std::hash<std::string_view>{}(id));
  }

  std::vector<std::uint32_t> prefetched_hashes(std::span<const std::string_view> ids) const {
    std::vector<std::uint32_t> hashes(ids.size());
    std::transform(ids.begin(), ids.end(), hashes.begin(), hash_of);
    const std::size_t mask = slots_.size() - 1;
    for (const std::uint32_t hash : hashes) __builtin_prefetch(&slots_[hash & mask]);
    for (const std::uint32_t hash : hashes) {
      std::size_t place = hash & mask;
      while (slots_[place].number != vacant && slots_[place].hash != hash) place = (place + 1) & mask;
      // A comparison reads a whole vector of text, which often reaches into the next cache line.
      const std::size_t start = slots_[place].start;
      __builtin_prefetch(text_.data() + start);
      __builtin_prefetch(text_.data() + std::min(start + 31, text_.size()));
    }
    return hashes;
  }

  std::int32_t add(std::string_view id, std::uint32_t hash) {
    if (2 * starts_.size() >= slots_.size()) grow();
    Slot& slot = slots_[place_of(id, hash)];
    if (slot.number == vacant) {
      if (size() == max_size || id.size() > std::numeric_limits<std::uint32_t>::max() - text_.size()) {
        throw InputError(detail::concat("too many distinct ids: the limit is ", max_size, ", in 4 GiB of text"));
      }
      const std::int32_t number = size();
      starts_.push_back(static_cast<std::uint32_t>(text_.size()));
      text_.append(id);
      slot = {hash, number, starts_.back(), static_cast<std::uint32_t>(id.size())};
    }
    return slot.number;
  }

  /// The slot that holds `id`, or the vacant one where it belongs.
  std::size_t place_of(std::string_view id, std::uint32_t hash) const {
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t place = hash & mask;; place = (place + 1) & mask) {
      const Slot& slot = slots_[place];
      if (slot.number == vacant) return place;
      if (slot.hash == hash && std::string_view(text_.data() + slot.start, slot.length) == id) return place;
    }
  }

  void grow() {
    std::vector<Slot> larger(std::max<std::size_t>(16, 2 * slots_.size()));
    const std::size_t mask = larger.size() - 1;
    for (const Slot& slot : slots_) {
      if (slot.number == vacant) continue;
      std::size_t place = slot.hash & mask;
      while (larger[place].number != vacant) place = (place + 1) & mask;
      larger[place] = slot;
    }
    slots_ = std::move(larger);
  }

  std::string text_;
  std::vector<std::uint32_t> starts_;
  std::vector<Slot> slots_;
};

}  // namespace cdib
