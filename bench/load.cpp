// Writes a log of ten million events (or as many as the argument says), reads it, and prints the rate and the peak
// of memory. Users, items and times come in random order, the hardest for the id tables and the sort.
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <random>
#include <string>

#include "cdib/io/read_events.hpp"

namespace {

void write_log(const std::filesystem::path& path, std::uint64_t events) {
  std::mt19937_64 random(1);
  std::ofstream file(path);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file << "user_id,item_id,rating,timestamp\n";
  for (std::uint64_t row = 0; row < events; ++row) {
    file << "user-" << random() % (events / 10 + 1) << ",item-" << random() % (events / 100 + 1) << ','
         << 1 + random() % 5 << ',' << 1'700'000'000 + random() % 31'536'000 << '\n';
  }
}

double peak_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return 1024 * static_cast<double>(usage.ru_maxrss);
}

}  // namespace

int main(int argc, char** argv) {
  const auto path = std::filesystem::temp_directory_path() / ("cdib-load-" + std::to_string(getpid()) + ".csv");
  write_log(path, argc > 1 ? std::stoull(argv[1]) : 10'000'000);

  const auto start = std::chrono::steady_clock::now();
  const cdib::EventLog log = cdib::read_events(path);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  std::filesystem::remove(path);

  std::cout << std::fixed << std::setprecision(2) << log.event_count() << " events of " << log.user_count()
            << " users on " << log.item_count() << " items in " << seconds.count() << " s\n"
            << log.event_count() / seconds.count() / 1e6 << " million rows a second (the target is at least 2)\n"
            << peak_bytes() / log.event_count() << " bytes an event at the peak (the target is under 60)\n";
}
