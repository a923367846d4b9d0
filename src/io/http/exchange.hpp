#pragma once

#include "io/http/message.hpp"

namespace slipway::http {

// One attempt at a Stream's request. Destroying it hangs up.
class Exchange {
 public:
  enum class State {
    going_on,
    ended,
    // The server has not acted on it, and another connection may take it.
    turned_away,
  };
  struct News {
    // Of a successful reply's body.
    std::string bytes;
    State state = State::going_on;
  };

  virtual ~Exchange() = default;
  // What has come since the last call, which lets the server send more.
  virtual News take_news() = 0;
  // Once it has ended. Throws TransportError.
  virtual Response result() = 0;
};

inline TransportError no_answer(const std::string& origin, const std::string& cause,
                                TransportError::Stage stage) {
  return {{ErrorCode::unavailable, "no answer from " + origin, cause,
           "check the network, and any proxy or certificate settings"},
          stage};
}

}  // namespace slipway::http
