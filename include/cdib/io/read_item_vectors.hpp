#pragma once

#include <filesystem>
#include <string>
#include <utility>

#include "cdib/core/compiled.hpp"
#include "cdib/data/item_vectors.hpp"
#include "cdib/io/ids_path.hpp"

#if CDIB_DEFINES_ENGINE
#include "cdib/io/npy.hpp"
#include "cdib/io/read_ids.hpp"
#include "cdib/io/safetensors.hpp"
#endif

namespace cdib {

/// Reads NAME.npy, or NAME.safetensors with one tensor: a matrix with a row for each line of NAME.ids.txt.
CDIB_ENGINE ItemVectors read_item_vectors(const std::filesystem::path& path);

#if CDIB_DEFINES_ENGINE

CDIB_ENGINE ItemVectors read_item_vectors(const std::filesystem::path& path) {
  Vectors vectors;
  if (path.extension() == ".safetensors") {
    const detail::TensorFile file = detail::read_tensor_file(path, {.require_checksum = false});
    if (file.tensors.size() != 1)
      throw InputError(detail::concat(file.source, " must hold one tensor, not ", file.tensors.size()));
    vectors = detail::float_matrix(file.tensors.begin()->second, file.source);
  } else {
    vectors = detail::read_npy(path);
  }
  return {read_ids(ids_path_of(path)), std::move(vectors), path.string() + " and " + ids_path_of(path).string()};
}

#endif

}  // namespace cdib
