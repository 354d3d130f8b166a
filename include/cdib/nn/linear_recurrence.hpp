#pragma once

// A released include path.
#include "cdib/methods/lrurec/linear_recurrence.hpp"
