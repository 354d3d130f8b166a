#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "cdib/core/math.hpp"
#include "cdib/data/item_vectors.hpp"
#include "cdib/model/tensor_file.hpp"

namespace cdib::detail {

inline float from_half(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  if (exponent == 31) return NAN;  // or infinite, which is refused alike
  const float size =
      std::ldexp(static_cast<float>(exponent > 0 ? fraction + 1024 : fraction), std::max(exponent, 1) - 25);
  return bits >> 15 != 0 ? -size : size;
}

/// The rows of another program's matrix, in any of the precisions that they are saved in.
inline Vectors float_matrix(const StoredTensor& tensor, const std::string& source) {
  if (tensor.shape.size() != 2 || tensor.shape[1] < 1 || tensor.shape[1] > ItemVectors::max_width) {
    std::string shape;
    for (const std::int64_t extent : tensor.shape) shape += concat(shape.empty() ? "" : " x ", extent);
    throw InputError(concat(source, " has the shape (", shape, "), but must have a row for each item, of 1 to ",
                            ItemVectors::max_width, " numbers"));
  }
  Vectors vectors{static_cast<int>(tensor.shape[1]), std::vector<float>(tensor.shape[0] * tensor.shape[1])};
  const auto out = vectors.values.begin();
  if (tensor.dtype == "F32") {
    std::ranges::copy(tensor.bytes.as<float>(), out);
  } else if (tensor.dtype == "F64") {
    std::ranges::transform(tensor.bytes.as<double>(), out, [](double x) { return static_cast<float>(x); });
  } else if (tensor.dtype == "F16") {
    std::ranges::transform(tensor.bytes.as<std::uint16_t>(), out, from_half);
  } else if (tensor.dtype == "BF16") {
    std::ranges::transform(tensor.bytes.as<std::uint16_t>(), out,
                           [](std::uint32_t bits) { return math::bits_as<float>(bits << 16); });
  } else {
    throw InputError(concat(source, " holds ", tensor.dtype, ", but must hold floating-point numbers"));
  }
  return vectors;
}

}  // namespace cdib::detail
