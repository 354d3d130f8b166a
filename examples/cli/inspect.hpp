#pragma once

#include "data_options.hpp"

namespace cdib::cli {

/// `cdib inspect DATA`: what a log holds.
void add_inspect(CLI::App& app);

}  // namespace cdib::cli
