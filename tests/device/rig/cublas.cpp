// cuBLAS by its manual: matrices are stored by columns, and c is not read if beta is 0.

#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <bit>
#include <cstdint>

struct cublasContext {
  cudaStream_t stream = nullptr;
  bool has_workspace = false;
  bool tf32 = false;
};

namespace {

struct ByColumns {
  const float* data;
  int leading;
  bool transposed;
  bool tf32;

  bool holds(int rows, int cols) const {
    if (transposed) std::swap(rows, cols);
    return leading >= std::max(1, rows) &&
           (rows == 0 || cols == 0 || rig::on_device(data, (std::size_t{1} * leading * (cols - 1) + rows) * 4));
  }

  float operator()(std::ptrdiff_t r, std::ptrdiff_t c) const {
    const float value = transposed ? data[c + r * leading] : data[r + c * leading];
    return tf32 ? std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & 0xFFFFE000U) : value;
  }
};

}  // namespace

const char* cublasGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_INVALID_VALUE ? "an invalid value" : "another status";
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  cudaDeviceSynchronize();
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  handle->has_workspace = false;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, std::size_t bytes) {
  handle->has_workspace = rig::on_device(workspace, bytes) && reinterpret_cast<std::uintptr_t>(workspace) % 256 == 0;
  return handle->has_workspace ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  handle->tf32 = mode == CUBLAS_TF32_TENSOR_OP_MATH;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b, int m, int n, int k,
                           const float* alpha, const float* a, int lda, const float* b, int ldb, const float* beta,
                           float* c, int ldc) {
  rig::require(handle->has_workspace, "cuBLAS would allocate a workspace");
  const ByColumns left{a, lda, on_a == CUBLAS_OP_T, handle->tf32};
  const ByColumns right{b, ldb, on_b == CUBLAS_OP_T, handle->tf32};
  if (std::min({m, n, k}) < 0 || !left.holds(m, k) || !right.holds(k, n) ||
      !ByColumns{c, ldc, false, false}.holds(m, n)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  rig::enqueue(handle->stream, [=, times = *alpha, keep = *beta] {
    for (std::ptrdiff_t j = 0; j < n; ++j) {
      for (int i = 0; i < m; ++i) {
        double sum = 0;
        for (int depth = 0; depth < k; ++depth) sum += left(i, depth) * right(depth, j);
        float& out = c[i + j * ldc];
        out = times * static_cast<float>(sum) + (keep != 0 ? keep * out : 0);
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}
