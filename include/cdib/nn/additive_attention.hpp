#pragma once

// A released include path.
#include "cdib/methods/narm/additive_attention.hpp"
