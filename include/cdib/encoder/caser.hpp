#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/encoder/encoder.hpp"
#include "cdib/methods/caser/convolution.hpp"
#include "cdib/methods/caser/kernels.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {
/// Caser reads a history as an image, with filters along and across its positions, and joins that with the user:
///   z = ReLU(Linear(drop(vertical | horizontal))),   h = ReLU(Linear(z | U[user]))
class Caser : public WithoutPositions {
 public:
  using Declared = Declaration<Caser, Hook::refine, Hook::add_losses>;
  static constexpr std::string_view name = "caser";
  static constexpr bool causal = false;
  static constexpr bool reads_all_items = true;

  explicit Caser(const nn::Builder& builder)
      : dropout_(static_cast<float>(
            builder.setting("caser_dropout", 0.4, {0, 0.99}, "dropout probability of the filters' outputs"))),
        penalty_(builder.setting("caser_penalty", 1e-4, {0, 1e9}, "weight of the penalty on the norms of the weights")),
        users_(builder.served_users("users", nn::normal_with(1 / static_cast<float>(builder.width())))),
        trained_(builder.state("trained_users", users_.rows, 1, shares_of_trained_users)),
        hidden_bias_(builder.weight("hidden.bias", 1, builder.width(), nn::filled_with(0))),
        from_hidden_(
            builder.weight("out.hidden", builder.width(), builder.width(), xavier(builder, 2 * builder.width()))),
        from_user_(builder.weight("out.user", builder.width(), builder.width(), xavier(builder, 2 * builder.width()))),
        out_bias_(builder.weight("out.bias", 1, builder.width(), nn::filled_with(0))) {
    const int width = builder.width();
    const int length = builder.read(&Settings::max_length);
    const int heights = std::min(length, builder.setting("caser_height", 8, {1, 2048},
                                                         "height of the tallest horizontal filter; published: 50"));
    const nn::Init into_hidden = xavier(builder, vertical_filters * width + heights * filters_of_a_height);
    const auto filters = [&](const std::string& part, int rows, int cols, int biases, int features, int fan_in) {
      const nn::Builder inner = builder / part;
      const nn::Init start = nn::uniform_within(1 / std::sqrt(fan_in));
      return Filters{inner.weight("weight", rows, cols, start), inner.weight("bias", 1, biases, start),
                     inner.weight("to_hidden", features, width, into_hidden)};
    };
    for (int i = 0; i < vertical_filters; ++i)
      vertical_.push_back(filters(detail::concat("vertical.", i), length, 1, 1, width, length));
    for (int height = 1; height <= heights; ++height) {
      horizontal_.push_back(filters(detail::concat("horizontal.", height), width, height * filters_of_a_height,
                                    filters_of_a_height, filters_of_a_height, height * width));
    }
    penalised_ = {{}, {}, {users_}, {from_hidden_, from_user_}};
    for (const Filters& filter : vertical_) {
      penalised_[0].push_back(filter.to_hidden);
      penalised_[1].push_back(filter.weight);
    }
    for (const Filters& of_a_height : horizontal_) {
      penalised_[0].push_back(of_a_height.to_hidden);
      penalised_.push_back({of_a_height.weight});
    }
  }

  template <class Tensor>
  Tensor operator()(const Tensor& x, const nn::Windows& windows, nn::Outputs outputs) const {
    return layers(x, windows, outputs);
  }

  /// z, for each window.
  template <class Tensor>
  Tensor layers(Tensor x, const nn::Windows& windows, nn::Outputs /*last*/) const {
    auto& pass = *x.pass;
    x = x * nn::per_row(nn::tabulated(pass, x.rows, 1, detail::UpToLast{windows}));
    Tensor hidden = pass[hidden_bias_];
    const auto add = [&](const Tensor& features, const Filters& filters) {
      hidden = nn::affine(nn::dropout(features, dropout_), pass[filters.to_hidden], hidden, {});
    };
    const auto biases = [&](const Filters& filters) { return nn::repeated(pass[filters.bias], windows.count); };
    for (const Filters& filter : vertical_) {
      const Tensor weights = nn::gather(pass[filter.weight], windows.position_of);
      add(nn::window_sums(x * nn::per_row(weights), windows) + nn::per_row(biases(filter)), filter);
    }
    for (int height = 0; const Filters& filters : horizontal_)
      add(nn::relu(nn::largest_responses(x, windows, pass[filters.weight], ++height) + biases(filters)), filters);
    return nn::relu(hidden);
  }

  template <class Tensor>
  void refine(Encoded<Tensor>& encoded, const Source<Tensor>& source) const {
    auto& pass = *encoded.states.pass;
    const int count = source.users.count;
    const Tensor table = pass[users_];
    const Tensor trained = pass[trained_];
    int* rows = pass.device().template take<int>(count);
    const Tensor known = nn::tabulated(pass, count, 1, detail::FindUsers{source.users, trained.data, rows});
    const Tensor average = nn::repeated(nn::matmul(nn::reshaped(trained, 1, trained.rows), table), count);
    const Tensor from_user =
        nn::affine(nn::blend(average, nn::gather(table, {rows, count}), known), pass[from_user_], pass[out_bias_], {});
    encoded.states = nn::relu(nn::affine(encoded.states, pass[from_hidden_], from_user, {}));
  }

  /// The sum of the Frobenius norms, not squared, of both tables and of each layer's weights.
  template <class Step>
  void add_losses(Step& step) const {
    auto norms = nn::square_root(nn::sum_of_squares(step.item_table()));
    for (const std::vector<nn::Weight>& parts : penalised_) {
      auto squares = nn::sum_of_squares(step[parts.front()]);
      for (std::size_t i = 1; i < parts.size(); ++i) squares = squares + nn::sum_of_squares(step[parts[i]]);
      norms = norms + nn::square_root(squares);
    }
    step.add_loss("penalty", penalty_, norms);
  }

 private:
  static constexpr int vertical_filters = 4;
  static constexpr int filters_of_a_height = 8;

  struct Filters {
    nn::Weight weight, bias;
    nn::Weight to_hidden;  // their rows of the hidden layer's weights
  };

  static nn::Init xavier(const nn::Builder& builder, int inputs) {
    return nn::normal_with(std::sqrt(2 / static_cast<float>(inputs + builder.width())));
  }

  static void shares_of_trained_users(nn::Matrix shares, const nn::Start& start) {
    const std::vector<std::int32_t>& offsets = start.events.log->offsets;
    // A user without any event comes from the model that is being updated.
    for (int user = 0; user < shares.rows; ++user)
      shares(user, 0) = start.events.end[user] > offsets[user] + 1 || offsets[user + 1] == offsets[user] ? 1 : 0;
    const auto trained = static_cast<float>(std::count(shares.data, shares.data + shares.rows, 1.F));
    for (int user = 0; user < shares.rows; ++user) shares(user, 0) /= trained;
  }

  float dropout_;
  double penalty_;
  nn::Weight users_, trained_;
  nn::Weight hidden_bias_, from_hidden_, from_user_, out_bias_;
  std::vector<Filters> vertical_, horizontal_;
  std::vector<std::vector<nn::Weight>> penalised_;  // each list shares a norm
};

}  // namespace cdib
