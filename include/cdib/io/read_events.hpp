#pragma once

#include <filesystem>
#include <optional>
#include <utility>
#include <vector>

#include "cdib/core/compiled.hpp"
#include "cdib/data/event_log.hpp"
#include "cdib/data/split_rule.hpp"
#include "cdib/io/read_options.hpp"
#include "cdib/io/table.hpp"

#if CDIB_DEFINES_ENGINE
#include "cdib/io/log/folder.hpp"
#include "cdib/io/log/log_reader.hpp"
#endif

namespace cdib {

struct Reading {
  EventLog log{};
  std::optional<GivenSplit> given{};  ///< For a folder with train, valid and test files: the rule for `split`.
  ReadReport report{};
};

/// Reads a file, a folder or an archive that is one log, or standard input ("-"), and says how.
CDIB_ENGINE Reading read_log(const std::filesystem::path& path, const ReadOptions& options = {});

namespace detail {
CDIB_ENGINE Reading read_log_from(Table& table, const ReadOptions& options);
}

#if CDIB_DEFINES_ENGINE

CDIB_ENGINE Reading detail::read_log_from(Table& table, const ReadOptions& options) {
  Reading reading;
  EventRows rows;
  LogReader reader(options, rows, reading.report);
  reader.read(table);
  const TimeUnit unit = reader.finish(table.name());
  reading.log = group_by_user(std::move(rows), unit);
  reader.complete(reading.log);
  return reading;
}

CDIB_ENGINE Reading read_log(const std::filesystem::path& path, const ReadOptions& options) {
  Reading reading;
  const std::vector<detail::LogFile> files = detail::files_in(path, reading.report.warnings);
  detail::EventRows rows;
  std::vector<Part> parts;
  detail::LogReader reader(options, rows, reading.report);
  try {
    for (const detail::LogFile& file : files) {
      reader.read(file.path);
      if (file.part) parts.resize(rows.times.size(), *file.part);
    }
  } catch (const InputError& error) {
    throw InputError(error.what() + detail::advice_on_tables(files));
  }
  const TimeUnit unit = reader.finish(path == "-" ? "standard input" : path.string());
  detail::erase_rows(parts, reader.stray_rows());
  if (!parts.empty()) reading.given = detail::parts_by_user(rows, parts, unit, path.string());
  reading.log = detail::group_by_user(std::move(rows), unit);
  reader.complete(reading.log);
  if (reading.given) detail::refuse_repeated_histories(reading.log, *reading.given, path.string());
  return reading;
}

#endif

/// The same, for a caller who wants only the events.
inline EventLog read_events(const std::filesystem::path& path, const ReadOptions& options = {}) {
  return read_log(path, options).log;
}

}  // namespace cdib
