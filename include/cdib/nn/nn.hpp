#pragma once

// Everything that a policy is written with.
#include "cdib/nn/arithmetic.hpp"
#include "cdib/nn/attention.hpp"
#include "cdib/nn/contrast.hpp"
#include "cdib/nn/cross_entropy.hpp"
#include "cdib/nn/linear.hpp"
#include "cdib/nn/map.hpp"
#include "cdib/nn/noise.hpp"
#include "cdib/nn/norm.hpp"
#include "cdib/nn/pooling.hpp"
#include "cdib/nn/reductions.hpp"
#include "cdib/nn/rows.hpp"
#include "cdib/nn/shapes.hpp"
#include "cdib/nn/vectors.hpp"
#include "cdib/nn/weights.hpp"
