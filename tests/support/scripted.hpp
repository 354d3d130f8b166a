#pragma once

#include <deque>
#include <span>
#include <string_view>
#include <vector>

#include "cdib/train.hpp"

namespace cdib::test {

/// The host, except that it takes the diffusion's random draws from a script, as another implementation made them.
struct ScriptedDevice : Host::Device {
  using Host::Device::Device;

  static inline std::vector<int> steps;                  // for each window
  static inline std::deque<std::vector<float>> normals;  // in the order of their use
};

inline void for_each(ScriptedDevice& /*device*/, int rows, int /*cols*/, const detail::DrawForWindows& draw) {
  for (int r = 0; r < rows; ++r) draw.out[r] = ScriptedDevice::steps.at(draw.window_of[r]);
}

inline void for_each(ScriptedDevice& /*device*/, int rows, int cols, const detail::DrawNormals& draw) {
  for (int i = 0; i < rows * cols; ++i) draw.out.data[i] = ScriptedDevice::normals.at(0).at(i);
  ScriptedDevice::normals.pop_front();
}

struct Scripted {
  using Device = ScriptedDevice;
  static constexpr std::string_view name = "scripted";
};

/// Values from inside the last step that a spy took part in.
struct Spied {
  static inline std::vector<float> mask, view, states, view_states;
  static inline nn::Outputs view_outputs = nn::Outputs::every;

  template <class Tensor>
  static std::vector<float> copy(const Tensor& tensor) {
    return {tensor.data, tensor.data + tensor.view().size()};
  }
};

/// Keeps the mask's values, and with `Silent` drops its loss.
template <class Mask, bool Silent = false>
struct SpyMask : Mask {
  using Mask::Mask;

  template <class Step>
  struct WithoutLosses : Step {
    template <class Loss>
    void add_loss(std::string_view name, double weight, const Loss& loss) const {
      Step::add_loss(name, Silent ? 0 : weight, loss);
    }
  };

  template <class Step, class Tensor>
  Tensor operator()(Step& step, const Tensor& tokens) const {
    WithoutLosses<Step> inner{step};
    const Tensor mask = Mask::operator()(inner, tokens);
    Spied::mask = Spied::copy(mask);
    return mask;
  }
};

template <class Generator>
struct SpyGenerator : Generator {
  using Generator::Generator;

  template <class Step, class Mask>
  auto operator()(Step& step, const Mask& mask) const {
    const auto views = Generator::operator()(step, mask);
    Spied::view = Spied::copy(views[0].inputs);
    return views;
  }
};

template <class Objective>
struct SpyObjective : Objective {
  using Objective::Objective;

  template <class Step, class Tensor>
  void operator()(Step& step, const Encoded<Tensor>& original, std::span<const Encoded<Tensor>> views) const {
    Spied::states = Spied::copy(original.states);
    Spied::view_states = Spied::copy(views[0].states);
    Spied::view_outputs = views[0].outputs;
    Objective::operator()(step, original, views);
  }
};

}  // namespace cdib::test
