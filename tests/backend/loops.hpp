#pragma once

#include "backend/fixture.hpp"

namespace cdib::detail::testing {

struct AddPlace {
  Matrix out;

  CDIB_SHARED void operator()(int r, int c) const { out(r, c) += static_cast<float>(r % 7 - c % 5); }
};

struct AddPlaces {
  AddPlace add;

  CDIB_SHARED void operator()(int r, int first, int end) const {
    for (int c = first; c < end; ++c) add(r, c);
  }
};

struct Square {
  ConstMatrix x;

  CDIB_SHARED float operator()(int r, int c) const { return x(r, c) * x(r, c); }
};

struct PutSum {
  Gradient to;

  CDIB_SHARED void operator()(int r, float sum) const { to.put(r, sum); }
};

template <class Device>
void check_loops(Device& device, int rows, int cols) {
  INFO("rows ", rows, ", cols ", cols);
  Fixture make(device);
  const auto x = make.floats(rows, cols);
  auto places = make.outcome(rows, cols, true);
  auto sums = make.outcome(rows, 1, true);
  auto tops = make.outcome(rows, 1);
  max_rows(device, rows, cols, Square{x.view()}, PutSum{tops.gradient()});
  for_each(device, rows, cols, AddPlace{places.view()});
  for_each_stretch(device, rows, cols, AddPlaces{{places.view()}});
  sum_rows(device, rows, cols, Square{x.view()}, PutSum{sums.gradient()});

  for (int r = 0; r < rows; ++r) {
    for (int c = 0; c < cols; ++c) {
      places.should(r, c) += 2 * (r % 7 - c % 5);
      sums.should(r, 0) += x(r, c) * x(r, c);
      tops.should(r, 0) = std::max<double>(tops.should(r, 0), x(r, c) * x(r, c));
    }
  }
  places.check("for_each and for_each_stretch");
  sums.check("sum_rows");
  tops.check("max_rows");
}

template <class Device>
void check_scatter_add(Device& device, int rows, int cols, int table_rows) {
  INFO("rows ", rows, ", cols ", cols, ", table rows ", table_rows);
  Fixture make(device);
  const auto indices = make.integers(rows, table_rows);
  const auto x = make.floats(rows, cols);
  auto table = make.outcome(table_rows, cols, true);
  scatter_add(device, indices.list(), x.view(), table.view());

  for (int r = 0; r < rows; ++r) {
    for (int c = 0; c < cols; ++c) table.should(indices[r], c) += x(r, c);
  }
  table.check("table");
}

template <class Device>
void check_sum_segments(Device& device, int count, int cols, bool listed, bool adds) {
  Fixture make(device);
  std::vector<int> starts{0};
  for (int s = 0; s < count; ++s) starts.push_back(starts.back() + make.below(6));
  const auto offsets = make.mirror(starts);
  const auto x = make.floats(starts.back(), cols), weights = make.floats(starts.back(), 1);
  const auto rows = make.integers(starts.back(), starts.back());
  auto sums = make.outcome(count, cols, adds);
  sum_segments(device, Segments{count, offsets.data(), rows.data_if(listed), weights.data_if(listed)}, x.view(),
               sums.gradient());
  for (int s = 0; s < count; ++s) {
    for (int e = starts[s]; e < starts[s + 1]; ++e) {
      for (int c = 0; c < cols; ++c) sums.should(s, c) += listed ? weights[e] * x(rows[e], c) : x(e, c);
    }
  }
  sums.check("sums");
}

template <class Device>
void check_first_places(Device& device, int count, int table_rows) {
  Fixture make(device);
  const auto indices = make.integers(count, table_rows);
  std::vector<int> expected(table_rows, -7);
  const auto places = make.mirror(expected);
  first_places(device, indices.list(), places.data());
  for (int r = 0; r < count; ++r) {
    if (expected[indices[r]] < 0) expected[indices[r]] = r;
  }
  CHECK(places.read() == expected);
}

template <class Device>
void check_adam(Device& device, int size) {
  INFO("size ", size);
  Fixture make(device);
  const auto rates = make.mirror(std::vector<AdamRates>{{0.1F, 3, 0.25F}});
  const auto gradients = make.floats(size, 1, -10, 10);
  const auto squares = make.floats(size, 1, 0, 0.1F);
  auto weights = make.outcome(size, 1, true);
  auto means = make.outcome(size, 1, true);
  auto averages = make.outcome(size, 1, true);
  adam(device,
       AdamOp{size, weights.data(), gradients.data(), means.data(), squares.data(), averages.data(), rates.data()});

  std::vector<double> new_squares(size);
  for (int i = 0; i < size; ++i) {
    means.should(i, 0) = 0.9 * means[i] + 0.1 * gradients[i];
    new_squares[i] = 0.999 * squares[i] + 0.001 * gradients[i] * gradients[i];
    weights.should(i, 0) -= 0.1 * means.should(i, 0) / (std::sqrt(3 * new_squares[i]) + 1e-8);
    averages.should(i, 0) = 0.75 * averages[i] + 0.25 * weights.should(i, 0);
  }
  weights.check("weights");
  means.check("means");
  averages.check("averages");
  check_close("squares", squares.read(), new_squares);
  CHECK(gradients.read() == std::vector<float>(size));
}

template <class Device>
void check_transfers(Device& device, int count) {
  Fixture make(device);
  std::vector<int> values = make.permutation(count);
  const std::vector<int> lent = values;
  const auto copy = copy_to(device, values);
  std::fill(values.begin(), values.end(), 0);
  CHECK(copy_from(device, copy.data(), count) == lent);
  CHECK(copy_from(device, device.lend(lent.data(), count), count) == lent);
  device.zero(copy.data(), count);
  CHECK(copy_from(device, copy.data(), count) == values);

  CHECK(Device::padded(count) >= count);
  CHECK(Device::padded(Device::padded(count)) == Device::padded(count));
}

}  // namespace cdib::detail::testing
