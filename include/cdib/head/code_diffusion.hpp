#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <string_view>

#include "cdib/head/head.hpp"
#include "cdib/methods/ddsr/codes.hpp"
#include "cdib/methods/ddsr/item_codes.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {
/// A head in the style of DDSR. An item is a code from each of several books. Training corrupts the history's codes up
/// to a level t, and predicts the target's clean ones:
///   input = the mean of the item's code vectors + Linear(code of t)
/// Ranking reads the clean history at t = 0. A sum of the codes' log-probabilities has the order of a dot product with
/// the sum of their vectors.
class CodeDiffusion {
 public:
  using Declared = Declaration<CodeDiffusion, Hook::embed, Hook::table>;
  static constexpr std::string_view name = "ddsr";

  explicit CodeDiffusion(const nn::Builder& builder)
      : books_(
            builder.setting("codebooks", 32, {1, 1024}, "number of codebooks, each of which gives an item one code")),
        size_(std::min(builder.setting("codebook_size", 256, {2, 65536}, "number of codes in a codebook"),
                       builder.items())),
        codes_(builder.lookup(
            "codes",
            [books = books_, size = size_](const TrainingEvents& events) {
              return detail::item_codes(events, books, size);
            },
            [count = std::int64_t{books_} * builder.items(), size = size_](std::span<const int> codes) {
              return std::ssize(codes) == count &&
                     std::all_of(codes.begin(), codes.end(), [&](int code) { return code >= 0 && code < size; });
            })),
        inputs_(builder.weight("inputs", books_ * size_, builder.width(), nn::normal_with(1))),
        outputs_(builder.weight("outputs", books_ * size_, builder.width())),
        time_codes_(builder.state("time_codes", levels, builder.width(), nn::time_code(builder.width() / 2))),
        kept_(builder.for_training().state("kept", levels, 1, nn::given_by(kept_at))),
        time_(builder / "time", builder.width(), builder.width()) {
    builder.warn_of_updates(
        "an update makes the items' codes anew, which the old weights don't fit; train from the start instead");
  }

  template <class Device>
  auto embed(nn::Tape<Device>& tape, nn::Indices items, const nn::Windows& windows) const {
    const nn::Indices t = nn::draw_for_windows(tape, windows, 0, levels);
    const auto vectors = mean_vectors(tape, items, nn::gather(tape[kept_], t).data, tape.draws());
    return time_(nn::gather(tape[time_codes_], t), vectors);
  }

  template <class Device>
  auto embed(nn::Inference<Device>& pass, nn::Indices items, const nn::Windows& /*windows*/) const {
    return time_(nn::repeated(nn::row(pass[time_codes_], 0), items.count), mean_vectors(pass, items, nullptr, {}));
  }

  template <class Step, class Tape>
  detail::CodeEntropy<Tape> loss(const Step& step, const nn::Tensor<Tape>& states, nn::Outputs outputs) const {
    return {states, step[outputs_], codes(*states.pass), step.batch().targets(outputs)};
  }

  template <class Pass>
  nn::Tensor<Pass> table(Pass& pass) const {
    const detail::SumOverCodes sum{codes(pass), pass[outputs_].view()};
    return nn::tabulated(pass, sum.codes.by_book.cols, outputs_.cols, sum);
  }

  template <class Pass>
  nn::Logits<Pass> logits(const Histories<Pass>& histories) const {
    return {histories.states};
  }

 private:
  static constexpr int levels = 1000;

  /// The cosine schedule.
  static double kept_at(int t, int /*c*/) {
    const auto root = [](double share) { return std::cos((share + 0.008) / 1.008 * std::acos(0.0)); };
    return std::pow(root(static_cast<double>(t) / levels) / root(0), 2);
  }

  template <class Pass>
  detail::Codes codes(Pass& pass) const {
    return {{pass[codes_].data, books_, pass[codes_].count / books_}, size_};
  }

  template <class Pass>
  nn::Tensor<Pass> mean_vectors(Pass& pass, nn::Indices items, const float* kept, nn::Draws draws) const {
    auto& device = pass.device();
    const nn::MatrixView<int> rows{device.template take<int>(items.count * books_), items.count, books_};
    for_each(device, rows.rows, rows.cols, detail::PickCodes{codes(pass), items, kept, draws, rows});
    return nn::window_means(nn::gather(pass[inputs_], {rows.data, items.count * books_}),
                            nn::even_windows(device, items.count, books_, books_));
  }

  int books_, size_;
  nn::Lookup codes_;
  nn::Weight inputs_, outputs_, time_codes_, kept_;
  nn::LinearPart time_;
};

}  // namespace cdib
