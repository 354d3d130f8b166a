#pragma once

#include <cstddef>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/data/vocabulary.hpp"
#include "cdib/io/log/line_reader.hpp"
#include "cdib/io/log/text.hpp"

namespace cdib::detail {

/// A JSON object a line, seen as a table. A nested value's column is its path, such as "user.id".
class JsonRecords : private nlohmann::json::json_sax_t {
 public:
  enum class Arrays { ignored, joined };  // as a|b

  /// Learns the columns from the first lines, and leaves `lines` at its start. If the column `unnested` is an array,
  /// or lies in one, each element makes a record.
  explicit JsonRecords(LineReader& lines, Arrays arrays = Arrays::ignored, const std::string& unnested = "")
      : lines_(lines), joins_(arrays == Arrays::joined), unnested_(unnested + '.') {
    lines.rewind();
    for (Fields fields; !lines.past_sample();) {
      try {
        if (!next(fields)) break;
      } catch (const BadRow& fault) {
        if (first_fault_.empty()) first_fault_ = concat(lines.place(line_number()), ": ", fault.what());
      }
    }
    if (keys_.size() == 0 && !first_fault_.empty()) throw InputError(first_fault_);
    learning_ = false;
    lines.rewind();
  }

  /// The fields, empty where a key is absent or null, last until the next call.
  bool next(Fields& fields) {
    while (parsed_line_ != line_number() || next_element_ == elements_.size()) {
      if (!next_line()) return false;
      if (!has_elements_) break;
    }
    fields.assign(values_.begin(), values_.end());
    if (!has_elements_) return true;
    for (const auto& [key, value] : elements_[next_element_++]) fields[key] = value;
    return true;
  }

  /// The path of the first array that gives no column; or empty.
  const std::string& ignored_array() const { return ignored_array_; }

  std::int64_t line_number() const { return lines_.line_number(); }

  std::vector<std::string> names() const {
    std::vector<std::string> names(keys_.size());
    for (std::int32_t key = 0; key < keys_.size(); ++key) names[key] = keys_[key];
    return names;
  }

 private:
  static constexpr std::size_t max_depth = 64, max_path_bytes = 256;
  static constexpr std::int32_t max_keys = 4096;

  bool next_line() {
    std::string_view line;
    do {
      if (!lines_.next(line)) return false;
    } while (trimmed(line).empty());
    if (!trimmed(line).starts_with('{')) {
      throw BadRow("expected one JSON object a line; jq -c '.[]' makes such lines of an array");
    }
    try {
      parse(line);
    } catch (const BadRow&) {
      const std::string mended = with_nulls(line);
      if (mended == line) throw;
      parse(mended);
    }
    parsed_line_ = line_number();
    return true;
  }

  void parse(std::string_view line) {
    for (std::string& value : values_) value.clear();
    levels_.clear();
    path_.clear();
    elements_.clear();
    arrays_ = 0;
    parsed_line_ = -1;
    next_element_ = unnested_level_ = 0;
    has_elements_ = false;
    nlohmann::json::sax_parse(line, static_cast<nlohmann::json::json_sax_t*>(this));
  }

  /// Python writes NaN and Infinity, which JSON lacks.
  static std::string with_nulls(std::string_view rest) {
    std::string text;
    for (bool quoted = false; !rest.empty();) {
      if (!quoted && (take(rest, "NaN") || take(rest, "-Infinity") || take(rest, "Infinity"))) {
        text += "null";
        continue;
      }
      const std::string_view part = rest.substr(0, quoted && rest.front() == '\\' ? 2 : 1);
      quoted ^= part == "\"";
      text += part;
      rest.remove_prefix(part.size());
    }
    return text;
  }

  void begin_value() {
    if (unnested_level_ > 0 && levels_.size() == unnested_level_) elements_.emplace_back();
  }

  bool store(std::string_view value) {
    begin_value();
    if ((arrays_ > 0 && !joins_) || path_.size() > max_path_bytes) return true;
    const std::optional<std::int32_t> key = learning_ && keys_.size() < max_keys ? keys_.add(path_) : keys_.find(path_);
    values_.resize(keys_.size());
    if (!key) return true;
    if (unnested_level_ > 0) {
      elements_.back().emplace_back(*key, trimmed(value));
      return true;
    }
    std::string& field = values_[*key];
    if (arrays_ == 0) field.clear();
    field.append(field.empty() ? "" : "|").append(trimmed(value));
    return true;
  }

  bool open() {
    begin_value();
    if (levels_.size() == max_depth) throw BadRow(concat("the JSON is nested more than ", max_depth, " deep"));
    levels_.push_back(path_.size());
    return true;
  }

  bool close() {
    path_.resize(levels_.back());
    levels_.pop_back();
    return true;
  }

  bool null() override { return store(""); }
  bool boolean(bool value) override { return store(value ? "true" : "false"); }
  bool number_integer(std::int64_t value) override { return store(std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) override { return store(std::to_string(value)); }
  bool number_float(double /*rounded*/, const std::string& text) override { return store(text); }
  bool string(std::string& value) override { return store(value); }
  bool binary(nlohmann::json::binary_t& /*value*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool end_object() override { return close(); }

  bool start_array(std::size_t /*size*/) override {
    open();
    if (!has_elements_ && arrays_ == 0 && unnested_.starts_with(path_ + '.') && !path_.empty()) {
      has_elements_ = true;
      unnested_level_ = levels_.size();
    } else if (arrays_++ == 0 && learning_ && ignored_array_.empty()) {
      ignored_array_ = path_;
    }
    return true;
  }

  bool end_array() override {
    if (levels_.size() == unnested_level_) {
      unnested_level_ = 0;
    } else {
      --arrays_;
    }
    return close();
  }

  bool key(std::string& name) override {
    path_.resize(levels_.back());
    path_.append(levels_.size() > 1 ? "." : "").append(name);
    return true;
  }

  bool parse_error(std::size_t byte, const std::string& token, const nlohmann::json::exception& /*error*/) override {
    throw BadRow(concat("not one JSON object in UTF-8: it goes wrong at byte ", byte, ", after ", shown(token)));
  }

  LineReader& lines_;
  bool joins_;
  Vocabulary keys_;
  std::vector<std::string> values_;
  std::vector<std::size_t> levels_;  ///< The length of `path_` outside each open object or array.
  std::string path_, first_fault_;
  int arrays_ = 0;
  bool learning_ = true;
  std::string unnested_, ignored_array_;
  std::vector<std::vector<std::pair<std::int32_t, std::string>>>
      elements_;                                       ///< Of this line: each one's keys and values.
  std::size_t next_element_ = 0, unnested_level_ = 0;  ///< The level is 0 outside that array.
  std::int64_t parsed_line_ = -1;
  bool has_elements_ = false;
};

}  // namespace cdib::detail
