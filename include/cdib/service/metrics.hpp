#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iomanip>
#include <locale>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>

namespace cdib::detail::service {

/// What a server tells Prometheus. Any thread may call it.
class Metrics {
 public:
  /// `route` is a literal.
  void count_request(std::string_view route, unsigned status, double seconds) {
    const std::lock_guard lock(mutex_);
    ++requests_[{route, status}];
    Histogram& times = latencies_[route];
    ++times.counts[std::ranges::lower_bound(bounds, seconds) - bounds.begin()];
    times.sum += seconds;
  }

  void count_history(std::size_t items, std::size_t unknown) { add(unknown_in_histories_, items, unknown); }
  void count_event(bool is_unknown) { add(unknown_in_events_, 1, is_unknown ? 1 : 0); }
  void count_live_case(bool is_hit) { add(live_hits_, 1, is_hit ? 1 : 0); }

  void count_reload(bool has_worked) {
    const std::lock_guard lock(mutex_);
    ++reloads_[has_worked ? 1 : 0];
  }

  std::string text(double model_age) const {
    std::ostringstream out;
    out.imbue(std::locale::classic());
    out << std::setprecision(12);
    const auto head = [&](const std::string& name, const char* type, std::string_view help) {
      out << "# HELP cdib_" << name << ' ' << help << "\n# TYPE cdib_" << name << ' ' << type << '\n';
    };
    const auto single = [&](const std::string& name, const char* type, std::string_view help, auto value) {
      head(name, type, help);
      out << "cdib_" << name << ' ' << value << '\n';
    };
    const auto share = [&](const Share& one, const std::string& all, const std::string& some, const std::string& ratio,
                           const std::string& help) {
      single(all + "_total", "counter", "All that count towards cdib_" + ratio, one.all);
      single(some + "_total", "counter", "The " + help, one.some);
      head(ratio, "gauge", "The recent fraction of " + help);
      if (one.all > 0) out << "cdib_" << ratio << ' ' << one.recent << '\n';
      if (one.all == 0) out << "cdib_" << ratio << " NaN\n";
    };

    const std::lock_guard lock(mutex_);
    head("requests_total", "counter", "Requests by route and status");
    for (const auto& [key, count] : requests_)
      out << "cdib_requests_total{route=\"" << key.first << "\",status=\"" << key.second << "\"} " << count << '\n';
    head("request_duration_seconds", "histogram", "The latency from a whole request to its answer");
    for (const auto& [route, times] : latencies_) print(out, route, times);
    share(unknown_in_histories_, "history_items", "unknown_items", "unknown_item_ratio",
          "ids in histories that the model skipped");
    share(unknown_in_events_, "events", "untrained_events", "untrained_event_ratio",
          "events on items that the network doesn't know");
    share(live_hits_, "live_cases", "live_hits", "live_hit_rate", "sampled events whose item was in its user's top 10");
    single("model_age_seconds", "gauge", "The time since the newest training event", model_age);
    single("reloads_total", "counter", "Replaced files that were picked up", reloads_[1]);
    single("failed_reloads_total", "counter", "Replaced files that were refused", reloads_[0]);
    return out.str();
  }

 private:
  static constexpr std::array bounds{0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01,
                                     0.025,  0.05,    0.1,    0.25,  1.,     5.};

  struct Histogram {
    std::array<std::int64_t, bounds.size() + 1> counts{};
    double sum = 0;
  };

  struct Share {
    std::size_t all = 0, some = 0;
    double recent = 0;  // over about the last thousand
  };

  void add(Share& share, std::size_t all, std::size_t some) {
    if (all == 0) return;
    const std::lock_guard lock(mutex_);
    const auto before = static_cast<double>(std::min<std::size_t>(share.all, 1000));
    share.recent = (share.recent * before + static_cast<double>(some)) / (before + static_cast<double>(all));
    share.all += all;
    share.some += some;
  }

  static void print(std::ostream& out, std::string_view route, const Histogram& times) {
    const auto start = [&](const char* part) -> auto& {
      return out << "cdib_request_duration_seconds_" << part << "{route=\"" << route;
    };
    std::int64_t total = 0;
    for (std::size_t i = 0; i < bounds.size(); ++i)
      start("bucket") << "\",le=\"" << bounds[i] << "\"} " << (total += times.counts[i]) << '\n';
    start("bucket") << R"(",le="+Inf"} )" << (total += times.counts.back()) << '\n';
    start("sum") << "\"} " << times.sum << '\n';
    start("count") << "\"} " << total << '\n';
  }

  mutable std::mutex mutex_;
  std::map<std::pair<std::string_view, unsigned>, std::int64_t> requests_;
  std::map<std::string_view, Histogram> latencies_;
  Share unknown_in_histories_, unknown_in_events_, live_hits_;
  std::array<std::int64_t, 2> reloads_{};
};

}  // namespace cdib::detail::service
