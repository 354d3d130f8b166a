#pragma once

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/backend/memory.hpp"
#include "cdib/nn/autograd/tape.hpp"
#include "cdib/nn/ops/cross_entropy.hpp"

namespace cdib {

/// One term of a model's loss: its weight, and its unweighted mean over some steps.
struct LossTerm {
  std::string name{};
  double weight = 0;
  double value = 0;
};

namespace detail {

/// A term whose value is its sum over some steps.
struct LossSum {
  LossTerm term;
  std::int64_t steps = 0;
};

/// Kept in the device's memory, so that a step never waits to report its losses.
struct LossTotals {
  static constexpr int most_terms = 32;

  double sums[most_terms];
  std::int64_t counts[most_terms];
  std::int64_t failed_step;  // the first with a loss that isn't finite, from 1; or 0
  int failed_term;
};

/// Adds some of a step's losses to the totals.
struct NoteLosses {
  static constexpr int most = 16;

  struct Note {
    const float* value;
    int term;
    bool is_first;  // in its step: a term that is added again, as by a head for each view, is their sum
  };

  LossTotals* totals;
  const std::int64_t* step;
  Note notes[most]{};
  int count = 0;

  CDIB_SHARED void operator()(int /*r*/, int /*c*/) const {
    for (int i = 0; i < count; ++i) {
      const auto [value, term, is_first] = notes[i];
      totals->sums[term] += static_cast<double>(*value);
      if (is_first) ++totals->counts[term];
      if (math::is_finite(*value) || totals->failed_step != 0) continue;
      totals->failed_step = *step;
      totals->failed_term = term;
    }
  }
};

/// The named terms whose weighted sum training minimises.
template <class Device>
class Losses {
 public:
  using Tensor = nn::Tensor<Tape<Device>>;

  Losses(Device& device, const std::int64_t* step)
      : device_(device), totals_(zeros_on<LossTotals>(device, 1)), unnoted_{totals_.data(), step} {}

  void start_step() {
    added_.reset();
    unnoted_.count = 0;
  }

  void finish_step() {
    for_each(device_, 1, 1, unnoted_);
    unnoted_.count = 0;
  }

  void add(std::string_view name, double weight, const Tensor& loss) {
    require_shape("a loss", loss, 1, 1);
    const int term = term_named(name, weight);
    put_gradient(*loss.pass, loss, Constant{static_cast<float>(share_ * weight)});
    unnoted_.notes[unnoted_.count++] = {loss.data, term, !added_[term]};
    added_.set(term);
    if (unnoted_.count == NoteLosses::most) finish_step();
  }

  /// For a loss that makes some of its gradient at once, given its weight, as a cross-entropy does.
  template <class Loss>
  void add(std::string_view name, double weight, const Loss& loss) {
    add(name, weight, loss.minimise(static_cast<float>(share_ * weight)));
  }

  /// The sums since the last `start_from`. This waits for the device, and throws if a loss was not finite.
  std::vector<LossSum> sums() const {
    const LossTotals totals = copy_from(device_, totals_.data(), 1).front();
    if (totals.failed_step != 0) {
      throw Error(concat("the loss '", terms_[totals.failed_term].name, "' is no longer finite at step ",
                         totals.failed_step,
                         totals.failed_step > 1 ? "; try a lower learning_rate"
                                                : ", before any update, so a setting or an input is too large"));
    }
    std::vector<LossSum> all(terms_.size());
    for (std::size_t i = 0; i < all.size(); ++i)
      all[i] = {{terms_[i].name, terms_[i].weight, totals.sums[i]}, totals.counts[i]};
    return all;
  }

  /// Scales the gradients of later terms, for a rank that has only this fraction of a batch.
  void scale_by(double share) { share_ = share; }

  void start_from(std::span<const LossSum> sums) {
    LossTotals totals{};
    for (const auto& [term, steps] : sums) {
      const int place = term_named(term.name, term.weight);
      totals.sums[place] = term.value;
      totals.counts[place] = steps;
    }
    device_.upload(&totals, 1, totals_.data());
  }

 private:
  int term_named(std::string_view name, double weight) {
    const auto found =
        std::find_if(terms_.begin(), terms_.end(), [&](const LossTerm& term) { return term.name == name; });
    if (found != terms_.end()) return static_cast<int>(found - terms_.begin());
    if (terms_.size() == LossTotals::most_terms) throw Error(concat("a model has at most ", terms_.size(), " losses"));
    terms_.push_back({std::string(name), weight});
    return static_cast<int>(terms_.size()) - 1;
  }

  Device& device_;
  BufferOn<LossTotals, Device> totals_;
  NoteLosses unnoted_;
  std::vector<LossTerm> terms_;
  std::bitset<LossTotals::most_terms> added_;  // in this step
  double share_ = 1;
};

}  // namespace detail
}  // namespace cdib
