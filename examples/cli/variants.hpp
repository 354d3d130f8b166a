#pragma once

#include "cdib/cli/registry.hpp"

/// All published variants, compiled once for the command and for the Python package.
cdib::detail::Registry host_variants();
