#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/cli/backends.hpp"
#include "cdib/cli/caller.hpp"
#include "cdib/cli/progress.hpp"
#include "cdib/core/stopwatch.hpp"
#include "cdib/text.hpp"

namespace cdib::detail::cli {

/// The encoder of --text-model. It keeps its last vectors, so a server's replaced table costs only its changed texts.
/// There is nothing to save on a signal, which therefore just ends the program.
class ItemEncoder {
 public:
  ItemEncoder(const std::string& folder, const Backend& backend) : encoder_(folder, backend.make_embedder) {}

  /// For the log's items, and for those that the model has or will gain. An update's text is by default its model's.
  ItemVectors vectors_to_learn(const FitOptions& fit, const EventLog& log, const std::vector<std::string>& columns,
                               const std::optional<std::string>& prefix, int threads) {
    const ModelInfo earlier = fit.from ? fit.from->info() : ModelInfo();
    const ItemText text{columns.empty() ? earlier.item_text.columns : columns,
                        prefix.value_or(earlier.item_text.prefix), earlier.item_text.encoder};
    if (text.columns.empty()) throw InputError("--text-model needs --text, the columns to encode");
    const ItemMetadata& table = fit.items.table;

    Vocabulary items = log.item_ids;
    for (std::int32_t i = 0; fit.from && i < fit.from->items().size(); ++i) items.add(fit.from->items()[i]);
    require_texts(table, items, text);
    if (fit.items.adds_items && (!fit.items.columns.empty() || earlier.has_attributes())) {
      for (std::int32_t row = 0; row < table.ids().size(); ++row) items.add(table.ids()[row]);
    }
    return encoded(table, items, text, threads, {});
  }

  /// For the table's items that have a text, and that the model lacks.
  ItemVectors vectors_of_new(const Recommender& model, const ItemMetadata& table, int threads,
                             const std::stop_token& stop = {}) {
    const ItemText& text = model.info().item_text;
    if (text.encoder.empty())
      throw InputError("only a model that was trained with --text-model can take new items by it");
    Vocabulary items;
    for (std::int32_t row = 0; row < table.ids().size(); ++row) {
      const std::string_view id = table.ids()[row];
      if (!model.items().find(id) && has_text(table, id, text)) items.add(id);
    }
    return encoded(table, items, text, threads, stop);
  }

 private:
  static bool has_text(const ItemMetadata& table, std::string_view id, const ItemText& text) {
    return std::ranges::any_of(text.columns,
                               [&](const std::string& column) { return !trimmed(table.at(id, column)).empty(); });
  }

  /// Some may lack their row or their text, with a warning.
  static void require_texts(const ItemMetadata& table, const Vocabulary& items, const ItemText& text) {
    std::vector<std::int32_t> missing, blank;
    for (std::int32_t item = 0; item < items.size(); ++item) {
      if (!table.ids().find(items[item])) {
        missing.push_back(item);
      } else if (!has_text(table, items[item], text)) {
        blank.push_back(item);
      }
    }
    const auto report = [](const std::string& fact, bool is_fatal) {
      if (is_fatal) throw InputError(fact);
      note("warning: {}; they get vectors of zeros\n", fact);
    };
    if (!missing.empty())
      report(describe_missing_rows(table.rows(), items, missing), std::ssize(missing) == items.size());
    if (!blank.empty()) {
      report(concat(table.rows().source, " has no text for the item ", shown(items[blank[0]]), " (", blank.size(),
                    " of the ", items.size(), " have none)"),
             std::ssize(missing) + std::ssize(blank) == items.size());
    }
  }

  ItemVectors encoded(const ItemMetadata& table, const Vocabulary& items, const ItemText& text, int threads,
                      const std::stop_token& stop) {
    const Stopwatch clock;
    std::size_t texts = 0;
    const auto watch = [&](std::size_t done, std::size_t total) {
      if (stop.stop_requested()) throw Interrupted();
      interruption_point(1, "texts encoded", done, total);
      texts = total;
    };
    ItemVectors vectors = watched([&] { return encode_items(encoder_, table, items, text, {threads, watch}, last_); });
    if (texts > 0) note("Encoded {} texts in {:.1f} s\n", texts, clock.seconds());
    return vectors;
  }

  TextEncoder encoder_;
  EncodedTexts last_;
};

}  // namespace cdib::detail::cli
