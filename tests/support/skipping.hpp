#pragma once

namespace cdib::test {

inline bool skipped_a_case = false;

}  // namespace cdib::test
