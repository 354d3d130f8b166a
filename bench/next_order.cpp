// next_order MODEL LOG DATE DAYS: scores each returning customer's first order in the DAYS from DATE on. It prints one
// JSON object, with the live terms and without.
#include <algorithm>
#include <cdib/eval/evaluate.hpp>
#include <cdib/io/read_events.hpp>
#include <cdib/io/time_text.hpp>
#include <cdib/methods/all.hpp>
#include <cstdint>
#include <exception>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace {

cdib::Cases next_orders(const cdib::EventLog& events, std::int64_t from, std::int64_t until) {
  cdib::Cases cases = cdib::cases_since(events, from);
  const cdib::EventLog& log = *cases.log;
  cases.cold.clear();  // they are new customers'
  std::erase_if(cases.warm, [&](cdib::Case one) {
    const auto first = log.times.begin() + log.offsets[one.user];
    const auto next = std::lower_bound(first, log.times.begin() + one.target, from);
    return next == first || *next != log.times[one.target] || *next >= until;
  });
  return cases;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 4) throw cdib::InputError("usage: next_order MODEL LOG DATE DAYS");
  const auto model = cdib::Recommender::load<cdib::BuyAgain, cdib::RecentPopularity, cdib::ItemKnn, cdib::Pctm,
                                             cdib::Vstan, cdib::Ease>(words[0]);
  const cdib::EventLog log = cdib::read_events(words[1], {.basket = "time"});
  const std::int64_t from = cdib::parse_time(words[2], log.time_unit);
  const auto span = static_cast<std::int64_t>(std::stod(words[3]) * cdib::detail::ticks_per_day(log.time_unit));
  const cdib::Cases cases = next_orders(log, from, from + span);

  nlohmann::json result;
  for (const bool live : {true, false}) {
    const cdib::BasketRanks orders = cdib::evaluate(model, cases, {.threads = 1, .trends = live}).baskets;
    result[live ? "live" : "alone"] = {{"orders", orders.cases()},
                                       {"precision@10", orders.precision(10)},
                                       {"recall@10", orders.recall(10)},
                                       {"ndcg@10", orders.ndcg(10)}};
  }
  std::cout << result << '\n';
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
