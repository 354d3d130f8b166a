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
#include "cdib/io/whole_file.hpp"
#endif

namespace cdib {

/// Writes vectors as NAME.npy, and their ids, one a line, as NAME.ids.txt.
CDIB_ENGINE void save_vectors(const std::filesystem::path& path, const Vectors& vectors, const Vocabulary& ids);

#if CDIB_DEFINES_ENGINE

CDIB_ENGINE void save_vectors(const std::filesystem::path& path, const Vectors& vectors, const Vocabulary& ids) {
  for (std::int32_t i = 0; i < ids.size(); ++i) {
    if (ids[i].find_first_of("\r\n") == std::string_view::npos) continue;
    throw InputError(detail::concat("cannot write ", path.string(), ": id number ", i + 1, " holds a line break"));
  }
  detail::PendingFile ids_file(ids_path_of(path));
  ids_file.write([&](std::ostream& out) {
    for (std::int32_t i = 0; i < ids.size(); ++i) out << ids[i] << '\n';
  });
  detail::write_npy(path, vectors.values, ids.size(), vectors.width, &ids_file);
}

#endif

}  // namespace cdib
