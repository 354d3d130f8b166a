#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "cdib/core/version.hpp"
#include "cdib/io/log/time_column.hpp"
#include "cdib/service/deployment.hpp"
#include "cdib/service/http_message.hpp"
#include "cdib/service/openapi.hpp"
#include "cdib/service/store_writer.hpp"

namespace cdib::detail::service {

/// What the server does with a request.
class Routes {
 public:
  /// With a `token`, every route but /health needs it.
  Routes(Deployment& deployment, EventStore& store, std::string token)
      : deployment_(deployment),
        store_(store),
        token_(std::move(token)),
        description_(dumped(openapi(deployment.limits(), most_events, !token_.empty()))),
        writer_(store, [&deployment] { deployment.feed(); }) {}

  void handle(const HttpRequest& request, const Respond& respond) {
    const std::string_view path = request.target.substr(0, request.target.find('?'));
    const auto route = std::ranges::find_if(routes, [&](const Route& one) {
      return one.path.ends_with('/') ? path.starts_with(one.path) && path != one.path : path == one.path;
    });
    const Respond counted = [this, respond, name = route != routes.end() ? route->path : "other",
                             start = std::chrono::steady_clock::now()](HttpResponse response) {
      deployment_.metrics.count_request(
          name, response.status, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
      respond(std::move(response));
    };
    if (token_.empty() && !request.origin.empty())
      return counted(refusal(403, "without a token, the server refuses requests from web pages"));
    if (!token_.empty() && path != "/health" && !has_token(request.authorization))
      return counted(
          with_header(refusal(401, "this needs the header Authorization: Bearer TOKEN"), "WWW-Authenticate", "Bearer"));
    if (route == routes.end())
      return counted(refusal(404, concat("there is no route ", shown(path), "; /openapi.json lists them")));
    if ((request.method == "HEAD" ? "GET" : request.method) != route->method)
      return counted(with_header(refusal(405, concat(route->path, " takes ", route->method)), "Allow", route->method));
    try {
      (this->*route->answer)(route->path.ends_with('/') ? path.substr(route->path.size()) : request.body, counted);
    } catch (const InputError& error) {
      counted(refusal(400, error.what()));
    } catch (const StoreError& error) {
      counted(refusal(503, error.what()));
    } catch (const std::exception& error) {
      counted(refusal(500, error.what()));
    }
  }

 private:
  static constexpr std::size_t most_events = 1000;

  /// A path that ends in a slash gets the rest of the target, and the others the body.
  struct Route {
    const char* method;
    std::string_view path;
    void (Routes::*answer)(std::string_view, const Respond&);
  };

  static HttpResponse with_header(HttpResponse response, const char* name, const char* value) {
    response.header = {name, value};
    return response;
  }

  /// Its time says nothing of how much of a guess was right.
  bool has_token(std::string_view authorization) const {
    if (lowered(authorization.substr(0, 7)) != "bearer ") return false;
    const std::string_view given = trimmed(authorization.substr(7));
    std::size_t difference = given.size() ^ token_.size();
    for (std::size_t i = 0; i < given.size(); ++i)
      difference |= static_cast<unsigned char>(given[i] ^ token_[i % token_.size()]);
    return difference == 0;
  }

  Responder::HistoryOf stored_histories(const Responder& responder) const {
    return [this, &responder](const std::string& user) {
      return store_.history(user, responder.model.info().time_unit, deployment_.limits().history);
    };
  }

  void recommend(std::string_view body, const Respond& respond) {
    const std::shared_ptr<const Responder> responder = deployment_.current();
    const auto [answer, length] = responder->recommend({parsed(body), ""}, stored_histories(*responder));
    deployment_.metrics.count_history(length, answer.at("unknown").get<std::size_t>());
    respond({200, dumped(answer)});
  }

  void score(std::string_view body, const Respond& respond) {
    const std::shared_ptr<const Responder> responder = deployment_.current();
    respond({200, dumped(responder->score({parsed(body), ""}, stored_histories(*responder)))});
  }

  void similar(std::string_view body, const Respond& respond) {
    respond({200, dumped(deployment_.current()->similar({parsed(body), ""}))});
  }

  /// What a log would refuse must not enter the store, or no model could be trained on it.
  static std::string logged_id(const Field& field) {
    std::string id = field.id();
    if (is_missing(id)) field.refuse(concat("is ", shown(id), ", which marks a missing value"));
    return id;
  }

  /// A wrong unit would hide an event from the ranker, and one date far ahead would hide all others after an update.
  static std::int64_t time_of(const Field& event, const ModelInfo& model, std::int64_t now) {
    constexpr std::int64_t day = 86'400, earliest_unix_time = 100'000'000;
    const auto given = event.find("time");
    TimeUnit unit = unit_for(model.time_unit);
    if (!given) return convert_time(convert_time(now, TimeUnit::nanoseconds, unit), unit, TimeUnit::nanoseconds);
    const std::int64_t time = given->time(unit);
    if (model.time_unit == TimeUnit::order) {
      if (time < earliest_unix_time) return now;  // a place in an order, for which its arrival stands
      unit = unit_by_size(time);
    }
    const auto seconds = [&](std::int64_t ticks, TimeUnit of) { return convert_time(ticks, of, TimeUnit::seconds); };
    const std::int64_t present = seconds(now, TimeUnit::nanoseconds),
                       trained = seconds(model.last_time, unit_for(model.time_unit));
    const bool is_early = seconds(time, unit) <
                          (trained < earliest_unix_time && model.time_unit != TimeUnit::order ? 0 : earliest_unix_time);
    if (is_early || seconds(time, unit) - day > (trained > present ? trained + 30 * day : present))
      given->refuse(concat(is_early ? "is before 1973" : "is over a day ahead", "; a number counts ", name_of(unit)));
    return convert_time(time, unit, TimeUnit::nanoseconds);
  }

  void add_events(std::string_view body, const Respond& respond) {
    const std::shared_ptr<const Responder> responder = deployment_.current();
    const ModelInfo& model = responder->model.info();
    const Json json = parsed(body);
    const Field request(json, "");
    request.allow_keys({std::array<std::string_view, 1>{"events"}});
    const std::int64_t now = clock_time();
    const Vocabulary& types = served(responder->model).catalogue->types;
    const std::string usual_type(types.size() > 0 ? types[0] : "");
    std::vector<Event> events;
    for (const Field& one : request.at("events").list(most_events)) {
      one.allow_keys({std::array<std::string_view, 5>{"user", "item", "time", "type", "id"}});
      const auto type = one.find("type"), id = one.find("id");
      events.push_back({logged_id(one.at("user")), logged_id(one.at("item")), type ? logged_id(*type) : usual_type,
                        id ? id->id() : "", time_of(one, model, now)});
    }
    std::ranges::stable_sort(events, {}, [&](const Event& one) {
      return std::pair(one.time, model.baskets ? std::string_view(one.user) : "");
    });
    const std::int64_t sent = std::ssize(events);
    writer_.add(std::move(events), [respond, sent](std::int64_t added, const std::string& failure) {
      respond(failure.empty() ? HttpResponse{200, dumped({{"accepted", added}, {"duplicates", sent - added}})}
                              : refusal(503, failure));
    });
  }

  void erase_user(std::string_view encoded, const Respond& respond) {
    std::string user;
    for (std::size_t i = 0; i < encoded.size(); ++i) {
      auto byte = static_cast<unsigned char>(encoded[i]);
      if (byte == '%') {
        const std::string_view digits = encoded.substr(i + 1, 2);
        if (std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr - digits.data() != 2)
          throw InputError("in the user's id, a % must be followed by two hex digits");
        i += 2;
      }
      user += static_cast<char>(byte);
    }
    writer_.erase(std::string(trimmed(user)), [this, respond](std::int64_t erased, const std::string& failure) {
      if (erased > 0) deployment_.note_erasure();
      respond(failure.empty() ? HttpResponse{200, dumped({{"deleted", erased}})} : refusal(503, failure));
    });
  }

  void health(std::string_view /*body*/, const Respond& respond) {
    const std::shared_ptr<const Responder> responder = deployment_.current();
    const Recommender& model = responder->model;
    respond(
        {200,
         dumped(
             {{"status", "ok"}, {"version", version}, {"model", model.info().name}, {"items", model.items().size()}})});
  }

  void metrics(std::string_view /*body*/, const Respond& respond) {
    respond({200, deployment_.metrics.text(deployment_.model_age()), "text/plain; version=0.0.4; charset=utf-8"});
  }

  void describe(std::string_view /*body*/, const Respond& respond) { respond({200, description_}); }

  static constexpr std::array<Route, 8> routes{{{"POST", "/recommend", &Routes::recommend},
                                                {"POST", "/events", &Routes::add_events},
                                                {"POST", "/score", &Routes::score},
                                                {"POST", "/similar", &Routes::similar},
                                                {"DELETE", "/users/", &Routes::erase_user},
                                                {"GET", "/health", &Routes::health},
                                                {"GET", "/metrics", &Routes::metrics},
                                                {"GET", "/openapi.json", &Routes::describe}}};

  Deployment& deployment_;
  EventStore& store_;
  std::string token_, description_;
  StoreWriter writer_;
};

}  // namespace cdib::detail::service
