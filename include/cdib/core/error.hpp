#pragma once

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

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

}  // namespace detail
}  // namespace cdib
