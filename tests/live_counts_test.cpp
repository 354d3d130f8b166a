#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/live/log_stream.hpp"
#include "support/live.hpp"

namespace cdib::test {
namespace {

constexpr std::int64_t live_day = 86'400;

double live_count(const live::State& state, const std::string& id) {
  return state.counts.count(state.counts.slot_of(id));
}

TEST_CASE("counts and their leaders equal the definition on every scale, with late events and narrow rules too") {
  live::State state{live::EventCounts(30, TimeUnit::seconds)};
  const EventStream stream = random_stream(3000, 600);
  for (std::size_t e = 0; e < stream.size(); ++e) count_event(state, stream[e ^ 5U]);
  const live::EventCounts& counts = state.counts;
  const std::int64_t now = stream[stream.size() - 1].time;
  REQUIRE(counts.now == now);

  for (int scale = 0; scale < live::ItemCounts::scales; ++scale) {
    std::vector<double> expected(counts.ids.size());
    for (std::size_t e = 0; e < stream.size(); ++e) {
      const double days = static_cast<double>(now - stream[e].time) / live_day;
      expected[counts.slot_of(stream[e].item)] += std::exp2(-days / 30 / live::ItemCounts::half_lives[scale]);
    }
    for (const int one_in : {1, 25}) {
      const auto top = counts.items.top(scale, 16, [&](std::int32_t slot) { return slot % one_in == 0; });
      std::vector<double> eligible;
      for (std::size_t slot = 0; slot < expected.size(); slot += one_in) eligible.push_back(expected[slot]);
      std::sort(eligible.rbegin(), eligible.rend());
      REQUIRE(top.size() == 16);
      for (std::size_t i = 0; i < top.size(); ++i) {
        const live::ItemCounts::Item& item = counts.items.items()[top[i].item];
        CHECK(expected[top[i].item] == eligible[i]);
        CHECK(counts.items.count(item, scale, now) / eligible[i] == doctest::Approx(1));
        CHECK(counts.items.counts(item, now)[scale] == doctest::Approx(eligible[i]).epsilon(1e-4));
      }
    }
  }
}

TEST_CASE("a stream gives the wanted events by time, each with the end of its history") {
  const std::vector users{1, 2, 1, 1, 2, 1, 1, 1}, items{0, 1, 2, 3, 4, 5, 6, 7};
  const EventLog log = events_from_columns(users, items, std::vector<std::int64_t>{0, 1, 2, 3, 3, 5, 6, 7});
  const auto wanted = [](int /*user*/, int /*event*/, std::int64_t time) { return time == 3000 || time == 7000; };
  const live::LogStream stream(log, TimeUnit::milliseconds, wanted, 2);
  std::string told;
  for (std::size_t i = 0; i < stream.size(); ++i) {
    const auto [items_then, time, history, types] = stream[i];
    for (const std::string_view earlier : history.items) told += earlier;
    told += detail::concat('>', items_then[0], " by ", history.user, " after ", time - history.times.back(), "; ");
  }
  CHECK(told == "02>3 by 1 after 1000; 1>4 by 2 after 2000; 56>7 by 1 after 1000; ");
}

TEST_CASE("an item keeps few partners, and among them its strongest") {
  live::PairCounts pairs(live::recent_pairs, live_day);
  const std::vector<std::int32_t> before{0};
  for (int item = 1; item < 1000; ++item) pairs.add(before, item % 10 == 0 ? 7 : item, item);
  const std::vector<live::Partner>& partners = pairs.rows[0].partners;
  CHECK(partners.size() == live::recent_pairs.most_partners);
  CHECK(std::ranges::max(partners, {}, &live::Partner::amount).item == 7);
  CHECK(std::ranges::count(partners, 999, &live::Partner::item) == 1);
}

TEST_CASE("faded ids are forgotten, and the others keep their counts and partners") {
  live::State state{live::EventCounts(0.01, TimeUnit::seconds)};
  const std::vector<std::string_view> bread{"bread"};
  std::int32_t most = 0;
  for (int e = 0; e < 20'000; ++e) {
    count_event(state, {"passing" + std::to_string(e), 600 * std::int64_t{e}, {bread}});
    count_event(state, {"jam", 600 * std::int64_t{e}, {bread}});
    most = std::max(most, state.counts.ids.size());
  }
  const live::EventCounts& counts = state.counts;
  CHECK(most <= live::EventCounts::first_sweep);
  CHECK(counts.slot_of("passing0") == -1);
  CHECK(live_count(state, "passing19999") == 1);
  CHECK(live_count(state, "jam") == doctest::Approx(1 / (1 - std::exp2(-600.0 / 864))));
  for (const live::PairCounts& pairs : counts.pairs) {
    const auto& partners = pairs.rows[counts.slot_of("bread")].partners;
    CHECK(counts.ids[std::ranges::max(partners, {}, &live::Partner::amount).item] == "jam");
    CHECK(counts.ids[pairs.rows[counts.slot_of("passing19999")].partners.at(0).item] == "bread");
  }
}

TEST_CASE("ids that don't fade make room for new ones, the faintest first") {
  live::State state{live::EventCounts(1000, TimeUnit::seconds)};
  state.counts.capacity = 2000;
  for (const int time : {0, 0}) count_event(state, {"jam", time});
  for (int e = 0; e < 10'000; ++e) count_event(state, {std::to_string(e), 0});
  CHECK(state.counts.ids.size() <= 2000);
  CHECK(live_count(state, "jam") == 2);
  CHECK(live_count(state, "9000") == 1);
  CHECK(live_count(state, "100") == 0);
}

TEST_CASE("one event dated far ahead counts at the present, and three in a row move it") {
  live::State state = state_with_ranker(1);
  count_event(state, {"tea", 0});
  for (const int hour : {1, 2, 3}) {
    count_event(state, {"typo", 9000 * live_day});
    count_event(state, {"tea", 3600 * hour});
  }
  CHECK(state.counts.now == 3 * 3600);
  CHECK(live_count(state, "tea") > 3.8);
  CHECK(live_count(state, "typo") < 3);

  count_event(state, {"jam", 100 * live_day});
  count_event(state, {"typo", 9000 * live_day});
  CHECK(state.counts.now == 3 * 3600);
  count_event(state, {"jam", 101 * live_day});
  CHECK(state.counts.now == 101 * live_day);
  CHECK(live_count(state, "jam") == doctest::Approx(1.5));
  CHECK(live_count(state, "tea") == doctest::Approx(0));
}

}  // namespace
}  // namespace cdib::test
