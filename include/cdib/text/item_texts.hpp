#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/compiled.hpp"
#include "cdib/io/item_metadata.hpp"
#include "cdib/text/text_encoder.hpp"
#include "cdib/text/tokenized_items.hpp"

namespace cdib {

/// A vector for each of the items, of its text in the table. One without a row or a text gets zeros. `text` may be a
/// model's `info().item_text`, and then the encoder must be that model's.
CDIB_ENGINE ItemVectors encode_items(const TextEncoder& encoder, const ItemMetadata& table, const Vocabulary& items,
                                     const ItemText& text, const EncodeOptions& options = {});

namespace detail {

/// Distinct texts and their vectors.
struct EncodedTexts {
  Vocabulary texts{};
  std::vector<float> values{};
};

/// It encodes only the texts that `last` lacks, and then leaves this call's there.
CDIB_ENGINE ItemVectors encode_items(const TextEncoder& encoder, const ItemMetadata& table, const Vocabulary& items,
                                     const ItemText& text, const EncodeOptions& options, EncodedTexts& last);

}  // namespace detail

#if CDIB_DEFINES_ENGINE

namespace detail {

/// Empty if all its cells are. Saved models depend on this spelling.
inline std::string text_of(const ItemRows& table, std::int32_t row, const std::vector<std::size_t>& columns,
                           const std::string& prefix) {
  std::string text;
  for (const std::size_t column : columns) {
    if (const std::string_view cell = trimmed(table.cell(row, column)); !cell.empty())
      text.append(text.empty() ? prefix : ". ").append(cell);
  }
  return text;
}

inline std::vector<float> vectors_of(const TextEncoder& encoder, const Vocabulary& texts, const EncodedTexts& known,
                                     const EncodeOptions& options) {
  std::vector<std::string> others;
  for (std::int32_t i = 0; i < texts.size(); ++i) {
    if (!known.texts.find(texts[i])) others.emplace_back(texts[i]);
  }
  const std::vector<float> fresh = encoder.encode(others, options).values;
  const std::ptrdiff_t width = encoder.width();
  std::vector<float> values(texts.size() * width);
  for (std::int32_t i = 0, taken = 0; i < texts.size(); ++i) {
    const auto place = known.texts.find(texts[i]);
    std::copy_n(place ? &known.values[*place * width] : &fresh[taken++ * width], width, &values[i * width]);
  }
  return values;
}

/// E5 was trained to match a query with a passage. Any other prefix is a history's too.
inline std::string history_prefix(const std::string& item_prefix) {
  return item_prefix.starts_with("passage:") ? "query: " : item_prefix;
}

inline ItemTokenizer tokenizer_of(const std::string& folder, const ItemMetadata& table,
                                  const std::vector<std::size_t>& columns, const ItemText& text) {
  return [=](const Vocabulary& items) {
    TextModel model = read_text_model(folder);
    require_same_encoder(model.fingerprint, text.encoder, folder);
    const auto without_end = [&](std::string_view words) {
      std::vector<int> tokens = model.tokenizer.tokens_of(words, model.config.longest);
      tokens.pop_back();
      return tokens;
    };
    auto made = std::make_shared<TokenizedItems>(TokenizedItems{model.config, std::move(model.weights)});
    made->item_start = without_end(text.prefix);
    made->history_start = without_end(history_prefix(text.prefix));
    made->separator = {without_end(".").back()};
    made->end = {model.tokenizer.sep};
    for (std::int32_t item = 0; item < items.size(); ++item) {
      const auto row = table.ids().find(items[item]);
      const std::vector<int> tokens = without_end(row ? text_of(table.rows(), *row, columns, "") : "");
      made->tokens.entries.insert(made->tokens.entries.end(), tokens.begin() + 1, tokens.end());
      made->tokens.close_list();
    }
    return made;
  };
}

CDIB_ENGINE ItemVectors encode_items(const TextEncoder& encoder, const ItemMetadata& table, const Vocabulary& items,
                                     const ItemText& text, const EncodeOptions& options, EncodedTexts& last) {
  const ItemRows& rows = table.rows();
  if (text.columns.empty()) throw InputError("no column of the item table is named as the text to encode");
  ItemText made{{}, text.prefix, encoder.fingerprint()};
  std::vector<std::size_t> columns;
  for (const std::string& name : text.columns)
    made.columns.push_back(rows.columns[columns.emplace_back(rows.column(name))]);
  require_same_encoder(made.encoder, text.encoder, encoder.source());

  Vocabulary texts;
  std::vector<std::int32_t> numbers(items.size(), -1);
  for (std::int32_t item = 0; item < items.size(); ++item) {
    const auto row = rows.ids.find(items[item]);
    const std::string own = row ? text_of(rows, *row, columns, text.prefix) : "";
    if (!own.empty()) numbers[item] = texts.add(own);
  }
  last = {texts, vectors_of(encoder, texts, last, options)};

  const std::ptrdiff_t width = encoder.width();
  Vectors vectors{encoder.width(), std::vector<float>(items.size() * width)};
  std::vector<std::string_view> ids(items.size());
  for (std::int32_t item = 0; item < items.size(); ++item) {
    ids[item] = items[item];
    if (numbers[item] >= 0) std::copy_n(&last.values[numbers[item] * width], width, &vectors.values[item * width]);
  }
  return {ids, std::move(vectors), concat("the vectors of ", rows.source, " by ", encoder.source()), made,
          tokenizer_of(encoder.source(), table, columns, made)};
}

}  // namespace detail

CDIB_ENGINE ItemVectors encode_items(const TextEncoder& encoder, const ItemMetadata& table, const Vocabulary& items,
                                     const ItemText& text, const EncodeOptions& options) {
  detail::EncodedTexts none;
  return detail::encode_items(encoder, table, items, text, options, none);
}

#endif

}  // namespace cdib
