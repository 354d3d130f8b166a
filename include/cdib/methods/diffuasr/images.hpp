#pragma once

#include <cmath>

#include "cdib/nn/nn.hpp"

// Layers over a batch of small images. A tensor has a row for each pixel, and a column for each channel.
namespace cdib::detail {

struct ImageShape {
  int height, width;

  CDIB_SHARED int pixels() const { return height * width; }
  ImageShape strided(int stride) const { return {(height + stride - 1) / stride, (width + stride - 1) / stride}; }
};

/// Each image's pixels are a window.
struct Images {
  ImageShape shape;
  Windows windows;

  template <class Device>
  Images(Device& device, int count, ImageShape each)
      : shape(each), windows(even_windows(device, count, each.pixels(), each.pixels())) {}

  CDIB_SHARED int y(int row) const { return windows.position_of[row] / shape.width; }
  CDIB_SHARED int x(int row) const { return windows.position_of[row] % shape.width; }

  /// -1 outside the image.
  CDIB_SHARED int row_at(int image, int y, int x) const {
    return y < 0 || x < 0 || y >= shape.height || x >= shape.width ? -1 : windows.offsets[image] + y * shape.width + x;
  }
};

/// Transposes each block of `rows` rows.
struct TransposedBlocks {
  ConstMatrix x;
  int rows;

  CDIB_SHARED float operator()(int r, int c) const { return x(r / x.cols * rows + c, r % x.cols); }
};

template <class Tensor>
Tensor transposed_blocks(const Tensor& x, int rows) {
  const Tensor out = nn::tabulated(*x.pass, x.rows / rows * x.cols, rows, TransposedBlocks{x.view(), rows});
  return x.pass->result(out.view(), [x](auto& tape, Matrix gradient) {
    put_gradient(tape, x, TransposedBlocks{gradient, x.cols});
  });
}

struct PasteColumns {
  ConstMatrix from;
  Matrix out;
  int first;

  CDIB_SHARED void operator()(int r, int c) const { out(r, first + c) = from(r, c); }
};

struct ColumnsFrom {
  ConstMatrix x;
  int first;

  CDIB_SHARED float operator()(int r, int c) const { return x(r, first + c); }
};

template <class Tensor>
Tensor concatenated(const Tensor& left, const Tensor& right) {
  auto& device = left.pass->device();
  const Matrix out = take_matrix(device, left.rows, left.cols + right.cols);
  for_each(device, left.rows, left.cols, PasteColumns{left.view(), out, 0});
  for_each(device, left.rows, right.cols, PasteColumns{right.view(), out, left.cols});
  return left.pass->result(out, [left, right](auto& tape, Matrix gradient) {
    put_gradient(tape, left, ColumnsFrom{gradient, 0});
    put_gradient(tape, right, ColumnsFrom{gradient, left.cols});
  });
}

/// Each image's row, at all of its pixels.
template <class Tensor>
Tensor over_pixels(const Tensor& x, const Images& images) {
  const Windows windows = images.windows;
  const Matrix out = take_matrix(x.pass->device(), windows.rows(), x.cols);
  for_each(x.pass->device(), out.rows, out.cols, SetElement<Gathered>{{x.view(), windows.window_of}, out});
  return x.pass->result(out, [x, windows](auto& tape, Matrix gradient) {
    if (const Gradient to = tape.gradient(x); to.data != nullptr)
      sum_segments(tape.device(), Segments{windows.count, windows.offsets}, ConstMatrix(gradient), to);
  });
}

struct FindCoarsePixels {
  Images coarse, fine;
  int* out;

  CDIB_SHARED void operator()(int r, int /*c*/) const {
    out[r] = coarse.row_at(fine.windows.window_of[r], fine.y(r) / 2, fine.x(r) / 2);
  }
};

/// Nearest-neighbour doubling.
template <class Tensor>
Tensor upsampled(const Tensor& x, const Images& coarse, const Images& fine) {
  int* rows = x.pass->device().template take<int>(fine.windows.rows());
  for_each(x.pass->device(), fine.windows.rows(), 1, FindCoarsePixels{coarse, fine, rows});
  return nn::gather(x, {rows, fine.windows.rows()});
}

/// Adds to each output pixel what its nine neighbours among the inputs give it.
struct AddTaps {
  Images from, to;
  int stride;
  ConstMatrix taps, addend;
  Matrix out;

  CDIB_SHARED void operator()(int r, int begin, int end) const {
    const int image = to.windows.window_of[r], y = stride * to.y(r), x = stride * to.x(r);
    for (int c = begin; c < end; ++c) out(r, c) = addend(image, c);
    for (int tap = 0; tap < 9; ++tap) {
      const int source = from.row_at(image, y + tap / 3 - 1, x + tap % 3 - 1);
      if (source < 0) continue;
      CDIB_SIMD
      for (int c = begin; c < end; ++c) out(r, c) += taps(source, tap * out.cols + c);
    }
  }
};

struct AddTapsBackward {
  Images from, to;
  int stride;
  ConstMatrix gradient;
  Matrix of_taps;

  CDIB_SHARED void operator()(int r, int begin, int end) const {
    const int image = from.windows.window_of[r], y = from.y(r), x = from.x(r), shift = stride - 1;
    for (int tap = 0; tap < 9; ++tap) {
      const int down = y + 1 - tap / 3, across = x + 1 - tap % 3;
      const int target = ((down | across) & shift) == 0 ? to.row_at(image, down >> shift, across >> shift) : -1;
      CDIB_SIMD
      for (int c = begin; c < end; ++c) of_taps(r, tap * gradient.cols + c) = target < 0 ? 0 : gradient(target, c);
    }
  }
};

/// 3 x 3, padded with zeros, at a stride of 1 or 2. One matmul gives each input pixel's part in all nine outputs that
/// it touches, which suits few channels better than a matmul over patches does.
class Convolution {
 public:
  Convolution(const nn::Builder& builder, int inputs, int outputs, int stride = 1)
      : weight_(builder.weight("weight", inputs, 9 * outputs,
                               nn::normal_with(1 / std::sqrt(27 * static_cast<float>(inputs))))),
        bias_(builder.weight("bias", 1, outputs, nn::filled_with(0))),
        stride_(stride) {}

  /// `shifts`, if given, has a further bias for each image.
  template <class Tensor>
  Tensor operator()(const Tensor& x, const Images& from, const Images& to, const Tensor* shifts = nullptr) const {
    auto& pass = *x.pass;
    const Tensor taps = nn::matmul(x, pass[weight_]), biases = nn::repeated(pass[bias_], to.windows.count);
    const Tensor addend = shifts != nullptr ? biases + *shifts : biases;
    const Matrix out = take_matrix(pass.device(), to.windows.rows(), bias_.cols);
    for_each_stretch(pass.device(), out.rows, out.cols, AddTaps{from, to, stride_, taps.view(), addend.view(), out});
    return pass.result(out, [from, to, stride = stride_, taps, addend](auto& tape, Matrix gradient) {
      // Nothing else reads the taps, so this is their whole gradient.
      const Matrix of_taps{tape.gradient(taps).data, taps.rows, taps.cols};
      for_each_stretch(tape.device(), taps.rows, gradient.cols, AddTapsBackward{from, to, stride, gradient, of_taps});
      sum_segments(tape.device(), Segments{to.windows.count, to.windows.offsets}, ConstMatrix(gradient),
                   tape.gradient(addend));
    });
  }

 private:
  nn::Weight weight_, bias_;
  int stride_;
};

struct GroupAverage {
  int size;

  CDIB_SHARED float operator()(int r, int c) const { return r / size == c / size ? 1 / static_cast<float>(size) : 0; }
};

/// Normalises each image within each of eight groups of channels.
class GroupNorm {
 public:
  GroupNorm(const nn::Builder& builder, int channels)
      : gain_(builder.weight("weight", 1, channels, nn::filled_with(1))),
        bias_(builder.weight("bias", 1, channels, nn::filled_with(0))) {}

  template <class Tensor>
  Tensor operator()(const Tensor& x, const Images& images) const {
    auto& pass = *x.pass;
    const Tensor averaging = nn::tabulated(pass, x.cols, x.cols, GroupAverage{x.cols / 8});
    const auto means = [&](const Tensor& of) { return nn::matmul(nn::window_means(of, images.windows), averaging); };
    const Tensor centred = x - over_pixels(means(x), images);
    const Tensor deviations = nn::square_root(means(nn::square(centred)) + 1e-5F);
    return centred * over_pixels(nn::repeated(pass[gain_], deviations.rows) / deviations, images) +
           over_pixels(nn::repeated(pass[bias_], deviations.rows), images);
  }

 private:
  nn::Weight gain_, bias_;
};

}  // namespace cdib::detail
