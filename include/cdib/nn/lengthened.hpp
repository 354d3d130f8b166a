#pragma once

// A released include path.
#include "cdib/methods/bert4rec/lengthened.hpp"
