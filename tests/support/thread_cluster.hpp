#pragma once

#include <algorithm>
#include <barrier>
#include <cstddef>
#include <cstdlib>
#include <future>
#include <memory>
#include <span>
#include <vector>

#include "cdib/core/cluster.hpp"

namespace cdib::test {

/// A cluster whose ranks are threads.
class ThreadRank final : public detail::Cluster {
 public:
  struct Meeting {
    explicit Meeting(int ranks) : everyone(ranks), offers(ranks) {}

    std::barrier<> everyone;
    std::vector<std::span<const std::byte>> offers;
  };

  ThreadRank(std::shared_ptr<Meeting> meeting, int rank) : meeting_(std::move(meeting)), rank_(rank) {}

  int rank() const override { return rank_; }
  int size() const override { return static_cast<int>(meeting_->offers.size()); }
  int local_rank() const override { return rank_; }

  void sum(std::span<float> values) const override {
    const std::vector<float> all = detail::gathered(this, std::vector(values.begin(), values.end()));
    std::fill(values.begin(), values.end(), 0.F);
    for (std::size_t i = 0; i < all.size(); ++i) values[i % values.size()] += all[i];
  }

  void gather(std::span<const std::byte> mine, std::span<std::byte> everyones) const override {
    meeting_->offers[rank_] = mine;
    meeting_->everyone.arrive_and_wait();
    auto next = everyones.begin();
    for (const auto offer : meeting_->offers) {
      if (offer.size() != mine.size()) std::abort();  // MPI would fail too, and throwing would leave the others waiting
      next = std::copy(offer.begin(), offer.end(), next);
    }
    meeting_->everyone.arrive_and_wait();
  }

 private:
  std::shared_ptr<Meeting> meeting_;
  int rank_;
};

/// The results of `work(cluster)` on each of some ranks.
template <class Work>
auto on_ranks(int ranks, const Work& work) {
  using Result = decltype(work(nullptr));
  const auto meeting = std::make_shared<ThreadRank::Meeting>(ranks);
  std::vector<std::future<Result>> running(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    running[rank] = std::async(std::launch::async, [&, rank] {
      const ThreadRank cluster(meeting, rank);
      return work(&cluster);
    });
  }
  std::vector<Result> results;
  results.reserve(ranks);
  for (auto& one : running) results.push_back(one.get());
  return results;
}

}  // namespace cdib::test
