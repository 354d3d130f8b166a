#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

#include "cdib/service/event_feed.hpp"
#include "cdib/service/watched_file.hpp"

namespace cdib::detail::service {

struct DeploymentOptions {
  std::string model_path{}, items_path{};
  std::function<Recommender()> load_model{};
  std::function<ItemMetadata()> load_items{};
  /// Optional: the model with the table's further items, where those take long to place. It throws on a stop.
  std::function<Recommender(const Recommender&, const ItemMetadata&, const std::stop_token&)> with_new_items{};
  std::function<void(const std::string&)> note{};
  RequestLimits limits{.history = 1000, .k = 1000, .list = 10'000};
  double keep = 0;  // events, for so many seconds; 0: for ever
};

/// The model and the item table that a server answers with. A thread of its own picks up their replaced files, and
/// expires events.
class Deployment {
 public:
  /// It reads the files. `start` must follow.
  explicit Deployment(DeploymentOptions options)
      : options_(std::move(options)),
        model_file_(options_.model_path),
        items_file_(options_.items_path),
        model_(options_.load_model()),
        table_(options_.load_items()) {
    with_new_items(model_, table_, {});  // to refuse a model that can't take them before there is a store
  }

  void start(EventStore& store) {
    store_ = &store;
    expire({});
    take_model(model_, {});
    watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
  }

  Metrics metrics;

  /// Only before `start`.
  const Recommender& first_model() const { return model_; }

  const RequestLimits& limits() const { return options_.limits; }

  std::shared_ptr<const Responder> current() const {
    const std::lock_guard lock(current_mutex_);
    return current_;
  }

  /// After the store has gained events. They are safe there, so a failure is only noted.
  void feed() {
    try {
      const std::lock_guard lock(feed_mutex_);
      feed_->catch_up(*current(), &metrics);
    } catch (const std::exception& error) {
      options_.note(concat("warning: an event didn't reach the live ranker: ", error.what()));
    }
  }

  /// The live state will soon be worked out anew, without what was erased.
  void note_erasure() { has_erased_ = true; }

  /// Since its newest training event, or without times since it was loaded.
  double model_age() const {
    const std::shared_ptr<const Responder> responder = current();
    const ModelInfo& info = responder->model.info();
    const double then = info.time_unit == TimeUnit::order ? static_cast<double>(loaded_at_) / 1e9
                                                          : static_cast<double>(info.last_time) /
                                                                static_cast<double>(ticks_per_second(info.time_unit));
    return static_cast<double>(clock_time()) / 1e9 - then;
  }

 private:
  Recommender with_new_items(const Recommender& model, const ItemMetadata& table, const std::stop_token& stop) const {
    return options_.with_new_items ? options_.with_new_items(model, table, stop) : model;
  }

  void publish(std::shared_ptr<const Responder> next) {
    const std::lock_guard lock(current_mutex_);
    current_.swap(next);
  }

  /// The old model answers until the new one has learned of the events since its training.
  void take_model(const Recommender& model, const std::stop_token& stop) {
    const auto next = std::make_shared<const Responder>(with_new_items(model, table_, stop), table_,
                                                        std::make_shared<LiveTerms>(model), limits());
    EventFeed feed(*store_, model.info(), limits().history);
    feed.clear_backlog(*next, stop);
    if (stop.stop_requested()) return;
    const std::lock_guard lock(feed_mutex_);
    feed.catch_up(*next, nullptr);
    feed_ = feed;
    model_ = model;
    if (&model != &model_) loaded_at_ = clock_time();
    publish(next);
  }

  void take_table(const ItemMetadata& table, const std::stop_token& stop) {
    publish(std::make_shared<const Responder>(with_new_items(model_, table, stop), table, current()->live, limits()));
    table_ = table;
  }

  void expire(const std::stop_token& stop) {
    const double before = static_cast<double>(clock_time()) - options_.keep * 1e9;
    while (options_.keep > 0 && before > 0 && !stop.stop_requested() &&
           store_->expire_some(static_cast<std::int64_t>(before)))
      std::this_thread::sleep_for(std::chrono::milliseconds(1));  // so that waiting events get the store
  }

  void forget(const std::stop_token& stop) {
    expire(stop);
    store_->scrub();
    const auto start = std::chrono::steady_clock::now();
    if (start < next_replay_ || !has_erased_.exchange(false)) return;
    take_model(model_, stop);
    next_replay_ = start + 10 * (std::chrono::steady_clock::now() - start);  // so a tenth of a core at most
  }

  void reload(const std::string& path, const std::function<void()>& take) {
    try {
      take();
      metrics.count_reload(true);
      options_.note("Picked up " + path);
    } catch (const std::exception& error) {
      metrics.count_reload(false);
      options_.note(concat("warning: the old ", path, " stays in use: ", error.what()));
    }
  }

  void watch(const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any pause;
    for (int round = 1;
         !pause.wait_for(lock, stop, std::chrono::milliseconds(100), [&] { return stop.stop_requested(); }); ++round) {
      if (items_file_.has_changed()) reload(options_.items_path, [&] { take_table(options_.load_items(), stop); });
      if (model_file_.has_changed()) reload(options_.model_path, [&] { take_model(options_.load_model(), stop); });
      try {
        if (round % 10 == 0) forget(stop);
      } catch (const std::exception& error) {
        options_.note(concat("warning: old or deleted events can't be forgotten: ", error.what()));
      }
    }
  }

  DeploymentOptions options_;
  WatchedFile model_file_, items_file_;
  Recommender model_;  // as it was loaded
  ItemMetadata table_;
  EventStore* store_ = nullptr;
  std::atomic<std::int64_t> loaded_at_ = clock_time();
  std::atomic<bool> has_erased_ = false;
  std::chrono::steady_clock::time_point next_replay_;
  mutable std::mutex current_mutex_;
  std::shared_ptr<const Responder> current_;
  std::mutex feed_mutex_;
  std::optional<EventFeed> feed_;
  std::jthread watcher_;
};

}  // namespace cdib::detail::service
