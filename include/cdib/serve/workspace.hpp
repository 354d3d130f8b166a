#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "cdib/backend/backends.hpp"
#include "cdib/backend/operations.hpp"
#include "cdib/data/vocabulary.hpp"
#include "cdib/live/network.hpp"
#include "cdib/nn/weights.hpp"
#include "cdib/serve/scorer.hpp"

namespace cdib::detail {

/// Some histories as the kernels read them: the most recent items of each as a window, and all its items as seen.
class PackedHistories {
 public:
  /// Packs at most `count` of a request's histories from `first` on, until the batch is full. Returns how many it took.
  std::size_t fill(const Request& request, std::size_t first, std::size_t count, int longest, int items,
                   int most_rows) {
    for (auto* list : {&offsets_, &last_, &window_of_, &position_of_, &items_, &seen_, &seen_begin_, &seen_count_})
      list->clear();
    offsets_.push_back(0);
    marked_.resize(items);
    longest_ = longest;
    constexpr std::size_t most_seen = 1U << 22;
    for (std::size_t h = first; h < first + count; ++h) {
      const History history = request.histories[h];
      add_window(history.last(std::min<std::size_t>(history.size(), longest)));
      add_seen(request.items_of(h), request.also_excluded(h));
      if (std::max(size(items_), size(last_)) >= most_rows || seen_.size() >= most_seen) break;
    }
    return last_.size();
  }

  template <class Device>
  Indices items(Device& device) const {
    return lent(device, items_);
  }

  template <class Device>
  Windows windows(Device& device) const {
    return {size(last_),
            longest_,
            lent(device, offsets_).data,
            lent(device, last_),
            lent(device, window_of_),
            lent(device, position_of_)};
  }

  /// The event columns of the packed rows. `first` is the number of the first packed history in the request. A type
  /// that isn't among the `known` counts as the commonest, as do those before a history's recent part.
  template <class Device>
  ConstMatrix columns(Device& device, std::span<const nn::ColumnFormula> formulas, const Request& request,
                      std::size_t first, const Vocabulary& known) {
    if (formulas.empty()) return {};
    columns_.resize(formulas.size() * items_.size());
    for (std::size_t w = 0; w < last_.size(); ++w) {
      const History history = request.histories[first + w];
      const Times times =
          request.times.empty() || request.time_unit == TimeUnit::order ? Times() : request.times[first + w];
      const std::span<const std::string_view> names = request.types_of(first + w), recent = live::recent_part(names);
      if (types_.size() < names.size()) types_.resize(names.size());
      const std::span types = std::span(types_).first(names.size());
      std::ranges::transform(recent, types.last(recent.size()).begin(), [&](std::string_view type) {
        return static_cast<std::uint8_t>(known.find(type).value_or(0));
      });
      for (int row = offsets_[w]; row < offsets_[w + 1]; ++row) {
        const std::size_t end = history.size() + row + 1 - offsets_[w + 1];
        const nn::EventsSoFar events{history.first(end), times.first(times.empty() ? 0 : end),
                                     ticks_per_day(request.time_unit), types.first(types.empty() ? 0 : end)};
        for (std::size_t c = 0; c < formulas.size(); ++c) columns_[c * items_.size() + row] = formulas[c](events);
      }
      std::ranges::fill(types.last(recent.size()), 0);
    }
    return {device.lend(columns_.data(), columns_.size()), static_cast<int>(formulas.size()), size(items_)};
  }

  /// Empty for a model that knows no users. `ids` start with that of the first packed history.
  template <class Device>
  Indices users(Device& device, const Vocabulary& known, std::span<const std::string_view> ids) {
    if (known.size() == 0) return {};
    users_.assign(last_.size(), -1);
    for (std::size_t i = 0; i < std::min(ids.size(), users_.size()); ++i) users_[i] = known.find(ids[i]).value_or(-1);
    return lent(device, users_);
  }

  template <class Device>
  SeenItems seen(Device& device) const {
    if (seen_.empty()) return {};
    return {lent(device, seen_).data, lent(device, seen_begin_).data, lent(device, seen_count_).data};
  }

 private:
  static int size(const std::vector<int>& list) { return static_cast<int>(list.size()); }

  template <class Device>
  static Indices lent(Device& device, const std::vector<int>& list) {
    return {device.lend(list.data(), list.size()), size(list)};
  }

  void add_window(History recent) {
    for (const int item : recent) {
      window_of_.push_back(size(last_));
      position_of_.push_back(size(items_) - offsets_.back());
      items_.push_back(item);
    }
    last_.push_back(size(items_) - 1);
    offsets_.push_back(size(items_));
  }

  void add_seen(History history, History others) {
    const int begin = size(seen_);
    for (const History items : {history, others}) {
      for (const int item : items) {
        if (item < 0 || marked_[item]) continue;
        seen_.push_back(item);
        marked_[item] = true;
      }
    }
    for (int i = begin; i < size(seen_); ++i) marked_[seen_[i]] = false;
    seen_begin_.push_back(begin);
    seen_count_.push_back(size(seen_) - begin);
  }

  int longest_ = 0;
  std::vector<int> offsets_, last_, window_of_, position_of_, items_, seen_, seen_begin_, seen_count_, users_;
  std::vector<float> columns_;
  std::vector<std::uint8_t> types_;
  std::vector<bool> marked_;
};

/// Lends each caller a device and scratch of its own, and keeps them warm for the next.
template <class Device>
class Workspaces {
 public:
  struct Workspace {
    Device device;
    PackedHistories packed;
    std::vector<float> host_scores{}, terms{};
    std::vector<int> moments{};
  };

  /// Calls `use(workspace)`. A workspace that an exception passes through is dropped.
  template <class Use>
  void with_one(const Use& use) {
    std::unique_ptr<Workspace> workspace = take();
    use(*workspace);
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(workspace));
  }

 private:
  std::unique_ptr<Workspace> take() {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      lock.unlock();
      return std::unique_ptr<Workspace>(new Workspace{Device(DeviceOptions{}), {}});
    }
    std::unique_ptr<Workspace> workspace = std::move(idle_.back());
    idle_.pop_back();
    return workspace;
  }

  std::mutex mutex_;
  std::vector<std::unique_ptr<Workspace>> idle_;
};

}  // namespace cdib::detail
