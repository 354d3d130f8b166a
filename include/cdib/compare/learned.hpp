#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "cdib/compare/record.hpp"
#include "cdib/compare/statistics.hpp"
#include "cdib/compare/study.hpp"

/// The numbers behind the figures of what a model learned.
namespace cdib::detail::comparing {

using Plane = std::vector<std::array<double, 2>>;

inline double rounded(double x) { return std::round(x * 1e4) / 1e4; }

/// Takes the direction of most variance out of centred rows, by power iteration, and returns their places along it.
inline std::vector<double> take_component(std::vector<std::vector<double>>& rows) {
  std::vector<double> axis(rows.front().size()), places(rows.size());
  for (std::size_t c = 0; c < axis.size(); ++c) axis[c] = RandomRow(1, c).normal(0);
  for (int round = 0; round < 100; ++round) {
    const double length = std::sqrt(std::inner_product(axis.begin(), axis.end(), axis.begin(), 1e-300));
    for (double& x : axis) x /= length;
    std::vector<double> next(axis.size());
    for (std::size_t r = 0; r < rows.size(); ++r) {
      places[r] = std::inner_product(axis.begin(), axis.end(), rows[r].begin(), 0.0);
      for (std::size_t c = 0; c < axis.size(); ++c) next[c] += places[r] * rows[r][c];
    }
    if (round < 99) axis = next;
  }
  for (std::size_t r = 0; r < rows.size(); ++r) {
    for (std::size_t c = 0; c < axis.size(); ++c) rows[r][c] -= places[r] * axis[c];
  }
  return places;
}

/// The record's named sets of vectors on their first two common principal components. None if it lacks one.
inline std::vector<Plane> in_the_plane(const Record& record, const std::vector<std::string>& names) {
  std::vector<std::vector<double>> rows;
  std::vector<std::size_t> set_of;
  for (std::size_t set = 0; set < names.size(); ++set) {
    if (!record.shown.contains(names[set])) return {};
    const auto& [width, values] = record.shown.at(names[set]);
    if (width != record.shown.at(names.front()).width) return {};
    for (auto row = values.begin(); row != values.end(); row += width) rows.emplace_back(row, row + width);
    set_of.resize(rows.size(), set);
  }
  if (rows.empty()) return {};
  for (std::size_t c = 0; c < rows.front().size(); ++c) {
    double total = 0;
    for (const auto& row : rows) total += row[c];
    for (auto& row : rows) row[c] -= total / static_cast<double>(rows.size());
  }
  const std::vector<double> x = take_component(rows), y = take_component(rows);
  std::vector<Plane> planes(names.size());
  for (std::size_t r = 0; r < rows.size(); ++r) planes[set_of[r]].push_back({rounded(x[r]), rounded(y[r])});
  return planes;
}

/// The density of the points' directions, by a von Mises kernel, at every tenth degree. An even spread gives 1.
inline Plane on_the_circle(const Plane& points) {
  Plane density;
  double total = 0;
  for (int degrees = -180; degrees <= 180 && !points.empty(); degrees += 10) {
    double sum = 0;
    for (const auto [x, y] : points)
      sum += std::exp(15 * std::cos(std::atan2(y, x) - degrees * std::numbers::pi / 180));
    density.push_back({static_cast<double>(degrees), sum});
    if (degrees < 180) total += sum;
  }
  for (auto& point : density) point[1] = rounded(36 * point[1] / total);
  return density;
}

inline Json states_json(const Record& record) {
  const auto planes = in_the_plane(record, {crowd_name(0), crowd_name(1), crowd_name(2), crowd_name(3)});
  Json json;
  for (std::size_t crowd = 0; crowd < planes.size(); ++crowd) {
    Json& one = json[crowd < 2 ? "training" : "test"][crowd % 2 == 0 ? "niche" : "blockbuster"];
    one["plane"] = planes[crowd];
    one["circle"] = on_the_circle(planes[crowd]);
  }
  return json;
}

inline Json views_json(const Record& record) {
  const auto planes = in_the_plane(record, {"original", "generated"});
  return planes.empty() ? Json() : Json{{"original", planes[0]}, {"generated", planes[1]}};
}

/// The mask's values over all shown positions, and along three long windows, from the least popular items to the most.
inline Json mask_json(const Study& study, const Record& record) {
  std::vector<std::size_t> first_rows{0};
  for (std::size_t w = 2; w < record.windows.size(); w += 3)
    first_rows.push_back(first_rows.back() + record.windows[w]);
  const auto found = record.shown.find("mask");
  if (found == record.shown.end() || found->second.values.size() != first_rows.back()) return {};
  const std::vector<float>& mask = found->second.values;

  std::vector<double> tenths(10);
  for (const float value : mask)
    tenths[value >= 0 ? std::min(static_cast<int>(10 * value), 9) : 0] += 1 / static_cast<double>(mask.size());
  Json json;
  json["positions"] = mask.size();
  json["mean"] = std::accumulate(mask.begin(), mask.end(), 0.0) / static_cast<double>(mask.size());
  json["near_one"] = tenths.back();
  json["tenths"] = tenths;

  std::vector<std::int64_t> counts = study.counts;
  std::sort(counts.begin(), counts.end());
  std::vector<double> popularity, kept;
  for (std::size_t w = 0; w < record.windows.size(); w += 3) {
    for (const std::int32_t item : std::span(study.log().items).subspan(record.windows[w + 1], record.windows[w + 2])) {
      const auto rarer = std::lower_bound(counts.begin(), counts.end(), study.counts[item]) - counts.begin();
      popularity.push_back(rounded(static_cast<double>(rarer) / static_cast<double>(counts.size())));
      kept.push_back(rounded(1 - mask[kept.size()]));
    }
  }
  json["correlation"] = correlation_of(kept, popularity);

  const auto length_of = [&](int w) { return record.windows[3 * w + 2]; };
  std::vector<int> longest = ordered_by(static_cast<int>(first_rows.size()) - 1, [&](int w) { return -length_of(w); });
  longest.resize(std::min(longest.size(), std::max<std::size_t>(3, longest.size() / 4)));
  std::ranges::stable_sort(longest, {}, [&](int w) {
    return std::accumulate(&popularity[first_rows[w]], &popularity[first_rows[w]] + length_of(w), 0.0) / length_of(w);
  });
  constexpr std::array groups{"niche", "middling", "mainstream"};
  for (std::size_t i = 0; i < groups.size() && !longest.empty(); ++i) {
    const int w = longest[i * (longest.size() - 1) / 2];
    const std::int32_t* window = &record.windows[3 * static_cast<std::size_t>(w)];
    Json& user = json["users"].emplace_back();
    user["group"] = groups[i];
    user["user"] = study.log().user_ids[window[0]];
    for (std::int32_t at = 0; at < window[2]; ++at) {
      user["items"].push_back(study.log().item_ids[study.log().items[window[1] + at]]);
      user["titles"].push_back(study.title_of(study.log().items[window[1] + at]));
      user["popularity"].push_back(popularity[first_rows[w] + at]);
      user["kept"].push_back(kept[first_rows[w] + at]);
    }
  }
  return json;
}

}  // namespace cdib::detail::comparing
