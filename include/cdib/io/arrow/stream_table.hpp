#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/io/arrow/abi.hpp"
#include "cdib/io/arrow/cells.hpp"
#include "cdib/io/table.hpp"

namespace cdib::detail::arrow {

/// The rows of an Arrow stream, which it takes over. It holds one batch at a time.
class StreamTable final : public Table {
 public:
  StreamTable(ArrowArrayStream& stream, std::string name) : stream_(stream), name_(std::move(name)) {
    if (stream_->release == nullptr) throw InputError(name_ + " has been read already");
    check(stream_->get_schema(stream_.get(), schema_.emptied()));
    if (std::string_view(schema_->format) != "+s") throw InputError(name_ + " is one column, and no table");
    for (std::int64_t c = 0; c < schema_->n_children; ++c) {
      const ArrowSchema& column = *schema_->children[c];
      names_.emplace_back(column.name != nullptr ? column.name : "");
      has_text_.push_back(Cells::has_text(column) ? 1 : 0);
    }
    scratch_.resize(names_.size());
    memos_.resize(names_.size());
    next_batch();
  }

  const std::string& name() const override { return name_; }
  const std::vector<std::string>& columns() const override { return names_; }

  std::vector<std::vector<std::string>> first_rows() override {
    std::vector<std::vector<std::string>> rows(std::min<std::int64_t>(batch_->length, 100));
    for (std::size_t r = 0; r < rows.size(); ++r) {
      for (std::size_t c = 0; c < names_.size(); ++c)
        rows[r].emplace_back(has_text(c) ? cells_[c].text(batch_->offset + r, scratch_[c]) : "");
    }
    return rows;
  }

  std::int64_t known_rows() const override { return batch_->length; }

  bool next() override {
    if (batch_->release != nullptr && row_ + 1 == batch_->offset + batch_->length) next_batch();
    ++row_;
    return batch_->release != nullptr;
  }

  bool has_text(std::size_t column) const override { return has_text_[column] != 0; }

  std::string_view text(std::size_t column) override {
    if (has_text(column)) return cells_[column].text(row_, scratch_[column]);
    throw InputError(concat(name_, ": the column ", shown(names_[column]), " has the Arrow format ",
                            shown(schema_->children[column]->format), "; cast it to text, numbers or timestamps"));
  }

  std::optional<Time> time(std::size_t column) override { return cells_[column].time(row_); }

  /// By a small integer, or by the place in a dictionary.
  std::int32_t* memo(std::size_t column) override {
    constexpr std::int64_t most = 1 << 25, ahead = 16;
    const std::int64_t key = cells_[column].integer_or(row_, -1);
    if (key < 0 || key >= most) return nullptr;
    std::vector<std::int32_t>& memo = memos_[column];
    if (key >= std::ssize(memo)) memo.resize(key + 1, -1);
    const std::int64_t later =
        cells_[column].integer_or(std::min(row_ + ahead, batch_->offset + batch_->length - 1), 0);
    if (later >= 0 && later < std::ssize(memo)) __builtin_prefetch(&memo[later]);
    return &memo[key];
  }

 private:
  void check(int code) {
    if (code == 0) return;
    const char* cause = stream_->get_last_error(stream_.get());
    throw InputError(concat("cannot read ", name_, ": ", cause != nullptr ? cause : std::strerror(code)));
  }

  void next_batch() {
    do {
      check(stream_->get_next(stream_.get(), batch_.emptied()));
    } while (batch_->release != nullptr && batch_->length == 0);
    cells_.clear();
    if (batch_->release == nullptr) batch_.emptied();
    row_ = batch_->offset - 1;
    for (std::int64_t c = 0; c < batch_->n_children; ++c) {
      if (cells_.emplace_back(*schema_->children[c], *batch_->children[c]).is_dictionary()) memos_[c].clear();
    }
  }

  Owned<ArrowArrayStream> stream_;
  Owned<ArrowSchema> schema_;
  Owned<ArrowArray> batch_;
  std::string name_;
  std::vector<std::string> names_, scratch_;
  std::vector<std::uint8_t> has_text_;
  std::vector<Cells> cells_;
  std::vector<std::vector<std::int32_t>> memos_;
  std::int64_t row_ = -1;
};

}  // namespace cdib::detail::arrow
