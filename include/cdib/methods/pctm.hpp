#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/compiled.hpp"
#include "cdib/model/count_method.hpp"
#include "cdib/model/model.hpp"
#include "cdib/serve/scorer.hpp"

#if CDIB_DEFINES_ENGINE
#include "cdib/serve/item_matrix.hpp"
#endif

namespace cdib {

namespace detail {

struct PctmMethod {
  static constexpr std::string_view name = "pctm";

  static std::vector<Tunable> tunables();
  static TensorFile count(const CountingContext& context);
  static CountScores scores(const TensorFile& file, const Settings& settings, const Catalogue& catalogue);
};

#if CDIB_DEFINES_ENGINE

CDIB_ENGINE std::vector<Tunable> PctmMethod::tunables() {
  const std::vector<double> taus{10,   20,   40,     75,     150,    300,    600, 1200, 2500,
                                 5000, 7500, 11'250, 15'000, 25'000, 50'000, 1e5, 3e5,  1e6};
  const std::vector<double> lambdas{-0.8,  -0.6,  -0.5, -0.4, -0.3, -0.2, -0.12, -0.07,
                                    -0.04, -0.02, 0,    0.02, 0.05, 0.1,  0.3};
  return {{{"pctm_tau", "the strength of the even prior on what follows an item", 1e-3, 1e9}, 5000, taus},
          {{"pctm_lambda", "the weight of an item's log popularity", -10, 10}, 0, lambdas},
          {{"pctm_recency", "the weight of one of the newest items, relative to the next newer one", 0, 1},
           0.7,
           recency_grid()},
          {{"pctm_head", "how many of the newest items share 0.8 of the weight", 1, 1e4},
           10,
           {1, 2, 3, 5, 7, 10, 20, 50},
           Tunable::whole},
          {{"pctm_history", "how many of the newest items it reads", 1, 1e4},
           50,
           {3, 5, 10, 20, 50, 100, 200},
           Tunable::whole},
          {{"pctm_window", "how many places apart two items are still a pair", 1, 1000},
           10,
           {1, 2, 3, 5, 10, 20, 40},
           Tunable::whole,
           Tunable::counting},
          {{"pctm_power", "a pair counts as its distance to minus this power", 0, 10},
           0.5,
           {0, 0.25, 0.5, 0.75, 1, 1.5, 2},
           Tunable::real,
           Tunable::counting}};
}

CDIB_ENGINE TensorFile PctmMethod::count(const CountingContext& context) {
  constexpr std::size_t most_followers = 4096;
  return transition_counts(context.events, static_cast<int>(value_of(context.settings, "pctm_window")),
                           value_of(context.settings, "pctm_power"), most_followers)
      .as_file();
}

/// The weight of each of a history's steps, newest first. They sum to 1.
inline std::vector<float> pctm_weights(std::size_t steps, std::size_t head, float recency) {
  head = std::min(head, steps);
  std::vector<float> weights(steps, 0.2F / static_cast<float>(std::max<std::size_t>(steps - head, 1)));
  float total = 0;
  for (std::size_t j = 0; j < head; ++j) total += weights[j] = j == 0 ? 1 : recency * weights[j - 1];
  for (std::size_t j = 0; j < head; ++j) weights[j] *= (head < steps ? 0.8F : 1) / total;
  return weights;
}

CDIB_ENGINE CountScores PctmMethod::scores(const TensorFile& file, const Settings& settings,
                                           const Catalogue& catalogue) {
  ItemMatrix matrix = ItemMatrix::in(file, catalogue.ids.size());
  const auto scale = static_cast<float>(catalogue.ids.size() / value_of(settings, "pctm_tau"));
  for (float& count : matrix.weights) count = std::log1p(scale * count);
  std::vector<float> priors = tie_breakers(catalogue);
  const double lambda = value_of(settings, "pctm_lambda");
  for (std::size_t item = 0; item < priors.size(); ++item)
    priors[item] = static_cast<float>(lambda * std::log1p(catalogue.counts[item]) + 2e-5 * priors[item]);

  return
      [matrix = std::move(matrix), priors, recency = static_cast<float>(value_of(settings, "pctm_recency")),
       head = static_cast<std::size_t>(value_of(settings, "pctm_head")),
       longest = static_cast<int>(value_of(settings, "pctm_history"))](const CountQuery& query, std::span<float> row) {
        std::vector<float> sizes;  // of the steps, whose items share their weight
        query.from_newest([&](std::int32_t /*item*/, int step) {
          if (step == longest) return false;
          sizes.resize(step + 1);
          ++sizes.back();
          return true;
        });
        const std::vector<float> weights = pctm_weights(sizes.size(), head, recency);
        std::ranges::copy(priors, row.begin());
        query.from_newest([&](std::int32_t item, int step) {
          if (step < longest) matrix.add_row(item, weights[step] / sizes[step], row);
          return step < longest;
        });
      };
}

#endif

}  // namespace detail

/// Sums the logarithms of smoothed counts of what followed each item of the history (Petrov et al., 2026).
using Pctm = detail::CountBased<detail::PctmMethod, Host>;

template <>
inline constexpr VariantNames published<Pctm>{detail::PctmMethod::name,
                                              "counts of which item follows which, pooled over the history", "PCTM"};

}  // namespace cdib
