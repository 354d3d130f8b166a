#pragma once

#if defined(__CUDACC_VER_MAJOR__) && 100 * __CUDACC_VER_MAJOR__ + __CUDACC_VER_MINOR__ < 1204
#error "cdib needs CUDA 12.4 or later"
#endif

// The CUDA backend, for files that nvcc compiles: Thrust, CUB and cuBLAS. See docs/cuda.md.

#include "cdib/backend/cuda/adam.hpp"
#include "cdib/backend/cuda/attention.hpp"
#include "cdib/backend/cuda/attention_backward.hpp"
#include "cdib/backend/cuda/cross_entropy.hpp"
#include "cdib/backend/cuda/device.hpp"
#include "cdib/backend/cuda/first_places.hpp"
#include "cdib/backend/cuda/gru.hpp"
#include "cdib/backend/cuda/linear.hpp"
#include "cdib/backend/cuda/link.hpp"
#include "cdib/backend/cuda/loops.hpp"
#include "cdib/backend/cuda/norm.hpp"
#include "cdib/backend/cuda/ranking.hpp"
#include "cdib/backend/cuda/sampling.hpp"
#include "cdib/backend/cuda/scatter_add.hpp"
#include "cdib/backend/cuda/top_items.hpp"
