#pragma once

#include <sys/resource.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "cdib/service/http_connection.hpp"
// After that header's own.
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/signal_set.hpp>

namespace cdib::detail::service {

/// Accepts connections, and deals them out to its threads.
class HttpServer {
 public:
  static asio::ip::tcp::endpoint endpoint_of(const std::string& host, int port) {
    ErrorCode error;
    const asio::ip::address address = asio::ip::make_address(host == "localhost" ? "127.0.0.1" : host, error);
    if (error) throw InputError(concat("the host ", shown(host), " is no IP address, such as 127.0.0.1"));
    return {address, static_cast<unsigned short>(port)};
  }

  /// It takes the port at once, and refuses connections until `run`.
  HttpServer(const asio::ip::tcp::endpoint& endpoint, int threads, HttpLimits limits) {
    workers_.reserve(threads);
    for (int i = 0; i < threads; ++i) workers_.emplace_back(new HttpWorker{limits, &handler_, &open_});
    allow_files();
    try {
      acceptor_.emplace(main(), endpoint.protocol());
      acceptor_->set_option(asio::socket_base::reuse_address(true));
      acceptor_->bind(endpoint);
    } catch (const boost::system::system_error& error) {
      throw InputError(concat("cannot listen on ", endpoint, ": ", error.code().message()));
    }
  }

  /// Calls `ready(url)`, and serves until SIGINT or SIGTERM. Then it finishes the requests that have begun.
  void run(HttpHandler handler, const std::function<void(const std::string&)>& ready) {
    handler_ = std::move(handler);
    acceptor_->listen();
    asio::signal_set signals(main(), SIGINT, SIGTERM);
    ready(concat("http://", acceptor_->local_endpoint()));

    std::vector<std::jthread> threads;
    std::vector<asio::executor_work_guard<asio::io_context::executor_type>> guards;
    for (std::size_t i = 1; i < workers_.size(); ++i) {
      guards.push_back(asio::make_work_guard(workers_[i]->context));
      threads.emplace_back([this, i] { workers_[i]->context.run(); });
    }
    signals.async_wait([&](ErrorCode /*error*/, int /*signal*/) { drain(); });
    accept();
    main().run();
  }

 private:
  asio::io_context& main() { return workers_.front()->context; }

  /// The usual soft limit is 1024.
  static void allow_files() {
    rlimit files{};
    if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }

  void accept() {
    if (!acceptor_->is_open()) return;
    HttpWorker& worker = *workers_[turn_++ % workers_.size()];
    acceptor_->async_accept(worker.context, [this, &worker](ErrorCode error, Socket socket) {
      if (error) {  // such as a lack of files, which a moment may cure
        const auto pause = std::make_shared<asio::steady_timer>(main(), std::chrono::milliseconds(20));
        return pause->async_wait([this, pause](ErrorCode /*error*/) { accept(); });
      }
      asio::post(worker.context,
                 [&worker, socket = std::move(socket), is_extra = ++open_ > worker.limits.connections]() mutable {
                   std::make_shared<HttpConnection>(worker, std::move(socket))->start(is_extra);
                 });
      accept();
    });
  }

  void drain() {
    acceptor_->close();
    for (const std::unique_ptr<HttpWorker>& worker : workers_) {
      asio::post(worker->context, [&own = *worker] {
        own.draining_since = HttpWorker::Clock::now();
        for (HttpConnection* connection : own.connections) connection->watch_deadline();
      });
    }
  }

  HttpHandler handler_;
  std::atomic<int> open_ = 0;
  std::vector<std::unique_ptr<HttpWorker>> workers_;
  std::optional<asio::ip::tcp::acceptor> acceptor_;
  std::size_t turn_ = 0;
};

}  // namespace cdib::detail::service
