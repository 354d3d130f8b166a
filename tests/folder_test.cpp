#include <doctest/doctest.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/io/read_events.hpp"
#include "support/files.hpp"

namespace cdib {
namespace {

using doctest::Contains;

std::string items_in_order(const EventLog& log) {
  std::string text;
  for (const std::int32_t item : log.items) text.append(log.item_ids[item]).append(" ");
  return text;
}

doctest::String warnings_about(const std::filesystem::path& folder) {
  const Reading reading = read_log(folder);
  std::string text;
  for (const std::string& warning : reading.report.warnings) text += warning + '\n';
  return text.c_str();
}

bool is_refused_as_leak(std::string_view train, std::string_view valid, std::string_view held_out) {
  const test::TempDir folder;
  folder.write("train", train);
  folder.write("valid", valid);
  folder.write("test", held_out);
  return test::error_of([&] { read_log(folder.path()); }).find("repeat events of an earlier part") != std::string::npos;
}

TEST_CASE("a folder is one log, in the natural order of its names") {
  const test::TempDir folder;
  folder.write("day-10.csv", "item,user\njam,ann\n");
  folder.write("day-2.csv", "user,item\nann,tea\n");
  folder.write("more/day-1.jsonl", R"({"user": "ann", "item": "cup"})");
  folder.write("README", "Not a log");
  for (const char* name : {".hidden/x", "desktop.ini", "Thumbs.db", "~$day-2.csv"}) folder.write(name, "Not a log");
  const Reading reading = read_log(folder.path());
  CHECK(items_in_order(reading.log) == "tea jam cup ");
  CHECK_FALSE(reading.given);
  folder.write("day-3.csv", "user,item,time\nann,pot,5\n");
  CHECK_THROWS_WITH(read_log(folder.path()), Contains("only one of them has times"));
}

TEST_CASE("train, valid and test files are a given split, unless they leak") {
  const test::TempDir folder;
  folder.write("shop.train.csv", "user,item,time\nann,b,2\nbob,a,1\nann,a,1\n");
  folder.write("shop.valid.csv", "user,item,time\nann,c,2\n");
  folder.write("shop.test.csv", "user,item,time\nbob,c,9\nann,d,3\n");
  folder.write("titles.csv", "item,title\na,Tea\n");
  const Reading reading = read_log(folder.path());
  CHECK(items_in_order(reading.log) == "a b c d a c ");
  CHECK(reading.given.value().parts ==
        std::vector{Part::train, Part::train, Part::valid, Part::test, Part::train, Part::test});
  CHECK(warnings_about(folder.path()) == Contains("titles.csv"));
  folder.write("shop.test.csv", "user,item,time\nann,d,1\n");
  CHECK_THROWS_WITH(read_log(folder.path()), Contains("user 'ann' has a held-out event at time 1970-01-01"));
}

TEST_CASE("held-out files may not repeat what most users did in an earlier part") {
  const char* train = "1 4 5 6\n2 5 6 7\n";
  CHECK(is_refused_as_leak(train, "", train));
  CHECK(is_refused_as_leak(train, "", "1 4 5 6 7\n2 5 6 7 8\n"));
  CHECK(is_refused_as_leak(train, "", "1 5 6 7\n2 6 7 8\n"));
  CHECK(is_refused_as_leak(train, "", "1 6\n2 7\n"));
  CHECK(is_refused_as_leak(train, "1 8\n2 9\n", "1 8 3\n2 9 3\n"));
  CHECK_FALSE(is_refused_as_leak(train, "", "1 6 8\n2 7 9\n"));
  CHECK_FALSE(is_refused_as_leak(train, "1 6\n2 9\n", "1 3\n2 3\n"));

  const char* timed = "user,item,time\nann,a,1\nann,b,2\nann,c,2\n";
  CHECK(is_refused_as_leak(timed, "", "user,item,time\nann,b,2\n"));
  CHECK_FALSE(is_refused_as_leak(timed, "", "user,item,time\nann,a,2\nann,c,3\n"));
}

TEST_CASE("a folder's copies, and files whose ids have other names, get a warning") {
  const test::TempDir folder;
  folder.write("part-1", "user_id,item\n1,a\n1,b\n");
  folder.write("part-10", "User ID,item\n1,a\n");
  CHECK(warnings_about(folder.path()) == "");
  folder.write("part-1.bak", "session_id,item\n1,a\n");
  CHECK(warnings_about(folder.path()) == Contains("part-1.bak may be a copy of"));
  CHECK(warnings_about(folder.path()) == Contains("the user is 'session_id' in"));
}

}  // namespace
}  // namespace cdib
