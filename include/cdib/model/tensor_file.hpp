#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "cdib/backend/bytes.hpp"
#include "cdib/core/error.hpp"

namespace cdib::detail {

static_assert(std::endian::native == std::endian::little, "cdib's files hold little-endian numbers");

/// The name that safetensors gives to T.
template <class T>
constexpr std::string_view dtype_of() {
  if constexpr (std::is_same_v<T, float>) {
    return "F32";
  } else if constexpr (std::is_same_v<T, std::int32_t>) {
    return "I32";
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    return "I64";
  } else {
    static_assert(std::is_same_v<T, std::uint8_t>, "a stored tensor holds float, int32_t, int64_t or uint8_t");
    return "U8";
  }
}

/// Bytes in one element, or 0 for a name that we don't know.
inline std::uint64_t dtype_size(std::string_view dtype) {
  if (dtype == "F64" || dtype == "I64" || dtype == "U64") return 8;
  if (dtype == "F32" || dtype == "I32" || dtype == "U32") return 4;
  if (dtype == "F16" || dtype == "BF16" || dtype == "I16" || dtype == "U16") return 2;
  if (dtype == "I8" || dtype == "U8" || dtype == "BOOL") return 1;
  return 0;
}

/// Bytes in a tensor, or nothing if its type is unknown, an extent is negative or the product overflows.
inline std::optional<std::uint64_t> tensor_size(std::string_view dtype, std::span<const std::int64_t> shape) {
  auto size = static_cast<std::int64_t>(dtype_size(dtype));
  if (size == 0) return std::nullopt;
  bool empty = false;
  for (const std::int64_t extent : shape) {
    if (extent < 0 || extent > std::numeric_limits<std::int64_t>::max() / size) return std::nullopt;
    empty = empty || extent == 0;
    size *= std::max<std::int64_t>(extent, 1);  // a zero must not excuse absurd extents beside it
  }
  return empty ? 0 : static_cast<std::uint64_t>(size);
}

/// A row-major array as a file holds it.
struct StoredTensor {
  std::string dtype;
  std::vector<std::int64_t> shape;
  Bytes bytes;

  template <class T>
  static StoredTensor of(std::span<const T> values, std::vector<std::int64_t> extents) {
    return {std::string(dtype_of<T>()), std::move(extents), Bytes::copy_of(std::as_bytes(values))};
  }

  template <class T>
  std::span<const T> as() const {
    if (dtype != dtype_of<T>()) throw InputError(concat("a tensor holds ", dtype, " in place of ", dtype_of<T>()));
    return bytes.as<T>();
  }

  bool operator==(const StoredTensor&) const = default;
};

/// The contents of a safetensors file.
struct TensorFile {
  std::string source{};  ///< where it was read from, for messages
  std::map<std::string, std::string> metadata{};
  std::map<std::string, StoredTensor> tensors{};

  const StoredTensor& at(const std::string& name) const {
    const auto found = tensors.find(name);
    if (found == tensors.end()) throw InputError(concat(source, ": the tensor '", name, "' is missing"));
    return found->second;
  }
};

}  // namespace cdib::detail
