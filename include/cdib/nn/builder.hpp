#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "cdib/nn/declaration.hpp"
#include "cdib/nn/layout.hpp"

namespace cdib::nn {

/// What a policy is constructed from: the settings, the sizes, and a place to declare weights.
class Builder {
 public:
  Builder(detail::WeightLayout& layout, const Settings& settings, int items, int users, int item_vector_width = 0)
      : layout_(&layout), settings_(&settings), items_(items), users_(users), item_vector_width_(item_vector_width) {}

  /// The builder for a named part.
  Builder operator/(std::string_view part) const {
    Builder inner = *this;
    inner.prefix_.append(part).push_back('.');
    return inner;
  }

  /// The builder for what an encoder or a head needs only in training.
  Builder for_training() const {
    Builder inner = *this;
    inner.prefix_.insert(0, detail::training_part);
    return inner;
  }

  /// The builder for a pretrained part that several policies may declare, and then share. `start(name, values, start)`
  /// fills each of its weights and states.
  using Pretrained = void (*)(const std::string& name, Matrix, const Start&);
  Builder shared(std::string_view part, Pretrained start) const {
    Builder inner = *this;
    inner.prefix_ = inner.shared_prefix_ = detail::concat(part, '.');
    inner.pretrained_ = start;
    return inner;
  }

  /// The value of a common setting, as in `read(&Settings::layers)`. A user who sets one that no policy reads is
  /// warned.
  template <class Value>
  Value read(Value Settings::*field) const {
    layout_->settings_read.add(*settings_, &(settings_->*field));
    return settings_->*field;
  }

  /// All the settings, which then all count as read.
  const Settings& settings() const {
    layout_->settings_read.add_all();
    return *settings_;
  }

  int width() const { return settings_->width; }
  float dropout() const { return static_cast<float>(read(&Settings::dropout)); }
  int items() const { return items_; }
  int users() const { return users_; }

  /// Of the vectors given for the items, which only training sees.
  int item_vector_width() const { return item_vector_width_; }
  bool has_item_vectors() const { return item_vector_width_ > 0; }

  /// Declares a setting of the policy's own, and gives its value. An `int` default makes it a whole number. Where a
  /// default has changed, files without the setting get the `earlier` one, and runs that go on from a file keep its.
  template <class Number>
  Number setting(const std::string& name, Number fallback, std::pair<double, double> range, const std::string& meaning,
                 std::optional<double> earlier = {}) const {
    static_assert(std::is_same_v<Number, int> || std::is_same_v<Number, double>, "cdib: a setting is int or double");
    layout_->declare({name, meaning, static_cast<double>(fallback), false, earlier});
    const auto given = settings_->own.find(name);
    const double value = given != settings_->own.end() ? given->second : earlier.value_or(fallback);
    detail::check_own(value, {name, meaning, range.first, range.second}, std::is_integral_v<Number>);
    return static_cast<Number>(value);
  }

  /// A setting that changes no step of training, so that a comparison tries its values on one trained model.
  template <class Number>
  Number ranking_setting(const std::string& name, Number fallback, std::pair<double, double> range,
                         const std::string& meaning, std::optional<double> earlier = {}) const {
    layout_->ranking_settings.insert(name);
    return setting(name, fallback, range, meaning, earlier);
  }

  /// The uniform draws of the sampled softmax, or 0 where every item is scored.
  /// Sixteen for each item would miss none, so there are never more.
  int negatives() const {
    return static_cast<int>(
        std::min<std::int64_t>(detail::negatives_of(*settings_, items_), std::int64_t{16} * items_));
  }

  Weight weight(std::string_view name, int rows, int cols, Init init = normal_with(0.02F)) const {
    return add(name, rows, cols, detail::Learning::dense, std::move(init));
  }

  /// A weight that is only read through `gather`, so that a step costs the rows that it touches.
  Weight table(std::string_view name, int rows, int cols, Init init = normal_with(0.02F)) const {
    return add(name, rows, cols, detail::Learning::by_rows, std::move(init));
  }

  /// An item source's row for each item, under the setting item_decay. It learns by rows wherever the model allows.
  Weight item_table(std::string_view name, int cols, Init init = normal_with(0.02F)) const {
    read(&Settings::item_decay);
    const bool by_rows = negatives() > 0 && !layout_->reads_all_items;
    return add(name, items_, cols, by_rows ? detail::Learning::by_rows : detail::Learning::dense, std::move(init),
               true);
  }

  /// Declares a column of the encoder's inputs. `nn::column` gives its values, in training and in serving alike.
  Column column(ColumnFormula formula) const {
    layout_->columns.push_back(std::move(formula));
    return {static_cast<int>(layout_->columns.size()) - 1};
  }

  /// Values without a gradient, which are saved like a weight. `prepare` may read the training events.
  Weight state(std::string_view name, int rows, int cols, Init prepare) const {
    return add(name, rows, cols, detail::Learning::none, std::move(prepare));
  }

  /// A state beside each weight that has been declared so far and learns: the weight, then its copy.
  std::vector<std::pair<Weight, Weight>> copies() const {
    std::vector<std::pair<Weight, Weight>> pairs;
    for (const detail::WeightLayout::Entry& entry : std::vector(layout_->entries())) {
      if (entry.learning != detail::Learning::none)
        pairs.emplace_back(entry.weight, state(entry.name, entry.weight.rows, entry.weight.cols, entry.init));
    }
    return pairs;
  }

  /// Outside the training part a lookup is saved with the model, and `is_sound` must vouch for one from a file.
  Lookup lookup(std::string_view name, LookupMaker make, LookupCheck is_sound = {}) const {
    std::string whole_name = prefix_ + std::string(name);
    if (!is_sound && !whole_name.starts_with(detail::training_part))
      throw Error(detail::concat("the lookup '", whole_name, "' is saved, and so needs a check"));
    layout_->lookups.push_back({std::move(whole_name), std::move(make), std::move(is_sound)});
    return {static_cast<int>(layout_->lookups.size()) - 1};
  }

  /// For a policy that can't soundly go on from a trained model.
  void warn_of_updates(std::string warning) const { layout_->update_warnings.push_back(std::move(warning)); }

  /// A vector for each user that serving reads too. The model then keeps the users' ids, even when it is exported.
  Weight served_users(std::string_view name, Init init) const {
    layout_->serves_users = true;
    return weight(name, users_, width(), std::move(init));
  }

  /// A vector for each user, shared by all policies. A model has it only if one of them asks. It is a table,
  /// and since serving never reads it, it has no average.
  Weight user_table() const {
    if (has_user_table()) return *layout_->find(detail::user_table_name);
    return layout_->add(std::string(detail::user_table_name), users_, width(), detail::Learning::by_rows_unaveraged,
                        normal_with(0.02F));
  }
  bool has_user_table() const { return layout_->find(detail::user_table_name) != nullptr; }

  /// For the model that is being built, and no policy.
  detail::WeightLayout& layout() const { return *layout_; }

 private:
  Weight add(std::string_view name, int rows, int cols, detail::Learning learning, Init init,
             bool decays = false) const {
    std::string whole_name = prefix_ + std::string(name);
    if (pretrained_ != nullptr) {
      if (const Weight* declared = layout_->find(whole_name)) return *declared;
      init = std::bind_front(pretrained_, whole_name.substr(shared_prefix_.size()));
    }
    return layout_->add(std::move(whole_name), rows, cols, learning, std::move(init), decays);
  }

  detail::WeightLayout* layout_;
  const Settings* settings_;
  int items_;
  int users_;
  int item_vector_width_;
  std::string prefix_, shared_prefix_;
  Pretrained pretrained_ = nullptr;
};

}  // namespace cdib::nn
