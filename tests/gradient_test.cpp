// Finite differences for every operation.
#include <doctest/doctest.h>

#include <cmath>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/models.hpp"

namespace cdib::test {
namespace {

/// Three windows of 1, 5 and 3 rows, and weights to operate on.
struct OperationRig {
  using Tape = detail::Tape<Host::Device>;
  using Tensor = Tape::Tensor;

  std::vector<int> offsets{0, 1, 6, 9}, last{0, 5, 8}, window_of{0, 1, 1, 1, 1, 1, 2, 2, 2},
      position_of{0, 0, 1, 2, 3, 4, 0, 1, 2};
  std::vector<float> shares{0.2F, 0.1F, 0, 0.1F, 0.1F, 0.2F, 0.1F, 0.1F, 0.1F};
  nn::Windows windows{3, 5, offsets.data(), {last.data(), 3}, {window_of.data(), 9}, {position_of.data(), 9}};
  nn::RowWeights row_weights{shares.data(), 9};

  Settings settings{.dropout = 0.25, .width = 6, .max_length = 5};
  detail::WeightLayout layout;
  nn::Builder builder{layout, settings, 0, 0};
  nn::Weight first = builder.weight("x", 9, 6), second = builder.weight("y", 9, 6),
             column = builder.weight("column", 9, 1);

  /// `make(x, y, column)` returns a tensor, of which a random projection is the loss, or a cross-entropy.
  template <class Make>
  void check(const std::string& operation, const Make& make) {
    CAPTURE(operation);
    std::vector<std::vector<float>> weights, gradients;
    std::vector<detail::WeightPlace> places;
    for (const auto& entry : layout.entries()) {
      detail::scramble(weights.emplace_back(entry.weight.size()), entry.weight.number, 0.7F);
      places.push_back({weights.back().data(), gradients.emplace_back(entry.weight.size()).data()});
    }
    Host::Device device;
    const std::uint64_t key = 5;
    const std::int64_t step = 1;
    Tape tape(device, places.data(), &key);
    const auto loss = [&] {
      tape.restart();
      detail::Losses losses(device, &step);
      losses.add("loss", 0.5, projected(make(tape[first], tape[second], tape[column])));
      losses.finish_step();
      tape.backward();
      return 0.5 * losses.sums().front().term.value;
    };
    loss();
    const auto found = gradients;
    REQUIRE(
        std::any_of(found.begin(), found.end(), [](const auto& one) { return one != std::vector<float>(one.size()); }));
    for (const auto& entry : layout.entries()) {
      CHECK_NOTHROW(
          detail::require_gradient(entry.name, weights[entry.weight.number], found[entry.weight.number], loss));
    }
  }

  static nn::CrossEntropy<Tape> projected(const nn::CrossEntropy<Tape>& loss) { return loss; }

  static Tensor projected(const Tensor& x) {
    // Squares keep the loss as large as its terms, by which its rounding is judged.
    const Tensor rows = nn::row_sums(nn::squared_difference(x, nn::noise_like(x)));
    return nn::mean(rows, {nn::filled_column(rows, 1).data, rows.rows});
  }
};

TEST_CASE("operators with numbers, and exp, log and tanh, give the C library's values") {
  std::vector<float> values;
  for (int i = -300; i <= 300; ++i) values.push_back(std::sinh(static_cast<float>(i) / 70) + 1e-4F);
  Host::Device device;
  detail::Inference pass(device, nullptr, nullptr);
  const auto x = pass.constant({values.data(), 1, static_cast<int>(values.size())});
  const auto check = [&](const auto& found, const auto& formula) {
    for (std::size_t i = 0; i < values.size(); ++i)
      CHECK(found.data[i] == doctest::Approx(formula(double{values[i]})).epsilon(1e-5).scale(0));
  };
  check(x / 0.7, [](double v) { return v / 0.7; });
  check(3 / x, [](double v) { return 3 / v; });
  check(100 - x * 2, [](double v) { return 100 - v * 2; });
  check(nn::exp(x), [](double v) { return std::exp(v); });
  check(nn::tanh(x), [](double v) { return std::tanh(v); });
  check(nn::log(x * x + 2), [](double v) { return std::log(v * v + 2); });
  CHECK((std::isinf(nn::exp(100.F)) && nn::exp(-100.F) == 0 && nn::log(0.F) == -INFINITY && std::isnan(nn::log(-1.F))));
  CHECK((std::isnan(nn::exp(NAN)) && std::isnan(nn::log(NAN)) && std::isnan(nn::tanh(NAN))));
}

TEST_CASE("the check of a gradient sees through rounding error, and still finds an error of 10%") {
  std::vector<float> x{0.5F};
  const auto noisy_loss = [&] {
    return 7 + 0.02 * x[0] + 3e-5 * (detail::RandomRow(2, detail::math::bits_as<std::uint32_t>(x[0])).uniform(0) - 0.5);
  };
  CHECK_NOTHROW(detail::require_gradient("x", x, std::vector{0.02F}, noisy_loss));
  CHECK_THROWS_AS(detail::require_gradient("x", x, std::vector{0.022F}, noisy_loss), Error);
}

TEST_CASE("every operation's gradient matches finite differences") {
  using Tensor = OperationRig::Tensor;
  OperationRig rig;
  const nn::Windows& windows = rig.windows;
  rig.check("arithmetic",
            [](Tensor x, Tensor y, Tensor) { return (x + y) * (2 * x - y + 0.5F) - nn::square(y - 1) + x * x; });
  rig.check("per_row", [](Tensor x, Tensor y, Tensor column) {
    return nn::blend(x, y, nn::sigmoid(column)) * nn::per_row(column);
  });
  rig.check("softplus and ln",
            [](Tensor x, Tensor y, Tensor) { return nn::map(detail::GaussianDivergence{}, x, y, x); });
  rig.check("numbers", [](Tensor x, Tensor y, Tensor column) {
    return 1 / (1 + nn::square(x)) + (1 - y) * 2 - (-x / 0.7 - nn::per_row(column));
  });
  rig.check("exp, log and tanh",
            [](Tensor x, Tensor y, Tensor) { return nn::exp(x) * nn::tanh(y) + nn::log(nn::square(y) + 0.5); });
  rig.check("gather", [&](Tensor x, Tensor, Tensor) { return nn::gather(2 * x, windows.position_of); });
  rig.check("row and stack", [](Tensor x, Tensor y, Tensor) { return nn::stack(nn::row(2 * x, 4), nn::stack(y, y)); });
  rig.check("mean and sum", [&](Tensor x, Tensor, Tensor column) {
    return nn::mean(nn::row_sums(x), rig.row_weights) + nn::sum(column, rig.row_weights);
  });
  rig.check("pooling",
            [&](Tensor x, Tensor y, Tensor) { return nn::window_sums(x, windows) + nn::window_means(y, windows); });
  rig.check("running_means", [&](Tensor x, Tensor, Tensor) { return nn::running_means(x, windows); });
  rig.check("looking ahead", [&](Tensor x, Tensor, Tensor) { return detail::leads_over_next(x, windows); });
  rig.check("dropout", [](Tensor x, Tensor, Tensor) { return nn::dropout(x, 0.25F); });
  rig.check("one_way_nce", [&](Tensor x, Tensor y, Tensor) { return nn::one_way_nce(x, y, rig.row_weights); });
  rig.check("pooled_nce", [&](Tensor x, Tensor y, Tensor) { return nn::pooled_nce(x, y, rig.row_weights); });
  rig.check("cross-entropy", [&](Tensor x, Tensor y, Tensor column) {
    // Row r has seen the first position_of[r] items of a list without repeats.
    static const std::vector<int> seen{2, 0, 7, 1}, begin(9, 0);
    return nn::CrossEntropy<OperationRig::Tape>{
        {x, y, nn::row(column, 0)},
        {windows.window_of, rig.row_weights, {seen.data(), begin.data(), windows.position_of.data}},
        {0.3F, windows}};
  });

  const nn::Mlp mlp(rig.builder / "mlp", 6, 7, 5, 0.25F);
  const nn::LinearPart part(rig.builder / "part", 6, 6, nn::gelu());
  const nn::LayerNorm norm(rig.builder / "norm", 0.25F);
  const nn::Attention attention(rig.builder / "attention");
  rig.check("mlp", [&](Tensor x, Tensor, Tensor) { return mlp(x); });
  rig.check("linear part", [&](Tensor x, Tensor y, Tensor) { return part(2 * x, y); });
  rig.check("linear residual", [&](Tensor x, Tensor, Tensor) {
    const Tensor both = 2 * x;
    return part(both, both);
  });
  rig.check("norm", [&](Tensor x, Tensor, Tensor) { return norm(x); });
  rig.check("residual norm", [&](Tensor x, Tensor y, Tensor) { return norm(x, y); });
  rig.check("attention", [&](Tensor x, Tensor, Tensor) { return attention(x, x, windows, nn::Outputs::every); });
  rig.check("last attention", [&](Tensor x, Tensor, Tensor) {
    return attention(nn::gather(x, windows.last), x, windows, nn::Outputs::last);
  });
}

TEST_CASE("mismatched shapes name the operation and both shapes") {
  using Tensor = OperationRig::Tensor;
  CHECK(error_of([] { OperationRig().check("", [](Tensor x, Tensor, Tensor column) { return x + column; }); }) ==
        "x + y: got 9 x 1 where 9 x 6 is needed");
}

}  // namespace
}  // namespace cdib::test
