#pragma once

#include "backend/fixture.hpp"
#include "cdib/methods/prefergrow/exponentials.hpp"

namespace cdib::detail::testing {

struct CrossEntropyCase {
  int rows, items, width;
  bool item_bias = false;
  float seen_bias = 0;  // 0: none
  bool lists = true;    // of seen items
  bool adds = false;
  float spread = 1;       // of the states
  bool unbiased = false;  // lists of items whose bias is waived
};

template <class Device>
void check_cross_entropy(Device& device, const CrossEntropyCase& with) {
  INFO(with.rows, " rows, ", with.items, " items, width ", with.width, ", seen bias ", with.seen_bias);
  Fixture make(device);
  constexpr float scale = 0.7F;
  const bool learns_bias = with.seen_bias != 0 && with.seen_bias != CrossEntropyOp::impossible;
  const auto states = make.floats(with.rows, with.width, -with.spread, with.spread);
  const auto table = make.floats(with.items, with.width);
  const auto histories = make.histories(with.rows, with.items);
  const auto seen_bias = make.mirror(std::vector{with.seen_bias});
  std::vector<float> some = make.uniform(with.rows, 0, 1);
  for (int r = 3; r < with.rows; r += 4) some[r] = 0;
  const auto weights = make.mirror(some);
  some = make.uniform(with.items);
  for (int i = 2; i < with.items && !with.unbiased; i += 5) some[i] = CrossEntropyOp::impossible;
  const auto item_bias = make.mirror(some);

  const auto unbiased = make.histories(with.rows, with.items);

  const auto logits_of = [&](int r) {
    const std::vector<bool> waived = unbiased.flags(r, with.items);
    const std::vector<bool> seen = histories.flags(r, with.items);
    std::vector<double> logits(with.items);
    for (int i = 0; i < with.items; ++i) {
      const bool biased = with.item_bias && !(with.unbiased && waived[i]);
      logits[i] = (biased ? item_bias[i] : 0.0) + (with.lists && seen[i] ? with.seen_bias : 0);
      for (int c = 0; c < with.width; ++c) logits[i] += states(r, c) * table(i, c);
    }
    return logits;
  };
  auto losses = make.outcome(with.rows, 1);
  auto to_states = make.outcome(with.rows, with.width, with.adds);
  auto to_table = make.outcome(with.items, with.width, true);
  auto to_seen_bias = make.outcome(1, 1, true);
  std::vector<int> answers(with.rows);
  for (int r = 0; r < with.rows; ++r) {
    const std::vector<bool> seen = histories.flags(r, with.items);
    const std::vector<double> probabilities = softmax(logits_of(r));
    int& target = answers[r] = make.below(with.items);
    while (probabilities[target] == 0) target = make.below(with.items);
    losses.should(r, 0) = -std::log(probabilities[target]);
    for (int i = 0; i < with.items; ++i) {
      const double to_logit = scale * weights[r] * (probabilities[i] - (i == target ? 1 : 0));
      if (learns_bias && with.lists && seen[i]) to_seen_bias.should(0, 0) += to_logit;
      for (int c = 0; c < with.width; ++c) {
        to_states.should(r, c) += to_logit * table(i, c);
        to_table.should(i, c) += to_logit * states(r, c);
      }
    }
  }

  const auto targets = make.mirror(answers);
  cross_entropy(device,
                {states.view(), table.view(), targets.data(), weights.data(), scale, item_bias.data_if(with.item_bias),
                 histories.lists(with.lists), seen_bias.data_if(with.seen_bias != 0), unbiased.lists(with.unbiased)},
                losses.data(), {to_states.gradient(), to_table.data(), to_seen_bias.data_if(learns_bias)});
  losses.check("losses");
  to_states.check("state gradient");
  to_table.check("table gradient");
  to_seen_bias.check("seen bias gradient");
}

template <class Device>
void check_exponentials(Device& device, int rows, int items, int width, bool adds, float spread = 1) {
  INFO(rows, " rows, ", items, " items, width ", width);
  Fixture make(device);
  const auto states = make.floats(rows, width, -spread, spread);
  const auto table = make.floats(items, width);
  const auto skipped = make.integers(rows, items);
  const auto weights = make.floats(rows, 1);
  auto sums = make.outcome(rows, 1);
  auto to_states = make.outcome(rows, width, adds);
  auto to_table = make.outcome(items, width, true);
  const bool has_offsets = adds;
  const auto offsets = make.floats(items, 1);
  auto to_offsets = make.outcome(items, 1, true);
  for (int r = 0; r < rows; ++r) {
    for (int i = 0; i < items; ++i) {
      double score = has_offsets ? offsets[i] : 0;
      for (int c = 0; c < width; ++c) score += states(r, c) * table(i, c);
      const double term = i == skipped[r] ? 0 : std::exp(std::min(score, 60.0));
      sums.should(r, 0) += term;
      if (has_offsets) to_offsets.should(i, 0) += weights[r] * term;
      for (int c = 0; c < width; ++c) {
        to_states.should(r, c) += weights[r] * term * table(i, c);
        to_table.should(i, c) += weights[r] * term * states(r, c);
      }
    }
  }
  sum_exponentials(device, {states.view(), table.view(), skipped.data(), weights.data(), offsets.data_if(has_offsets)},
                   sums.data(), {to_states.gradient(), to_table.data(), to_offsets.data_if(has_offsets)});
  sums.check("sums");
  to_offsets.check("offset gradient");
  to_states.check("state gradient");
  to_table.check("table gradient");
}

struct RankingCase {
  int rows, items, width, k;
  bool seen_bias = false;
  bool exclude_seen = false;
  bool lists = true;  // of seen items
  bool allow = false;
  bool deny = false;
  bool terms = false;
  bool awkward = false;  // many ties, and NaN in two items and a query
  bool own_scores = false;
};

/// Ranks and shortlists must follow exactly from the scores of pairs, and those must be close to the plain ones.
template <class Device>
void check_ranking(Device& device, const RankingCase& with) {
  INFO(with.rows, " rows, ", with.items, " items, width ", with.width, ", k ", with.k, ", awkward ", with.awkward);
  Fixture make(device);
  std::vector<float> query_values = make.uniform(with.rows * with.width);
  std::vector<float> item_values = make.uniform(with.items * with.width);
  std::vector<int> answers = make.integers(with.rows, with.items).first();
  if (with.awkward) {
    for (float& x : item_values) x = std::round(x);
    item_values.front() = item_values.back() = query_values.back() = not_a_number;
    answers.front() = 0;
  }
  const auto flags = [&](int one_in) {
    std::vector<std::uint8_t> values(with.items);
    for (auto& flag : values) flag = make.below(one_in) == 0 ? 1 : 0;
    return make.mirror(values);
  };
  const auto queries = make.mirror(query_values, with.width);
  const auto table = make.mirror(item_values, with.width);
  const auto targets = make.mirror(answers);
  const auto histories = make.histories(with.rows, with.items);
  const auto seen_bias = make.mirror(std::vector{0.75F});
  const auto allowed = flags(2);
  const auto denied = flags(4);
  const auto tie_order = make.mirror(make.permutation(with.items));
  const auto ranks = make.integers(with.rows, 9);
  const auto listed = make.integers(with.rows * with.k, 9);
  const auto listed_scores = make.outcome(with.rows, with.k);

  const auto terms = make.mirror(make.uniform(3 * with.items), with.items);
  const auto moments = make.mirror(make.integers(with.rows, 3).first());

  const auto index = index_items(device, table.view());
  ScoringOp op{queries.view(),
               index.data(),
               with.items,
               histories.lists(with.lists),
               seen_bias.data_if(with.seen_bias),
               with.exclude_seen,
               {terms.data_if(with.terms), moments.data(), with.items}};
  const auto dots = make.outcome(with.own_scores ? with.rows : 1, with.items + 1);
  const auto no_queries = make.outcome(with.rows, with.width);
  if (with.own_scores) {
    all_dots(device, op, dots.view());
    op.own_scores = dots.view();
    op.queries = no_queries.view();
  }
  rank_targets(device, op, targets.data(), ranks.data());
  top_items(device, op, {with.k, allowed.data_if(with.allow), denied.data_if(with.deny), tie_order.data()},
            listed.data(), listed_scores.data());
  const std::vector<int> given_ranks = ranks.read();
  const std::vector<int> given_items = listed.read();
  const std::vector<float> given_scores = listed_scores.read();

  std::vector<int> catalogue(with.items);
  std::iota(catalogue.begin(), catalogue.end(), 0);
  const auto every_item = make.mirror(catalogue);
  // Of a large catalogue, the first row and the last will do.
  for (int r = 0; r<with.rows; r += with.items> 10000 ? std::max(with.rows - 1, 1) : 1) {
    INFO("row ", r);
    const auto pairs = make.outcome(with.items, 1);
    const auto this_row = make.mirror(std::vector<int>(with.items, r));
    score_pairs(device, op, this_row.list(), every_item.list(), pairs.data());
    std::vector<float> scores = pairs.read();
    const std::vector<bool> seen = with.lists ? histories.flags(r, with.items) : std::vector<bool>(with.items);
    const auto excluded = [&](int i) { return with.exclude_seen && seen[i]; };

    const float bar = scores[targets[r]];
    int rank = 0;
    int wrong_scores = 0;
    std::vector<int> best;
    for (int i = 0; i < with.items; ++i) {
      double plain = with.seen_bias && seen[i] ? seen_bias[0] : 0;
      if (with.terms) plain += terms(moments[r], i);
      for (int c = 0; c < with.width; ++c) plain += queries(r, c) * table(i, c);
      if (!(std::isnan(plain) ? std::isnan(scores[i]) : std::abs(scores[i] - plain) < 1e-5)) ++wrong_scores;
      if (!excluded(i) && (std::isnan(scores[i]) || scores[i] >= bar)) ++rank;
      if (std::isnan(scores[i])) scores[i] = std::numeric_limits<float>::lowest();
      if (!excluded(i) && (!with.allow || allowed[i] != 0) && (!with.deny || denied[i] == 0)) best.push_back(i);
    }
    CHECK(wrong_scores == 0);
    CHECK(given_ranks[r] == (std::isnan(bar) || excluded(targets[r]) ? ScoringOp::unranked : rank));

    std::sort(best.begin(), best.end(),
              [&](int a, int b) { return std::pair(-scores[a], tie_order[a]) < std::pair(-scores[b], tie_order[b]); });
    best.resize(with.k, -1);
    CHECK(std::equal(best.begin(), best.end(), given_items.begin() + r * with.k));
    CHECK(std::equal(best.begin(), best.end(), given_scores.begin() + r * with.k,
                     [&](int item, float score) { return item < 0 || score == scores[item]; }));
  }
}

}  // namespace cdib::detail::testing
