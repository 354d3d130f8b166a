#pragma once

// A released include path.
#include "cdib/nn/layers/recurrence.hpp"
