// Prints what a cdib target passed on to its user. It includes little, since it is compiled a dozen times.
#include <cdib/core/error.hpp>
#include <cstdio>

#ifdef _OPENMP
#include <omp.h>
#endif

static_assert(__cplusplus >= 202002L);
#if !__has_include(<Eigen/Core>) || !__has_include(<nlohmann/json.hpp>)
#error "cdib's targets must bring Eigen and nlohmann-json"
#endif

int main() {
  std::string features;
#ifdef CDIB_OPENMP_SIMD
  features += "simd";
#endif
#ifdef _OPENMP
  if (omp_get_max_threads() > 0) features += " threads";
#endif
  std::puts(features.c_str());
}
