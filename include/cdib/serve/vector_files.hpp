#pragma once

#include <cstdint>
#include <filesystem>
#include <ostream>
#include <string_view>

#include "cdib/core/compiled.hpp"
#include "cdib/data/vocabulary.hpp"
#include "cdib/io/ids_path.hpp"
#include "cdib/serve/query.hpp"

#if CDIB_DEFINES_ENGINE
#include "cdib/io/npy.hpp"
#endif

namespace cdib {

/// Writes vectors as NAME.npy, and their ids, one a line, as NAME.ids.txt.
CDIB_ENGINE void save_vectors(const std::filesystem::path& path, const Vectors& vectors, const Vocabulary& ids);

#if CDIB_DEFINES_ENGINE

CDIB_ENGINE void save_vectors(const std::filesystem::path& path, const Vectors& vectors, const Vocabulary& ids) {
  detail::PendingFiles files;
  detail::add_vectors(files, path, vectors, ids);
  files.commit();
}

#endif

}  // namespace cdib
