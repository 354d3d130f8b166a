#pragma once

#include <cstdint>

// The layouts that Arrow's C data and stream interfaces fix, under the guards that they ask for, so that Arrow's own
// headers may come before or after.
extern "C" {

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE
#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
  const char *format, *name, *metadata;
  std::int64_t flags, n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length, null_count, offset, n_buffers, n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};
#endif
}

namespace cdib::detail::arrow {

/// One of those three, which it releases.
template <class Struct>
class Owned {
 public:
  Owned() = default;
  explicit Owned(Struct& taken) : value_(taken) { taken.release = nullptr; }
  ~Owned() { emptied(); }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  Struct* get() { return &value_; }
  const Struct* operator->() const { return &value_; }

  /// For a producer to fill.
  Struct* emptied() {
    if (value_.release != nullptr) value_.release(&value_);
    value_ = {};
    return &value_;
  }

 private:
  Struct value_{};
};

}  // namespace cdib::detail::arrow
