#pragma once

#include <concepts>
#include <cstddef>

#include "cdib/backend/operations.hpp"

// Most element-wise work is a short sum of products. A loop's function that says which, by a member `combination()`,
// may be fused with its neighbours by a backend on which launches are dear. Other backends never ask.
namespace cdib::detail {

/// A value for each (r, c) of a loop; 1 without data.
struct Factor {
  const float* data = nullptr;
  int row_step = 0;
  bool by_column = false;
  bool as_flag = false;  // 1 where the value is positive, and otherwise 0

  static Factor of(ConstMatrix values) { return {values.data, values.cols, true}; }
  static Factor per_row(const float* column) { return {column, 1}; }
  static Factor per_column(const float* row) { return {row, 0, true}; }

  Factor flags(bool wanted = true) const { return {data, row_step, by_column, wanted}; }

  CDIB_SHARED float operator()(int r, int c) const {
    if (data == nullptr) return 1;
    const float value = data[std::ptrdiff_t{r} * row_step + (by_column ? c : 0)];
    return as_flag ? math::select(value > 0, 1, 0) : value;
  }
};

/// (the sum of scale x y over the terms) times a dropout
struct Combination {
  static constexpr int most_terms = 3;

  struct Term {
    float scale = 0;
    Factor x{}, y{};
  };

  Term terms[most_terms]{};
  Dropout dropout{};
  const int* picked = nullptr;  // optional: in row r, each x is read at row picked[r]
  int picked_from = 0;          // how many rows there are to pick

  static Combination of(float scale, Factor x = {}, Factor y = {}) { return {{{scale, x, y}}}; }

  CDIB_SHARED float operator()(int r, int c) const {
    const int row_of_x = picked != nullptr ? picked[r] : r;
    float sum = 0;
    CDIB_UNROLL
    for (const Term& term : terms) sum += term.scale * term.x(row_of_x, c) * term.y(r, c);
    return dropout.active() ? sum * dropout.row(r)(c) : sum;
  }
};

template <class Function>
concept IsCombination = requires(const Function& function) {
  { function.combination() } -> std::same_as<Combination>;
};

struct ElementOf {
  ConstMatrix values;

  CDIB_SHARED float operator()(int r, int c) const { return values(r, c); }
  Combination combination() const { return Combination::of(1, Factor::of(values)); }
};

/// For `for_each`.
template <class Term>
struct SetElement {
  Term term;
  Matrix out;

  CDIB_SHARED void operator()(int r, int c) const { out(r, c) = term(r, c); }
};

template <class Term>
struct PutElement {
  Term term;
  Gradient to;
  int cols;

  CDIB_SHARED void operator()(int r, int c) const { to.put(std::ptrdiff_t{r} * cols + c, term(r, c)); }
};

/// For `sum_rows` and `max_rows`.
struct PutRow {
  Gradient to;

  CDIB_SHARED void operator()(int r, float sum) const { to.put(r, sum); }
};

/// For `for_each` over one column.
struct CopyIndex {
  Indices from;
  int* to;

  CDIB_SHARED void operator()(int r, int /*c*/) const { to[r] = from[r]; }
};

}  // namespace cdib::detail
