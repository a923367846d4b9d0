#pragma once

#include <memory>

#include "io/http/message.hpp"

namespace slipway::http {

class Driver;
class Multiplexer;

// All of slipway's HTTP. Any number of threads may send at once; they share connections.
class Client {
 public:
  // `trace` writes each exchange to stderr, with secrets masked.
  explicit Client(bool trace = false);
  ~Client();

  // Returns any reply, whatever its status, after the retries that are safe.
  // Throws TransportError when there is none.
  Response send(const Request& request);

  // Starts the handshakes with a server and returns, so that later requests by the same route find
  // them done. It sends no request, and nobody hears of a failure.
  void connect_ahead(const std::string& url, const Route& route);

 private:
  friend class Stream;

  Response send_once(const Request& request);
  Response upgrade(const Request& request);
  // Traces an exchange, and masks any credential that a refusal quotes.
  void report(const Request& request, Response& response, Duration took) const;
  void report(const Request& request, const TransportError& error, Duration took) const;

  bool trace_;
  std::unique_ptr<Driver> driver_;
  std::unique_ptr<Multiplexer> multiplexer_;
};

// Gives a bearer token. `rejected` is one that a server has just refused, or empty.
using TokenSource = std::function<std::string(const std::string& rejected)>;

// Sends with a bearer token, if there is one, and once more if a 401 leads to a fresh token.
Response send_authorized(Client& client, Request request, const TokenSource& tokens);

}  // namespace slipway::http
