#pragma once

#include <string_view>

#include "cdib/head/head.hpp"
#include "cdib/methods/diffrec/kernels.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {
/// DiffRec's head: a diffusion over x0, the 0/1 vector of a window's items, with the item table as its first layer.
///   f(x, t) = Linear(tanh(drop(x) E + Linear(code of t)))
///   loss = (SNR(t - 1) - SNR(t)) mean (f(x_t, t) - x0)^2
/// In training, x0 includes the window's target. Ranking runs the chain from the clean x0, and reads no state.
class SetDiffusion {
 public:
  using Declared = Declaration<SetDiffusion>;
  static constexpr std::string_view name = "diffrec";
  static constexpr bool reads_all_items = true;
  static constexpr bool has_own_scores = true;

  explicit SetDiffusion(const nn::Builder& builder)
      : levels_(builder, schedule(builder), code_width),
        dropout_(builder.dropout()),
        time_(builder / "time", code_width, builder.width()),
        out_(builder.weight("out.weight", builder.items(), builder.width())),
        bias_(builder.weight("out.bias", builder.items(), 1, nn::filled_with(0))),
        level_weights_(builder.for_training().state("level_weights", levels_.steps(), 1, level_weights(levels_))),
        squares_(builder.for_training().state("squared_losses", levels_.steps(), 1, nn::filled_with(0))) {}

  template <class Step, class Tensor>
  Tensor loss(const Step& step, const Tensor& states, nn::Outputs /*outputs*/) const {
    auto& tape = *states.pass;
    const nn::Batch& batch = step.batch();
    const Tensor table = step.item_table();
    const Tensor x0 = sets_of(table, batch.items, batch.windows, batch.last.items.data);
    const Tensor probabilities =
        nn::tabulated(tape, squares_.rows, 1, detail::ProbabilityOfLevel{{step[squares_].data, squares_.rows}});
    const nn::Indices t{nn::choose_by(probabilities, tape.draws(), x0.rows), x0.rows};
    const Tensor x = nn::dropout(levels_.noised(x0, t), dropout_);
    const Tensor guess = denoised(x, nn::gather(levels_.codes(tape), t), table, nn::transposed(step[out_]));
    const Tensor losses = 1 / static_cast<float>(x0.cols) * nn::row_sums(nn::squared_difference(guess, x0)) *
                          nn::gather(step[level_weights_], t);
    note_squares(step, losses, t);
    return 1 / static_cast<float>(probabilities.rows) *
           nn::mean(losses / nn::gather(probabilities, t), batch.window_weights);
  }

  template <class Pass>
  nn::Logits<Pass> logits(const Histories<Pass>& histories) const {
    using Tensor = nn::Tensor<Pass>;
    Pass& pass = *histories.table.pass;
    const Tensor out = nn::transposed(pass[out_]);
    const auto step_back = [&](const Tensor& x, int t) {
      const auto [of_state, of_prediction] = levels_.back_from_clean(t);
      return nn::mix(of_state, x, of_prediction, denoised(x, nn::row(levels_.codes(pass), t), histories.table, out));
    };
    const Tensor x0 = sets_of(histories.table, histories.items, histories.windows, nullptr);
    return {.states = histories.states, .own_scores = nn::count_down(x0, levels_.steps(), step_back).view()};
  }

 private:
  static constexpr int code_width = 10;

  static nn::NoiseSchedule schedule(const nn::Builder& builder) {
    const double last =
        builder.setting("most_noise", 5e-7, {1e-9, 0.5}, "noise variance at the last level; the first has a tenth");
    return nn::NoiseSchedule::with_variances(nn::noise_levels(builder, 5), last / 10, last);
  }

  static nn::Init level_weights(const nn::NoiseSchedule& schedule) {
    return nn::given_by(
        [schedule](int t, int) { return t == 0 ? 1 : schedule.signal_to_noise(t - 1) - schedule.signal_to_noise(t); });
  }

  template <class Tensor>
  static Tensor sets_of(const Tensor& table, nn::Indices items, const nn::Windows& windows, const int* targets) {
    auto& device = table.pass->device();
    const nn::Matrix sets = nn::take_matrix(device, windows.count, table.rows);
    device.zero(sets.data, sets.size());
    for_each(device, windows.count, 1, detail::MarkItems{items, windows, targets, sets});
    return table.pass->constant(sets);
  }

  template <class Tensor>
  Tensor denoised(const Tensor& x, const Tensor& time_codes, const Tensor& table, const Tensor& out) const {
    const Tensor hidden = nn::map(detail::Tanh{}, nn::affine(x, table, time_(time_codes), {}));
    return nn::affine(hidden, out, nn::reshaped((*x.pass)[bias_], 1, x.cols), {});
  }

  template <class Step, class Tensor>
  void note_squares(const Step& step, const Tensor& losses, nn::Indices t) const {
    float* squares = step.to_update(squares_);
    if (squares == nullptr) return;
    auto& device = losses.pass->device();
    const nn::Matrix sums = nn::take_matrix(device, squares_.rows, 2);
    sum_rows(device, 2 * sums.rows, losses.rows,
             detail::LevelTerm{t, step.batch().window_weights, step.batch().share, losses.data},
             nn::PutRow{{sums.data}});
    step.sum_over_ranks(sums);
    for_each(device, sums.rows, 1, detail::NoteSquares{sums, squares});
  }

  nn::NoiseLevels levels_;
  float dropout_;
  nn::Linear time_;
  nn::Weight out_, bias_, level_weights_, squares_;
};

}  // namespace cdib
