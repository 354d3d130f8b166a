#pragma once

#include "cdib/backend/backends.hpp"
#include "cdib/backend/host/member.hpp"
#include "cdib/core/compiled.hpp"
#include "cdib/core/portable.hpp"

#if CDIB_DEFINES_ENGINE
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "cdib/backend/host/cpu_quota.hpp"
#include "cdib/backend/host/thread_pool.hpp"
#endif

namespace cdib::detail::host::inline CDIB_HOST_BUILD {

/// OpenMP's number, which follows OMP_NUM_THREADS and the process's cores, within a container's quota.
CDIB_ENGINE int available_threads();

CDIB_ENGINE void run_team(int team, TeamWork work, const void* context);

template <class Work>
CDIB_MULTIVERSION void work_as(const void* work, Member member) {
  (*static_cast<const Work*>(work))(member);
}

/// Calls `work(Member)` for each member of a team, on at most as many threads, and waits for all. Members may run one
/// after another, so none may wait for another, or throw. A team of one is the caller's thread alone.
template <class Work>
void as_team(int team, const Work& work) {
  run_team(team, &work_as<Work>, &work);
}

#if CDIB_DEFINES_ENGINE

/// The caller's own threads then have the cores.
inline bool is_in_parallel_region() {
#ifdef _OPENMP
  return omp_in_parallel() != 0;
#else
  return false;
#endif
}

CDIB_ENGINE int available_threads() {
#ifdef _OPENMP
  static const int quota = cores_in_quota("/");
  return is_in_parallel_region() ? 1 : std::min({omp_get_max_threads(), omp_get_thread_limit(), quota});
#else
  return 1;
#endif
}

/// A thread's pool. The child of a fork has none of its helpers, and so abandons it.
class OwnPool {
 public:
  OwnPool() = default;
  ~OwnPool() {
    is_usable = false;
    abandon_after_fork();
  }
  OwnPool(const OwnPool&) = delete;
  OwnPool& operator=(const OwnPool&) = delete;

  /// Not while it runs a team, nor from destructors that follow its own.
  static inline thread_local bool is_usable = true;

  ThreadPool& for_team(int team) {
    abandon_after_fork();
    if (!pool_ || pool_->team() != team) pool_ = std::make_unique<ThreadPool>(team);
    return *pool_;
  }

 private:
  void abandon_after_fork() {
    if (const pid_t now = getpid(); std::exchange(process_, now) != now) abandoned_ = pool_.release();
  }

  std::unique_ptr<ThreadPool> pool_;
  [[maybe_unused]] ThreadPool* abandoned_ = nullptr;
  pid_t process_ = getpid();
};

CDIB_ENGINE void run_team(int team, TeamWork work, const void* context) {
  const FlushDenormals flush;
  if (team == 1 || !OwnPool::is_usable || is_in_parallel_region()) {
    for (int index = 0; index < team; ++index) work(context, {index, team});
    return;
  }
  thread_local OwnPool own;
  ThreadPool& pool = own.for_team(team);
  OwnPool::is_usable = false;
  pool.run(work, context);
  OwnPool::is_usable = true;
}

#endif

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
