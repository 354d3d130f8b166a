#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <string>
#include <utility>

#include "cdib/backend/combination.hpp"
#include "cdib/core/type_name.hpp"
#include "cdib/nn/autograd/dual.hpp"
#include "cdib/nn/autograd/tensor.hpp"

namespace cdib::nn {

/// A tensor of one column, read as if that column were repeated.
template <class Pass>
struct PerRow : Tensor<Pass> {};

template <class Pass>
PerRow<Pass> per_row(const Tensor<Pass>& column) {
  return {column};
}

}  // namespace cdib::nn

namespace cdib::detail {

template <class Operand>
inline constexpr bool is_per_row = false;
template <class Pass>
inline constexpr bool is_per_row<nn::PerRow<Pass>> = true;

/// A formula may have an `operation`, which is how its users write it.
template <class Formula>
[[noreturn, gnu::cold, gnu::noinline]] void refuse_operand(const Formula& formula, ConstMatrix given, int rows,
                                                           int cols) {
  if constexpr (requires { formula.operation(); }) {
    refuse_shape(formula.operation(), given, rows, cols);
  } else {
    refuse_shape("nn::map of " + type_name<Formula>(), given, rows, cols);
  }
}

template <class Formula, class Operand>
void require_operand(const Formula& formula, const Operand& operand, int rows, int first_cols) {
  const int cols = is_per_row<Operand> ? 1 : first_cols;
  if (operand.rows != rows || operand.cols != cols) refuse_operand(formula, operand.view(), rows, cols);
}

/// A scale times up to two of a formula's operands, by their numbers. A formula that is a sum of up to three may list
/// them as its `terms()`, and can then be fused with other work.
struct FormulaTerm {
  static constexpr std::size_t none = 99;

  float scale;
  std::size_t x = none, y = none;
};

/// A formula bound to its operands.
template <class Formula, bool... PerRow>
struct Bound {
  static constexpr std::size_t arity = sizeof...(PerRow);
  static constexpr bool has_terms = requires(const Formula& given) {
    { given.terms().front() } -> std::same_as<FormulaTerm&>;
  };
  static constexpr bool terms_cancel = requires { Formula::terms_cancel; };

  Formula formula;
  const float* operands[arity];
  int cols;

  /// The formula at (r, c), with operand number `Varied`, if there is one, as a Dual.
  template <std::size_t Varied, std::size_t... I>
  CDIB_SHARED auto at(int r, int c, std::index_sequence<I...> /*each*/) const {
    return formula(number<I == Varied>(operands[I][PerRow ? r : std::ptrdiff_t{r} * cols + c])...);
  }

  auto terms() const {
    static_assert(std::tuple_size_v<decltype(formula.terms())> <= Combination::most_terms,
                  "cdib: a formula lists too many terms");
    return formula.terms();
  }

  Factor factor(std::size_t operand) const {
    if (operand == FormulaTerm::none) return {};
    constexpr bool per_row[] = {PerRow...};
    return per_row[operand] ? Factor::per_row(operands[operand]) : Factor::of({operands[operand], 0, cols});
  }

  template <bool IsVaried>
  CDIB_SHARED static auto number(float x) {
    if constexpr (IsVaried) {
      return nn::Dual{x, 1};
    } else {
      return x;
    }
  }
};

template <class Bound>
struct MapValue {
  Bound bound;

  CDIB_SHARED float operator()(int r, int c) const {
    return bound.template at<Bound::arity>(r, c, std::make_index_sequence<Bound::arity>{});
  }

  Combination combination() const requires(Bound::has_terms && !Bound::terms_cancel) {
    Combination sum;
    Combination::Term* next = sum.terms;
    for (const auto& [scale, x, y] : bound.terms()) *next++ = {scale, bound.factor(x), bound.factor(y)};
    return sum;
  }
};

/// An element's part in the gradient of operand number `Varied`.
template <class Bound, std::size_t Varied>
struct MapGradient {
  Bound bound;
  Matrix gradient;

  CDIB_SHARED float operator()(int r, int c) const {
    return gradient(r, c) * bound.template at<Varied>(r, c, std::make_index_sequence<Bound::arity>{}).slope;
  }

  Combination combination() const requires Bound::has_terms {
    Combination sum;
    Combination::Term* next = sum.terms;
    for (const auto& [scale, x, y] : bound.terms()) {
      const int times = (x == Varied ? 1 : 0) + (y == Varied ? 1 : 0);
      if (times > 0)
        *next++ = {scale * static_cast<float>(times), Factor::of(gradient), bound.factor(x == Varied ? y : x)};
    }
    return sum;
  }
};

/// Puts `term(r, c)`, if there is anywhere to put it.
template <class Device, class Term>
void put_elements(Device& device, int rows, int cols, const Term& term, Gradient to) {
  if (to.data != nullptr) for_each(device, rows, cols, PutElement<Term>{term, to, cols});
}

/// Gives `tensor`, if it needs one, the gradient whose elements are `term(r, c)`.
template <class Tape, class Term>
void put_gradient(Tape& tape, const typename Tape::Tensor& tensor, const Term& term) {
  put_elements(tape.device(), tensor.rows, tensor.cols, term, tape.gradient(tensor));
}

template <std::size_t Varied, class Tape, class Bound, class Operand>
void map_operand_backward(Tape& tape, const Bound& bound, Matrix gradient, const Operand& operand) {
  const MapGradient<Bound, Varied> term{bound, gradient};
  if constexpr (!is_per_row<Operand>) {
    put_gradient(tape, operand, term);
  } else if (const Gradient to = tape.gradient(operand); to.data != nullptr) {
    sum_rows(tape.device(), gradient.rows, gradient.cols, term, PutRow{to});
  }
}

template <class Tape, class Bound, std::size_t... I, class... Operands>
void map_backward(Tape& tape, const Bound& bound, Matrix gradient, std::index_sequence<I...> /*each*/,
                  const Operands&... operands) {
  (map_operand_backward<I>(tape, bound, gradient, operands), ...);
}

}  // namespace cdib::detail

namespace cdib::nn {

/// Applies a formula to each element, in one kernel, and derives its gradient. The formula is a named type with a
/// `CDIB_SHARED` call operator whose arguments may each be a float or a Dual. Operands are tensors of the first one's
/// shape, or `per_row` of a column.
template <class Formula, class Pass, class... Others>
Tensor<Pass> map(const Formula& formula, const Tensor<Pass>& first, const Others&... others) {
  (detail::require_operand(formula, others, first.rows, first.cols), ...);
  using Bound = detail::Bound<Formula, false, detail::is_per_row<Others>...>;
  const Bound bound{formula, {first.data, others.data...}, first.cols};
  Pass& pass = *first.pass;
  const Matrix out = detail::take_matrix(pass.device(), first.rows, first.cols);
  for_each(pass.device(), out.rows, out.cols, detail::SetElement<detail::MapValue<Bound>>{{bound}, out});
  if (((first.node < 0) && ... && (others.node < 0))) return pass.constant(out);
  return pass.result(out, [bound, first, others...](auto& tape, Matrix gradient) {
    detail::map_backward(tape, bound, gradient, std::make_index_sequence<Bound::arity>{}, first, others...);
  });
}

}  // namespace cdib::nn
