#pragma once

#include <filesystem>

namespace cdib {

/// NAME.ids.txt, for NAME.npy.
inline std::filesystem::path ids_path_of(std::filesystem::path vectors) {
  return vectors.replace_extension(".ids.txt");
}

}  // namespace cdib
