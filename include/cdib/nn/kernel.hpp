#pragma once

#include "cdib/backend/memory.hpp"
#include "cdib/nn/autograd/map.hpp"
#include "cdib/nn/autograd/tape.hpp"
#include "cdib/nn/ops/reductions.hpp"

// What a kernel of one's own is written with: see docs/operations.md. The loops that run one (for_each, sum_rows and
// max_rows) are found through their first argument, the device.

namespace cdib::nn {

namespace math = detail::math;  // without branches, and alike on every backend

using detail::Inference;  // the pass of evaluation and serving
using detail::Tape;       // the pass of training

using detail::ConstMatrix;
using detail::copy_from;
using detail::MatrixView;
using detail::take_matrix;

using detail::Draws;
using detail::Dropout;
using detail::RandomRow;

using detail::FormulaTerm;
using detail::put_gradient;
using detail::PutRow;

}  // namespace cdib::nn
