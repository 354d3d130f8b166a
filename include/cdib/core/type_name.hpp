#pragma once

#include <string>
#include <string_view>

namespace cdib::detail {

/// T, from a function signature that holds "[with T = ...]" or "[T = ...]", spelled alike by GCC and Clang.
inline std::string type_in(std::string_view signature) {
  signature.remove_prefix(signature.find("T = ") + 4);
  std::string name(signature.substr(0, signature.rfind(']')));
  for (const std::string_view noise : {"{anonymous}::", "(anonymous namespace)::", "<unnamed>::", "cdib::", " "}) {
    for (std::size_t at = name.find(noise); at != std::string::npos; at = name.find(noise))
      name.erase(at, noise.size());
  }
  // A name must not depend on the build, as the namespace of `Host` does.
  for (const std::string_view build : {"compiled::Host", "threaded_", "serial_"}) {
    for (std::size_t at = name.find(build); at != std::string::npos; at = name.find(build, at + 1)) {
      const std::size_t end = name.find_first_of(":,<>", at);
      if (end != std::string::npos && name.compare(end, 6, "::Host") == 0) name.erase(at, end + 2 - at);
    }
  }
  return name;
}

template <class T>
const char* signature_with() {
  return __PRETTY_FUNCTION__;
}

template <class T>
std::string type_name() {
  return type_in(signature_with<T>());
}

}  // namespace cdib::detail
