#pragma once

// The host backend: Eigen's vector layer and, where it is enabled, OpenMP.
#ifdef __CUDACC__
#error "nvcc turns Eigen's vector code off: use the Host backend from a .cpp file"
#endif

#include "cdib/backend/host/adam.hpp"
#include "cdib/backend/host/attention.hpp"
#include "cdib/backend/host/cross_entropy.hpp"
#include "cdib/backend/host/device.hpp"
#include "cdib/backend/host/exponentials.hpp"
#include "cdib/backend/host/gru.hpp"
#include "cdib/backend/host/linear.hpp"
#include "cdib/backend/host/link.hpp"
#include "cdib/backend/host/loops.hpp"
#include "cdib/backend/host/norm.hpp"
#include "cdib/backend/host/ranking.hpp"
