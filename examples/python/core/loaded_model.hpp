#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "cdib/arrow.hpp"
#include "cdib/service/responder.hpp"
#include "cdib/train/trained.hpp"

namespace cdib::python {

namespace service = detail::service;

/// A model with its live state and its item table. It knows nothing of Python, and any thread may call it.
class LoadedModel {
 public:
  explicit LoadedModel(Trained model) : LoadedModel(model, model, {}, std::make_shared<LiveTerms>(model)) {}

  const Trained& trained() const { return trained_; }

  /// These share the rest with this one. `served` is the trained model, perhaps with further items.
  LoadedModel with_table(const ItemMetadata& table, const Recommender& served) const {
    return {trained_, served, table, responder_->live};
  }
  LoadedModel with_trends(const std::filesystem::path& path) const {
    return {trained_, responder_->model, responder_->table, std::make_shared<LiveTerms>(Trends::load(path))};
  }

  /// False if it has had no live event, and needs none.
  bool save_trends(const std::filesystem::path& path) const {
    const std::optional<Trends> trends = responder_->live->if_on();
    if (trends) trends->save(path);
    return trends.has_value();
  }

  /// A request and its answer are the server's.
  std::string answer(const std::string& route, std::string_view text) const {
    const service::Json json = service::parsed(text);
    const service::Field request(json, "");
    if (route == "recommend") return service::dumped(responder_->recommend(request, nullptr).first);
    return service::dumped(route == "score" ? responder_->score(request, nullptr) : responder_->similar(request));
  }

  ArrowArrayStream recommend_for(EventLog log, std::string_view rules, int threads) const {
    RecommendOptions options = responder_->options_in({service::parsed(rules), ""});
    options.threads = threads;
    return recommend_to_arrow(responder_->model, std::move(log), std::move(options));
  }

  /// With "items", their "time", and a "history" as in a request.
  void add_events(std::string_view text) const {
    const service::Json json = service::parsed(text);
    const service::Field request(json, "");
    Ids items(request.at("items").ids(text.size()));
    if (const auto types = request.find("event_types")) items.of_types(types->ids(text.size()));
    const Ids history = responder_->history_in(request, nullptr);
    const std::int64_t time = request.at("time").time(trained_.info().time_unit);
    trends().add_basket(items, time, history);
  }

  void catch_up(const EventLog& log) const { trends().catch_up(log); }

 private:
  using LiveTerms = service::LiveTerms;

  LoadedModel(Trained model, const Recommender& served, const ItemMetadata& table, std::shared_ptr<LiveTerms> live)
      : trained_(std::move(model)),
        responder_(std::make_shared<const service::Responder>(served, table, std::move(live))) {}

  Trends& trends() const {
    Trends& fed = responder_->live->to_feed();
    responder_->model.attach(fed);
    return fed;
  }

  Trained trained_;
  std::shared_ptr<const service::Responder> responder_;
};

}  // namespace cdib::python
