#pragma once

#include <string>

#include "backends.hpp"

namespace cdib::cli {

/// Trains with progress on standard error: a bar on a terminal, a line an epoch elsewhere. On SIGINT or SIGTERM it
/// lets the trainer write its checkpoint, and throws Interrupted. Several threads may call it.
Trained watched_fit(const Backend& backend, const std::string& model, const Split& data, const Settings& settings,
                    FitOptions options = {}, bool shows_progress = true);

}  // namespace cdib::cli
