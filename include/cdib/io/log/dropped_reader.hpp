#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/data/event_log.hpp"
#include "cdib/io/log/ids.hpp"
#include "cdib/io/log/time_column.hpp"
#include "cdib/io/read_options.hpp"

namespace cdib::detail {

/// Collects the rows that the conditions drop. A condition may be there to drop bad rows, so none of them is an error.
class DroppedReader {
 public:
  explicit DroppedReader(const ReadOptions& options) : times_(rows_.times, options.time_unit, options.date_order) {}

  /// Before the first row.
  void assume(const ReadOptions& options) { times_.assume(options.time_unit, options.date_order); }

  /// `time(column)` reads the row's time. `basket` is empty without a column of them.
  template <class Time>
  void add(std::string_view user, std::string_view item, std::string_view basket, const Time& time) {
    if (is_missing(user) || is_missing(item) || std::max(user.size(), item.size()) > max_id_bytes) return;
    try {
      rows_.add(user, item, time(times_));
      if (!basket.empty())
        baskets_.emplace_back(rows_.times.size() - 1, basket_ids_.add(basket.substr(0, max_id_bytes)));
    } catch (const BadRow&) {
      return;  // without a time, it is earlier than no case
    }
  }

  /// A dropped row takes the time of its basket's kept rows, or it would count as seen before them.
  void follow_baskets(const EventRows& kept, const IdColumn& kept_baskets) {
    if (baskets_.empty()) return;
    rows_.flush();
    std::map<std::pair<std::string_view, std::string_view>, std::int64_t> times;
    for (std::size_t row = 0; row < kept_baskets.numbers.size(); ++row)
      times[{kept.users.ids[kept.users.numbers[row]], kept_baskets.ids[kept_baskets.numbers[row]]}] = kept.times[row];
    for (const auto& [row, basket] : baskets_) {
      const auto found = times.find({rows_.users.ids[rows_.users.numbers[row]], basket_ids_[basket]});
      if (found != times.end()) basket_times_.emplace_back(row, found->second);
    }
  }

  /// Null without rows. `kept` is the finished column of the other rows, or null if the log has no times.
  std::shared_ptr<const EventLog> finish(const TimeColumn* kept, TimeUnit unit, std::vector<std::string>& warnings) {
    if (rows_.times.empty()) return nullptr;
    try {
      if (kept != nullptr) {
        std::vector<std::string> unwanted;
        times_.agree_with(*kept);
        const TimeUnit own = times_.finish("among them", unwanted);
        for (std::int64_t& time : rows_.times) time = convert_time(time, own, unit);
      }
    } catch (const InputError& error) {
      warnings.push_back(concat("the rows that were dropped don't count as seen: ", error.what()));
      return nullptr;
    }
    for (const auto& [row, time] : basket_times_) rows_.times[row] = time;
    return std::make_shared<const EventLog>(group_by_user(std::move(rows_), unit));
  }

 private:
  EventRows rows_;
  TimeColumn times_;
  Vocabulary basket_ids_;
  std::vector<std::pair<std::size_t, std::int32_t>> baskets_;  // by row
  std::vector<std::pair<std::size_t, std::int64_t>> basket_times_;
};

}  // namespace cdib::detail
