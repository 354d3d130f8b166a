#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "cdib/backend/bytes.hpp"
#include "cdib/data/batches.hpp"
#include "cdib/data/training_events.hpp"
#include "cdib/nn/layers/attention.hpp"
#include "cdib/nn/ops/cross_entropy.hpp"

namespace cdib::nn {

/// A training batch in the device's memory. A backend may add rows and windows of no weight at its end.
struct Batch {
  Windows windows{};
  Indices items{};  // for each row
  Indices users{};  // for each window
  RowWeights row_weights{};
  RowWeights window_weights{};
  Outputs outputs = Outputs::every;  // the positions that have a target
  Targets every{};
  Targets last{};  // each keeps its weight in `every`; at a larger one, these few would add much noise

  Indices last_events{};  // for each window, its last target's place in `log_items`
  const int* log_items = nullptr;
  float share = 1;  // of the whole batch's targets, where ranks divide it; it scales the gradient

  const Targets& targets(Outputs which) const { return which == Outputs::every ? every : last; }
};

}  // namespace cdib::nn

namespace cdib::detail {

struct BatchCounts {
  int windows = 0;
  int rows = 0;
  int targets = 0;
};

struct PlacedWindow {
  Window events;
  int row = 0;         // its first in the batch
  int user_begin = 0;  // the user's first event
};

/// Expands a list of windows into a batch, so that only that list crosses to the device.
struct ExpandWindows {
  struct TargetArrays {
    int* items;
    float* weights;
    int* seen_begin;
    int* seen_count;
  };

  const BatchCounts* real;
  const PlacedWindow* placed;
  const int* event_items;
  const int* event_targets;  // the item that each position predicts, or -1; null where it is always the next
  const int* seen_before;
  int windows, rows;
  int *offsets, *last_rows, *window_of, *position_of, *items, *users;
  float *row_weights, *window_weights;
  TargetArrays every, last;
  int* last_events;
  ConstMatrix event_columns;
  Matrix columns;

  /// Filler windows share the filler rows evenly.
  CDIB_SHARED int first_row(int w) const {
    if (w < real->windows) return placed[w].row;
    if (w == windows) return rows;
    return real->rows +
           static_cast<int>(std::int64_t{w - real->windows} * (rows - real->rows) / (windows - real->windows));
  }

  CDIB_SHARED void operator()(int w, int position) const {
    const int row = first_row(w) + position;
    const int end = first_row(w + 1);
    if (row >= end) return;
    const bool is_real = w < real->windows;
    const PlacedWindow window = is_real ? placed[w] : PlacedWindow{};
    const int event = is_real ? window.events.first + position : 0;
    const bool is_listed = is_real && event_targets != nullptr && event_targets[event] >= 0;
    const bool has_target =
        event_targets != nullptr && window.events.targets > 1 ? is_listed : end - row <= window.events.targets;
    const auto set = [&](TargetArrays targets, int i) {
      targets.items[i] = is_listed ? event_targets[event] : event_items[event + 1];
      targets.weights[i] = has_target ? 1 / static_cast<float>(real->targets) : 0;
      targets.seen_begin[i] = window.user_begin;
      targets.seen_count[i] = is_real ? seen_before[event + 1] : 0;
    };

    window_of[row] = w;
    position_of[row] = position;
    items[row] = event_items[event];
    for (int c = 0; c < columns.rows; ++c) columns(c, row) = event_columns(c, event);
    row_weights[row] = is_real ? 1 / static_cast<float>(real->rows) : 0;
    set(every, row);
    if (row + 1 < end) return;
    if (w == 0) offsets[0] = 0;
    offsets[w + 1] = end;
    last_rows[w] = row;
    last_events[w] = event + 1;
    users[w] = window.events.user;
    window_weights[w] = is_real ? 1 / static_cast<float>(real->windows) : 0;
    set(last, w);
  }
};

/// Each column's value at every event of the log, one column after another. Held-out events get 0.
inline std::vector<float> column_values(std::span<const nn::ColumnFormula> columns, const TrainingEvents& events) {
  const EventLog& log = *events.log;
  std::vector<float> values(columns.size() * log.items.size());
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t first = log.offsets[user], e = first; e < events.end[user]; ++e) {
      nn::EventsSoFar so_far{std::span(log.items).subspan(first, e + 1 - first), {}, ticks_per_day(log.time_unit)};
      if (log.time_unit != TimeUnit::order) so_far.times = std::span(log.times).subspan(first, e + 1 - first);
      if (!log.types.empty()) so_far.types = std::span(log.types).subspan(first, e + 1 - first);
      for (std::size_t c = 0; c < columns.size(); ++c) values[c * log.items.size() + e] = columns[c](so_far);
    }
  }
  return values;
}

inline std::vector<int> predicted_items(const TrainingEvents& events) {
  std::vector<int> predicted = predicted_events(events);
  for (int& event : predicted) event = event >= 0 ? events.log->items[event] : -1;
  return predicted;
}

/// A position predicts the next basket, so all of its own basket counts as seen, in whatever order.
inline void count_whole_baskets(const TrainingEvents& events, std::vector<std::int32_t>& seen_before) {
  const EventLog& log = *events.log;
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = events.end[user] - 2; e > log.offsets[user]; --e) {
      if (log.times[e] == log.times[e - 1]) seen_before[e] = seen_before[e + 1];
    }
  }
}

/// Keeps the training log on the device, and makes batches there.
template <class Device>
class BatchMaker {
 public:
  struct Shape {
    int rows = 0;
    int windows = 0;
  };

  BatchMaker(Device& device, const TrainingEvents& events, const Settings& settings,
             std::span<const nn::ColumnFormula> columns = {})
      : device_(device),
        log_(events.log),
        longest_(settings.max_length),
        outputs_(settings.positions == Positions::all ? nn::Outputs::every : nn::Outputs::last),
        items_(place_on<int>(device, Bytes::borrowed(std::as_bytes(std::span(log_->items))))),
        counts_(1),
        placed_(batch_of(settings)),
        formulas_(columns.begin(), columns.end()),
        column_count_(static_cast<int>(columns.size())) {
    if (!columns.empty()) columns_ = copy_to(device, column_values(columns, events));
    SeenIndex seen(*log_, events.invented);
    if (!predicts_every_next_event(*log_)) targets_ = copy_to(device, predicted_items(events));
    if (log_->has_baskets()) {
      shuffled_items_ = copy_to(device, log_->items);
      count_whole_baskets(events, seen.before);
    }
    distinct_ = copy_to(device, seen.distinct);
    seen_before_ = copy_to(device, seen.before);
    staged_.reserve(placed_.size());
  }

  /// Gives the events of each basket a new order, and with it new targets.
  void shuffle_baskets(const TrainingEvents& events, std::uint64_t key) {
    if (!log_->has_baskets()) return;
    const TrainingEvents shuffled = with_shuffled_baskets(events, key);
    const auto send = [&](const auto& values, const auto& to) {
      device_.upload(values.data(), values.size(), to.data());
    };
    send(shuffled.log->items, shuffled_items_);
    send(predicted_items(shuffled), targets_);
    if (column_count_ > 0) send(column_values(formulas_, shuffled), columns_);
  }

  /// Sends the next batch's windows, and returns its shape once the backend has filled it up.
  Shape load(std::span<const Window> windows) {
    BatchCounts real{static_cast<int>(windows.size())};
    if (windows.size() > placed_.size()) throw Error("a batch has more windows than the setting batch allows");
    staged_.clear();
    for (const Window& window : windows) {
      staged_.push_back({window, real.rows, log_->offsets[window.user]});
      real.rows += window.length;
      real.targets += window.targets;
    }
    device_.upload(&real, 1, counts_.data());
    device_.upload(staged_.data(), staged_.size(), placed_.data());
    return shape_of(windows, longest_);
  }

  /// Each filler window needs from one row to `longest`.
  static Shape shape_of(std::span<const Window> windows, int longest) {
    const auto real_windows = static_cast<int>(windows.size());
    int real_rows = 0;
    for (const Window& window : windows) real_rows += window.length;
    for (int count = Device::padded(real_windows);; count = Device::padded(count + 1)) {
      const int rows = Device::padded(real_rows + count - real_windows);
      if (rows - real_rows <= (count - real_windows) * longest) return {rows, count};
    }
  }

  nn::Batch expand(Shape shape) const {
    const auto ints = [&](int count) { return device_.template take<int>(count); };
    const auto floats = [&](int count) { return device_.template take<float>(count); };
    const auto arrays = [&](int n) { return ExpandWindows::TargetArrays{ints(n), floats(n), ints(n), ints(n)}; };
    const int rows = shape.rows;
    const int windows = shape.windows;
    const ExpandWindows made{counts_.data(),
                             placed_.data(),
                             log_->has_baskets() ? shuffled_items_.data() : items_.get(),
                             targets_.data(),
                             seen_before_.data(),
                             windows,
                             rows,
                             ints(windows + 1),
                             ints(windows),
                             ints(rows),
                             ints(rows),
                             ints(rows),
                             ints(windows),
                             floats(rows),
                             floats(windows),
                             arrays(rows),
                             arrays(windows),
                             ints(windows),
                             {columns_.data(), column_count_, log_->event_count()},
                             {column_count_ > 0 ? floats(column_count_ * rows) : nullptr, column_count_, rows}};
    for_each(device_, windows, longest_, made);

    const auto targets = [&](ExpandWindows::TargetArrays from, int count) {
      return nn::Targets{
          {from.items, count}, {from.weights, count}, {distinct_.data(), from.seen_begin, from.seen_count}};
    };
    return {.windows = {windows,
                        longest_,
                        made.offsets,
                        {made.last_rows, windows},
                        {made.window_of, rows},
                        {made.position_of, rows},
                        made.columns},
            .items = {made.items, rows},
            .users = {made.users, windows},
            .row_weights = {made.row_weights, rows},
            .window_weights = {made.window_weights, windows},
            .outputs = outputs_,
            .every = targets(made.every, rows),
            .last = targets(made.last, windows),
            .last_events = {made.last_events, windows},
            .log_items = items_.get()};
  }

 private:
  Device& device_;
  std::shared_ptr<const EventLog> log_;
  int longest_;
  nn::Outputs outputs_;
  std::shared_ptr<const int> items_;
  BufferOn<int, Device> distinct_, seen_before_;
  BufferOn<int, Device> shuffled_items_, targets_;  // only with baskets, or with target types
  BufferOn<BatchCounts, Device> counts_;
  BufferOn<PlacedWindow, Device> placed_;
  std::vector<PlacedWindow> staged_;
  std::vector<nn::ColumnFormula> formulas_;
  int column_count_;
  BufferOn<float, Device> columns_;
};

}  // namespace cdib::detail
