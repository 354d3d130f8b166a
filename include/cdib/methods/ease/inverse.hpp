#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/core/interruption.hpp"
#include "cdib/model/count_method.hpp"

namespace cdib::detail {

/// A symmetric matrix, of which each block of columns is kept from its diagonal block down.
class SymmetricMatrix {
 public:
  /// `diagonal` times the identity.
  SymmetricMatrix(int size, float diagonal) : block_(std::min(256, round_up(size, 16))), size_(round_up(size, block_)) {
    for (int first = 0; first < size_; first += block_)
      panels_.emplace_back(static_cast<std::size_t>(size_ - first) * block_);
    for (int i = 0; i < size_; ++i) lower(i, i) = diagonal;
  }

  /// For `row >= column`.
  float& lower(int row, int column) {
    const int first = column / block_ * block_;
    return panels_[column / block_][static_cast<std::size_t>(row - first) * block_ + (column - first)];
  }
  float& operator()(int row, int column) { return lower(std::max(row, column), std::min(row, column)); }

  /// Replaces a positive definite matrix with minus its inverse, by the sweep operator on one block after another.
  void sweep(const MultiplyAdd& multiply_add) {
    std::vector<float> storage(2 * static_cast<std::size_t>(size_) * block_);
    const Matrix columns{storage.data(), size_, block_}, scaled{columns.row(size_), size_, block_};
    for (int first = 0; first < size_; first += block_) {
      for_columns(first, [&](int r, int c) { columns(r, c) = (*this)(r, first + c); });
      std::vector<float> pivot = swept({columns.row(first), block_, block_});
      std::fill_n(scaled.data, scaled.size(), 0.F);
      add_product(multiply_add, columns, {pivot.data(), block_, block_}, scaled);
      for (int other = 0; other < size_; other += block_) {
        interruption_point(1, "columns inverted", first, size_);
        if (other != first) update_panel(multiply_add, other, columns, scaled);
      }
      for_columns(first, [&](int r, int c) {
        const bool in_pivot = r >= first && r < first + block_;
        (*this)(r, first + c) = in_pivot ? pivot[(r - first) * block_ + c] : -scaled(r, c);
      });
    }
  }

 private:
  /// In an order that suits the panels.
  template <class Visit>
  void for_columns(int first, const Visit& visit) const {
    for (int top = 0; top < size_; top += block_) {
      for (int a = 0; a < block_; ++a) {
        for (int b = 0; b < block_; ++b) top < first ? visit(top + b, a) : visit(top + a, b);
      }
    }
  }

  /// Some rows at a time, which stay in cache.
  static void add_product(const MultiplyAdd& multiply_add, ConstMatrix left, ConstMatrix right, Matrix sum) {
    constexpr int most_rows = 768;
    for (int top = 0; top < left.rows; top += most_rows) {
      const int rows = std::min(most_rows, left.rows - top);
      multiply_add({left.row(top), rows, left.cols}, right, {sum.row(top), rows, sum.cols});
    }
  }

  void update_panel(const MultiplyAdd& multiply_add, int first, ConstMatrix columns, ConstMatrix scaled) {
    std::vector<float> transposed(static_cast<std::size_t>(block_) * block_);
    for (int r = 0; r < block_; ++r) {
      for (int c = 0; c < block_; ++c) transposed[r * block_ + c] = columns(first + c, r);
    }
    add_product(multiply_add, {scaled.row(first), size_ - first, block_}, {transposed.data(), block_, block_},
                {panels_[first / block_].data(), size_ - first, block_});
  }

  /// The same for one block, an element at a time and in double precision.
  static std::vector<float> swept(ConstMatrix block) {
    std::vector<double> values(block.data, block.data + block.size());
    const MatrixView<double> a{values.data(), block.rows, block.cols};
    for (int k = 0; k < a.rows; ++k) {
      if (!(a(k, k) > 0)) throw InputError("the items' Gram matrix is singular in single precision; raise ease_lambda");
      const double reciprocal = 1 / a(k, k);
      const std::vector<double> row(a.row(k), a.row(k + 1));
      for (int r = 0; r < a.rows; ++r) {
        for (int c = 0; c < a.cols; ++c) a(r, c) -= reciprocal * row[r] * row[c];
      }
      for (int i = 0; i < a.rows; ++i) a(i, k) = a(k, i) = reciprocal * row[i];
      a(k, k) = -reciprocal;
    }
    return {values.begin(), values.end()};
  }

  int block_, size_;  // the size is filled up to whole blocks
  std::vector<std::vector<float>> panels_;
};

}  // namespace cdib::detail
