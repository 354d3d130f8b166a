#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iostream>
#include <nlohmann/json.hpp>
#include <span>
#include <vector>

#include "cdib/text.hpp"
#include "support/files.hpp"

namespace cdib::test {

/// A test returns early without it.
inline bool has_utf8proc() {
#ifdef CDIB_WITH_UTF8PROC
  return true;
#else
  std::cout << "Skipping a test: this build has no utf8proc\n";
  skipped_a_case = true;
  return false;
#endif
}

inline nlohmann::json json_fixture(const std::filesystem::path& name) {
  return nlohmann::json::parse(contents_of(CDIB_FIXTURE_DIR / name));
}

inline bool are_within(float tolerance, std::span<const float> found, const nlohmann::json& expected) {
  return std::ranges::equal(found, expected.get<std::vector<float>>(),
                            [&](float a, float b) { return std::abs(a - b) <= tolerance; });
}

}  // namespace cdib::test
