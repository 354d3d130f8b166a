#pragma once

#include <cstdint>

#include "cdib/nn/ops/rows.hpp"

// For heads that rank by a chain of steps.
namespace cdib::detail {

/// The draws of one site, where each row has a key of its own.
struct HistoryDraws {
  const std::uint64_t* keys;
  int site = 0;

  HistoryDraws at(int other_site) const { return {keys, other_site}; }
  CDIB_SHARED RandomRow row(int r) const { return {keys[r], static_cast<std::uint64_t>(site)}; }
};

struct HashWindow {
  Indices items;
  Windows windows;
  std::uint64_t* keys;

  CDIB_SHARED void operator()(int w, int /*c*/) const {
    std::uint64_t key = 0;
    for (int r = windows.offsets[w]; r < windows.offsets[w + 1]; ++r) key = subkey(key, items[r]);
    keys[w] = key;
  }
};

/// They depend on a history's items alone, so an answer repeats, whatever else is asked with it.
template <class Histories>
HistoryDraws draws_for(const Histories& histories) {
  auto& device = histories.states.pass->device();
  auto* keys = device.template take<std::uint64_t>(histories.windows.count);
  for_each(device, histories.windows.count, 1, HashWindow{histories.items, histories.windows, keys});
  return {keys};
}

struct HistoryNormal {
  HistoryDraws draws;

  CDIB_SHARED float operator()(int r, int c) const { return draws.row(r).normal(c); }
};

template <class Pass>
nn::Tensor<Pass> normals_like(const nn::Tensor<Pass>& x, HistoryDraws draws) {
  return nn::tabulated(*x.pass, x.rows, x.cols, HistoryNormal{draws});
}

/// x = next(x, t), for t from `steps` - 1 down to 0, in the memory of one step.
template <class Device, class Next>
nn::Tensor<Inference<Device>> count_down(const nn::Tensor<Inference<Device>>& start, int steps, const Next& next) {
  Device& device = start.pass->device();
  const Matrix values = take_matrix(device, start.rows, start.cols);
  const nn::Tensor<Inference<Device>> x = start.pass->constant(values);
  copy_rows(device, start.view(), {values.data});
  for (int t = steps - 1; t >= 0; --t) device.briefly([&] { copy_rows(device, next(x, t).view(), {values.data}); });
  return x;
}

}  // namespace cdib::detail

namespace cdib::nn {
using detail::count_down;
using detail::draws_for;
using detail::HistoryDraws;
using detail::normals_like;
}  // namespace cdib::nn
