// The shortcuts of a request change no answer.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "support/models.hpp"

namespace cdib::test {
namespace {

/// Of all sizes, and some with one large coordinate, of equal coordinates, or of zeros.
std::vector<float> awkward_vectors(int count, int width, int seed, int most_exponent) {
  std::vector<float> values;
  for (int r = 0; r < count; ++r) {
    const detail::RandomRow draws(seed, r);
    const int kind = draws.below(width, 8);
    const float size = kind < 4 ? 1 : std::ldexp(1.F, most_exponent - draws.below(width + 1, 170));
    for (int c = 0; c < width; ++c) {
      const float usual = draws.normal(c) * (kind % 4 == 1 && c == r % width ? 300.F : 1.F);
      values.push_back(size * (kind == 2 ? std::copysign(1.F, draws.normal(0)) : kind == 7 ? 0 : usual));
    }
  }
  return values;
}

TEST_CASE("the 8-bit scan bounds every dot product, and closely") {
  Host::Device device({.threads = 1});
  for (const int width : {1, 7, 64, 130, 4099}) {
    const int items = width < 4000 ? 333 : 2083;  // the last is large enough to be scanned in parts
    if (sanitized && width > 4000) continue;
    const std::vector<float> table = awkward_vectors(items, width, 1, 28), queries = awkward_vectors(60, width, 2, 28);
    const auto copy = quantise_items(device, {table.data(), items, width});
    if (copy.size() == 0) return;  // only a build with AVX2 has one
    const auto index = index_items(device, {table.data(), items, width});
    const auto length = [&](const float* x) {
      return std::sqrt(std::inner_product(x, x + width, x, 0.0, std::plus(), [](double a, double b) { return a * b; }));
    };
    int bounded = 0, too_low = 0, too_high = 0;
    for (const float* query = queries.data(); query < queries.data() + queries.size(); query += width) {
      std::vector<float> bounds(items), dots(items);
      if (!bound_dots(device, copy.data(), {query, 1, width}, bounds)) continue;
      all_dots(device, {{query, 1, width}, index.data(), items, {}}, {dots.data(), 1, items});
      ++bounded;
      for (int i = 0; i < items; ++i) {
        too_low += bounds[i] >= dots[i] ? 0 : 1;
        too_high += bounds[i] - dots[i] > 0.05 * length(query) * (length(&table[i * width]) + 1e-7) ? 1 : 0;
      }
    }
    CHECK(bounded > 30);
    CHECK(too_low == 0);
    CHECK(too_high < bounded * items / (width < 4000 ? 5 : 2));  // as where one coordinate dwarfs the others
  }
  const std::vector<float> huge{1, 1e20F};
  CHECK(quantise_items(device, {huge.data(), 1, 2}).size() == 0);
}

TEST_CASE("a request that starts from bounds gives what brute force does, with ties, rules and the ranker") {
  // Items with the same attributes tie, and they make the catalogue large enough to be scanned.
  constexpr int items = 11'000;
  std::vector<std::vector<std::string>> rows(items);
  const Split data = split(synthetic_shop({.users = 60, .items = 53, .mean_events = 14}), NoSplit{});
  for (int i = 0; i < items; ++i) {
    const std::string id = i < data.log->item_count() ? std::string(data.log->item_ids[i]) : "new" + std::to_string(i);
    rows[i] = {id, std::to_string(-(i % 53)), std::to_string(-(i % 47))};
  }
  const ItemMetadata table({"id", "a", "b"}, rows);
  const Trained model = fit<SasRec>(data, tiny(), {.for_serving = false, .items = {table, {"a", "b"}}});
  Ids all, odd;
  for (int i = 0; i < items; ++i) {
    all.push_back(rows[i][0]);
    if (i % 101 == 1) odd.push_back(rows[i][0]);
  }

  for (int trial = 0; trial < 32; trial += sanitized ? 11 : 1) {
    INFO(trial);
    Ids history;
    for (int e = 0; e <= trial % 13; ++e) history.push_back(rows[detail::RandomRow(trial, 0).below(e, 70)][0]);
    RecommendOptions options{.k = trial % 3 == 0 ? 150 : 10, .seen = trial % 2 == 0 ? Seen::exclude : Seen::keep};
    if ((trial & 2) != 0) options.allow = ItemSet(odd);
    if ((trial & 4) != 0) options.trends = model.trends();
    if ((trial & 8) != 0) options.at_most = {{table, "a", 2}};
    const Recommendations alone = model.recommend(history, options);
    CHECK(alone == model.recommend_many(std::vector{history, Ids{rows[0][0]}}, options)[0]);
    if ((trial & 14) != 0) continue;

    const std::vector<float> scores = model.score(history, all);
    std::vector<Hit> expected;
    for (int i = 0; i < items; ++i) {
      if (options.seen == Seen::keep || std::ranges::count(history, rows[i][0]) == 0)
        expected.push_back({rows[i][0], scores[i]});
    }
    std::ranges::sort(expected, {}, [](const Hit& hit) { return std::pair(-hit.score, hit.id); });
    expected.resize(options.k);
    CHECK(alone.hits == expected);
  }
}

TEST_CASE("folded attention is attention over the projected rows") {
  Host::Device device({.threads = 2});
  for (const int width : {12, 64}) {
    for (const bool causal : {true, false}) {
      constexpr int heads = 2, longest = 150;
      const std::vector offsets{0, 1, 151, 170}, last{0, 150, 160};
      const auto random = [](int count, int seed) {
        std::vector<float> values(count);
        for (int i = 0; i < count; ++i) values[i] = 0.4F * detail::RandomRow(seed, 0).normal(i);
        return values;
      };
      const auto x = random(170 * width, 1), queries = random(3 * width, 2), weight = random(2 * width * width, 3),
                 bias = random(2 * width, 4), distances = random(heads * 2 * longest, 5);
      std::vector<float> keys_values(2 * x.size()), expected(queries.size()), found(queries.size());
      const detail::Windows windows{3, longest, offsets.data(), {last.data(), 3}, {nullptr, 170}};
      detail::AttentionOp op{
          {queries.data(), 3, width}, {x.data(), 170, width}, windows, true, heads, distances.data(), {}, causal};
      folded_attention(device, op, {weight.data(), width, 2 * width}, bias.data(), {found.data(), 3, width});

      linear(device, {op.keys_values, {weight.data(), width, 2 * width}, {bias.data(), 1, 2 * width}, false, {}},
             {keys_values.data(), 170, 2 * width}, nullptr);
      op.keys_values = {keys_values.data(), 170, 2 * width};
      attention(device, op, {expected.data(), 3, width});
      CHECK(relative_gap(found, expected) < 1e-5);
    }
  }
}

}  // namespace
}  // namespace cdib::test
