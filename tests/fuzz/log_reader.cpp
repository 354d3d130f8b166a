// Any bytes, under any options, must give either an InputError or a log that holds together.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "cdib/data/split.hpp"
#include "cdib/data/statistics.hpp"
#include "cdib/io/read_events.hpp"
#include "cdib/io/time_text.hpp"
#include "input.hpp"

namespace {

cdib::ReadOptions options_from(unsigned flags, unsigned choices) {
  const auto flag = [&](unsigned bit) { return ((flags >> bit) & 1U) != 0; };
  cdib::ReadOptions options{.skip_bad_rows = flag(0)};
  if (flag(1)) options.user = "2";
  if (flag(2)) options.time = flag(3) ? "none" : "3";
  if (flag(4)) options.where = {{"3", "1"}, {"3", "view"}};
  if (flag(5)) options.min_rating = 3;
  if (flag(6)) options.header = flag(3);
  if (flag(7)) options.time_unit = static_cast<cdib::TimeUnit>(choices / 18 % 5);
  if (choices >= 192) options.item = flag(3) ? "events" : "events.item";
  if (choices >= 224) options.time = "events.time";
  options.quotes = choices % 7 != 6;
  options.format = static_cast<cdib::LogFormat>(choices % 6);
  options.date_order = static_cast<cdib::DateOrder>(choices / 6 % 3);
  return options;
}

void check(const cdib::EventLog& log) {
  require(log.event_count() > 0 && log.offsets.back() == log.event_count() && log.times.size() == log.items.size());
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    require(log.offsets[user] < log.offsets[user + 1] && cdib::detail::is_utf8(log.user_ids[user]));
    require(std::is_sorted(log.times.begin() + log.offsets[user], log.times.begin() + log.offsets[user + 1]));
  }
  for (const std::int32_t item : log.items) {
    require(log.item_ids.find(log.item_ids[item]) == item && cdib::detail::is_utf8(log.item_ids[item]));
  }
  require(!cdib::format_time(cdib::statistics(log).last_time, log.time_unit).empty());
  for (const char* rule : {"ratio", "users", "time"}) {
    const cdib::Split split = cdib::split(log, cdib::split_rule_named(rule));
    for (const auto [user, target] : split.test.warm) require(target > split.log->offsets[user]);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  if (size < 2) return 0;
  try {
    check(cdib::read_events(as_file(bytes + 2, size - 2), options_from(bytes[0], bytes[1])));
  } catch (const cdib::InputError&) {
    return 0;
  }
  return 0;
}
