#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "cdib/data/recent_pairs.hpp"
#include "cdib/io/model_tensors.hpp"

// Recent pairs within a file of trends.
namespace cdib::detail {

inline void put_pairs(TensorFile& file, const RecentPairs& pairs) {
  std::vector<std::int64_t> times, ends, partners;
  std::vector<float> counts;
  for (const RecentPairs::Row& row : pairs.rows) {
    for (const PairedItem partner : row.partners) {
      partners.push_back(partner.item);
      counts.push_back(partner.amount);
    }
    times.push_back(row.time);
    ends.push_back(std::ssize(partners));
  }
  put_list<std::int64_t>(file, "pairs.times", times);
  put_list<std::int64_t>(file, "pairs.ends", ends);
  put_list<std::int64_t>(file, "pairs.partners", partners);
  put_list<float>(file, "pairs.counts", counts);
}

inline std::vector<RecentPairs::Row> pairs_in(const TensorFile& file, int ids, std::int64_t now) {
  const auto require = [&](bool sound) {
    if (!sound) throw InputError(concat(file.source, " is damaged: its pairs make no sense"));
  };
  const auto times = list_in<std::int64_t>(file, "pairs.times"), ends = list_in<std::int64_t>(file, "pairs.ends");
  const auto partners = list_in<std::int64_t>(file, "pairs.partners");
  const auto counts = counts_in(file, "pairs.counts", static_cast<int>(partners.size()));
  require(std::ssize(times) <= ids && ends.size() == times.size());
  std::vector<RecentPairs::Row> rows(times.size());
  std::int64_t next = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    require(ends[i] >= next &&
            ends[i] <= std::min<std::int64_t>(std::ssize(partners), next + RecentPairs::most_partners));
    require(ends[i] == next || times[i] <= now);
    for (rows[i].time = times[i]; next < ends[i]; ++next) {
      require(partners[next] >= 0 && partners[next] < ids);
      rows[i].partners.push_back({static_cast<std::int32_t>(partners[next]), counts[next]});
    }
  }
  return rows;
}

}  // namespace cdib::detail
