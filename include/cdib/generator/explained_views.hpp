#pragma once

#include <array>

#include "cdib/generator/same_target.hpp"
#include "cdib/methods/ec4srec/edits.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {
/// EC4SRec's five views: two that spare a history's important items, DuoRec's two, and one that spoils those items.
/// An item's importance is its saliency: the squared gradient of the target's score with respect to its vector. That is
/// computed with a copy of the model, which is taken when the warm-up ends and every so often from then on.
class ExplainedViews {
 public:
  using Declared = Declaration<ExplainedViews, Hook::warm_up, Hook::on_epoch>;
  static constexpr bool masked = false;
  static constexpr bool aligned = false;

  explicit ExplainedViews(const nn::Builder& builder)
      : explainer_(builder / "explainer"),
        mask_token_(builder),
        same_target_(builder),
        warm_up_(builder.setting("warm_up", 15, {0, 1e6}, "epochs before the views start")),
        period_(builder.setting("explain_every", 15, {1, 1e6},
                                "epochs between refreshes of the model that gives the items' importance")) {}

  int warm_up() const { return warm_up_; }

  template <class Device, class Tensor>
  void on_epoch(const nn::HookContext<Device>& context, const nn::Epoch<Tensor>& epoch) const {
    if ((epoch.number - 1) % period_ == 0) explainer_.follow(context, 1);
  }

  template <class Step, class Mask, class Tensor = nn::TensorOf<Step>>
  std::array<View<Tensor>, 5> operator()(Step& step, const Mask& mask) const {
    const Tensor importance = step.as_seen_by(explainer_, saliency<Step>);
    step.show("importance", importance);
    auto& pass = *importance.pass;
    const nn::Draws first = pass.draws(), second = pass.draws(), third = pass.draws();
    const auto [again, partner] = same_target_(step, mask);
    return {view(step, importance, first, first, true), view(step, importance, first, second, true), again, partner,
            view(step, importance, third, third, false)};
  }

 private:
  template <class Step, class Tensor = nn::TensorOf<Step>>
  static Tensor saliency(Step& step) {
    const Tensor targets = nn::detached(step.item_vectors(step.batch().last.items));
    const Tensor gradient = targets.pass->gradient_of(step.item_vectors(), [&](const Tensor& x) {
      return step.encode({.inputs = x, .windows = step.batch().windows, .refined = false}, nn::Outputs::last).last *
             targets;
    });
    return nn::row_sums(nn::square(gradient));
  }

  template <class Step, class Tensor>
  View<Tensor> view(Step& step, const Tensor& importance, nn::Draws other_than, nn::Draws draws,
                    bool spares_important) const {
    auto& device = importance.pass->device();
    const auto integers = [&](int count) { return device.template take<int>(count); };
    nn::Windows windows = step.batch().windows;
    const int rows = windows.rows();
    const detail::EditByImportance edit{other_than,      draws,
                                        windows,         step.batch().items,
                                        importance.data, spares_important,
                                        integers(rows),  integers(windows.count),
                                        integers(rows)};
    for_each(device, windows.count, 1, edit);
    windows.last.data = edit.last;
    windows.columns = {};
    return {mask_token_.vectors(step, {edit.edited, rows}), windows};
  }

  nn::Teacher explainer_;
  nn::MaskToken mask_token_;
  SameTarget same_target_;
  int warm_up_, period_;
};

}  // namespace cdib
