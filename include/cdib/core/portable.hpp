#pragma once

// CDIB_SHARED marks mathematics that is written once and runs on every backend.
#ifdef __CUDACC__
#define CDIB_INLINE __forceinline__
#define CDIB_SHARED __host__ __device__ __forceinline__
#else
#define CDIB_INLINE [[gnu::always_inline]] inline
#define CDIB_SHARED CDIB_INLINE
#endif

// CDIB_SIMD promises that the iterations of the next loop are independent.
#if defined(_OPENMP) || defined(CDIB_OPENMP_SIMD)
#define CDIB_SIMD _Pragma("omp simd")
#elif defined(__clang__) || defined(__CUDACC__)
#define CDIB_SIMD
#else
#define CDIB_SIMD _Pragma("GCC ivdep")
#endif

#ifdef __CUDA_ARCH__
#define CDIB_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define CDIB_UNROLL
#else
#define CDIB_UNROLL _Pragma("GCC unroll 16")
#endif
