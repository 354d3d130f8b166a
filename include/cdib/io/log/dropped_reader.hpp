#pragma once

#include <algorithm>
#include <cstdint>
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

  /// `time(column)` reads the row's time.
  template <class Time>
  void add(std::string_view user, std::string_view item, const Time& time) {
    if (is_missing(user) || is_missing(item) || std::max(user.size(), item.size()) > max_id_bytes) return;
    try {
      rows_.add(user, item, time(times_));
    } catch (const BadRow&) {
      return;  // without a time, it is earlier than no case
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
    return std::make_shared<const EventLog>(group_by_user(std::move(rows_), unit));
  }

 private:
  EventRows rows_;
  TimeColumn times_;
};

}  // namespace cdib::detail
