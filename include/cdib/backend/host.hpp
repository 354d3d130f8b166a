#pragma once

// The host backend: Eigen's vector layer, and a pool of threads.
#ifdef __CUDACC__
#error "nvcc turns Eigen's vector code off: use the Host backend from a .cpp file"
#endif

#include "cdib/backend/gru_cell.hpp"
#include "cdib/backend/host/device.hpp"
#include "cdib/backend/host/link.hpp"
#include "cdib/backend/host/loops.hpp"
#include "cdib/core/compiled.hpp"

#if CDIB_DEFINES_KERNELS
#include "cdib/backend/host/adam.hpp"
#include "cdib/backend/host/attention.hpp"
#include "cdib/backend/host/cross_entropy.hpp"
#include "cdib/backend/host/estimated_cross_entropy.hpp"
#include "cdib/backend/host/folded_attention.hpp"
#include "cdib/backend/host/gru.hpp"
#include "cdib/backend/host/kernel_build.hpp"
#include "cdib/backend/host/linear.hpp"
#include "cdib/backend/host/norm.hpp"
#include "cdib/backend/host/quantised.hpp"
#include "cdib/backend/host/ranking.hpp"
#else
namespace cdib::detail::host::inline CDIB_HOST_BUILD {

KernelBuild kernel_build(Device&);
void adam(Device&, const AdamOp&);
void attention(Device&, const AttentionOp&, Matrix);
void attention_backward(Device&, const AttentionOp&, ConstMatrix, const AttentionGradients&);
void folded_attention(Device&, const AttentionOp&, ConstMatrix, const float*, Matrix);
void cross_entropy(Device&, const CrossEntropyOp&, float*, const CrossEntropyGradients&);
void estimate_cross_entropy(Device&, const CrossEntropyOp&, GradientSamples, float*, const CrossEntropyGradients&);
void gru(Device&, const GruOp&, Matrix);
void gru_backward(Device&, const GruOp&, ConstMatrix, Matrix, Matrix);
void linear(Device&, const LinearOp&, Matrix, float*);
void linear_backward(Device&, const LinearOp&, const float*, Matrix, const LinearGradients&);
void norm(Device&, const NormOp&, Matrix, float*);
void norm_backward(Device&, const NormOp&, const float*, ConstMatrix, const NormGradients&);
Buffer<float, HostMemory> index_items(Device&, ConstMatrix);
Buffer<std::uint8_t, HostMemory> quantise_items(Device&, ConstMatrix);
bool bound_dots(Device&, const std::uint8_t*, ConstMatrix, std::vector<float>&);
void all_dots(Device&, const ScoringOp&, Matrix);
void score_pairs(Device&, const ScoringOp&, Indices, Indices, float*);
void rank_targets(Device&, const ScoringOp&, const int*, int*);
void top_items(Device&, const ScoringOp&, const Shortlist&, int*, float*);

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
#endif
