#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "cdib/generator/generator.hpp"
#include "cdib/methods/ncl_sr/preservation.hpp"
#include "cdib/methods/ncl_sr/replacement.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {
/// NCL-SR's view replaces a few of a history's items. An item's synonyms are its nearest by cosine, and the exponential
/// mechanism gives their expected vector zhat. The substitute is the item nearest to zhat, or if soft zhat itself.
/// Given item vectors settle all that once; learned ones do at each epoch, after a warm-up.
class Synonyms {
 public:
  using Declared = Declaration<Synonyms, Hook::warm_up, Hook::on_epoch, Hook::diagnose>;
  static constexpr bool masked = false;
  static constexpr bool aligned = false;  // which items are replaced depends on the whole length

  explicit Synonyms(const nn::Builder& builder)
      : given_(builder.has_item_vectors()),
        warm_up_(builder.setting("warm_up", 5, {0, 1e6}, "epochs before the views start, unless vectors are given")),
        replaced_(builder.setting("replaced", 3, {0, 2048}, "how many of a history's items a view replaces")),
        count_(std::min(builder.setting("synonyms", 5, {1, 100}, "number of synonyms of each item"),
                        std::max(builder.items() - 1, 1))),
        epsilon_(builder.setting("synonym_epsilon", 0.8, {0, 1e9},
                                 "epsilon of the exponential mechanism, which favours nearer synonyms; 0: uniform")),
        longest_(builder.read(&Settings::max_length)),
        soft_(builder.setting("soft_synonyms", 0, {0, 1}, "1: feed the synonyms' expected vector, and no item") == 1),
        synonyms_(builder.state("synonyms", builder.items(), count_, nn::given_by(itself))),
        probabilities_(
            builder.state("chances", builder.items(), count_, nn::filled_with(1 / static_cast<float>(count_)))),
        substitutes_(builder.state("substitutes", builder.items(), 1, nn::given_by(itself))) {}

  int warm_up() const { return given_ ? 0 : warm_up_; }

  template <class Device, class Tensor>
  void on_epoch(const nn::HookContext<Device>& context, const nn::Epoch<Tensor>& epoch) const {
    if (synonyms_.rows < 2 || (given_ && epoch.number > 1)) return;
    const Vectors& given = epoch.events.vectors;
    const float* lent = given_ ? context.tape.device().lend(given.values.data(), given.values.size()) : nullptr;
    const Tensor units =
        given_ ? context.tape.constant({lent, synonyms_.rows, given.width}) : nn::unit_rows(epoch.item_table);

    auto [synonyms, probabilities] = nn::neighbours(units, units, count_, nn::Own::skipped);
    for (std::size_t first = 0; first < probabilities.size(); first += count_)
      detail::turn_into_probabilities(std::span(probabilities).subspan(first, count_), epsilon_);
    context.set(synonyms_, synonyms);
    context.set(probabilities_, probabilities);
    if (soft_) return;

    const detail::ExpectedVector expected{context[synonyms_].view(), context[probabilities_].view(), units.view()};
    const Tensor zhat = nn::tabulated(context.tape, units.rows, units.cols, expected);
    context.set(substitutes_, nn::neighbours(zhat, units, 1, nn::Own::skipped).items);
  }

  template <class Step, class Mask, class Tensor = nn::TensorOf<Step>>
  std::array<View<Tensor>, 1> operator()(Step& step, const Mask& /*mask*/) const {
    const nn::Windows& windows = step.batch().windows;
    const Tensor substitutes = step[soft_ ? synonyms_ : substitutes_];
    auto& pass = *substitutes.pass;
    const nn::Matrix shares = nn::take_matrix(pass.device(), windows.rows() * substitutes.cols, 1);
    int* listed = pass.device().template take<int>(shares.rows);
    for_each(pass.device(), windows.count, 1,
             detail::ReplaceItems{pass.draws(), windows, step.batch().items, replaced_, substitutes.view(),
                                  soft_ ? step[probabilities_].data : nullptr, listed, shares.data});

    const Tensor vectors = step.inputs_of({listed, shares.rows});
    if (!soft_) return {{{vectors, windows}}};
    const nn::Windows listings = nn::even_windows(pass.device(), windows.rows(), count_, count_);
    return {{{nn::window_sums(vectors * nn::per_row(pass.constant(shares)), listings), windows}}};
  }

  nn::Diagnosis diagnose(const nn::DiagnosisContext& model) const {
    return detail::preservation(model, {model.values(synonyms_), model.values(probabilities_), replaced_}, epsilon_,
                                longest_);
  }

 private:
  static int itself(int item, int /*c*/) { return item; }

  bool given_;
  int warm_up_, replaced_, count_;
  double epsilon_;
  int longest_;
  bool soft_;
  nn::Weight synonyms_, probabilities_, substitutes_;
};

}  // namespace cdib
