#pragma once

#include <array>

#include "cdib/generator/generator.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {
namespace detail {

/// Applies one of CL4SRec's three operators, drawn uniformly, to each window of more than one item. A second view takes
/// one of the two that the first didn't.
struct AugmentWindow {
  Draws first_draws, draws;
  Windows windows;
  Indices items;
  int* new_items;
  int* new_last;

  CDIB_SHARED void operator()(int w, int /*c*/) const {
    const int first = windows.offsets[w];
    const int length = windows.length(w);
    for (int r = first; r < first + length; ++r) new_items[r] = items[r];
    new_last[w] = first + length - 1;
    if (length == 1) return;

    const RandomRow draw = draws.row(w);
    const int run = 6 * length / 10;
    const int start = first + draw.below(1, length - run + 1);
    const int first_choice = first_draws.row(w).below(0, 3);
    switch (draws.site == first_draws.site ? first_choice : (first_choice + 1 + draw.below(0, 2)) % 3) {
      case 0: crop(w, start, run); break;
      case 1: hide_some(draw, new_items + first, length, 3 * length / 10); break;
      default: shuffle_items(draw, new_items + start, run);
    }
  }

  /// The run moves to the window's front, and the window ends with it. The rows behind it are never read.
  CDIB_SHARED void crop(int w, int start, int run) const {
    for (int i = 0; i < run; ++i) new_items[windows.offsets[w] + i] = items[start + i];
    new_last[w] = windows.offsets[w] + run - 1;
  }
};

}  // namespace detail

/// A view made from the item ids at random: a crop to 60% of the history, a mask over 30% of it, or a shuffle of 60%.
class CropMaskReorder {
 public:
  using Declared = Declaration<CropMaskReorder>;
  static constexpr bool masked = false;
  static constexpr bool aligned = false;

  explicit CropMaskReorder(const nn::Builder& builder) : mask_token_(builder) {}

  template <class Step, class Mask, class Tensor = nn::TensorOf<Step>>
  std::array<View<Tensor>, 1> operator()(Step& step, const Mask& /*mask*/) const {
    const nn::Draws draws = step.item_vectors().pass->draws();
    return {view(step, draws, draws)};
  }

 protected:
  template <class Step, class Tensor = nn::TensorOf<Step>>
  View<Tensor> view(Step& step, nn::Draws first_draws, nn::Draws draws) const {
    auto& pass = *step.item_vectors().pass;
    nn::Windows windows = step.batch().windows;
    const int rows = windows.rows();
    const auto integers = [&](int count) { return pass.device().template take<int>(count); };
    const detail::AugmentWindow augment{first_draws,        draws,          windows,
                                        step.batch().items, integers(rows), integers(windows.count)};
    for_each(pass.device(), windows.count, 1, augment);

    windows.last.data = augment.new_last;
    windows.columns = {};
    return {mask_token_.vectors(step, {augment.new_items, rows}), windows};
  }

 private:
  nn::MaskToken mask_token_;
};

/// CL4SRec's two such views, by different operators.
struct CropMaskReorderPair : CropMaskReorder {
  using Declared = Declaration<CropMaskReorderPair>;
  using CropMaskReorder::CropMaskReorder;

  template <class Step, class Mask, class Tensor = nn::TensorOf<Step>>
  std::array<View<Tensor>, 2> operator()(Step& step, const Mask& /*mask*/) const {
    auto& pass = *step.item_vectors().pass;
    const nn::Draws first = pass.draws();
    return {view(step, first, first), view(step, first, pass.draws())};
  }
};

}  // namespace cdib
