#pragma once

#include <cstddef>
#include <numeric>
#include <vector>

#include "cdib/backend/memory.hpp"
#include "cdib/nn/autograd/tensor.hpp"

namespace cdib::detail {

/// Whether query r may find row r of the table.
enum class Own { allowed, skipped };

/// On the host: `count` for each query, best first. Past the table's end, the item is -1.
struct Neighbours {
  std::vector<int> items;
  std::vector<float> scores;
};

/// The table's rows with the largest dot products, and of equal ones the first. It waits, so it is not for a step.
template <class Tensor>
Neighbours neighbours(const Tensor& queries, const Tensor& table, int count, Own own) {
  auto& device = queries.pass->device();
  std::vector<int> numbers(table.rows), ones(table.rows, 1);
  std::iota(numbers.begin(), numbers.end(), 0);
  const int* order = device.lend(numbers.data(), numbers.size());
  const auto index = index_items(device, table.view());
  ScoringOp op{queries.view(), index.data(), table.rows, {}, nullptr, own == Own::skipped};
  if (op.exclude_seen) op.seen = {order, order, device.lend(ones.data(), ones.size())};

  const std::size_t size = static_cast<std::size_t>(queries.rows) * count;
  int* items = device.template take<int>(size);
  auto* scores = device.template take<float>(size);
  top_items(device, op, Shortlist{.k = count, .tie_order = order}, items, scores);
  return {copy_from(device, items, size), copy_from(device, scores, size)};
}

}  // namespace cdib::detail

namespace cdib::nn {
using detail::neighbours;
using detail::Own;
}  // namespace cdib::nn
