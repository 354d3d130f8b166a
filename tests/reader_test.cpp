#include <doctest/doctest.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <cstdint>
#include <filesystem>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cdib/data/split.hpp"
#include "cdib/io/read_events.hpp"
#include "cdib/io/read_ids.hpp"
#include "cdib/io/time_text.hpp"
#include "support/files.hpp"

namespace cdib {
namespace {

using doctest::Contains;
using Sizes = std::array<std::int64_t, 3>;
using Times = std::vector<std::int64_t>;

Reading read_text(std::string_view text, const ReadOptions& options = {}) {
  const test::TempDir folder;
  return read_log(folder.write("log.txt", text), options);
}

/// As in "ann: tea cup; bob: jam".
std::string spelled(const EventLog& log) {
  std::string text;
  for (std::int32_t user = 0; user < log.user_count(); ++user) {
    text.append(user > 0 ? "; " : "").append(log.user_ids[user]).append(":");
    for (auto e = log.offsets[user]; e < log.offsets[user + 1]; ++e)
      text.append(" ").append(log.item_ids[log.items[e]]);
  }
  return text;
}

std::string spelled(std::string_view text, const ReadOptions& options = {}) {
  return spelled(read_text(text, options).log);
}

/// One event for each user, so that the times keep their order.
Reading read_times(const std::vector<std::string>& times, const ReadOptions& options = {}) {
  std::string text = "user;item;time\n";
  for (const std::string& time : times) text += detail::concat(text.size(), ";a;", time, '\n');
  return read_text(text, options);
}

bool warns(const Reading& reading, std::string_view words) {
  const auto& all = reading.report.warnings;
  return std::any_of(all.begin(), all.end(),
                     [&](const std::string& one) { return one.find(words) != std::string::npos; });
}

Sizes counts_of(const EventLog& log) { return {log.user_count(), log.item_count(), log.event_count()}; }
Sizes counts_of(const Split& data) {
  return {data.train_targets(), std::ssize(data.valid.warm), std::ssize(data.test.warm)};
}

TEST_CASE("raw files as people download them give their counts") {
  struct File {
    std::string name;
    Sizes counts;
    ReadOptions options{};
  };
  for (const File& file :
       std::vector<File>{{"samples/ml-1m-ratings.dat", {70, 2159, 10000}},
                         {"samples/amazon-2018-ratings.csv", {535, 22, 546}, {.item = "1"}},
                         {"samples/amazon-2018-reviews.jsonl", {53, 11, 175}},
                         {"samples/retailrocket-events.csv", {93, 97, 100}},
                         {"samples/yoochoose-clicks.dat", {272, 570, 1000}},
                         {"samples/diginetica-views.csv", {2986, 7139, 12391}, {.user = "session_id"}},
                         {"ml-100k/ml-100k.inter", {943, 1682, 100000}},
                         {"office/sequences.txt", {4905, 2420, 53258}},
                         {"yoochoose/events.tsv", {17744, 5630, 145716}}}) {
    CAPTURE(file.name);
    if (const auto path = test::shared_file("data/" + file.name))
      CHECK(counts_of(read_events(*path, file.options)) == file.counts);
  }
}

TEST_CASE("the published splits have their counts") {
  if (const auto path = test::shared_file("data/ml-100k/u.data")) {
    CHECK(counts_of(split(read_events(*path), PerUserRatio{})) == Sizes{80065, 9496, 9496});
  }
  if (const auto path = test::shared_file("data/beauty/sequences.txt")) {
    CHECK(counts_of(split(read_events(*path), PerUserRatio{})) == Sizes{126773, 24683, 24683});
  }
  if (const auto path = test::shared_file("data/beauty-by-user")) {
    const Reading reading = read_log(*path);
    CHECK(counts_of(split(reading.log, reading.given.value())) == Sizes{111838, 2236, 2237});
    CHECK(counts_of(split(reading.log, HeldOutUsers{})) == Sizes{111838, 2236, 2237});
  }
}

TEST_CASE("one log reads the same however it was saved") {
  const std::string expected = fingerprint(events_from_columns(std::array{"7", "007", "7"}, std::array{"b", "0", "a"},
                                                               Times{1'700'000'002, 1'700'000'003, 1'700'000'001}));
  for (const std::string_view text : {
           "user,item,time\n7,b,1700000002\n007,0,1700000003\n7,a,1700000001",
           "\xEF\xBB\xBFUser "
           "ID;Product-ID;TIMESTAMP\r\n7;b;1700000002\r\n;;\r\n007;0;1700000003\r\n\r\n7;a;1700000001\r\n",
           "user,item,time\r7,b,1700000002\r007,0,1700000003\r7,a,1700000001\r",
           "Sales, all shops\nExported,2023-11-15,\n\n date , sku , customer\n2023-11-14 22:13:22 , b , 7\n"
           "2023-11-14T23:13:23+01:00,0,007\n14 Nov 2023 10:13:21 PM,a,7\n",
           "user_id:token\titem_id:token\ttimestamp:float\n7\tb\t1700000002.0\n007\t0\t1."
           "700000003e9\n7\ta\t1700000001\n",
           "7\tb\t5\t1700000002\n007\t0\t4\t1700000003\n7\ta\t3\t1700000001\n",
           "My ratings\n7::b::5::1700000002\n007::0::4::1700000003\n7::a::3::1700000001\n",
           "7;b;4,5;1.700.000.002\n007;0;4,5;1.700.000.003\n7;a;3,5;1.700.000.001\n",
           "7 b 1700000002\n007   0 1700000003\n7 a 1700000001\n",
           "7|2023-11-14T22:13:22Z|b|0\n007|2023-11-14T22:13:23Z|0|0\n7|20231114T221321Z|a|0\n",
           ",user,item,time\n0,7,b,1700000002\n1,007,0,1700000003\n2,7,a,1700000001\n",
           ",0,1,2\n0,7,b,1700000002\n1,007,0,1700000003\n2,7,a,1700000001\n",
           "user,item,date,time\n7,b,2023-11-14,22:13:22\n007,0,2023-11-14,22:13:23\n7,a,2023-11-14,22:13:21\n",
           "user,item,time\n7,b,1700000002,\n007,0,1700000003\nuser,item,time\n7,a,1700000001\n",
           "\"user\",note,item,time\n\"7\",\"a, \"\"b\"\"\n\n1,2,3,4\",b,1700000002\n007,12\" disc, \"0\" ,1700000003\n"
           "7,,a,1700000001\n",
           R"({"user": {"id": 7}, "tags": [{"item": "x"}], "item": "b", "ts": 1700000002})"
           "\n\n"
           R"({"ts": "1700000003", "item": 0, "user": {"id": "007"}})"
           "\n"
           R"({"user": {"id": "7"}, "item": "\u0061", "ts": 1700000001.0, "more": null})",
       }) {
    CAPTURE(std::string(text));
    CHECK(fingerprint(read_text(text).log) == expected);
  }
}

TEST_CASE("any ids survive quoting, across the reader's blocks") {
  constexpr std::array<std::string_view, 10> pieces{",", ";", "\"", "\n", "::", "\t", " ", "|", "\xC3\xA9", "7"};
  std::mt19937 random(1);
  for (const std::string_view separator : {",", ";", "\t", "::", "|"}) {
    std::array<std::vector<std::string>, 2> columns;
    std::string text = detail::concat("user", separator, "item\n");
    for (int row = 0; row < 8000; ++row) {
      for (auto& column : columns) {
        std::string& id = column.emplace_back("<");
        for (auto length = random() % 4; length > 0; --length) id += pieces[random() % pieces.size()];
        id += '>';
        text += detail::concat(std::quoted(id, '"', '"'), &column == columns.data() ? separator : "\r\n");
      }
    }
    CHECK(fingerprint(read_text(text).log) == fingerprint(events_from_columns(columns[0], columns[1])));
  }
}

TEST_CASE("options choose columns, and the report says how they were read") {
  const char* text = "who,what,when\nann,tea,2\nann,cup,1\n";
  CHECK(spelled(text, {.user = "WHO", .item = "2", .time = "when"}) == "ann: cup tea");
  const Reading untimed = read_text(text, {.user = "1", .item = "2"});
  CHECK(spelled(untimed.log) == "ann: tea cup");
  CHECK(untimed.log.time_unit == TimeUnit::order);
  CHECK(untimed.report.layouts.at(0) ==
        "separated by commas, with a header: user = 'who', item = 'what', no time column, so file order is time order");
  CHECK(spelled("user,item,time\nann,tea,2\nann,cup,1\n", {.time = "none"}) == "ann: tea cup");
  CHECK(spelled("who,what\nann,tea\n", {.user = "1", .item = "2", .header = true}) == "ann: tea");
  CHECK(spelled("user,book\nann,tea\n", {.header = false}) == "user: book; ann: tea");
  CHECK(spelled("ann,tea,5\nann,cup,1\n") == "ann: tea cup");
  CHECK(warns(read_text("user,item,seen\nann,tea,2024-01-01\n"), "--time 3"));
  CHECK(warns(read_text("user,item,order_date\nann,tea,45000\n"), "--time 3"));
  CHECK(spelled("user,item,order_date\nann,tea,2024-01-02\nann,cup,2024-01-01\n") == "ann: cup tea");

  CHECK_THROWS_WITH(read_text(text), Contains("name it with --user"));
  CHECK_THROWS_WITH(read_text(text, {.user = "who", .item = "what", .time = "stamp"}),
                    Contains("log.txt has no column 'stamp'; the columns are 'who', 'what', 'when'"));
  CHECK_THROWS_WITH(read_text("1,2\n", {.time = "3"}), Contains("numbered 1 to 2"));
  CHECK_THROWS_WITH(read_text(text, {.user = "1", .item = "who"}), Contains("different columns"));
}

TEST_CASE("a line may be a user's sequence") {
  CHECK(spelled("1 4 5 6\n2 0 4\n") == "1: 4 5 6; 2: 0 4");
  CHECK(spelled("1 4 5 6\n2 0 4 5\n") == "1: 4 5 6; 2: 0 4 5");
  CHECK(spelled("Some title\n1 4 5 6\n2 0 4\n") == "1: 4 5 6; 2: 0 4");
  CHECK(spelled("1 4\n1 5\n2 4\n") == "1: 4 5; 2: 4");
  CHECK(spelled("a,x,y,z\nb,x,,\n", {.format = LogFormat::sequences}) == "a: x y z; b: x");
  CHECK_THROWS_WITH(read_text("1,4,5,6,7\n2,4,5\n3,4,5,6\n"), Contains("--format sequences"));
  CHECK_THROWS_WITH(read_text("1 4 5 6\n2 4\n", {.min_rating = 3}), Contains("no columns"));
}

TEST_CASE("times keep every digit, in the coarsest unit that holds them") {
  const auto check = [](const std::vector<std::string>& texts, const Times& times, TimeUnit unit) {
    CAPTURE(texts.back());
    const EventLog log = read_times(texts).log;
    CHECK(log.times == times);
    CHECK(log.time_unit == unit);
  };
  check({"1700000000123"}, {1'700'000'000'123}, TimeUnit::milliseconds);
  check({"1700000000123456789"}, {1'700'000'000'123'456'789}, TimeUnit::nanoseconds);
  check({"1700000000", "1700000000,5", "-1.25"}, {1'700'000'000'000, 1'700'000'000'500, -1250}, TimeUnit::milliseconds);
  check({"1700000000123.5"}, {1'700'000'000'123'500}, TimeUnit::microseconds);
  check({"1970-01-02", "1970-01-01T00:00:01.000002-0130"}, {86'400'000'000, 5'401'000'002}, TimeUnit::microseconds);
  check({"2024-02-29 12:00 AM", "Thu, 29 Feb 2024 00:00:00 GMT"}, {1'709'164'800, 1'709'164'800}, TimeUnit::seconds);
  CHECK(read_times({"5000"}, {.time_unit = TimeUnit::milliseconds}).log.time_unit == TimeUnit::milliseconds);
  CHECK(read_times({"1970-01-02"}, {.time_unit = TimeUnit::milliseconds}).log.times == Times{86'400'000});
  CHECK(warns(read_times({"1700000000", "1700000000000"}), "mix units"));
  CHECK(warns(read_times({"1.43322E+12"}), "rounded"));
  CHECK(warns(read_times({"4500"}), "too little"));
  CHECK(warns(read_times({"45000"}), "day numbers"));
  for (const char* bad :
       {"2023-02-29", "2024-01", "2024-01-01T25:00", "2024-01-01 10:00 CET", "1,500", "1e30", "NaT"}) {
    CHECK_THROWS_WITH(read_times({bad}), Contains("line 2: the time"));
  }
  CHECK_THROWS_WITH(read_times({"1700000000", "2024-01-01"}), Contains("line 3"));
  CHECK_THROWS_WITH(read_times({"1700000000123456789", "1.5"}), Contains("64 bits"));
}

TEST_CASE("the order of day and month comes from the file or the option, never from a guess") {
  constexpr std::int64_t day = 86'400;
  CHECK(read_times({"01/02/1970", "13/01/1970"}).log.times == Times{31 * day, 12 * day});
  CHECK(read_times({"1/2/70", "1/13/70 0:00:00.5"}).log.times == Times{1000 * day, 12'000 * day + 500});
  CHECK(read_times({"01.02.1970"}, {.date_order = DateOrder::month_first}).log.times == Times{day});
  CHECK_THROWS_WITH(read_times({"01/01/1970", "01/02/1970"}), Contains("line 3: the date '01/02/1970' could have"));
  CHECK_THROWS_WITH(read_times({"13/01/1970", "01/13/1970"}), Contains("doesn't have the day first"));
}

TEST_CASE("typed times are read in the log's unit, and printed as dates") {
  CHECK(parse_time("1700000000", TimeUnit::milliseconds) == 1'700'000'000);
  CHECK(parse_time("2023-11-14T22:13:20.25Z", TimeUnit::milliseconds) == 1'700'000'000'250);
  CHECK(format_time(1'700'000'000'250, TimeUnit::milliseconds) == "2023-11-14T22:13:20Z");
  CHECK(format_time(INT64_MAX, TimeUnit::seconds) == std::to_string(INT64_MAX));
  CHECK_THROWS_AS(parse_time("01/02/2024", TimeUnit::seconds), InputError);
  CHECK_THROWS_WITH(parse_time("2024-01-02", TimeUnit::order), Contains("only an order"));
}

TEST_CASE("conditions and a minimum rating report the counts after each") {
  const char* text = "user,item,event,rating\na,x,view,5\na,y,buy,3.5\nb,y,view,3\nc,NA,search,\n";
  const Reading reading = read_text(text, {.where = {{"event", "view"}, {"event", "buy"}}, .min_rating = 3.5});
  CHECK(spelled(reading.log) == "a: x y");
  CHECK(reading.report.steps == std::vector<FilterStep>{{"as read", 3, 2, 4},
                                                        {"where event=view or buy", 2, 2, 3},
                                                        {"rating at least 3.5", 1, 2, 2}});
  CHECK(spelled(text, {.where = {{"event", "view"}, {"1", "b"}}}) == "b: y");
  CHECK_THROWS_WITH(read_text(text, {.where = {{"event", "VIEW"}}}), Contains("where event=VIEW: 0 users"));
}

TEST_CASE("inequalities compare numbers by value, and drop rows that lack theirs") {
  const std::string text =
      "user,item,time,quantity,land\na,w,1,-1.5,UK\na,x,2,0,FR\na,y,3,2.0,UK\na,z,4,10,UK\na,v,5,,UK\n";
  const auto kept = [&](Relation relation, const std::string& value) {
    return spelled(text, {.inequalities = {{"quantity", relation, value}}});
  };
  CHECK(kept(Relation::greater, "2") == "a: z");
  CHECK(kept(Relation::at_least, "2") == "a: y z");
  CHECK(kept(Relation::less, "-1.25") == "a: w");
  CHECK(kept(Relation::at_most, "0") == "a: w x");
  CHECK(kept(Relation::not_equal, "0") == "a: w y z v");
  CHECK(spelled(text, {.where = {{"land", "UK"}},
                       .inequalities = {{"quantity", Relation::greater, "-2"}, {"quantity", Relation::less, "9"}}}) ==
        "a: w y");
  CHECK_THROWS_WITH(kept(Relation::less, "few"), Contains("needs a number on its right"));
  CHECK_THROWS_WITH(spelled(text, {.inequalities = {{"land", Relation::less, "3"}}}), Contains("line 2"));
}

TEST_CASE("a bad row stops the reading with its place and cause, or is skipped and counted") {
  for (const auto& [row, cause] : std::vector<std::pair<std::string, std::string>>{
           {",x,3", "the user id is empty"},
           {"a,NA,3", "the item id is 'NA'"},
           {"a,(not set),3", "the item id is '(not set)'"},
           {"undefined,x,3", "the user id is 'undefined'"},
           {"a,x", "the time is missing"},
           {"a,x,soon", "the time 'soon'"},
           {"a,x,y,3", "expected 3 fields but found 4"},
           {"a,caf\xE9,3", "the item id is not valid UTF-8"},
           {"a," + std::string(4097, 'x') + ",3", "the item id is longer than 4096"}}) {
    const std::string text = "user,item,time\n\na,\"x\ny\",1\n" + row + "\na,z,2\n";
    const std::string message = "log.txt, line 5: " + cause;
    CHECK_THROWS_WITH_AS(read_text(text), Contains(message.c_str()), InputError);
    const Reading reading = read_text(text, {.skip_bad_rows = true});
    CHECK(counts_of(reading.log) == Sizes{1, 2, 2});
    CHECK(reading.report.skipped_rows == 1);
  }
  CHECK_THROWS_WITH(read_text("user,item\na,b\nc,\"d\ne,f\n", {.skip_bad_rows = true}), Contains("line 3: a quote"));
  CHECK_THROWS_WITH(read_text("user;session;item\nNA;1;x\n"), Contains("'session' instead, pass --user 2"));
  CHECK_THROWS_WITH(read_text("{\"user\":1,\"item\":2}\n{\"user\":1,\n"), Contains("line 2: not one JSON object"));
  CHECK(warns(read_text("user,item\n1,25.0\n"), "end in .0"));
}

TEST_CASE("what is no log, or is beyond the limits, is refused by name") {
  using std::string_literals::operator""s;
  for (const auto& [text, cause] : std::vector<std::pair<std::string, const char*>>{
           {"", "holds no events"},
           {"user,item\n", "holds no events"},
           {"PAR1\x15\x04\0"s, "read_parquet"},
           {"\xFF\xFEu\0s\0"s, "UTF-16"},
#ifdef CDIB_WITH_LIBARCHIVE
           {"PK\x03\x04", "cut short"},
#else
           {"PK\x03\x04", "spreadsheet"},
#endif
           {"a,b\nc,\0\n"s, "NUL bytes"},
           {R"([{"user":1,"item":2}])", "jq -c"},
           {"{\"user\":" + std::string(100, '['), "nested more than 64"},
           {std::string((16U << 20U) + 1, 'x'), "line 1: the line is longer than 16 MiB"}}) {
    const std::string& bytes = text;
    CHECK_THROWS_WITH_AS(read_text(bytes), Contains(cause), InputError);
  }
  CHECK_THROWS_WITH_AS(read_events("no/such.csv"), Contains("can't read no/such.csv: No such file"), InputError);
}

TEST_CASE("gzip is read from a file and from standard input, and noticed when cut short") {
  const test::TempDir folder;
  const std::filesystem::path path = folder / "log.gz";
  gzFile file = gzopen(path.c_str(), "wb");
  gzputs(file, "user,item\nann,tea\nann,cup\n");
  gzclose(file);
  CHECK(spelled(read_events(path)) == "ann: tea cup");

  const int own_input = dup(STDIN_FILENO), input = open(path.c_str(), O_RDONLY);
  dup2(input, STDIN_FILENO);
  CHECK(spelled(read_events("-")) == "ann: tea cup");
  dup2(own_input, STDIN_FILENO);
  close(own_input);
  close(input);

  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 6);
  CHECK_THROWS_WITH(read_events(path), Contains("cut short"));
}

TEST_CASE("the time column is never one of two equals, and a day is joined to its clock") {
  const char* two = "user,signup_date,item,order_date\na,2020-01-01,x,2024-03-02\na,2020-01-01,y,2024-03-01\n";
  CHECK_THROWS_WITH(read_text(two),
                    Contains("both 'signup_date' and 'order_date' could be the time; pass --time 2 or"));
  CHECK(spelled(two, {.time = "4"}) == "a: y x");
  CHECK_THROWS_WITH(read_text("user,item,a_timestamp,b_timestamp\na,x,1,2\n"), Contains("could be the time"));
  for (const char* text : {"user,birth_date,item,date,time\na,1960-01-01,x,1970-01-02,00:01\n",
                           "user,item,order_date,order_time\na,x,1970-01-02,00:01:00\n",
                           "user,item,date,time_of_day,duration\na,x,19700102,00:01,03:25\n",
                           "user,item,date,time_of_day\na,x,1970-01-02 00:01,00:02\n"}) {
    CAPTURE(std::string(text));
    CHECK(read_text(text).log.times == Times{86'460});
  }
  CHECK(read_text("a,x,4006381333900,1700000000\n").log.times == Times{1'700'000'000});
}

TEST_CASE("numbers that spell dates, short years and stray small times are not taken on trust") {
  CHECK(read_times({"19700102", "20240229"}).log.times == Times{86'400, 1'709'164'800});
  CHECK(read_times({"20231114221320"}).log.times == Times{1'700'000'000});
  CHECK(read_times({"20240310"}, {.time_unit = TimeUnit::seconds}).log.times == Times{20'240'310});
  CHECK(warns(read_times({"2024031009"}), "look like YYYYMMDDhh but"));
  CHECK(warns(read_times({"20240101", "20240231", "20240301"}), "look like YYYYMMDD but"));
  CHECK_THROWS_WITH(read_times({"24/03/01", "24/02/13"}), Contains("years of two digits"));
  CHECK(read_times({"14/11/23"}, {.date_order = DateOrder::day_first}).log.times == Times{1'699'920'000});
  CHECK(warns(read_times({"1700000000", "0"}), "cut short"));
}

TEST_CASE("columns that order nothing or only number the rows get a warning") {
  std::string text = "user,item,sku,time,ts\n";
  for (int row = 0; row < 20; ++row)
    text += detail::concat("a,", row, ',', row % 3, ",1700000000,", 1'700'000'000 + row / 2, '\n');
  CHECK(warns(read_text(text), "100% of a user's neighbouring events"));
  CHECK(warns(read_text(text), "every item occurs once"));
  CHECK(read_text(text, {.item = "sku", .time = "ts"}).report.warnings.empty());
}

TEST_CASE("rows between two stray quotes get a warning, and a note of several lines gets none") {
  CHECK(warns(read_text("user,item,note\na,x,\na,y,\"red\na,z,\na,x,12\"\n"), "line 3: a quoted field holds lines"));
  CHECK(read_text("user,item,note\na,x,\na,y,\"red,\nround\"\n").report.warnings.empty());
}

TEST_CASE("a list of ids is unquoted as a log is") {
  const test::TempDir folder;
  CHECK(read_ids(folder.write("ids", " a \n\n\"12\"\" pan\"\nb\"\"\n")) ==
        std::vector<std::string>{"a", "12\" pan", "b\"\""});
}

}  // namespace
}  // namespace cdib
