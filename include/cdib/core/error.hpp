#pragma once

#include <initializer_list>
#include <sstream>
#include <stdexcept>
#include <string>

namespace cdib {

/// Every failure that the library reports.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A failure that the caller can mend: a bad file, row, setting or argument.
class InputError : public Error {
 public:
  using Error::Error;
};

namespace detail {

/// A reference to anything that a stream prints. Hundreds of messages share one copy of the stream's code through it.
struct Printable {
  const void* value;
  void (*print)(std::ostream&, const void*);

  template <class T>
  Printable(const T& part)
      : value(&part), print([](std::ostream& out, const void* p) { out << *static_cast<const T*>(p); }) {}
  Printable(const char* text)
      : value(text), print([](std::ostream& out, const void* p) { out << static_cast<const char*>(p); }) {}
};

[[gnu::cold]] inline std::string joined_text(std::initializer_list<Printable> parts) {
  std::ostringstream text;
  for (const Printable& part : parts) part.print(text, part.value);
  return text.str();
}

template <class... Parts>
std::string concat(const Parts&... parts) {
  return joined_text({parts...});
}

}  // namespace detail
}  // namespace cdib
