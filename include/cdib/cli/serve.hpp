#pragma once

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "cdib/cli/backends.hpp"
#include "cdib/cli/data_options.hpp"
#include "cdib/cli/item_options.hpp"
#include "cdib/service/http_server.hpp"
#include "cdib/service/routes.hpp"
#include "cdib/service/store_table.hpp"

namespace cdib::detail::cli {

class ServeCommand {
 public:
  void add_to(CLI::App& command) {
    const auto add_file = [&](const char* name, std::string& path, const char* type, const char* help) {
      command.add_option(name, path, help)->type_name(type)->check(not_empty());
    };
    const auto add_number = [&](const char* name, int& value, int least, int most, const char* help) {
      command.add_option(name, value, help)->check(CLI::Range(least, most).description(""))->capture_default_str();
    };
    command.add_option("MODEL", options_.model_path, "A saved model; a replaced file is picked up")->required();
    command.add_option("--host", host_, "The address to bind; all but loopback need a token")->capture_default_str();
    add_number("--port", port_, 0, 65'535, "The port, or 0 for any");
    add_file("--token-file", token_path_, "FILE",
             "Holds the bearer token; by default it is CDIB_TOKEN, if that is set");
    add_file("--store", store_path_, "FILE", "The SQLite file for events; without it they end with the server");
    add_file("--histories", histories_path_, "DATA", "A log that seeds the store, once");
    add_duration_option(command, "--keep", options_.keep, "Delete events at this age, as 90d; by default never");
    items_.add_table_to(command, items_.path,
                        "An item table, for titles, rules and new items; a replaced file is picked up");
    items_.add_text_model_to(command);
    add_number("--max-history", options_.limits.history, 1, 100'000, "The most events of a history");
    add_number("--max-connections", limits_.connections, 1, 1'000'000, "The most open connections");
    add_duration_option(command, "--idle-timeout", limits_.idle_seconds,
                        "The time for a request to arrive; 30s by default");
    add_threads_option(command, threads_);
    data_.add_to(command);
  }

  void run() {
    std::signal(SIGPIPE, SIG_IGN);  // a closed log must not end it
    const std::string token = read_token();
    const auto endpoint = service::HttpServer::endpoint_of(host_, port_);
    if (token.empty() && !endpoint.address().is_loopback())
      throw InputError(
          concat("--host ", host_, " is not loopback, and so needs a token: give --token-file, or set CDIB_TOKEN"));
    limits_.idle_seconds = std::min(limits_.idle_seconds, 1e7);
    service::HttpServer server(endpoint, threads_ > 0 ? threads_ : host::available_threads(), limits_);

    options_.items_path = items_.path;
    options_.load_model = [this, backend = backend_named("host")] { return backend.load(options_.model_path); };
    options_.load_items = [this] { return items_.load().table; };
    std::optional<ItemEncoder> encoder = items_.load_encoder(backend_named("host"));
    if (encoder) {
      options_.with_new_items = [&](const Recommender& model, const ItemMetadata& table, const std::stop_token& stop) {
        const int threads = stop.stop_possible() ? 1 : threads_;  // once it runs, requests need the cores
        return with_items_of(model, table, encoder->vectors_of_new(model, table, threads, stop));
      };
    }
    options_.note = [](const std::string& line) { note("{}\n", line); };
    std::optional<service::EventStore> store;
    service::Deployment deployment(options_);  // first, so that a wrong model leaves no store behind
    seed(store.emplace(store_path_), deployment.first_model());
    deployment.start(*store);
    service::Routes routes(deployment, *store, token);
    server.run([&](const auto& request, const auto& respond) { routes.handle(request, respond); },
               [](const std::string& url) {
                 fmt::print("{}\n", url);
                 std::fflush(stdout);
               });
  }

 private:
  std::string read_token() const {
    const char* set = std::getenv("CDIB_TOKEN");
    if (token_path_.empty()) return std::string(trimmed(set != nullptr ? set : ""));
    std::string line(4096, '\0');
    line.resize(std::ifstream(token_path_).read(line.data(), std::ssize(line)).gcount());
    std::string_view token = line;
    take(token, "\xEF\xBB\xBF");
    token = trimmed(token.substr(0, token.find_first_of("\r\n")));
    if (token.empty() || !std::ranges::all_of(token, [](char c) { return c >= ' ' && c <= '~'; }))
      throw InputError(concat("--token-file ", token_path_, " can't be read, or its first line is no token in ASCII"));
    return std::string(token);
  }

  void seed(service::EventStore& store, const Recommender& model) const {
    if (store_path_.empty()) note("Without --store, events last only as long as the server.\n");
    if (histories_path_.empty()) return;
    if (store.is_seeded()) return note("The store has been seeded before, so {} is not read.\n", histories_path_);
    const EventLog log =
        filter_and_report(data_.load_for(model.info(), model.items(), histories_path_, Purpose::histories));
    if (log.types.empty() && served(model).catalogue->types.size() > 0)
      throw InputError("the model reads event types, so --histories needs --type");
    const std::int64_t added = store.seed(log);
    note("Seeded the store with {} events.\n", added);
    if (added < log.event_count())
      note("warning: {} others are left out, since the store has their users' events from then on\n",
           log.event_count() - added);
  }

  std::string host_ = "127.0.0.1", token_path_, store_path_, histories_path_;
  int port_ = 8080, threads_ = 0;
  service::DeploymentOptions options_;
  service::HttpLimits limits_;
  ItemOptions items_;
  DataOptions data_;
};

CDIB_COMMAND void add_serve(CLI::App& app) {
  add_command<ServeCommand>(app, "serve", "Recommend and take events over HTTP");
}

CDIB_COMMAND std::shared_ptr<Table> store_as_table(const std::string& path) {
  return service::StoreTable::is_database(path) ? std::make_shared<service::StoreTable>(path) : nullptr;
}

}  // namespace cdib::detail::cli
