#pragma once

namespace cdib::detail {

inline constexpr const char* version = "0.1.0";  // CMake reads it from here

}  // namespace cdib::detail
