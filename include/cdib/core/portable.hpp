#pragma once

// CDIB_SHARED marks mathematics that is written once and runs on every backend.
#ifdef __CUDACC__
#define CDIB_INLINE __forceinline__
#define CDIB_SHARED __host__ __device__ __forceinline__
#else
#define CDIB_INLINE [[gnu::always_inline]] inline
#define CDIB_SHARED CDIB_INLINE
#endif

// CDIB_MULTIVERSION compiles a function, with all that it calls, for SSE2 and for AVX2. A sanitizer's runtime starts
// too late for the code that picks one. It is static, or GCC would export it from every shared library.
#if defined(CDIB_DISPATCH) && !defined(CDIB_BUILDING_KERNELS) && !defined(__AVX2__) && !defined(__clang__) && \
    !defined(__CUDACC__) && !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)
#define CDIB_MULTIVERSION [[gnu::flatten, gnu::target_clones("arch=x86-64-v3", "default")]] static
#else
#define CDIB_MULTIVERSION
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
