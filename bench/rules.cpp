// What the rules cost a request on one thread, as a ratio to one without. It prints one JSON object.
// The value of `only` is the first of the table's first row, and a user has 200 candidates.
#include <algorithm>
#include <cdib/io/read_events.hpp>
#include <cdib/io/read_item_metadata.hpp>
#include <cdib/serve.hpp>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <random>
#include <string>
#include <vector>

namespace {

constexpr int block = 50, blocks = 40;

struct Users {
  std::vector<cdib::Ids> plain, with_candidates;
};

Users users_of(const cdib::EventLog& log, const cdib::Vocabulary& items) {
  std::mt19937 random(1);
  Users users;
  for (int i = 0; i < block * blocks; ++i) {
    const auto user = static_cast<std::int32_t>(random() % log.user_count());
    cdib::Ids history, own;
    for (std::int32_t e = log.offsets[user]; e < log.offsets[user + 1]; ++e)
      history.push_back(log.item_ids[log.items[e]]);
    while (own.size() < 200) own.push_back(items[static_cast<std::int32_t>(random() % items.size())]);
    users.plain.push_back(history);
    users.with_candidates.push_back(history.among(own));
  }
  return users;
}

/// The kinds take turns, a block of calls each, so that a change in the machine's speed meets all alike.
nlohmann::json time_rules(const cdib::Recommender& model, const Users& users, const cdib::ItemMetadata& table,
                          const std::string& column, const cdib::RecommendOptions& plain) {
  const std::string cell(table.at(table.ids()[0], column));
  cdib::RecommendOptions only = plain, at_most = plain;
  only.allow = cdib::ItemSet(table.ids_where({{column, cell.substr(0, cell.find('|'))}}));
  at_most.at_most = {{table, column, 2}};
  cdib::RecommendOptions both = only;
  both.at_most = at_most.at_most;

  std::map<std::string, std::vector<double>> figures;
  for (int first = 0; first < block * blocks; first += block) {
    const auto microseconds = [&](const std::vector<cdib::Ids>& histories, const cdib::RecommendOptions& options) {
      const auto start = std::chrono::steady_clock::now();
      for (int i = first; i < first + block; ++i) model.recommend(histories[i], options);
      return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / block;
    };
    const double without = figures["microseconds_without"].emplace_back(microseconds(users.plain, plain));
    figures["only"].push_back(microseconds(users.plain, only) / without);
    figures["at_most"].push_back(microseconds(users.plain, at_most) / without);
    figures["candidates"].push_back(microseconds(users.with_candidates, plain) / without);
    figures["all_three"].push_back(microseconds(users.with_candidates, both) / without);
  }
  nlohmann::json medians;
  for (auto& [name, values] : figures) {
    std::ranges::sort(values);
    medians[name] = values[values.size() / 2];
  }
  return medians;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5) {
    std::cerr << "Usage: rules MODEL LOG ITEMS COLUMN\n";
    return 2;
  }
  const cdib::Recommender model = cdib::Recommender::load(argv[1]);
  const Users users = users_of(cdib::read_events(argv[2]), model.items());
  const cdib::ItemMetadata table = cdib::read_item_metadata(argv[3]);
  nlohmann::json json{{"network", time_rules(model, users, table, argv[4], {})}};
  if (model.info().has_ranker) json["ranker"] = time_rules(model, users, table, argv[4], {.trends = model.trends()});
  std::cout << json << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
