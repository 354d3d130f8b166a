#pragma once

#include <functional>

#include "cdib/eval/evaluate.hpp"

namespace cdib::cli {

/// This process's place among those that mpirun started.
struct Rank {
  decltype(EvaluateOptions::cluster) cluster = nullptr;  // null for a process on its own
  bool leads = true;                                     // it alone writes files
};

/// Runs a command's work. Under mpirun only the leader's output is shown, and an error on any rank ends the job.
void run_as_rank(const std::function<void(const Rank&)>& work);

}  // namespace cdib::cli
