#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "cdib/compare/backtest/walk.hpp"
#include "cdib/compare/report/text.hpp"
#include "cdib/compare/statistics.hpp"

/// From a backtest's ranks to backtest.json.
namespace cdib::detail::comparing {

class BacktestResults {
 public:
  BacktestResults(const std::vector<Period>& periods, const Outcomes& outcomes)
      : periods_(periods), outcomes_(outcomes) {
    for (const Period& period : periods) {
      std::vector<std::int32_t> events = events_of(period.cases);
      std::ranges::sort(events);
      for (std::int32_t& event : events) event = user_of(*period.cases.log, event);
      users_.push_back(std::move(events));
    }
  }

  Json json(const BacktestOptions& options) const {
    const EventLog& log = *periods_.front().cases.log;
    const Json& first = outcomes_.at("live").front().facts.at("first");
    Json json{
        {"model", options.method.name},
        {"every", options.every},
        {"settings", first.at("settings")},
        {"first_seconds", first.at("seconds")},
        {"protocol", concat("all cases of ", counted(static_cast<double>(periods_.size()), "period"), " from ",
                            format_time(periods_.front().start, log.time_unit), describe_targets(log),
                            "; all items ranked; a model has learned only the events before a period, and its live "
                            "terms strictly earlier ones; tests are paired by user")}};
    const std::vector<Ranking> all = policies();
    for (const Ranking& policy : all) {
      Json& one = json["policies"].emplace_back(figures(policy));
      for (const Ranking& other : all) {
        if (other.name != policy.name) one["against"][other.name] = tested(policy, other, 0, periods_.size());
      }
      one["against"]["counts"] = tested(policy, counts(), 0, periods_.size());
      if (policy.source == "live") continue;
      const Ranking alone{policy.name, policy.source, &Outcome::alone};
      one["alone"] = figures(alone);
      one["alone"]["against"]["frozen"] = tested(alone, all.front(), 0, periods_.size());
      for (std::size_t p = 0; p < periods_.size(); ++p)
        one["alone"]["periods"][p]["against"]["frozen"] = tested(alone, all.front(), p, p + 1);
    }
    json["counts"] = figures(counts());
    json["recommended"] = recommended(json["policies"]);
    return json;
  }

 private:
  struct Ranking {
    std::string name, source;
    Ranks Outcome::*ranks = &Outcome::live;
  };

  static Ranking counts() { return {"counts", "counts"}; }

  /// The cheapest first.
  std::vector<Ranking> policies() const {
    std::vector<Ranking> all{
        {"frozen", "live", &Outcome::alone}, {"live", "live"}, {"update", "update"}, {"retrain", "retrain"}};
    std::erase_if(all, [&](const Ranking& one) { return !outcomes_.contains(one.source); });
    return all;
  }

  /// The cheapest that no dearer one beats at p < 0.05.
  static std::string recommended(const Json& policies) {
    for (auto one = policies.begin();; ++one) {
      const auto beats_it = [&](const Json& dearer) {
        const Json& test = dearer["against"][(*one)["name"].get<std::string>()];
        return test["difference"] > 0 && test["p"] < 0.05;
      };
      if (std::none_of(one + 1, policies.end(), beats_it)) return (*one)["name"];
    }
  }

  Ranks ranks_of(const Ranking& ranking, std::size_t first, std::size_t end) const {
    Ranks all;
    for (std::size_t p = first; p < end; ++p) {
      const std::vector<int>& some = (outcomes_.at(ranking.source)[p].*ranking.ranks).ranks;
      all.ranks.insert(all.ranks.end(), some.begin(), some.end());
    }
    return all;
  }

  Json figures(const Ranking& ranking) const {
    const auto of = [&](std::size_t first, std::size_t end) {
      const Ranks ranks = ranks_of(ranking, first, end);
      double seconds = 0;
      for (std::size_t p = first; p < end; ++p) seconds += outcomes_.at(ranking.source)[p].facts.value("seconds", 0.0);
      return Json{{"cases", ranks.cases()}, {"hr@10", ranks.hr(10)}, {"ndcg@10", ranks.ndcg(10)}, {"seconds", seconds}};
    };
    Json json = of(0, periods_.size());
    json["name"] = ranking.name;
    for (std::size_t p = 0; p < periods_.size(); ++p) {
      Json& period = json["periods"].emplace_back(of(p, p + 1));
      period["start"] = format_time(periods_[p].start, periods_[p].cases.log->time_unit);
      const Json& facts = outcomes_.at(ranking.source)[p].facts;
      for (const char* fact : {"epochs", "kept_old_weights"}) {
        if (facts.contains(fact)) period[fact] = facts[fact];
      }
    }
    return json;
  }

  Json tested(const Ranking& one, const Ranking& other, std::size_t first, std::size_t end) const {
    const auto gains_of = [&](const Ranking& ranking) {
      Gains gains;
      for (std::size_t p = first; p < end; ++p)
        gains.users.insert(gains.users.end(), users_[p].begin(), users_[p].end());
      for (const int rank : ranks_of(ranking, first, end).ranks) gains.of_cases.push_back(Ranks{{rank}}.ndcg(10));
      return gains;
    };
    const PairedTest test = paired_test(gains_of(one), gains_of(other));
    return {{"difference", test.difference}, {"error", test.error}, {"p", test.p}};
  }

  const std::vector<Period>& periods_;
  const Outcomes& outcomes_;
  std::vector<std::vector<std::int32_t>> users_;  // of each period's cases
};

}  // namespace cdib::detail::comparing
