#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "cdib/core/error.hpp"

namespace cdib::detail {

/// The processes that train one model together. All of them must make the same calls, in the same order.
class Cluster {
 public:
  virtual ~Cluster() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// This process's number among those on its machine.
  virtual int local_rank() const = 0;

  /// Replaces each value by its sum over the ranks.
  virtual void sum(std::span<float> values) const = 0;

  /// Joins every rank's bytes, of which each has as many, in the order of the ranks.
  virtual void gather(std::span<const std::byte> mine, std::span<std::byte> everyones) const = 0;
};

/// A null cluster is a process on its own.
inline int rank_in(const Cluster* cluster) { return cluster != nullptr ? cluster->rank() : 0; }
inline int size_of(const Cluster* cluster) { return cluster != nullptr ? cluster->size() : 1; }

template <class T>
std::vector<T> gathered(const Cluster* cluster, std::vector<T> mine) {
  if (size_of(cluster) == 1) return mine;
  std::vector<T> everyones(mine.size() * cluster->size());
  cluster->gather(std::as_bytes(std::span(mine)), std::as_writable_bytes(std::span(everyones)));
  return everyones;
}

/// Throws on every rank unless all give the same key.
inline void require_alike(const Cluster* cluster, std::uint64_t key, std::string_view what) {
  const std::vector<std::uint64_t> all = gathered(cluster, std::vector{key});
  const auto other = std::find_if(all.begin(), all.end(), [&](std::uint64_t one) { return one != all.front(); });
  if (other != all.end()) throw InputError(concat("rank ", other - all.begin(), " has ", what, " than rank 0"));
}

}  // namespace cdib::detail
