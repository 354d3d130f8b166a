#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/core/interruption.hpp"
#include "cdib/data/baskets.hpp"
#include "cdib/data/event_log.hpp"
#include "cdib/data/filters.hpp"
#include "cdib/data/targets.hpp"
#include "cdib/io/log/checks.hpp"
#include "cdib/io/log/columns.hpp"
#include "cdib/io/log/delimited.hpp"
#include "cdib/io/log/dropped_reader.hpp"
#include "cdib/io/log/earlier_options.hpp"
#include "cdib/io/log/ids.hpp"
#include "cdib/io/log/json_lines.hpp"
#include "cdib/io/log/layout.hpp"
#include "cdib/io/log/line_reader.hpp"
#include "cdib/io/log/row_filter.hpp"
#include "cdib/io/log/stray_dates.hpp"
#include "cdib/io/log/table_records.hpp"
#include "cdib/io/log/time_column.hpp"
#include "cdib/io/read_options.hpp"

namespace cdib::detail {

/// Streams the files of one log, whatever their formats, into rows of events.
class LogReader {
 public:
  LogReader(const ReadOptions& options, EventRows& rows, ReadReport& report)
      : options_(options),
        rows_(rows),
        report_(report),
        filter_(options),
        times_(rows.times, options.time_unit, options.date_order),
        dropped_(options) {}

  void read(const std::filesystem::path& path) {
    LineReader lines(path);
    ++report_.files;
    if (options_.format == LogFormat::json_lines || (options_.format == LogFormat::automatic && is_json(lines))) {
      JsonRecords records(lines, JsonRecords::Arrays::ignored,
                          options_.item.empty() && options_.earlier ? options_.earlier->item : options_.item);
      const Layout layout{
          .names = records.names(), .width = records.names().size(), .sample = take_sample(lines, records)};
      if (!records.ignored_array().empty() && options_.item.empty() && columns_for(Role::item, layout.names).empty() &&
          !options_.earlier) {
        throw InputError(concat(lines.name(), ": can't tell which column is the item; name it with --item. ",
                                shown(records.ignored_array()), " holds arrays: name it, or a key in it as ",
                                records.ignored_array(), ".KEY, for an event from each element"));
      }
      if (layout.width > 0) read_table(lines, records, layout, "JSON lines");
    } else if (const std::optional<Layout> layout = find_layout(lines, options_)) {
      if (layout->title_lines > 0) {
        add_once(report_.warnings, concat(layout->title_lines, layout->title_lines == 1 ? " line" : " lines",
                                          " above the data in ", lines.name(), " taken as a title"));
      }
      DelimitedRecords records(lines, layout->separator);
      if (layout->sequences) {
        read_sequences(lines, records, *layout);
      } else {
        read_table(
            lines, records, *layout,
            concat("separated by ", layout->separator.name, layout->names.empty() ? ", no header" : ", with a header"));
      }
      if (const std::int64_t line = records.first_line_of_joined_rows(); line > 0) {
        report_.warnings.push_back(lines.place(line) +
                                   ": a quoted field holds lines that look like rows; if its quotes are stray, those "
                                   "rows are lost; see --no-quotes");
      }
    }
    files_.push_back({lines.name(), rows_.times.size()});
  }

  void read(Table& table) {
    TableRecords records(table);
    ++report_.files;
    const Columns columns = choose_columns(records.layout(), table.name());
    table.roles = {columns.user, columns.item, columns.time, columns.type};
    kind_ = {table.name(), columns.time.has_value(), true};
    report_.layouts.push_back(columns.description);
    rows_.reserve(std::min<std::size_t>(table.known_rows(), max_events));

    std::vector<std::size_t> filtered = columns.where;
    filtered.insert(filtered.end(), {columns.user, columns.item, columns.rating.value_or(columns.item)});
    const auto time = [&](Fields& fields, TimeColumn& times) {
      if (const auto typed = columns.day || columns.year ? std::nullopt : table.time(*columns.time))
        return times.read(*typed);
      for (const Column column : {columns.time, columns.day, columns.month, columns.year}) {
        if (column) fields[*column] = table.text(*column);
      }
      return time_in(fields, columns, times);
    };
    for_each_record(records, records, [&](Fields& fields) {
      if (!filter_.keeps_all()) {
        for (const std::size_t column : filtered) fields[column] = table.text(column);
        if (!filter_.passes(fields, columns)) {
          return dropped_.add(
              fields[columns.user], fields[columns.item], columns.basket ? table.text(*columns.basket) : "",
              [&](TimeColumn& times) { return columns.time ? time(fields, times) : std::ssize(rows_.times) - 1; });
        }
      }
      const IdCell user(table, columns.user, "user", rows_.users, columns.advice_on_user);
      const IdCell item(table, columns.item, "item", rows_.items);
      const std::string_view type = columns.type ? table.text(*columns.type) : "";
      const std::string_view basket = columns.basket ? table.text(*columns.basket) : "";
      if (columns.type) check_id(type, "type", rows_.type_ids);
      if (columns.basket) check_id(basket, "basket", basket_ids_.ids);
      rows_.add_time(columns.time ? time(fields, times_) : std::ssize(rows_.times));
      user.push();
      item.push();
      if (columns.type) rows_.add_type(type);
      if (columns.basket) basket_ids_.push(basket);
      if (times_.first_doubt()) place_of_doubt_ = records.place(records.line_number());
    });
  }

  /// Completes the rows and the report, and gives the unit of the times.
  TimeUnit finish(const std::string& name) {
    rows_.flush();
    report_.steps = filter_.steps(rows_, report_.skipped_rows > 0);
    if (rows_.times.empty()) {
      if (report_.steps.front().events > 0) throw_nothing_left(report_.steps, filter_.values_met());
      if (report_.skipped_rows == 0) throw InputError(name + " holds no events");
      throw InputError(concat("every row of ", name, " is bad; the first is ", report_.first_skipped.front()));
    }
    warn_of_damaged_ids(rows_.users.ids, "user", report_.warnings);
    warn_of_damaged_ids(rows_.items.ids, "item", report_.warnings);
    const bool holds_lists = warn_of_lists(rows_.items.ids, report_.warnings);
    if (!holds_lists && rows_.users.ids.size() == std::ssize(rows_.times) && rows_.times.size() > 1) {
      report_.warnings.emplace_back("every user has one event; is the user column the right one?");
    }
    if (rows_.items.ids.size() == std::ssize(rows_.times) && rows_.times.size() >= 10) {
      report_.warnings.emplace_back(
          "every item occurs once; if the item column only numbers the rows, name another with --item");
    }
    const TimeUnit unit = kind_.timed ? times_.finish(place_of_doubt_, report_.warnings) : TimeUnit::order;
    if (options_.basket == "time" && !kind_.timed)
      throw InputError(name + " has no times to make baskets of; name a column of basket ids instead");
    if (kind_.timed) warn_of_overlaps(rows_, files_, report_.warnings);
    basket_ids_.flush();
    if (!options_.keep_stray_dates) handle_stray_dates(unit);
    give_baskets_one_time(rows_, basket_ids_.numbers);
    dropped_.follow_baskets(rows_, basket_ids_);
    return unit;
  }

  /// Those that `finish` has left out, by their former numbers.
  const std::vector<std::size_t>& stray_rows() const { return stray_rows_; }

  /// Adds what the options say of the grouped rows.
  void complete(EventLog& log) {
    if (!options_.basket.empty()) log.baskets = options_.basket != "none";
    log.dropped = dropped_.finish(kind_.timed ? &times_ : nullptr, log.time_unit, report_.warnings);
    warn_of_ties(log, report_.warnings);
    warn_of_twins(log, report_.warnings);
    warn_of_bots(log, report_.warnings);
    log.target_types = options_.target_types;
    for (const std::string& type : log.target_types) {
      if (log.types.empty()) throw InputError("target types need the column of types; name it with --type");
      if (!log.type_ids.find(type))
        throw InputError(concat("no event has the type ", shown(type), "; the types are ", listed_types(log.type_ids)));
    }
  }

 private:
  /// What the files of one log must share, lest a part of it be read differently from the rest.
  struct Kind {
    std::string file{};
    bool timed = false, named = false;
  };

  /// Only dates in the future are surely wrong, and are left out.
  void handle_stray_dates(TimeUnit unit) {
    const std::optional<std::int64_t> end = end_before_stray_dates(rows_.times, unit);
    if (!end) return;
    const auto late = std::ranges::count_if(rows_.times, [&](std::int64_t time) { return time > *end; });
    for (std::size_t row = 0; row < rows_.times.size(); ++row) {
      if (rows_.times[row] > *end && is_in_the_future(rows_.times[row], unit)) stray_rows_.push_back(row);
    }
    const std::size_t row = std::ranges::max_element(rows_.times) - rows_.times.begin();
    const auto more = (stray_rows_.empty() ? late : std::ssize(stray_rows_)) - 1;
    const std::string those = more > 0 ? concat("it and ", more, " more") : "it";
    report_.warnings.push_back(concat(
        row == latest_row_ ? latest_place_ + ": " : "",  // not if the order of day and month has turned since
        "the event of user ", shown(rows_.users.ids[rows_.users.numbers[row]]), " on item ",
        shown(rows_.items.ids[rows_.items.numbers[row]]), " is dated ", format_time(rows_.times[row], unit),
        ", though the log otherwise ends at ", format_time(*end, unit),
        stray_rows_.empty()
            ? concat("; if that is wrong, remove ", those, ", or a model will take that date for the present")
            : concat(", so ", those, more > 0 ? " are" : " is", " left out (--keep-stray-dates keeps such rows)")));
    if (stray_rows_.empty()) return;
    if (const auto kept = late - std::ssize(stray_rows_); kept > 0)
      report_.warnings.push_back(concat("events that are also late but in the past, and so are kept: ", kept));
    erase_rows(rows_, stray_rows_);
    erase_rows(basket_ids_.numbers, stray_rows_);
    report_.steps.push_back({"without stray dates", rows_.users.ids.size(), rows_.items.ids.size(),
                             static_cast<std::int32_t>(rows_.times.size())});
  }

  Columns choose_columns(const Layout& layout, const std::string& file) {
    const bool is_first = kind_.file.empty();
    if (is_first && options_.earlier) {
      adopt_earlier(options_, layout, report_.layouts);
      filter_ = RowFilter(options_);
      times_.assume(options_.time_unit, options_.date_order);
      dropped_.assume(options_);
    }
    Columns columns = ColumnChooser(layout, options_, file).choose(report_.warnings);
    if (is_first) report_.applied = as_applied(options_, layout.names, columns);
    return columns;
  }

  void begin_file(LineReader& lines, const Layout& layout, bool timed, const std::string& description) {
    const Kind kind{lines.name(), timed, !layout.names.empty()};
    if (kind_.file.empty()) kind_ = kind;
    if (kind.timed != kind_.timed || kind.named != kind_.named) {
      throw InputError(concat(kind_.file, " and ", kind.file, " can't be one log: only one of them has ",
                              kind.timed != kind_.timed ? "times" : "a header"));
    }
    add_once(report_.layouts, description);
    lines.stream(layout.first_line);
  }

  /// Ids from columns of different names may be of different kinds, such as customers and visits.
  void compare_with_first_file(const std::string& name, std::string& first, std::string_view role,
                               const std::string& file) {
    if (first.empty()) first = name;
    if (plain_name(name) == plain_name(first)) return;
    report_.warnings.push_back(
        concat("the ", role, " is ", shown(name), " in ", file, " but ", shown(first), " in ", kind_.file));
  }

  template <class Lines, class Records, class Use>
  void for_each_record(const Lines& lines, Records& records, Use use) {
    std::optional<std::int64_t> latest_line;
    for (Fields fields;;) {
      // A record may hold many events, or none.
      if (const std::size_t work = records_read_++ + rows_.times.size(); work >= work_at_last_look_ + (1 << 17)) {
        work_at_last_look_ = work;
        interruption_point({"rows read", static_cast<std::int64_t>(records_read_)});
      }
      try {
        if (!records.next(fields)) break;
        const std::size_t row = rows_.times.size();
        use(fields);
        if (rows_.times.size() == row || (row > 0 && rows_.times[row] <= rows_.times[latest_row_])) continue;
        latest_row_ = row;
        latest_line = records.line_number();
      } catch (const BadRow& fault) {
        const auto message = [&] { return concat(lines.place(records.line_number()), ": ", fault.what()); };
        if (!options_.skip_bad_rows) throw InputError(message() + " (--skip-bad-rows skips and counts such rows)");
        if (++report_.skipped_rows <= 5) report_.first_skipped.push_back(message());
      }
    }
    if (latest_line) latest_place_ = lines.place(*latest_line);
  }

  template <class Records>
  void read_table(LineReader& lines, Records& records, const Layout& layout, const std::string& format) {
    const Columns columns = choose_columns(layout, lines.name());
    begin_file(lines, layout, columns.time.has_value(), format + ": " + columns.description);
    if (!layout.names.empty()) {
      compare_with_first_file(layout.names[columns.user], user_name_, "user", lines.name());
      compare_with_first_file(layout.names[columns.item], item_name_, "item", lines.name());
    }
    for_each_record(lines, records, [&](Fields& fields) {
      if (fields.size() != layout.width) fit(fields, layout);
      const std::string_view user = fields[columns.user], item = fields[columns.item];
      // Files that were joined end to end repeat their header.
      if (!layout.names.empty() && user == layout.names[columns.user] && item == layout.names[columns.item]) return;
      if (!filter_.passes(fields, columns)) {
        // In file order, it is earlier than the next row that is kept, and no earlier than the last.
        return dropped_.add(user, item, columns.basket ? fields[*columns.basket] : std::string_view(),
                            [&](TimeColumn& times) {
                              return columns.time ? time_in(fields, columns, times) : std::ssize(rows_.times) - 1;
                            });
      }
      check_id(user, "user", rows_.users.ids, columns.advice_on_user);
      check_id(item, "item", rows_.items.ids);
      if (columns.type) check_id(fields[*columns.type], "type", rows_.type_ids);
      if (columns.basket) check_id(fields[*columns.basket], "basket", basket_ids_.ids);
      rows_.add(user, item, columns.time ? time_in(fields, columns, times_) : std::ssize(rows_.times));
      if (columns.type) rows_.add_type(fields[*columns.type]);
      if (columns.basket) basket_ids_.push(fields[*columns.basket]);
      if (times_.first_doubt()) place_of_doubt_ = lines.place(records.line_number());
    });
  }

  /// Empty fields at the end may come or go. Anything else may have shifted the columns.
  static void fit(Fields& fields, const Layout& layout) {
    const auto is_blank_column = [&](std::size_t column) {
      if (column >= layout.width) return fields[column].empty();
      const auto& records = layout.sample.records;
      return !layout.names.empty() || std::all_of(records.begin(), records.end(), [&](const Sample::Record& record) {
        return column >= record.fields.size() || record.fields[column].empty();
      });
    };
    for (auto column = std::min(fields.size(), layout.width); column < std::max(fields.size(), layout.width);
         ++column) {
      if (is_blank_column(column)) continue;
      throw BadRow(concat("expected ", layout.width, " fields but found ", fields.size(),
                          layout.names.empty() ? "; for a user's items on one line, pass --format sequences" : ""));
    }
    fields.resize(layout.width);
  }

  static std::int64_t time_in(const Fields& fields, const Columns& columns, TimeColumn& times) {
    const std::string_view time = fields[columns.time.value()];
    if (columns.year)
      return times.read(
          std::string(fields[*columns.year]).append("-").append(fields[*columns.month]).append("-").append(time));
    return columns.day ? times.read(std::string(fields[*columns.day]).append(" ").append(time)) : times.read(time);
  }

  void read_sequences(LineReader& lines, DelimitedRecords& records, const Layout& layout) {
    if (!options_.where.empty() || !options_.inequalities.empty() || options_.min_rating || !options_.user.empty() ||
        !options_.item.empty() || !options_.type.empty() || has_basket_column(options_) ||
        !(options_.time.empty() || options_.time == "none")) {
      throw InputError(lines.name() + " holds a sequence a line, so it has no columns to choose or to filter by");
    }
    begin_file(lines, layout, false, "a sequence a line: a user, then items; no times, so file order is time order");
    for_each_record(lines, records, [&](Fields& fields) {
      while (fields.back().empty()) fields.pop_back();
      if (fields.size() == 1) throw BadRow(concat("expected a user and then items, but found only ", shown(fields[0])));
      check_id(fields[0], "user", rows_.users.ids);
      for (std::size_t i = 1; i < fields.size(); ++i) check_id(fields[i], "item", rows_.items.ids);
      for (std::size_t i = 1; i < fields.size(); ++i) rows_.add(fields[0], fields[i], std::ssize(rows_.times));
    });
  }

  ReadOptions options_;
  EventRows& rows_;
  ReadReport& report_;
  RowFilter filter_;
  TimeColumn times_;
  DroppedReader dropped_;
  IdColumn basket_ids_;
  Kind kind_;
  std::vector<FileRows> files_;
  std::string user_name_, item_name_;  ///< In the first file.
  std::string place_of_doubt_, latest_place_;
  std::size_t records_read_ = 0, work_at_last_look_ = 0, latest_row_ = 0;
  std::vector<std::size_t> stray_rows_;
};

}  // namespace cdib::detail
