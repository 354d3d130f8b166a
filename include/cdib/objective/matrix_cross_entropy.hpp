#pragma once

#include <span>

#include "cdib/methods/ncl_sr/matrix_losses.hpp"
#include "cdib/nn/nn.hpp"
#include "cdib/objective/objective.hpp"

namespace cdib {
/// NCL-SR's objective ties two views by their covariances, and needs no negatives. A generator's only view is paired
/// with the original. With unit rows P from a slow teacher, and Z from the encoder and a predictor:
///   L = uniformity (U(P1, Z2) + U(P2, Z1)) + alignment (Al(P1, Z2) + Al(P2, Z1))
class MatrixCrossEntropy {
 public:
  using Declared = Declaration<MatrixCrossEntropy, Hook::teacher, Hook::on_epoch, Hook::after_step>;

  explicit MatrixCrossEntropy(const nn::Builder& builder)
      : teacher_(builder / "teacher"),
        predictor_(builder / "predictor"),
        uniformity_(builder.setting("uniformity", 0.5, {0, 1e9}, "weight of the loss on the views' cross-covariance")),
        alignment_(
            builder.setting("alignment", 0.5, {0, 1e9}, "weight of the loss between the views' own covariances")),
        with_trace_(builder.setting("alignment_trace", 0, {0, 1}, "1: add the trace that the paper prints") == 1),
        momentum_(builder.setting("teacher_momentum", 0.996, {0, 1}, "EMA decay of the teacher's weights per step")) {}

  const nn::Teacher& teacher() const { return teacher_; }

  template <class Device, class Tensor>
  void on_epoch(const nn::HookContext<Device>& context, const nn::Epoch<Tensor>& epoch) const {
    if (epoch.number == 1) teacher_.follow(context, 1);
  }

  template <class Device>
  void after_step(const nn::HookContext<Device>& context) const {
    teacher_.follow(context, static_cast<float>(1 - momentum_));
  }

  template <class Step, class Tensor>
  void operator()(Step& step, const Encoded<Tensor>& original, std::span<const Encoded<Tensor>> views) const {
    const nn::RowWeights weights = step.batch().window_weights;
    const Encoded<Tensor>& other = views.size() > 1 ? views[1] : original;
    const Tensor p1 = nn::unit_rows(other.teacher_output()), z1 = nn::unit_rows(predictor_(other.last, weights));
    const Tensor p2 = nn::unit_rows(views[0].teacher_output()), z2 = nn::unit_rows(predictor_(views[0].last, weights));
    step.add_loss("uniformity", uniformity_, detail::uniformity(p1, z2, weights) + detail::uniformity(p2, z1, weights));
    step.add_loss("alignment", alignment_,
                  detail::alignment(p1, z2, weights, with_trace_) + detail::alignment(p2, z1, weights, with_trace_));
  }

 private:
  nn::Teacher teacher_;
  detail::ViewPredictor predictor_;
  double uniformity_, alignment_;
  bool with_trace_;
  double momentum_;
};

}  // namespace cdib
