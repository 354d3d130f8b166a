// Writes the synthetic shop as a large log: USERS users with 20 events each on average, and as many items. One user is
// a bot, with an event for every ten users.
#include <algorithm>
#include <cstdint>
#include <exception>
#include <iostream>
#include <string>

#include "cdib/data/synthetic_shop.hpp"

namespace {

void write_log(std::int32_t users) {
  const cdib::EventLog log = cdib::synthetic_shop({.users = users - 1, .items = users, .mean_events = 20});
  std::cout << "user,item,time\n";
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    for (std::int32_t e = log.offsets[user]; e < log.offsets[user + 1]; ++e)
      std::cout << 'u' << user << ",i" << log.items[e] << ',' << log.times[e] << '\n';
  }
  // The bot crawls down from the last item, and so meets the few that nobody bought.
  const std::int64_t opening = *std::min_element(log.times.begin(), log.times.end());
  for (std::int32_t visit = 0; visit < users / 10; ++visit)
    std::cout << "bot,i" << users - 1 - visit << ',' << opening + visit << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "Usage: large_log USERS > log.csv\n";
    return 2;
  }
  try {
    std::ios::sync_with_stdio(false);
    write_log(std::stoi(argv[1]));
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 2;
  }
  return std::cout.flush() ? 0 : 1;
}
