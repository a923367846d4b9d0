#pragma once

#include "io/http/client.hpp"
#include "io/http/exchange.hpp"

namespace slipway::http {

// The reply to a GET that is read without waiting, so that a few threads can read thousands. It
// logs in and tries again as `send_authorized` does. For one thread at a time; destroying it hangs
// up.
class Stream {
 public:
  // Asks, from any thread, for a call of `read` after so long. It must not wait or read itself.
  using Wake = std::function<void(Duration)>;
  using Explain = std::function<StatusError(const Response&)>;

  Stream(Client& client, Request request, TokenSource tokens, Explain explain, Wake wake);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  // The first call sends the request. At most so many bytes of the body, which last until the next
  // call. They are empty if more has yet to come, and nothing at the end. Throws a TransportError,
  // or a refusal as explained.
  std::optional<std::string_view> read(std::size_t most);

 private:
  void begin();
  // The pause before it is sent again, or nothing if it has succeeded.
  std::optional<Duration> conclude(Exchange::State state);

  Client& client_;
  Request request_;
  TokenSource tokens_;
  Explain explain_;
  Wake wake_;
  std::unique_ptr<Exchange> exchange_;
  std::string token_;
  bool has_renewed_ = false;
  int attempts_ = 0;
  int turnings_away_ = 0;
  // Since the attempt began, or since it ended.
  Stopwatch clock_;
  std::optional<Duration> pause_ = 0s;

  std::string piece_;
  std::size_t taken_ = 0;
};

}  // namespace slipway::http
