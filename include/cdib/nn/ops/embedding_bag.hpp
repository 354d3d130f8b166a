#pragma once

#include "cdib/nn/autograd/tensor.hpp"
#include "cdib/nn/ops/rows.hpp"

// A bag is a row of numbers: a weight, then the numbers of some rows of a table, and then zeros. So a table's row 0 is
// padding, and a matrix of bags can be gathered like any other.
namespace cdib::detail {

struct AddBags {
  ConstMatrix table, bags;
  Matrix out;
  const float* start;  // optional: what they are added to

  CDIB_SHARED void operator()(int r, int begin, int end) const {
    float* sum = out.row(r);
    for (int c = begin; c < end; ++c) sum[c] = start != nullptr ? start[out.index(r, c)] : 0;
    const float weight = bags(r, 0);
    for (int slot = 1; slot < bags.cols && bags(r, slot) > 0; ++slot) {
      const float* row = table.row(static_cast<int>(bags(r, slot)));
      CDIB_SIMD
      for (int c = begin; c < end; ++c) sum[c] += weight * row[c];
    }
  }
};

struct WeighByBags {
  ConstMatrix bags;
  Matrix gradient;

  CDIB_SHARED void operator()(int r, int c) const { gradient(r, c) *= bags(r, 0); }
};

struct ListSlots {
  ConstMatrix bags;
  MatrixView<int> slots;

  CDIB_SHARED void operator()(int slot, int r) const { slots(slot, r) = static_cast<int>(bags(r, slot + 1)); }
};

/// `addend`, which may be empty, plus each bag's weight times the sum of its rows. The bags are constant, and the table
/// is dense.
template <class Pass>
nn::Tensor<Pass> embedding_bag(const nn::Tensor<Pass>& table, const nn::Tensor<Pass>& bags,
                               const nn::Tensor<Pass>& addend) {
  Pass& pass = *table.pass;
  const Matrix out = take_matrix(pass.device(), bags.rows, table.cols);
  for_each_stretch(pass.device(), out.rows, out.cols, AddBags{table.view(), bags.view(), out, addend.data});
  return pass.result(out, [table, bags, addend](auto& tape, Matrix gradient) {
    auto& device = tape.device();
    copy_rows(device, gradient, tape.gradient(addend));
    for_each(device, gradient.rows, gradient.cols, WeighByBags{bags.view(), gradient});
    const MatrixView<int> slots{device.template take<int>(bags.view().size()), bags.cols - 1, bags.rows};
    for_each(device, slots.rows, slots.cols, ListSlots{bags.view(), slots});
    for (int slot = 0; slot < slots.rows; ++slot) tape.scatter_gradient(table, {slots.row(slot), slots.cols}, gradient);
    device.zero(tape.gradient_sum(table), table.cols);  // the padding's
  });
}

}  // namespace cdib::detail
