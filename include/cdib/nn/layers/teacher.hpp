#pragma once

#include <span>
#include <utility>
#include <vector>

#include "cdib/nn/hook_context.hpp"

namespace cdib::detail {

struct MoveTowards {
  ConstMatrix goal;
  float share;
  Matrix values;

  CDIB_SHARED void operator()(int r, int c) const { values(r, c) = (1 - share) * values(r, c) + share * goal(r, c); }
};

}  // namespace cdib::detail

namespace cdib::nn {

/// A copy of all the weights that were declared before it, the encoder's and the items' among them. It gets no gradient
/// and moves only when it is told to. `step.as_seen_by(teacher, formula)` computes with it.
class Teacher {
 public:
  explicit Teacher(const Builder& builder) : pairs_(builder.copies()) {
    for (const auto& [weight, copy] : pairs_) {
      while (std::ssize(overrides_) < weight.number) overrides_.push_back(static_cast<int>(overrides_.size()));
      overrides_.push_back(copy.number);
    }
  }

  /// copy <- (1 - share) copy + share weight
  template <class Device>
  void follow(const HookContext<Device>& context, float share) const {
    for (const auto& [weight, copy] : pairs_) {
      for_each(context.tape.device(), copy.rows, copy.cols,
               detail::MoveTowards{context[weight].view(), share, context.to_update(copy)});
    }
  }

  /// For each weight, the number of the one that the teacher reads in its place.
  std::span<const int> overrides() const { return overrides_; }
  std::span<const int> stand_ins() const { return overrides(); }  ///< Its name in the first release.

 private:
  std::vector<std::pair<Weight, Weight>> pairs_;
  std::vector<int> overrides_;  // by weight; a state stands for itself
};

}  // namespace cdib::nn
