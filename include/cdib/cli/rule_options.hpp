#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/cli/caller.hpp"
#include "cdib/cli/format.hpp"
#include "cdib/cli/item_options.hpp"
#include "cdib/io/log/decimal.hpp"
#include "cdib/io/read_events.hpp"
#include "cdib/io/read_ids.hpp"
#include "cdib/serve/recommender.hpp"

namespace cdib::detail::cli {

/// The rules of `recommend`. It must stay in place from `add_to` until parsing is over.
class RuleOptions {
 public:
  /// After --items.
  void add_to(CLI::App& app) {
    app.add_option("--allow", allow_path_, "Recommend only these ids, one a line")->type_name("FILE");
    app.add_option("--deny", deny_path_, "Never recommend these")->type_name("FILE");
    const auto add_rule = [&](const char* name, std::vector<std::string>& list, const char* type, const char* help) {
      app.add_option(name, list, help)->type_name(type)->allow_extra_args(false)->needs("--items");
    };
    add_rule("--only", only_, "COLUMN=VALUE", "Only items with this value; those of one column are alternatives");
    add_rule("--at-most", at_most_, "COLUMN=N", "At most N items with the same value; may be repeated");
    app.add_option("--candidates", candidates_path_,
                   "Each user's own: a table of user and item under --histories, or else ids, one a line")
        ->type_name("FILE");
  }

  /// Those that are the same for all users. `options` must have their trends.
  void apply(RecommendOptions& options, const Recommender& model, const ItemMetadata& table, bool many_users) {
    std::optional<std::vector<std::string>> allowed;
    const auto narrow = [&](std::vector<std::string> ids) {
      if (allowed) {
        std::ranges::sort(*allowed);
        std::erase_if(ids, [&](const std::string& id) { return !std::ranges::binary_search(*allowed, id); });
      }
      allowed = std::move(ids);
    };
    if (allow_path_) narrow(ids_in(*allow_path_, model, options));
    if (!only_.empty()) narrow(ids_meeting_conditions(table));
    if (candidates_path_ && !many_users) narrow(ids_in(*candidates_path_, model, options));
    if (candidates_path_ && many_users) {
      const Vocabulary& items = candidates_.emplace(read_events(*candidates_path_, {.time = "none"})).item_ids;
      std::int32_t unknown = 0;
      for (std::int32_t item = 0; item < items.size(); ++item) unknown += knows(model, options, items[item]) ? 0 : 1;
      if (unknown > 0)
        note("warning: the model doesn't know {} of the {} items in {}\n", unknown, items.size(), *candidates_path_);
    }

    if (allowed) options.allow = ItemSet(*allowed);
    if (deny_path_) options.deny = ItemSet(ids_in(*deny_path_, model, options));
    for (const std::string& text : at_most_) {
      const auto [column, count] = sides_of(text, "--at-most takes COLUMN=N");
      const std::optional<int> most = integer_in<int>(count);
      if (!most) throw InputError(fmt::format("--at-most takes COLUMN=N, with a whole number, not '{}'", text));
      options.at_most.emplace_back(table, column, *most);
    }
  }

  /// Gives a history its user's candidates, if users have their own.
  void add_candidates(Ids& history) const {
    if (!candidates_) return;
    Ids own;
    if (const auto user = candidates_->user_ids.find(history.user())) {
      for (std::int32_t e = candidates_->offsets[*user]; e < candidates_->offsets[*user + 1]; ++e)
        own.push_back(candidates_->item_ids[candidates_->items[e]]);
    }
    history.among(own);
  }

  void warn_of_users_without_candidates(const Vocabulary& users) const {
    std::vector<std::string_view> missing;
    for (std::int32_t user = 0; candidates_ && user < users.size(); ++user) {
      if (!candidates_->user_ids.find(users[user])) missing.push_back(users[user]);
    }
    if (missing.empty()) return;
    note("warning: {} of the {} users, such as {}, have no row in {}, and so get no items\n", missing.size(),
         users.size(), shown(missing.front()), candidates_path_.value_or(""));
  }

 private:
  static Condition sides_of(std::string_view text, const char* usage) {
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos || equals == 0 ||
        std::string_view("!<>").find(text[equals - 1]) != std::string_view::npos)
      throw InputError(fmt::format("{}, not '{}'", usage, text));
    return {std::string(trimmed(text.substr(0, equals))), std::string(trimmed(text.substr(equals + 1)))};
  }

  std::vector<std::string> ids_meeting_conditions(const ItemMetadata& table) const {
    std::vector<Condition> conditions;
    for (const std::string& text : only_) {
      conditions.push_back(sides_of(text, "--only takes COLUMN=VALUE"));
      if (table.ids_where({conditions.back()}).empty())
        note("warning: no item of {} has {}\n", table.rows().source, shown(text));
    }
    return table.ids_where(conditions);
  }

  static bool knows(const Recommender& model, const RecommendOptions& options, std::string_view id) {
    return model.items().find(id) ||
           (model.info().ranks_new_items() && options.trends && options.trends->count(id) > 0);
  }

  static std::vector<std::string> ids_in(const std::string& path, const Recommender& model,
                                         const RecommendOptions& options) {
    std::vector<std::string> ids = read_ids(path);
    const auto unknown = std::ranges::count_if(ids, [&](const std::string& id) { return !knows(model, options, id); });
    if (ids.empty()) note("warning: {} holds no ids\n", path);
    // Unknown ids are normal, but a line with separators in it is a table's row, which would match nothing.
    if (unknown > 0 && unknown == std::ssize(ids) && ids.back().find_first_of(",;\t") != std::string::npos) {
      throw InputError(
          fmt::format("{} must have one id a line and no other columns, not '{}'", path, ids.back().substr(0, 80)));
    }
    if (unknown > 0) note("warning: the model doesn't know {} of the {} ids in {}\n", unknown, ids.size(), path);
    return ids;
  }

  std::optional<std::string> allow_path_, deny_path_, candidates_path_;
  std::vector<std::string> only_, at_most_;
  std::optional<EventLog> candidates_;
};

}  // namespace cdib::detail::cli
