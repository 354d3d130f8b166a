#pragma once

#include <mutex>
#include <utility>

#include "cdib/serve/recommender.hpp"

namespace cdib {

/// Holds the model that a service answers with. Requests that began before a swap finish on the old model, which is
/// freed after the last of them.
class LiveRecommender {
 public:
  explicit LiveRecommender(Recommender first) : current_(std::move(first)) {}

  Recommender current() const {
    const std::lock_guard lock(mutex_);
    return current_;
  }

  void replace(Recommender next) {
    const std::lock_guard lock(mutex_);
    std::swap(current_, next);  // the old model is released with `next`, outside the lock
  }

 private:
  mutable std::mutex mutex_;
  Recommender current_;
};

}  // namespace cdib
