#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/serve/recommender.hpp"
#include "cdib/service/hits_json.hpp"
#include "cdib/service/json_fields.hpp"

namespace cdib::detail::service {

struct RequestLimits {
  int history = std::numeric_limits<int>::max(), k = std::numeric_limits<int>::max();
  std::size_t list = std::numeric_limits<std::size_t>::max();  // of ids in a rule
};

/// A model's trends, which apply from the first newer event on, as under the command's --recent.
class LiveTerms {
 public:
  explicit LiveTerms(const Recommender& model) : is_on_(model.info().needs_trends()) {
    if (model.info().follows_trends()) trends_ = model.trends();
  }
  explicit LiveTerms(Trends trends) : trends_(std::move(trends)), is_on_(true) {}

  bool takes_events() const { return trends_.has_value(); }
  std::optional<Trends> if_on() const { return is_on_ ? trends_ : std::nullopt; }

  Trends& to_feed() {
    if (!trends_) throw InputError("this model takes no live events: its log had no times, or its trends are off");
    is_on_ = true;
    return *trends_;
  }

 private:
  std::optional<Trends> trends_;
  std::atomic<bool> is_on_;
};

/// Keeps the rules that requests repeat, since making one reads the whole item table.
template <class Rule>
class RuleCache {
 public:
  template <class Make>
  Rule get(const std::string& key, const Make& make) {
    constexpr std::size_t most = 64, longest_key = 4096;
    std::unique_lock lock(mutex_);
    if (const auto found = rules_.find(key); found != rules_.end()) return found->second;
    lock.unlock();
    Rule rule = make();
    lock.lock();
    if (rules_.size() == most) rules_.clear();
    if (key.size() <= longest_key) rules_.emplace(key, rule);
    return rule;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, Rule> rules_;
};

/// Answers requests in JSON, for the server and for Python, on any thread.
class Responder {
 public:
  using HistoryOf = std::function<Ids(const std::string& user)>;

  /// With attributes, the model gains the table's further items.
  Responder(const Recommender& first, ItemMetadata items, std::shared_ptr<LiveTerms> terms, RequestLimits limits = {})
      : model(with_items_of(first, items)), table(std::move(items)), live(std::move(terms)), limits_(limits) {}

  const Recommender model;
  const ItemMetadata table;
  const std::shared_ptr<LiveTerms> live;

  /// The answer, and the length of the history.
  std::pair<Json, std::size_t> recommend(const Field& request, const HistoryOf& stored) const {
    request.allow_keys({history_keys, rule_keys, list_keys, std::array<std::string_view, 1>{"candidates"}});
    Ids history = history_in(request, stored);
    if (const auto own = request.find("candidates")) history.among(own->ids(limits_.list));
    return {hits_json(model.recommend(history, options_in(request)), table, shown_in(request)), history.size()};
  }

  Json score(const Field& request, const HistoryOf& stored) const {
    request.allow_keys({history_keys, rule_keys, std::array<std::string_view, 1>{"candidates"}});
    const std::vector<std::string> ids = request.at("candidates").ids(limits_.list);
    const std::vector<float> scores = model.score(history_in(request, stored), ids, options_in(request));
    Json items = Json::array();
    for (std::size_t i = 0; i < ids.size(); ++i) items.push_back({{"id", ids[i]}, {"score", scores[i]}});
    return {{"items", std::move(items)}};
  }

  Json similar(const Field& request) const {
    request.allow_keys({rule_keys, list_keys, std::array<std::string_view, 1>{"item"}});
    return hits_json(model.similar(request.at("item").id(), options_in(request)), table, shown_in(request));
  }

  Ids history_in(const Field& request, const HistoryOf& stored) const {
    const auto items = request.find("history"), user = request.find("user");
    const auto times = request.find("times"), types = request.find("types");
    if (!items && (times || types)) request.refuse(R"(has "times" or "types", but no "history")");
    if (!items && !(user && stored)) request.refuse(R"(needs a "history" or a "user")");
    Ids history = items ? Ids(items->ids(limits_.history)) : stored(user->id());
    if (user) history.of_user(user->id());
    if (types) history.of_types(types->ids(limits_.history));
    if (!times) return history;
    std::vector<std::int64_t> values;
    for (const Field& time : times->list(limits_.history)) values.push_back(time.time(model.info().time_unit));
    return history.at_times(std::move(values));
  }

  RecommendOptions options_in(const Field& request) const {
    RecommendOptions options{.trends = live->if_on()};
    if (const auto k = request.find("k")) options.k = static_cast<int>(k->integer(1, limits_.k));
    if (const auto seen = request.find("seen"))
      options.seen = std::array{Seen::automatic, Seen::keep, Seen::exclude}[seen->choice({"auto", "keep", "exclude"})];
    if (const auto unknown = request.find("unknown"))
      options.unknown = std::array{Unknown::skip, Unknown::fail}[unknown->choice({"skip", "fail"})];
    if (const auto deny = request.find("deny")) options.deny = ItemSet(deny->ids(limits_.list));
    options.allow = allowed_by(request);
    if (const auto quotas = request.find("at_most")) {
      for (const auto& member : quotas->object()) {
        const std::size_t column = column_in(*quotas, member.first);
        const auto most = static_cast<int>(quotas->at(member.first).integer(1, limits_.k));
        options.at_most.push_back(
            quotas_.get(concat(column, ' ', most), [&] { return Quota(table, member.first, most); }));
      }
    }
    return options;
  }

 private:
  static constexpr std::array<std::string_view, 4> history_keys{"history", "user", "times", "types"};
  static constexpr std::array<std::string_view, 6> rule_keys{"seen", "unknown", "allow", "deny", "only", "at_most"};
  static constexpr std::array<std::string_view, 2> list_keys{"k", "show"};

  static Recommender with_items_of(const Recommender& model, const ItemMetadata& table) {
    try {
      return model.info().has_attributes() && table.ids().size() > 0 ? model.with_listed_items(table) : model;
    } catch (const InputError&) {
      return model;  // the table may be there for its titles and rules alone
    }
  }

  std::size_t column_in(const Field& rule, const std::string& name) const {
    if (table.columns().empty()) rule.refuse("needs an item table, and none was given");
    return table.rows().column(name);
  }

  std::vector<std::string> shown_in(const Field& request) const {
    const auto show = request.find("show");
    if (!show) return {};
    std::vector<std::string> columns = show->ids(64);
    for (const std::string& column : columns) column_in(*show, column);
    return columns;
  }

  std::optional<ItemSet> allowed_by(const Field& request) const {
    const auto allow = request.find("allow"), only = request.find("only");
    if (!only || only->object().empty()) return allow ? std::optional(ItemSet(allow->ids(limits_.list))) : std::nullopt;
    std::vector<Condition> conditions;
    std::string key;
    for (const auto& member : only->object()) {
      const Field values = only->at(member.first);
      std::string joined;
      for (const Field& value : values.is_list() ? values.list(limits_.list) : std::vector{values})
        joined += value.cell() + '|';
      key += concat(column_in(*only, member.first), ' ', joined.size(), ' ', joined);
      conditions.push_back({member.first, std::move(joined)});
    }
    if (!allow) return sets_.get(key, [&] { return ItemSet(table.ids_where(conditions)); });
    std::vector<std::string> listed = allow->ids(limits_.list), both = table.ids_where(conditions);
    std::ranges::sort(listed);
    std::erase_if(both, [&](const std::string& id) { return !std::ranges::binary_search(listed, id); });
    return ItemSet(both);
  }

  RequestLimits limits_;
  mutable RuleCache<ItemSet> sets_;
  mutable RuleCache<Quota> quotas_;
};

}  // namespace cdib::detail::service
