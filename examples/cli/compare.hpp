#pragma once

#include <string>
#include <vector>

#include "cdib/compare/options.hpp"

namespace cdib::cli {

/// Compares the named models on that backend, with progress on standard error.
Comparison watched_compare(const std::string& backend, const std::vector<std::string>& models,
                           const std::vector<DataSet>& data, CompareOptions options);

/// A file's name and its folder's, since many data sets' files are named alike.
std::string short_name(const std::string& path);

}  // namespace cdib::cli
