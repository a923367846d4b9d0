#pragma once

#include <curl/curl.h>

#include <array>
#include <condition_variable>
#include <memory>
#include <mutex>

#include "io/http/exchange.hpp"

namespace slipway::http {

// One exchange, shared by the caller's thread and the thread that drives libcurl.
class Transfer {
 public:
  // With `on_news`, the body is streamed. The driving thread calls it when there is more to take.
  explicit Transfer(const Request& request, std::function<void()> on_news = {});

  // For the driving thread.
  CURL* handle() const { return handle_.get(); }
  void finish(CURLcode code);
  // Only connects, on this thread, and offers HTTP/2. True if the server takes that. The caller
  // then speaks it, through `handle`. Throws TransportError.
  bool connect_for_http2();

  // For the caller: the next piece of a streamed body, or nothing once the exchange has ended or
  // is to stop.
  std::optional<std::string> next_piece();
  // The same, without waiting.
  Exchange::News take_news();
  // `on_news` is not called after this.
  void mute();

  Response result();
  int status() const;
  bool has_used_proxy() const;

 private:
  using List = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(handle(), option, value);
  }
  void set_blob(CURLoption option, const std::string& bytes);
  void set_route();
  void set_server_name();
  void add_header(const std::string& name, const std::string& value);
  void set_body();
  void set_upgrade();
  void tell_reader();
  std::size_t receive(std::string_view bytes);

  const Request& request_;
  bool is_streamed_;
  std::string url_;
  Stopwatch clock_;
  bool speaks_http2_ = false;
  List headers_{curl_slist_append(nullptr, "Expect:"), curl_slist_free_all};
  List connect_to_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
  std::array<char, CURL_ERROR_SIZE> detail_{};
  std::int64_t file_offset_ = 0;
  Response response_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::function<void()> on_news_;
  std::string unread_;
  std::optional<CURLcode> outcome_;
};

}  // namespace slipway::http
