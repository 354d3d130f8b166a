#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <variant>

#include "cdib/methods/diffuasr/u_net.hpp"
#include "cdib/nn/batch.hpp"
#include "cdib/nn/layers/noise_schedule.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib::detail {

/// The settings of DiffuASR, which puts invented items in front of each training history.
struct Invention {
  int items;
  float guidance;
  int epochs;
  bool has_u_net;

  explicit Invention(const nn::Builder& builder)
      : items(std::min<int>(builder.setting("invented_items", 10, {1, 100},
                                            "number of items generated in front of each training history"),
                            builder.read(&Settings::max_length))),
        guidance(
            static_cast<float>(builder.setting("guidance", 1.0, {0, 1e3}, "strength of the guidance by the history"))),
        epochs(builder.setting("inventor_epochs", 3000, {1, 1e6},
                               "the most epochs for the generator of those items, and for its guide")),
        has_u_net(builder.setting("u_net", 0, {0, 1}, "1: that generator is the authors' U-Net, and no MLP") != 0) {}
};

/// Each window's first items; a shorter one repeats its last.
struct PickFirstItems {
  Windows windows;
  Indices items;
  int count;
  int* out;

  CDIB_SHARED void operator()(int w, int i) const {
    out[w * count + i] = items[windows.offsets[w] + (i < windows.length(w) ? i : windows.length(w) - 1)];
  }
};

struct FromPosition {
  Indices position_of;
  int first;

  CDIB_SHARED float operator()(int r, int /*c*/) const { return position_of[r] >= first ? 1 : 0; }
};

/// Steps in pairs that mirror each other, or with `fixed` one for all.
struct DrawMirroredSteps {
  Draws draws;
  int steps, fixed;
  int* out;

  CDIB_SHARED void operator()(int w, int /*c*/) const {
    const int t = draws.row(w / 2).below(0, steps);
    out[w] = fixed >= 0 ? fixed : w % 2 == 0 ? t : steps - 1 - t;
  }
};

struct LogSigmoid {
  CDIB_SHARED auto operator()(auto x) const { return -nn::softplus(-x); }
};

/// A quicker denoiser than the U-Net.
class ResidualMlp {
 public:
  ResidualMlp(const nn::Builder& builder, int items, int width, int time_width, int hidden)
      : time_(builder / "time", time_width, 32, hidden),
        condition_(builder / "condition", width, 32, hidden),
        block_(builder / "block", hidden, hidden, hidden),
        up_(builder / "up", items * width, hidden, nn::gelu()),
        down_(builder / "down", hidden, items * width) {}

  template <class Tensor>
  Tensor operator()(const Tensor& x, const Tensor& time_codes, const Tensor& condition, bool /*is_training*/) const {
    const Tensor hidden = up_(x, time_(time_codes) + condition_(condition));
    return x + down_(hidden + block_(hidden));
  }

 private:
  nn::Mlp time_, condition_, block_;
  nn::LinearPart up_;
  nn::Linear down_;
};

/// DiffuASR's generator: a diffusion over the vectors of a history's first items, given the sum of the later ones. A
/// batch's window, with its last target, is a whole history.
template <class Encoder>
class PrefixDiffusion {
 public:
  /// With `table_scale`, a frozen recommender guides it and lends its item table, which that scales to unit size.
  PrefixDiffusion(const nn::Builder& builder, std::optional<float> table_scale)
      : PrefixDiffusion(builder, builder / "inventor", builder.width(), 2 * builder.read(&Settings::denoiser_width),
                        table_scale) {}

  template <class Tape>
  nn::Tensor<Tape> table(Tape& tape) const {
    return recommender_ ? scale_ * nn::detached(tape[items_]) : tape[items_];
  }

  /// The mean squared error of the predicted noise.
  template <class Tape>
  nn::Tensor<Tape> loss(Tape& tape, const nn::Batch& batch) const {
    using Tensor = nn::Tensor<Tape>;
    const Tensor items = table(tape);
    const int count = batch.windows.count;
    const Tensor x0 = nn::reshaped(first_items(items, batch, invention_.items), count, invention_.items * items.cols);
    const nn::Indices t = draw_steps(tape, count, -1);
    const Tensor eps = nn::noise_like(x0);
    const Tensor x = nn::map(Noised{}, x0, eps, nn::per_row(nn::gather(tape[signals_], t)),
                             nn::per_row(nn::gather(tape[noises_], t)));
    const Tensor errors = nn::squared_difference(guess(x, t, later_items(items, batch, invention_.items), true), eps);
    return 1 / static_cast<float>(x0.cols) * nn::mean(nn::row_sums(errors), batch.window_weights);
  }

  /// The vectors to go in front of each window, a row each, by five deterministic steps.
  template <class Tape>
  nn::Tensor<Tape> sample(Tape& tape, const nn::Batch& batch) const {
    using Tensor = nn::Tensor<Tape>;
    constexpr int stride = steps / 5;
    const Tensor items = table(tape);
    const Tensor history = later_items(items, batch, 0);
    const int count = batch.windows.count;
    Tensor x = nn::noise_like(Tensor{&tape, nullptr, count, invention_.items * items.cols});
    for (int t = steps - stride; t >= 0; t -= stride) {
      Tensor eps = guess(x, draw_steps(tape, count, t), history);
      if (recommender_) eps = nn::mix(1, eps, -invention_.guidance * schedule_.noise(t), towards_history(x, batch));
      const auto [of_state, of_prediction] = schedule_.leap_back(t, std::max(t - stride, -1));
      x = nn::mix(of_state, x, of_prediction, eps);
    }
    return nn::reshaped(x, count * invention_.items, items.cols);
  }

  /// The gradient of ln sigmoid(o . E[v]), where the recommender makes o of x, and v is the history's first item.
  template <class Tape>
  nn::Tensor<Tape> towards_history(const nn::Tensor<Tape>& x, const nn::Batch& batch) const {
    return x.pass->gradient_of(x, [&](const nn::Tensor<Tape>& varied) { return fit_to_history(varied, batch); });
  }

  template <class Tape>
  nn::Tensor<Tape> fit_to_history(const nn::Tensor<Tape>& x, const nn::Batch& batch) const {
    Tape& tape = *x.pass;
    const Windows windows = even_windows(tape.device(), x.rows, invention_.items, longest_);
    const auto states =
        recommender_.value()(1 / scale_ * nn::reshaped(x, windows.rows(), items_.cols), windows, nn::Outputs::last);
    return nn::map(LogSigmoid{}, nn::row_sums(states * first_items(nn::detached(tape[items_]), batch, 1)));
  }

  /// Without a recommender:  (1 + gamma) f(x, t, c) - gamma f(x, t, c0)
  template <class Tensor>
  Tensor guess(const Tensor& x, nn::Indices t, const Tensor& history, bool is_training = false) const {
    auto& pass = *x.pass;
    const Tensor codes = nn::gather(pass[time_codes_], t);
    const auto given = [&](const Tensor& condition) {
      return std::visit([&](const auto& denoiser) { return denoiser(x, codes, condition, is_training); }, denoiser_);
    };
    const Tensor conditioned = given(history);
    if (recommender_) return conditioned;
    return nn::mix(1 + invention_.guidance, conditioned, -invention_.guidance,
                   given(nn::repeated(pass[no_history_], x.rows)));
  }

 private:
  using Denoiser = std::variant<ResidualMlp, UNet>;

  static constexpr int steps = 1000;
  static constexpr int sinusoids = 8;

  PrefixDiffusion(const nn::Builder& model, const nn::Builder& own, int width, int hidden,
                  std::optional<float> table_scale)
      : invention_(model),
        longest_(model.settings().max_length),
        scale_(table_scale.value_or(1)),
        schedule_(steps, 1e-4, 0.02),
        items_(model.weight("items", model.items(), width, nn::normal_with(1 / scale_))),
        no_history_(own.weight("no_history", 1, width, nn::normal_with(1))),
        signals_(own.state("signals", steps, 1, nn::given_by([s = schedule_](int t, int) { return s.signal(t); }))),
        noises_(own.state("noises", steps, 1, nn::given_by([s = schedule_](int t, int) { return s.noise(t); }))),
        time_codes_(own.state("time_codes", steps, sinusoids, time_code(sinusoids / 2))),
        denoiser_(invention_.has_u_net ? Denoiser(UNet(own, invention_.items, width, sinusoids))
                                       : ResidualMlp(own, invention_.items, width, sinusoids, hidden)) {
    if (table_scale) recommender_.emplace(model / "encoder");
  }

  template <class Tape>
  static nn::Indices draw_steps(Tape& tape, int count, int fixed) {
    int* out = tape.device().template take<int>(count);
    for_each(tape.device(), count, 1, DrawMirroredSteps{tape.draws(), steps, fixed, out});
    return {out, count};
  }

  template <class Tensor>
  static Tensor first_items(const Tensor& table, const nn::Batch& batch, int count) {
    auto& device = table.pass->device();
    int* items = device.template take<int>(batch.windows.count * count);
    for_each(device, batch.windows.count, count, PickFirstItems{batch.windows, batch.items, count, items});
    return nn::gather(table, {items, batch.windows.count * count});
  }

  /// The sum of each history's vectors from a position on.
  template <class Tensor>
  static Tensor later_items(const Tensor& table, const nn::Batch& batch, int first) {
    const Tensor counted =
        nn::tabulated(*table.pass, batch.items.count, 1, FromPosition{batch.windows.position_of, first});
    return nn::window_sums(nn::gather(table, batch.items) * nn::per_row(counted), batch.windows) +
           nn::gather(table, batch.last.items);
  }

  Invention invention_;
  int longest_;
  float scale_;
  NoiseSchedule schedule_;
  nn::Weight items_, no_history_, signals_, noises_, time_codes_;
  Denoiser denoiser_;
  std::optional<Encoder> recommender_;
};

}  // namespace cdib::detail
