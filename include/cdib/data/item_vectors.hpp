#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/core/math.hpp"
#include "cdib/data/item_text.hpp"
#include "cdib/data/vocabulary.hpp"

namespace cdib {

/// Vectors of equal width, one after another.
struct Vectors {
  int width = 0;
  std::vector<float> values{};
};

/// Precomputed vectors for items, such as those of their titles, by raw id. Only their directions count, and a vector
/// of zeros says that nothing is known. Cheap to copy.
class ItemVectors {
 public:
  static constexpr int max_width = 16384;

  ItemVectors() = default;

  /// `ids` is any range of strings, in the order of the vectors. Messages call them `source`.
  template <class Range>
  ItemVectors(const Range& ids, Vectors vectors, std::string source = "the item vectors", ItemText text = {},
              detail::ItemTokenizer tokenizer = {}) {
    const auto made = std::make_shared<Shared>(
        Shared{{}, std::move(vectors), std::move(source), std::move(text), std::move(tokenizer)});
    for (const auto& id : ids) add_id(*made, id);
    check(*made);
    shared_ = made;
  }

  int width() const { return shared_->vectors.width; }
  const Vocabulary& ids() const { return shared_->ids; }
  const std::string& source() const { return shared_->source; }
  const ItemText& text() const { return shared_->text; }  ///< If `encode_items` made them.

  /// Empty for an id without one.
  std::span<const float> find(std::string_view id) const {
    const auto row = ids().find(id);
    return row ? std::span(shared_->vectors.values).subspan(static_cast<std::size_t>(*row) * width(), width())
               : std::span<const float>();
  }

  /// The vectors of these items, in their order. One that has none is an error.
  Vectors of(const Vocabulary& items) const {
    Vectors chosen{width()};
    chosen.values.reserve(static_cast<std::size_t>(items.size()) * width());
    std::int32_t missing = 0, first_missing = 0;
    for (std::int32_t item = 0; item < items.size(); ++item) {
      if (const std::span<const float> vector = find(items[item]); !vector.empty()) {
        chosen.values.insert(chosen.values.end(), vector.begin(), vector.end());
      } else if (missing++ == 0) {
        first_missing = item;
      }
    }
    if (missing == 0) return chosen;
    throw InputError(detail::concat(source(), ": the item '", items[first_missing], "' has no vector (", missing,
                                    " of the ", items.size(),
                                    " have none). Spell ids as the log does, or give it a vector of zeros",
                                    ids().size() > 0 ? detail::concat("; the first id is '", ids()[0], "'") : ""));
  }

  /// For the library alone. Null unless `encode_items` made them.
  std::shared_ptr<const detail::TokenizedItems> tokenized(const Vocabulary& items) const {
    return shared_->tokenizer ? shared_->tokenizer(items) : nullptr;
  }

 private:
  struct Shared {
    Vocabulary ids;
    Vectors vectors;
    std::string source;
    ItemText text;
    detail::ItemTokenizer tokenizer;
  };

  static void add_id(Shared& all, std::string_view id) {
    const std::int32_t next = all.ids.size();
    if (id.empty()) throw InputError(detail::concat(all.source, ": id number ", next + 1, " is empty"));
    if (all.ids.add(id) != next) throw InputError(detail::concat(all.source, ": the id '", id, "' is given twice"));
  }

  static void check(const Shared& all) {
    const auto& [width, values] = all.vectors;
    if (width < 1 || width > max_width)
      throw InputError(detail::concat(all.source, ": the width is ", width, ", but must be from 1 to ", max_width));
    if (values.size() != static_cast<std::size_t>(all.ids.size()) * width) {
      throw InputError(detail::concat(all.source, ": there are ", all.ids.size(), " ids for ",
                                      static_cast<double>(values.size()) / width, " vectors of width ", width));
    }
    const auto fault = std::find_if(values.begin(), values.end(), [](float x) { return !detail::math::is_finite(x); });
    if (fault == values.end()) return;
    const auto place = fault - values.begin();
    throw InputError(detail::concat(all.source, ": value ", place % width + 1, " of the item '",
                                    all.ids[static_cast<std::int32_t>(place / width)], "' is not finite"));
  }

  std::shared_ptr<const Shared> shared_ = std::make_shared<const Shared>();
};

namespace detail {

/// Zeros stay zeros.
inline void normalise(std::span<float> vector) {
  const auto product = [](double a, double b) { return a * b; };
  const double length =
      std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0, std::plus(), product));
  for (float& x : vector) x = length > 0 ? static_cast<float>(x / length) : 0;
}

inline Vectors normalised(Vectors vectors) {
  for (std::size_t first = 0; first < vectors.values.size(); first += vectors.width)
    normalise(std::span(vectors.values).subspan(first, vectors.width));
  return vectors;
}

}  // namespace detail
}  // namespace cdib
