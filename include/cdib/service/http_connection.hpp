#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
// Boost 1.74 needs <utility> first.
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "cdib/service/http_message.hpp"

namespace cdib::detail::service {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Socket = asio::basic_stream_socket<asio::ip::tcp, asio::io_context::executor_type>;
using ErrorCode = boost::system::error_code;

struct HttpLimits {
  static constexpr int body_bytes = 1 << 20, header_bytes = 1 << 14;

  int connections = 1024;
  double idle_seconds = 30;  // for a whole request to arrive, and for its answer to be taken
};

class HttpConnection;

/// A thread's connections.
struct HttpWorker {
  using Clock = std::chrono::steady_clock;

  HttpLimits limits;
  const HttpHandler* handler = nullptr;
  std::atomic<int>* open = nullptr;  // on all threads
  std::set<HttpConnection*> connections{};
  std::optional<Clock::time_point> draining_since{};
  asio::io_context context{1};
};

/// Reads a request, has it answered, writes that, and starts again. It lives as long as one of those is under way.
class HttpConnection : public std::enable_shared_from_this<HttpConnection> {
 public:
  HttpConnection(HttpWorker& worker, Socket socket)
      : worker_(worker), socket_(std::move(socket)), timer_(worker.context) {
    worker_.connections.insert(this);
  }
  ~HttpConnection() {
    worker_.connections.erase(this);
    --*worker_.open;
  }
  HttpConnection(const HttpConnection&) = delete;
  HttpConnection& operator=(const HttpConnection&) = delete;

  void start(bool is_one_too_many) {
    socket_.set_option(asio::ip::tcp::no_delay(true), ignored_);
    is_one_too_many ? refuse(503, concat("the limit is ", worker_.limits.connections, " connections")) : read_header();
    watch_deadline();
  }

  /// Anew whenever the deadline has come nearer.
  void watch_deadline() {
    constexpr std::chrono::milliseconds pause(10);  // a cancellation can fall between two reads, and is then repeated
    timer_.expires_at(std::max(deadline(), Clock::now() + pause));
    timer_.async_wait([weak = weak_from_this()](ErrorCode error) {
      const std::shared_ptr<HttpConnection> self = weak.lock();
      if (error || !self) return;
      if (self->deadline() <= Clock::now()) self->socket_.cancel(self->ignored_);
      self->watch_deadline();
    });
  }

 private:
  using Clock = HttpWorker::Clock;
  using Step = void (HttpConnection::*)(ErrorCode);

  /// One type for every step, which keeps the build short.
  struct Then {
    std::shared_ptr<HttpConnection> self;
    Step step;

    void operator()(ErrorCode error, std::size_t /*bytes*/) const { ((*self).*step)(error); }
  };

  Then then(Step step) { return {shared_from_this(), step}; }

  void allow(double seconds) {
    deadline_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
  }

  bool is_idle() const { return parser_ && !parser_->got_some(); }

  /// While it drains, a request that is already on its way still gets its answer.
  Clock::time_point deadline() const {
    if (!worker_.draining_since) return deadline_;
    return std::min(deadline_, *worker_.draining_since + std::chrono::milliseconds(is_idle() ? 200 : 5000));
  }

  void read_header() {
    parser_.emplace();
    parser_->body_limit(HttpLimits::body_bytes);
    parser_->header_limit(HttpLimits::header_bytes);
    allow(worker_.limits.idle_seconds);
    http::async_read_header(socket_, buffer_, *parser_, then(&HttpConnection::after_header));
  }

  void after_header(ErrorCode error) {
    if (error || parser_->is_done()) return after_body(error);
    if (!boost::beast::iequals(parser_->get()[http::field::expect], "100-continue")) return read_body({});
    response_ = {http::status::continue_, 11};
    http::async_write(socket_, response_, then(&HttpConnection::read_body));
  }

  void read_body(ErrorCode error) {
    if (!error) http::async_read(socket_, buffer_, *parser_, then(&HttpConnection::after_body));
  }

  void after_body(ErrorCode error) {
    if (!error) return answer();
    if (is_idle()) return;
    if (error == asio::error::operation_aborted)
      return refuse(408, concat("the request took over ", worker_.limits.idle_seconds, " s to arrive"));
    if (error == http::error::body_limit)
      return refuse(413, concat("the body is over the limit of ", HttpLimits::body_bytes, " bytes"));
    if (error == http::error::header_limit || error == http::error::buffer_overflow)
      return refuse(431, concat("the header is over the limit of ", HttpLimits::header_bytes, " bytes"));
    refuse(400, "the request is not HTTP: " + error.message());
  }

  void answer() {
    const auto& request = parser_->get();
    const auto view = [](boost::beast::string_view text) { return std::string_view(text.data(), text.size()); };
    while_answered_ = shared_from_this();
    (*worker_.handler)({view(request.method_string()), view(request.target()), request.body(),
                        view(request[http::field::authorization]), view(request[http::field::origin])},
                       [this](HttpResponse response) {
                         asio::post(worker_.context, [this, response = std::move(response)]() mutable {
                           const std::shared_ptr<HttpConnection> self = std::move(while_answered_);
                           write(std::move(response), parser_->keep_alive() && !worker_.draining_since);
                         });
                       });
  }

  void refuse(unsigned status, const std::string& cause) { write(refusal(status, cause), false); }

  void write(HttpResponse response, bool stays_open) {
    const bool is_whole = parser_ && parser_->is_done();
    response_ = {http::int_to_status(response.status), is_whole ? parser_->get().version() : 11,
                 std::move(response.body)};
    response_.set(http::field::content_type, response.type);
    if (response.header.first != nullptr) response_.set(response.header.first, response.header.second);
    response_.keep_alive(stays_open);
    response_.prepare_payload();
    if (is_whole && parser_->get().method() == http::verb::head) response_.body().clear();
    allow(worker_.limits.idle_seconds);
    http::async_write(socket_, response_, then(&HttpConnection::after_write));
  }

  void after_write(ErrorCode error) {
    if (error) return;
    if (response_.keep_alive()) return read_header();
    socket_.shutdown(Socket::shutdown_send, ignored_);
    allow(1);
    watch_deadline();
    discard_input({});
  }

  /// Closing with unread input would reset the connection, and the client might lose the answer.
  void discard_input(ErrorCode error) {
    buffer_.clear();
    if (!error && Clock::now() < deadline_)
      socket_.async_read_some(buffer_.prepare(HttpLimits::header_bytes), then(&HttpConnection::discard_input));
  }

  HttpWorker& worker_;
  Socket socket_;
  asio::steady_timer timer_;
  Clock::time_point deadline_;
  boost::beast::flat_buffer buffer_{4 * HttpLimits::header_bytes};
  std::optional<http::request_parser<http::string_body>> parser_;
  http::response<http::string_body> response_;
  std::shared_ptr<HttpConnection> while_answered_;
  ErrorCode ignored_;
};

}  // namespace cdib::detail::service
