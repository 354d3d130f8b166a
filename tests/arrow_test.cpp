#include "cdib/arrow.hpp"

#include <doctest/doctest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/models.hpp"

// tests/python checks these streams against pandas, Polars and PyArrow. Here the sanitizers see them too.
namespace cdib::test {
namespace {

/// A batch for each user, with the times as milliseconds.
ArrowArrayStream arrow_stream_of(const EventLog& log) {
  return detail::arrow::StreamWriter::stream({{"item", "U"}, {"user", "U"}, {"when", "tsm:UTC"}},
                                             [&log, user = 0](std::vector<detail::arrow::Column>& columns) mutable {
                                               if (user == log.user_count()) return false;
                                               for (std::int32_t e = log.offsets[user]; e < log.offsets[user + 1];
                                                    ++e) {
                                                 columns[0].add_text(log.item_ids[log.items[e]]);
                                                 columns[1].add_text(log.user_ids[user]);
                                                 columns[2].add_number(1000 * log.times[e]);
                                               }
                                               ++user;
                                               return true;
                                             });
}

TEST_CASE("a log goes through an Arrow stream unchanged, and recommendations come back as one") {
  const EventLog log = synthetic_shop({.users = 40, .items = 53, .mean_events = 9});
  ArrowArrayStream events = arrow_stream_of(log);
  CHECK(fingerprint(read_arrow_log(events, {.time = "when"}).log) == fingerprint(log));
  CHECK(error_of<InputError>([&] { read_arrow_log(events); }) == "the frame has been read already");

  const Trained model = fit<Popularity>(split(log, NoSplit{}));
  ArrowArrayStream hits = recommend_to_arrow(model, log, {.k = 3});
  const EventLog found = read_arrow_log(hits, {.time = "rank", .time_unit = TimeUnit::order}).log;
  REQUIRE(found.user_ids == log.user_ids);
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    std::int32_t row = found.offsets[user];
    for (const Hit& hit :
         model.recommend(detail::history_of(log, user, log.offsets[user + 1], log.time_unit), {.k = 3}))
      CHECK(found.item_ids[found.items[row++]] == hit.id);
    CHECK(row == found.offsets[user + 1]);
  }

  ArrowArrayStream refused = recommend_to_arrow(model, log, {.k = -1}), repeated = arrow_stream_of(log);
  CHECK(error_of<InputError>([&] { read_arrow_log(refused); }).ends_with("can't be negative"));
  CHECK(error_of<InputError>([&] { read_arrow_items(repeated); }).ends_with("has a row already"));
}

}  // namespace
}  // namespace cdib::test
