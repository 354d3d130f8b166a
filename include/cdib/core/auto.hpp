#pragma once

#include <concepts>

namespace cdib {

/// A setting that `fit` chooses by the data unless it is given. Assign and read it as a number.
template <class Number>
class Auto {
 public:
  constexpr Auto(Number value) : value_(value) {}

  /// Until it is chosen, it reads as `fallback`.
  static constexpr Auto open(Number fallback) {
    Auto setting(fallback);
    setting.open_ = true;
    return setting;
  }

  constexpr operator Number() const { return value_; }
  constexpr bool is_open() const { return open_; }

  bool operator==(const Auto&) const = default;
  template <std::convertible_to<double> Other>
  constexpr bool operator==(Other other) const {
    return static_cast<double>(value_) == static_cast<double>(other);
  }

 private:
  Number value_;
  bool open_ = false;
};

namespace detail {

template <class Value>
inline constexpr bool is_auto = false;
template <class Number>
inline constexpr bool is_auto<Auto<Number>> = true;

}  // namespace detail
}  // namespace cdib
