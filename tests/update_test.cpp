// Going on from a trained model with newer events.
#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/models.hpp"

namespace cdib::test {
namespace {

struct ShopDiary {
  std::vector<std::string> users, items;
  std::vector<std::int64_t> times;

  ShopDiary& add(const std::string& user, const std::vector<std::string>& chosen, std::int64_t time) {
    for (const std::string& item : chosen) {
      users.push_back(user);
      items.push_back(item);
      times.push_back(time++);
    }
    return *this;
  }

  Split whole(TimeUnit unit = TimeUnit::seconds) const {
    return split(events_from_columns(users, items, times, unit), NoSplit{});
  }
};

ShopDiary yesterday() {
  return ShopDiary().add("ann", {"tea", "cup", "pot"}, 10).add("bob", {"jam", "bun", "tea"}, 20);
}

TEST_CASE("an update learns only newer events, and appends new items and users") {
  const Trained old = fit<Cdib>(yesterday().whole(), tiny());
  CHECK(old.info().last_time == 22);
  // Today's log lacks bob and his items, and lists its ids in another order.
  const Split today =
      ShopDiary().add("cat", {"urn", "pot"}, 30).add("ann", {"tea", "cup", "pot"}, 10).add("ann", {"urn"}, 40).whole();

  const Trained unmoved = fit<Cdib>(today, tiny({.learning_rate = 1e-12}), {.from = old});
  CHECK(unmoved.report().targets == 2);
  CHECK(unmoved.info().last_time == 40);
  CHECK(unmoved.info().updated_after == 22);
  CHECK(unmoved.items().size() == 6);
  CHECK(unmoved.items()[5] == "urn");
  const Ids old_items{"tea", "cup", "pot", "jam", "bun"};
  CHECK(relative_gap(unmoved.score({"jam", "bun"}, old_items), old.score({"jam", "bun"}, old_items)) < 1e-5);
  const Vocabulary users = detail::ids_in(detail::file_of(unmoved), detail::user_ids_name);
  CHECK((users.size() == 3 && users[0] == "ann" && users[1] == "bob" && users[2] == "cat"));
  CHECK(unmoved.recommend({}, {.k = 3}).hits == std::vector<Hit>{{"pot", 2}, {"tea", 2}, {"urn", 2}});

  Settings settings = tiny({.learning_rate = 0.02, .dropout = 0});
  settings.epochs = 40;
  CHECK(fit<Cdib>(today, settings, {.from = old}).recommend({"tea", "cup", "pot"})[0].id == "urn");
}

TEST_CASE("an update converts the model's time to the log's unit") {
  const Trained old = fit<SasRec>(yesterday().whole(), tiny());
  const Split today =
      ShopDiary().add("ann", {"tea", "cup", "pot"}, 21'999).add("ann", {"jam"}, 23'000).whole(TimeUnit::milliseconds);
  CHECK(fit<SasRec>(today, tiny(), {.from = old}).report().targets == 2);
}

TEST_CASE("an update that can't work says why") {
  const TempDir folder;
  const Trained old = fit<Cdib>(yesterday().whole(), tiny());
  const Split today = yesterday().add("ann", {"jam"}, 50).whole();
  const auto says = [](const std::string& message, const char* cause) {
    return message.find(cause) != std::string::npos;
  };
  CHECK(says(error_of<InputError>([&] { fit<Cdib>(yesterday().whole(), tiny(), {.from = old}); }), "nothing new"));
  CHECK(
      says(error_of<InputError>([&] { fit<SasRec>(today, tiny(), {.from = old}); }), "its model is cdib, not sasrec"));
  CHECK(says(error_of<InputError>([&] { fit<Cdib>(today, {.width = 64}, {.from = old}); }), "its width is 12, not 64"));
  CHECK(says(error_of<InputError>([&] { fit<Cdib>(yesterday().whole(TimeUnit::order), tiny(), {.from = old}); }),
             "without times"));
  old.save_for_serving(folder / "served");
  CHECK(says(error_of<InputError>([&] { fit<Cdib>(today, tiny(), {.from = Trained::load(folder / "served")}); }),
             "exported"));
}

}  // namespace
}  // namespace cdib::test
