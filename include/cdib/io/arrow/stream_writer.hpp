#pragma once

#include <array>
#include <cerrno>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/io/arrow/abi.hpp"

namespace cdib::detail::arrow {

/// Both are literals. The format is that of large strings ("U"), or of a number.
struct Field {
  const char *name, *format;
};

/// One column of a batch, without nulls.
struct Column {
  std::string bytes{};
  std::vector<std::int64_t> offsets{0};  // of text
  std::int64_t rows = 0;

  template <class Number>
  void add_number(Number value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
    ++rows;
  }

  void add_text(std::string_view text) {
    offsets.push_back(std::ssize(bytes.append(text)));
    ++rows;
  }
};

/// Adds a batch's rows to a column for each field, or returns false at the end.
using FillBatch = std::function<bool(std::vector<Column>&)>;

/// Makes `held` the owner of what a schema or an array points to.
template <class Struct, class Held>
void hand_over(Struct& to, std::unique_ptr<Held> held) {
  to.private_data = held.release();
  to.release = [](Struct* self) {
    delete static_cast<Held*>(self->private_data);
    self->release = nullptr;
  };
}

/// A consumer may take any of them away, and release it apart.
template <class Struct>
struct Children {
  explicit Children(std::size_t count) : owned(count) {
    for (Owned<Struct>& child : owned) pointers.push_back(child.get());
  }

  std::vector<Owned<Struct>> owned;
  std::vector<Struct*> pointers;
  const void* validity = nullptr;
};

class StreamWriter {
 public:
  /// A stream that makes each batch when it is asked for.
  static ArrowArrayStream stream(std::vector<Field> fields, FillBatch fill) {
    ArrowArrayStream result{};
    result.get_schema = [](ArrowArrayStream* self, ArrowSchema* out) {
      return of(self).guarded([&] { of(self).describe(*out); });
    };
    result.get_next = [](ArrowArrayStream* self, ArrowArray* out) {
      return of(self).guarded([&] { of(self).fill(*out); });
    };
    result.get_last_error = [](ArrowArrayStream* self) { return of(self).error_.c_str(); };
    hand_over(result, std::make_unique<StreamWriter>(std::move(fields), std::move(fill)));
    return result;
  }

  StreamWriter(std::vector<Field> fields, FillBatch fill) : fields_(std::move(fields)), fill_(std::move(fill)) {}

 private:
  struct Buffers {
    Column column;
    std::array<const void*, 3> pointers{};
  };

  static StreamWriter& of(ArrowArrayStream* stream) { return *static_cast<StreamWriter*>(stream->private_data); }

  template <class Work>
  int guarded(const Work& work) noexcept {
    try {
      work();
      return 0;
    } catch (const std::exception& error) {
      error_ = error.what();
      return dynamic_cast<const InputError*>(&error) != nullptr ? EINVAL : EIO;
    }
  }

  void describe(ArrowSchema& out) const {
    auto children = std::make_unique<Children<ArrowSchema>>(fields_.size());
    for (std::size_t c = 0; c < fields_.size(); ++c) {
      *children->pointers[c] = {fields_[c].format,
                                fields_[c].name,
                                nullptr,
                                ARROW_FLAG_NULLABLE,
                                0,
                                nullptr,
                                nullptr,
                                [](ArrowSchema* self) { self->release = nullptr; },
                                nullptr};
    }
    out = {"+s", "", nullptr, 0, std::ssize(fields_), children->pointers.data(), nullptr, nullptr, nullptr};
    hand_over(out, std::move(children));
  }

  void fill(ArrowArray& out) const {
    out = {};
    std::vector<Column> columns(fields_.size());
    if (!fill_(columns)) return;
    const std::int64_t rows = columns.front().rows;
    auto children = std::make_unique<Children<ArrowArray>>(fields_.size());
    for (std::size_t c = 0; c < fields_.size(); ++c) {
      auto held = std::make_unique<Buffers>(Buffers{std::move(columns[c])});
      const bool is_text = fields_[c].format[0] == 'U';
      held->pointers[1] = held->column.offsets.data();
      held->pointers[is_text ? 2 : 1] = held->column.bytes.data();
      ArrowArray& child = *children->pointers[c];
      child = {rows, 0, 0, is_text ? 3 : 2, 0, held->pointers.data(), nullptr, nullptr, nullptr, nullptr};
      hand_over(child, std::move(held));
    }
    out = {rows,    0,       0,      1, std::ssize(fields_), &children->validity, children->pointers.data(),
           nullptr, nullptr, nullptr};
    hand_over(out, std::move(children));
  }

  std::vector<Field> fields_;
  FillBatch fill_;
  std::string error_;
};

}  // namespace cdib::detail::arrow
