#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "cdib/core/random.hpp"
#include "cdib/core/settings.hpp"
#include "cdib/data/training_events.hpp"
#include "cdib/data/training_targets.hpp"

namespace cdib::detail {

/// The inputs [first, first + length) of one user. Each of the last `targets` of them predicts the event after it. With
/// baskets or target types, `targets` counts those that predict anything, of which the last is one.
struct Window {
  std::int32_t user = 0;
  std::int32_t first = 0;
  std::int32_t length = 0;
  std::int32_t targets = 0;
};

inline void shuffle(std::vector<Window>& windows, std::uint64_t key) {
  for (std::size_t i = windows.size(); i > 1; --i) std::swap(windows[i - 1], windows[subkey(key, i) % i]);
}

/// One rank's windows of a batch, and their fraction of its targets.
struct Shard {
  std::span<const Window> windows;
  double share = 1;
};

/// The ranks get about as many rows each. One that is left without a window repeats the first, at a share of 0.
inline Shard shard_of(std::span<const Window> batch, int rank, int ranks) {
  std::int64_t rows = 0, targets = 0, my_targets = 0, before = 0;
  for (const Window& window : batch) rows += window.length;
  std::size_t first = 0, count = 0;
  for (const Window& window : batch) {
    const std::int64_t owner = (2 * before + window.length) * ranks / (2 * rows);
    first += owner < rank ? 1 : 0;
    count += owner == rank ? 1 : 0;
    my_targets += owner == rank ? window.targets : 0;
    targets += window.targets;
    before += window.length;
  }
  if (count == 0) return {batch.first(1), 0};
  return {batch.subspan(first, count), static_cast<double>(my_targets) / static_cast<double>(targets)};
}

/// Rates of decay are given for an epoch, so that they mean the same on a small log and on a large one.
inline double steps_an_epoch(double targets, int batch) {
  constexpr double fewest = 50;  // or weight decay would undo each step on a tiny log
  return std::max(targets / batch, fewest);
}

/// One epoch's batches. They follow from the settings and the epoch's number, so a checkpoint needs only a position.
class EpochPlan {
 public:
  EpochPlan(const TrainingEvents& events, const Settings& settings, int epoch) {
    const std::uint64_t key = subkey(subkey(settings.seed, "epoch"), epoch);
    if (!predicts_every_next_event(*events.log)) predicted_ = predicted_events(events);
    for (std::int32_t user = 0; user < events.log->user_count(); ++user) {
      if (settings.positions == Positions::all) {
        cut_history(events, user, settings.max_length, RandomRow(key, user));
      } else {
        add_prefixes(events, user, settings.max_length);
      }
    }
    shuffle(windows_, subkey(key, "order"));
    group(batch_of(settings), settings.positions);
  }

  int batches() const { return static_cast<int>(ends_.size()); }

  std::span<const Window> batch(int index) const {
    const std::size_t begin = index == 0 ? 0 : ends_[index - 1];
    return {windows_.data() + begin, ends_[index] - begin};
  }

 private:
  /// The cuts move from epoch to epoch, so that no target is always left with a short history.
  void cut_history(const TrainingEvents& events, std::int32_t user, int longest, RandomRow draws) {
    const std::int32_t begin = events.log->offsets[user];
    const std::int32_t end = events.end[user] - 1;
    std::int32_t length = end - begin <= longest ? longest : 1 + draws.below(0, longest);
    for (std::int32_t first = begin; first < end; first += length, length = longest) {
      length = std::min(length, end - first);
      Window window{user, first, length, std::min(length, first + length + 1 - events.first_target[user])};
      if (!predicted_.empty()) window = up_to_last_target(window);
      if (window.targets > 0) windows_.push_back(window);
    }
  }

  Window up_to_last_target(Window whole) const {
    Window window{whole.user, whole.first, 0, 0};
    for (std::int32_t row = 0; row < whole.length; ++row) {
      if (predicted_[whole.first + row] < 0) continue;
      window.length = row + 1;
      ++window.targets;
    }
    return window;
  }

  void add_prefixes(const TrainingEvents& events, std::int32_t user, int longest) {
    for (std::int32_t target = events.first_target[user]; target < events.end[user]; ++target) {
      const std::int32_t length = std::min(longest, target - events.log->offsets[user]);
      if (predicted_.empty() || predicted_[target - 1] >= 0) windows_.push_back({user, target - length, length, 1});
    }
  }

  /// Where every position is scored, a row of context costs as much as a target, and so counts as one.
  void group(int most, Positions positions) {
    int filled = 0;
    for (std::size_t i = 0; i < windows_.size(); ++i) {
      const int size = positions == Positions::all ? windows_[i].length : 1;
      if (i > 0 && filled + size > most) {
        ends_.push_back(i);
        filled = 0;
      }
      filled += size;
    }
    if (!windows_.empty()) ends_.push_back(windows_.size());
  }

  std::vector<std::int32_t> predicted_;  // empty where each position predicts the next event
  std::vector<Window> windows_;
  std::vector<std::size_t> ends_;
};

}  // namespace cdib::detail
