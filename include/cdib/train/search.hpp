#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <iterator>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "cdib/model/count_method.hpp"

namespace cdib::detail {

/// Coordinate search over some settings' grids. The first round tries every value of a setting that is cheap to change.
/// Otherwise a setting walks along its grid in each direction, until the merit falls.
class CoordinateSearch {
 public:
  using Point = std::vector<double>;

  /// `merit` is asked once for each point. It is not asked again once `go_on` is false.
  CoordinateSearch(std::span<const Tunable> open, std::function<double(const Point&)> merit,
                   std::function<bool()> go_on)
      : open_(open), merit_(std::move(merit)), go_on_(std::move(go_on)) {
    for (const Tunable& one : open) best_.push_back(one.first);
  }

  Point run() {
    constexpr int most_rounds = 5;
    for (int round = 0; round < most_rounds; ++round) {
      const Point before = best_;
      for (std::size_t i = 0; i < open_.size(); ++i) {
        const bool whole_grid = round == 0 && open_[i].read_in == Tunable::scoring;
        const double start = best_[i];
        const std::vector<double>& grid = open_[i].grid;
        walk(i, std::ranges::upper_bound(grid, start), grid.end(), whole_grid);
        if (whole_grid || best_[i] == start)
          walk(i, std::make_reverse_iterator(std::ranges::lower_bound(grid, start)), grid.rend(), whole_grid);
      }
      if (best_ == before) break;
    }
    return best_;
  }

 private:
  template <class Iterator>
  void walk(std::size_t setting, Iterator value, Iterator end, bool to_the_end) {
    for (Point point = best_; value != end && go_on_(); ++value) {
      point[setting] = *value;
      const double bar = merit_at(best_), found = merit_at(point);
      if (found > bar) best_ = point;
      if (found < bar && !to_the_end) return;
    }
  }

  double merit_at(const Point& point) {
    const auto known = merits_.find(point);
    return known != merits_.end() ? known->second : merits_[point] = merit_(point);
  }

  std::span<const Tunable> open_;
  std::function<double(const Point&)> merit_;
  std::function<bool()> go_on_;
  std::map<Point, double> merits_;
  Point best_;
};

}  // namespace cdib::detail
