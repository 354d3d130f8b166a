#pragma once

// A released include path.
#include "cdib/methods/caser/convolution.hpp"
