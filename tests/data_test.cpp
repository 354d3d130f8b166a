#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "cdib/data/sessions.hpp"
#include "cdib/data/split.hpp"
#include "cdib/data/statistics.hpp"
#include "cdib/data/synthetic_shop.hpp"
#include "cdib/io/split_json.hpp"
#include "support/files.hpp"

namespace cdib {
namespace {

using doctest::Contains;
using Strings = std::vector<std::string>;

struct Row {
  std::string user, item;
  std::int64_t time;

  bool operator==(const Row&) const = default;
};
using Rows = std::vector<Row>;

EventLog log_of(const Rows& rows) {
  Strings users, items;
  std::vector<std::int64_t> times;
  for (const Row& row : rows) {
    users.push_back(row.user);
    items.push_back(row.item);
    times.push_back(row.time);
  }
  return events_from_columns(users, items, times);
}

/// A user for each word and an item for each letter, at times that rise through the whole text.
EventLog log_of(const Strings& users) {
  Rows rows;
  for (std::size_t user = 0; user < users.size(); ++user) {
    for (const char item : users[user]) rows.push_back({std::to_string(user), {item}, std::ssize(rows)});
  }
  return log_of(rows);
}

/// Few users, items and times, so that repeats, ties and rare items all occur.
Rows random_rows(unsigned seed) {
  std::mt19937 random(seed);
  Rows rows(40 + random() % 160);
  for (Row& row : rows) {
    row = {std::to_string(random() % (1 + random() % 25)), std::to_string(random() % (1 + random() % 30)),
           static_cast<std::int64_t>(random() % 40)};
  }
  return rows;
}

Rows by_user_and_time(Rows rows) {
  std::stable_sort(rows.begin(), rows.end(),
                   [](const Row& a, const Row& b) { return std::tie(a.user, a.time) < std::tie(b.user, b.time); });
  return rows;
}

/// Users by id, and each one's events exactly as the log has them.
Rows rows_of(const EventLog& log) {
  Rows rows;
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = log.offsets[user]; e < log.offsets[user + 1]; ++e) {
      rows.push_back({std::string(log.user_ids[user]), std::string(log.item_ids[log.items[e]]), log.times[e]});
    }
  }
  std::stable_sort(rows.begin(), rows.end(), [](const Row& a, const Row& b) { return a.user < b.user; });
  return rows;
}

Rows filtered_plainly(Rows rows, const Filters& filters) {
  rows = by_user_and_time(rows);
  const auto count = [](const Rows& among, std::string Row::*id, const Row& row) {
    return std::count_if(among.begin(), among.end(), [&](const Row& other) { return other.*id == row.*id; });
  };
  std::set<std::pair<std::string, std::string>> seen;
  Rows before;
  for (const Row& row : rows) {
    if (seen.emplace(row.user, row.item).second || !filters.drop_repeats) before.push_back(row);
  }
  rows = before;
  std::erase_if(rows, [&](const Row& row) { return count(before, &Row::user, row) > filters.max_user_events; });
  do {
    before = rows;
    std::erase_if(rows, [&](const Row& row) {
      return count(before, &Row::user, row) < filters.min_user_events ||
             count(before, &Row::item, row) < filters.min_item_events;
    });
  } while (rows != before);
  return rows;
}

/// Each warm case as "history>target".
Strings spelled(const Cases& cases) {
  Strings result;
  for (const auto [user, target] : cases.warm) {
    std::string& text = result.emplace_back();
    for (std::int32_t e = cases.log->offsets[user]; e <= target; ++e) {
      text.append(e == target ? ">" : "").append(cases.log->item_ids[cases.log->items[e]]);
    }
  }
  return result;
}

TEST_CASE("a vocabulary numbers ids as a map would, through many growths") {
  Vocabulary ids;
  CHECK_FALSE(ids.find("0"));
  std::map<std::string, std::int32_t> expected;
  std::mt19937 random(1);
  for (int i = 0; i < 5000; ++i) {
    const std::string id = std::string(random() % 3, '0') + std::to_string(random() % 1000);
    REQUIRE(ids.add(id) == expected.emplace(id, static_cast<std::int32_t>(expected.size())).first->second);
  }
  for (const auto& [id, number] : expected) REQUIRE((ids.find(id) == number && ids[number] == id));
  CHECK_FALSE(ids.find("absent"));

  Vocabulary one, other;
  for (const char* id : {"ab", "c"}) one.add(id);
  for (const char* id : {"a", "bc"}) other.add(id);
  CHECK(one != other);
}

TEST_CASE("times convert between units, rounding down and refusing overflow") {
  CHECK(detail::convert_time(2, TimeUnit::seconds, time_unit_named("us")) == 2'000'000);
  CHECK(detail::convert_time(1999, TimeUnit::milliseconds, TimeUnit::seconds) == 1);
  CHECK(detail::convert_time(-1, TimeUnit::milliseconds, TimeUnit::seconds) == -1);
  CHECK_THROWS_AS(detail::convert_time(10'000'000'000, TimeUnit::seconds, TimeUnit::nanoseconds), InputError);
  CHECK_THROWS_AS(detail::convert_time(1, TimeUnit::order, TimeUnit::seconds), InputError);
  CHECK_THROWS_WITH(time_unit_named("days"), Contains("'days'"));
}

TEST_CASE("events are ordered by time and then by row") {
  for (unsigned seed = 0; seed < 50; ++seed) {
    REQUIRE(rows_of(log_of(random_rows(seed))) == by_user_and_time(random_rows(seed)));
  }
  const EventLog log = log_of(Rows{{"u", "later", 1'700'000'002}, {"u", "earlier", 1'700'000'001}});
  CHECK(log.item_ids[log.items[0]] == "earlier");
}

TEST_CASE("columns may hold integers, and without times give an order") {
  const std::vector<int> users{7, 8, 7};
  const std::vector<std::string_view> items{"0", "b", "c"};
  const EventLog log = events_from_columns(std::span(users), std::span(items));
  CHECK(log.time_unit == TimeUnit::order);
  CHECK(rows_of(log) == Rows{{"7", "0", 0}, {"7", "c", 2}, {"8", "b", 1}});
  CHECK_THROWS_WITH(events_from_columns(users, Strings{"a"}), Contains("3 users, 1 items"));
  CHECK_THROWS_WITH(events_from_columns(users, Strings{"a", "", "c"}), Contains("row 1"));
}

TEST_CASE("the fingerprint changes with any id, time or order") {
  const std::vector<Rows> logs{{{"u", "a", 1}, {"u", "b", 1}}, {{"u", "b", 1}, {"u", "a", 1}},
                               {{"u", "a", 1}, {"u", "b", 2}}, {{"u", "a", 1}, {"u", "c", 1}},
                               {{"v", "a", 1}, {"v", "b", 1}}, {{"u", "a", 1}, {"v", "b", 1}}};
  std::set<std::string> prints;
  for (const Rows& rows : logs) prints.insert(fingerprint(log_of(rows)));
  CHECK(prints.size() == logs.size());
  CHECK(prints.contains(fingerprint(log_of(Rows{{"u", "b", 2}, {"u", "a", 1}}))));
}

TEST_CASE("filters agree with their plain definition") {
  int left_some = 0, left_none = 0;
  for (int seed = 0; seed < 120; ++seed) {
    CAPTURE(seed);
    const Rows rows = random_rows(seed);
    const Filters filters{seed % 5, seed % 7, 8 + seed % 23, seed % 2 == 0};
    const Rows expected = filtered_plainly(rows, filters);
    if (expected.empty()) {
      ++left_none;
      REQUIRE_THROWS_AS(filter(log_of(rows), filters), InputError);
      continue;
    }
    ++left_some;
    const auto [log, steps] = filter(log_of(rows), filters);
    REQUIRE(rows_of(log) == expected);
    REQUIRE(steps.back() == FilterStep{steps.back().name, log.user_count(), log.item_count(), log.event_count()});
  }
  CHECK(std::min(left_some, left_none) > 10);
}

TEST_CASE("filters that leave nothing give the counts after each step") {
  const auto filter_all = [] { filter(log_of(Strings{"aab", "c"}), {.min_user_events = 3, .drop_repeats = true}); };
  CHECK(test::error_of<InputError>(filter_all) ==
        "no events are left after filtering\n"
        "  all events: 2 users, 3 items, 4 events\n"
        "  without repeats: 2 users, 3 items, 3 events\n"
        "  at least 3 events a user: 0 users, 0 items, 0 events");
}

TEST_CASE("per-user splits serve the test first, then validation, and always leave training a case") {
  for (const SplitRule& rule : {SplitRule(PerUserRatio{}), SplitRule(LeaveOneOut{})}) {
    const Split data = split(log_of(Strings{"a", "ab", "abc", "abcd"}), rule);
    CHECK(data.train_targets() == 3);
    CHECK(spelled(data.valid) == Strings{"ab>c"});
    CHECK(spelled(data.test) == Strings{"ab>c", "abc>d"});
  }
  const EventLog long_user = log_of(Strings{std::string(30, 'a')});
  const Split data = split(long_user, PerUserRatio{.valid = 0.1, .test = 0.2});
  CHECK(data.valid.warm == std::vector<Case>{{0, 23}, {0, 24}});
  CHECK(data.test.warm.size() == 5);
  CHECK(data.test.protocol == "test cases of a per-user 7:1:2 split");
  CHECK(split(long_user, NoSplit{}).train_targets() == 29);
  CHECK_THROWS_WITH(split(long_user, PerUserRatio{.valid = 0.5, .test = 0.5}), Contains("less than 1"));
}

TEST_CASE("held-out users are the latest, train on nothing and are scored on their last event") {
  const Split data = split(log_of(Strings{"ab", "abc", "bca", "cab", "c"}), HeldOutUsers{.valid = 0.2, .test = 0.4});
  CHECK(data.train_targets() == 3);
  CHECK(spelled(data.valid) == Strings{"bc>a"});
  CHECK(spelled(data.test) == Strings{"ca>b"});
  CHECK(data.test.cold == std::vector<ColdCase>{{11, 2}});
}

TEST_CASE("users drawn at random depend on the seed, and not on the time") {
  const EventLog log = synthetic_shop({.users = 200});
  const auto tested = [&](std::optional<std::int64_t> seed) {
    return split(log, HeldOutUsers{0.2, 0.6, seed}).test.warm;
  };
  CHECK(tested(1).size() == 120);
  CHECK(tested(1) == tested(1));
  CHECK(tested(1) != tested(2));
  CHECK(tested(1) != tested({}));
}

TEST_CASE("a split by time learns nothing from the future and loses no case") {
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    const Rows rows = by_user_and_time(random_rows(seed));
    const Filters filters{.min_user_events = 2, .min_item_events = 2, .max_user_events = 1000};
    const Split data = split(log_of(rows), AtTime{}, filters);
    const std::int64_t valid_from = *std::get<AtTime>(data.rule).valid_from;
    const std::int64_t test_from = *std::get<AtTime>(data.rule).test_from;

    Rows past = rows;
    std::erase_if(past, [&](const Row& row) { return row.time >= valid_from; });
    const auto tied = std::count_if(rows.begin(), rows.end(), [&](const Row& row) { return row.time == valid_from; });
    REQUIRE(past.size() <= rows.size() * 7 / 10);
    REQUIRE(past.size() + tied > rows.size() * 7 / 10);

    past = filtered_plainly(past, filters);
    std::set<std::string> catalogue, known_users;
    for (const Row& row : past) {
      catalogue.insert(row.item);
      known_users.insert(row.user);
    }
    REQUIRE(data.log->item_count() == std::ssize(catalogue));
    REQUIRE(data.train_targets() == std::ssize(past) - std::ssize(known_users));

    std::map<std::pair<bool, std::string>, int> expected, found;
    std::set<std::string> met;
    for (const Row& row : rows) {
      if (row.time < valid_from || !met.insert(detail::concat(row.user, ' ', row.item, ' ', row.time)).second) continue;
      const char* kind = !catalogue.contains(row.item) ? "new" : known_users.insert(row.user).second ? "first" : "warm";
      ++expected[{row.time >= test_from, kind}];
    }
    for (const Cases* cases : {&data.valid, &data.test}) {
      for (const ColdCase& cold : cases->cold) ++found[{cases == &data.test, cold.item < 0 ? "new" : "first"}];
      for (const Case& warm : cases->warm) ++found[{data.log->times[warm.target] >= test_from, "warm"}];
    }
    REQUIRE(found == expected);
  }
}

TEST_CASE("a split by time takes one given time, and refuses what can't work") {
  const EventLog log = log_of(Strings{std::string(100, 'a')});
  CHECK(std::get<AtTime>(split(log, AtTime{.test_from = 30}).rule).valid_from == 28);
  CHECK(std::get<AtTime>(split(log, AtTime{.valid_from = 40}).rule).test_from == 50);
  CHECK(split(log, AtTime{.test = 0}).test.warm.empty());
  CHECK_THROWS_WITH(split(log, AtTime{.valid_from = 9, .test_from = 5}), Contains("after the test"));
  CHECK_THROWS_WITH(split(log, AtTime{.valid_from = 0}), Contains("nothing to train on"));
  CHECK_THROWS_WITH(split(log, AtTime{.test_from = 1000}), Contains("nothing to test on"));
  CHECK(split(log, split(log, AtTime{.test = 0}).rule).test.warm.empty());
  CHECK_THROWS_WITH(split(events_from_columns(Strings{"u"}, Strings{"a"}), AtTime{}), Contains("only an order"));
}

TEST_CASE("a given split follows its events through the filters") {
  const Part train = Part::train, valid = Part::valid, held = Part::test;
  const EventLog log = log_of(Strings{"axbab", "bab"});
  const Split data =
      split(log, GivenSplit{{train, train, train, valid, held, held, held, held}}, {.min_item_events = 2});
  CHECK(data.train_targets() == 1);
  CHECK(spelled(data.valid) == Strings{"ab>a"});
  CHECK(spelled(data.test) == Strings{"aba>b", "ba>b"});
  CHECK(data.fingerprint == fingerprint(log));
  CHECK_THROWS_WITH(split(log, GivenSplit{}), Contains("the log has 8"));
  CHECK_THROWS_WITH(split(log, GivenSplit{{held, train, train, train, train, held, held, held}}),
                    Contains("goes back"));
}

TEST_CASE("cases move to another catalogue, where some turn cold") {
  const Cases cases = cases_since(log_of(Strings{"axbx", "xa", "b"}), 2);
  CHECK(spelled(cases) == Strings{"ax>b", "axb>x", "x>a"});
  Vocabulary catalogue;
  for (const char* id : {"b", "unused", "a"}) catalogue.add(id);
  const Cases moved = detail::translate(cases, catalogue);
  CHECK(moved.log->item_ids == catalogue);
  CHECK(spelled(moved) == Strings{"a>b"});
  CHECK(moved.cold == std::vector<ColdCase>{{4, -1}, {6, 0}, {3, -1}, {5, 2}});
}

TEST_CASE("rules and filters survive JSON, and damaged ones are refused") {
  for (const SplitRule& rule :
       std::vector<SplitRule>{PerUserRatio{0.2, 0.3}, LeaveOneOut{}, HeldOutUsers{0.05, 0.15, 7},
                              AtTime{0.1, 0.2, -5, INT64_MAX}, NoSplit{}, GivenSplit{}}) {
    CHECK(detail::split_rule_from_json(nlohmann::json::parse(detail::to_json(rule).dump())) == rule);
  }
  const Filters filters{2, 3, 4, true};
  nlohmann::json json = detail::to_json(filters);
  CHECK(detail::filters_from_json(json) == filters);
  json["min_user_events"] = std::int64_t{1} << 40;
  CHECK_THROWS_AS(detail::filters_from_json(json), InputError);
  CHECK_THROWS_AS(detail::split_rule_from_json(json), InputError);
}

TEST_CASE("statistics show a bot") {
  const LogStatistics facts = statistics(log_of(Strings{"a", "ab", "aaaaaaaaba"}));
  CHECK(facts.last_time == 12);
  CHECK(facts.one_event_users == 1);
  CHECK(facts.median_user_events == 2);
  CHECK(facts.largest_user == "2");
  CHECK(facts.largest_user_share == doctest::Approx(0.9));
  CHECK(facts.repeat_share == doctest::Approx(8.0 / 13));
}

TEST_CASE("sessions end exactly where a user was idle for longer than the gap") {
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    EventLog log = synthetic_shop({.users = 20, .seed = seed});
    log.time_unit = TimeUnit::milliseconds;
    const std::int64_t gap = log.times[1] - log.times[0];  // so that one gap is on the edge
    const EventLog sessions = sessions_of(log, static_cast<double>(gap) / 1000 + 1e-6);
    CHECK((sessions.items == log.items && sessions.times == log.times));

    Strings expected, found;
    for (std::int32_t user = 0; user < log.user_count(); ++user) {
      for (std::int32_t e = log.offsets[user], start = e; e < log.offsets[user + 1]; ++e) {
        if (e > start && log.times[e] - log.times[e - 1] > gap) start = e;
        expected.push_back(detail::concat(log.user_ids[user], '@', log.times[start]));
      }
    }
    for (std::int32_t s = 0; s < sessions.user_count(); ++s)
      found.insert(found.end(), sessions.offsets[s + 1] - sessions.offsets[s], std::string(sessions.user_ids[s]));
    CHECK(found == expected);
  }
  CHECK_THROWS_WITH(sessions_of({}, 60), Contains("only an order"));
  CHECK_THROWS_WITH(sessions_of(synthetic_shop({.users = 2}), 0), Contains("must be positive"));
}

TEST_CASE("the synthetic shop's new items sell only from their launch on, and soon fade") {
  const EventLog log = synthetic_shop({.users = 300, .new_items = 61});  // one every six days
  int of_new_items = 0;
  for (std::int32_t e = 0; e < log.event_count(); ++e) {
    const std::string_view id = log.item_ids[log.items[e]];
    of_new_items += id.find("-new-") != std::string::npos ? 1 : 0;
    const std::int64_t day = (log.times[e] - 1'704'067'200) / 86'400;
    if (id == "skis-new-3") CHECK((day >= 32 * 6 && day < 40 * 6));
  }
  CHECK(log.item_ids.find("skis-new-3"));
  CHECK(of_new_items > log.event_count() / 20);
  CHECK_THROWS_AS(synthetic_shop({.new_items = -1}), InputError);
}

TEST_CASE("in a shop with causes, each fashion has a few ordinary items for half a month") {
  const ShopSettings settings{.users = 1000, .items = 200, .fashion_items = 4};
  const EventLog log = synthetic_shop(settings);
  const std::vector<bool> is_fashion = caused_by_fashion(settings);
  REQUIRE(std::ssize(is_fashion) == log.event_count());
  std::map<std::int32_t, std::int64_t> period_of;
  std::map<std::int64_t, int> items_in;
  int fashions = 0, tastes_for_them = 0;
  for (std::int32_t e = 0; e < log.event_count(); ++e) {
    if (!is_fashion[e]) continue;
    ++fashions;
    const std::int64_t period = (log.times[e] - 1'704'067'200) / (366 * 86'400 / 24);
    const auto [known, is_new] = period_of.emplace(log.items[e], period);
    REQUIRE(known->second == period);
    REQUIRE((items_in[period] += is_new ? 1 : 0) <= 4);
  }
  for (std::int32_t e = 0; e < log.event_count(); ++e)
    tastes_for_them += !is_fashion[e] && period_of.contains(log.items[e]) ? 1 : 0;
  CHECK((fashions > log.event_count() / 4 && fashions < log.event_count() / 2));
  CHECK(tastes_for_them > log.event_count() / 5);
  CHECK_THROWS_AS(synthetic_shop({.fashion_items = 401}), InputError);
}

TEST_CASE("the synthetic shop is the same everywhere, and has seasons and sequels") {
  const EventLog log = synthetic_shop();
  CHECK(fingerprint(log) == "edc0999a4e84d1b7");
  CHECK(fingerprint(synthetic_shop({.users = 9, .seed = 2})) != fingerprint(synthetic_shop({.users = 9})));
  CHECK(synthetic_shop({.users = 3, .items = 16, .mean_events = 100}).user_count() == 3);
  CHECK_THROWS_AS(synthetic_shop({.items = 3}), InputError);

  std::vector<std::map<std::int32_t, int>> followers(log.item_count());
  std::map<std::int64_t, double> skis, sales;
  for (std::int32_t e = 1; e < log.event_count(); ++e) {
    ++followers[log.items[e - 1]][log.items[e]];
    const std::int64_t quarter = (log.times[e] - 1'704'067'200) / (366 * 86'400 / 4);
    ++sales[quarter];
    if (log.item_ids[log.items[e]] == "skis-01") ++skis[quarter];
  }
  int after_the_usual_item = 0;
  for (const auto& counts : followers) {
    int most = 0;
    for (const auto& [item, count] : counts) most = std::max(most, count);
    after_the_usual_item += most;
  }
  CHECK(after_the_usual_item > log.event_count() / 5);
  CHECK(skis[0] / sales[0] > 5 * skis[2] / sales[2]);
}

}  // namespace
}  // namespace cdib
