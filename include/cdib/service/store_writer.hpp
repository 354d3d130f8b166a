#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "cdib/service/event_store.hpp"

namespace cdib::detail::service {

/// Changes the store on a thread of its own, so that no request waits for the disk. The events that come during one
/// commit share the next.
class StoreWriter {
 public:
  /// Gets the number of events that were added or erased, or else the cause of a failure.
  using Done = std::function<void(std::int64_t count, const std::string& failure)>;

  StoreWriter(EventStore& store, std::function<void()> after_commit)
      : store_(store),
        after_commit_(std::move(after_commit)),
        thread_([this](const std::stop_token& stop) { run(stop); }) {}

  void add(std::vector<Event> events, Done done) {
    const std::lock_guard lock(mutex_);
    waiting_.posts.push_back(std::move(events));
    waiting_.posters.push_back(std::move(done));
    called_.notify_one();
  }

  void erase(std::string user, Done done) {
    const std::lock_guard lock(mutex_);
    waiting_.erasures.emplace_back(std::move(user), std::move(done));
    called_.notify_one();
  }

 private:
  struct Work {
    std::vector<std::vector<Event>> posts;
    std::vector<Done> posters;
    std::vector<std::pair<std::string, Done>> erasures;
  };

  template <class Change>
  static std::string failure_of(const Change& change) {
    try {
      change();
      return "";
    } catch (const std::exception& error) {
      return error.what();
    }
  }

  void run(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (called_.wait(lock, stop, [&] { return !waiting_.posts.empty() || !waiting_.erasures.empty(); })) {
      const Work work = std::exchange(waiting_, {});
      lock.unlock();
      if (!work.posts.empty()) commit(work);
      for (const auto& erasure : work.erasures) {
        std::int64_t count = 0;
        const std::string failure = failure_of([&] { count = store_.erase(erasure.first); });
        erasure.second(count, failure);
      }
      lock.lock();
    }
  }

  void commit(const Work& work) {
    std::vector<std::int64_t> counts(work.posts.size());
    const std::string failure = failure_of([&] { counts = store_.add(work.posts); });
    if (failure.empty()) after_commit_();
    for (std::size_t i = 0; i < counts.size(); ++i) work.posters[i](counts[i], failure);
  }

  EventStore& store_;
  std::function<void()> after_commit_;
  std::mutex mutex_;
  std::condition_variable_any called_;
  Work waiting_;
  std::jthread thread_;
};

}  // namespace cdib::detail::service
