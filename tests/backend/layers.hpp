#pragma once

#include <numbers>

#include "backend/fixture.hpp"

namespace cdib::detail::testing {

struct LinearCase {
  int rows, inputs, outputs;
  bool addend_per_row = false;
  bool gelu = false;
  bool dropout = false;
  bool adds = false;
  bool weight_alone = false;     // nobody needs the other gradients
  bool input_is_addend = false;  // so their gradients are one
};

template <class Device>
void check_linear(Device& device, const LinearCase& with) {
  INFO(with.rows, " x ", with.inputs, " x ", with.outputs, ", gelu ", with.gelu, ", adds ", with.adds);
  Fixture make(device);
  const int addend_rows = with.addend_per_row ? with.rows : 1;
  const auto input = make.floats(with.rows, with.inputs);
  const auto weight = make.floats(with.inputs, with.outputs);
  const auto addend = make.floats(addend_rows, with.outputs);
  const auto above = make.floats(with.rows, with.outputs);
  const Mask keep = make.dropout(with.dropout);
  auto out = make.outcome(with.rows, with.outputs);
  auto inferred = make.outcome(with.rows, with.outputs);
  auto derivatives = make.outcome(with.rows, with.outputs);
  auto to_weight = make.outcome(with.inputs, with.outputs, true);
  auto to_addend = make.outcome(addend_rows, with.outputs, with.adds);
  auto own_gradient = make.outcome(with.rows, with.inputs, with.adds);
  auto& to_input = with.input_is_addend ? to_addend : own_gradient;

  const LinearOp op{input.view(), weight.view(), addend.view(), with.gelu, keep.on_device};
  linear(device, op, inferred.view(), nullptr);
  linear(device, op, out.view(), derivatives.data_if(with.gelu));
  linear_backward(device, op, derivatives.data_if(with.gelu), above.view(),
                  {to_addend.gradient(!with.weight_alone),
                   {to_input.data_if(!with.weight_alone), with.adds || with.input_is_addend},
                   to_weight.data()});

  for (int r = 0; r < with.rows; ++r) {
    for (int c = 0; c < with.outputs; ++c) {
      double x = addend(r % addend_rows, c);
      for (int k = 0; k < with.inputs; ++k) x += input(r, k) * weight(k, c);
      const double below = std::erfc(-x / std::numbers::sqrt2) / 2;
      const double density = std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi);
      inferred.should(r, c) = out.should(r, c) = with.gelu ? x * below * keep(r, c) : x;
      derivatives.should(r, c) = with.gelu ? (below + x * density) * keep(r, c) : 1;

      const double gradient = above(r, c) * derivatives.should(r, c);
      to_addend.should(r % addend_rows, c) += gradient;
      for (int k = 0; k < with.inputs; ++k) {
        to_input.should(r, k) += gradient * weight(k, c);
        to_weight.should(k, c) += gradient * input(r, k);
      }
    }
  }
  out.check("out");
  inferred.check("out without slopes");
  if (with.gelu) derivatives.check("slopes");
  to_weight.check("weight gradient");
  if (with.weight_alone) return;
  to_addend.check("addend gradient");
  to_input.check("input gradient");
}

struct NormCase {
  int rows, width;
  bool branch = false;
  bool dropout = false;
  bool adds = false;
  bool constant_input = false;
  bool input_is_branch = false;  // so their gradients are one
};

template <class Device>
void check_norm(Device& device, const NormCase& with) {
  INFO(with.rows, " x ", with.width, ", branch ", with.branch, ", dropout ", with.dropout, ", adds ", with.adds);
  Fixture make(device);
  const int width = with.width;
  const auto input = make.floats(with.rows, width, 1, 4);
  const auto branch = make.floats(with.rows, width);
  const auto gain = make.floats(1, width);
  const auto bias = make.floats(1, width);
  const auto above = make.floats(with.rows, width);
  const Mask keep_branch = make.dropout(with.dropout);
  const Mask keep_out = make.dropout(with.dropout);
  auto out = make.outcome(with.rows, width);
  auto inferred = make.outcome(with.rows, width);
  auto moments = make.outcome(with.rows, 2);
  auto to_gain = make.outcome(1, width, true);
  auto to_bias = make.outcome(1, width, true);
  auto to_input = make.outcome(with.rows, width, with.adds);
  auto own_gradient = make.outcome(with.rows, width, with.adds);
  auto& to_branch = with.input_is_branch ? to_input : own_gradient;

  const NormOp op{input.view(), branch.data_if(with.branch), gain.data(),
                  bias.data(),  keep_branch.on_device,       keep_out.on_device};
  norm(device, op, inferred.view(), nullptr);
  norm(device, op, out.view(), moments.data());
  norm_backward(device, op, moments.data(), above.view(),
                {to_input.gradient(!with.constant_input),
                 {to_branch.data_if(with.branch), with.adds || with.input_is_branch},
                 to_gain.data(),
                 to_bias.data()});

  for (int r = 0; r < with.rows; ++r) {
    std::vector<double> z(width);
    for (int c = 0; c < width; ++c) z[c] = input(r, c) + (with.branch ? branch(r, c) * keep_branch(r, c) : 0);
    const double mean = moments.should(r, 0) = std::accumulate(z.begin(), z.end(), 0.0) / width;
    double variance = 0;
    for (const double x : z) variance += (x - mean) * (x - mean) / width;
    const double scale = moments.should(r, 1) = variance > 0 ? 1 / std::sqrt(variance + 1e-12) : 0;
    for (double& x : z) x = (x - mean) * scale;

    for (int c = 0; c < width; ++c) {
      inferred.should(r, c) = out.should(r, c) = (z[c] * gain[c] + bias[c]) * keep_out(r, c);
      const double gradient = above(r, c) * keep_out(r, c);
      to_gain.should(0, c) += gradient * z[c];
      to_bias.should(0, c) += gradient;
      for (int k = 0; k < width; ++k) {
        const double part = gradient * gain[c] * scale * ((k == c ? 1 : 0) - (1 + z[c] * z[k]) / width);
        to_input.should(r, k) += part;
        to_branch.should(r, k) += part * keep_branch(r, k);
      }
    }
  }
  out.check("out");
  inferred.check("out without moments");
  moments.check("moments");
  to_gain.check("gain gradient");
  to_bias.check("bias gradient");
  if (!with.constant_input) to_input.check("input gradient");
  if (with.branch) to_branch.check("branch gradient");
}

}  // namespace cdib::detail::testing
