#include "dashboard/server.hpp"

#include <fmt/format.h>
#include <httplib.h>

#include <nlohmann/json.hpp>

#include "base/console.hpp"
#include "base/encoding.hpp"
#include "base/error.hpp"
#include "dashboard/gate.hpp"

namespace slipway::dashboard {
namespace {

constexpr const char* address = "127.0.0.1";
constexpr std::size_t most_body_bytes = 1024;

// Nothing loads from elsewhere, no other page can frame the buttons, and no text can become markup.
constexpr const char* policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

void send(httplib::Response& response, int status, const Json& body) {
  response.status = status;
  response.set_content(compact_json(body), "application/json");
}

// After a restart, the token in a browser's address is the old one. Without the token no other file
// can load, so this page has its style in itself.
void refuse(const httplib::Request& received, httplib::Response& response, int status,
            const Error& error) {
  const auto page = find_file("refused.html");
  if (!page || !received.get_header_value("Accept").contains("text/html"))
    return send(response, status, console::error_json(error));
  response.status = status;
  response.headers.erase("Content-Security-Policy");
  response.set_header("Content-Security-Policy",
                      "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'");
  response.set_content(std::string(page->text), std::string(page->type));
}

void respond(const httplib::Request& received, const std::string& token, const Routes& routes,
             httplib::Response& response) {
  Request request{received.path, received.get_header_value("Host")};
  if (received.has_header("Origin")) request.origin = received.get_header_value("Origin");
  if (const std::string why = refusal_of(request, token); !why.empty()) {
    return refuse(received, response, 403,
                  {ErrorCode::unauthenticated, "the request was refused", why,
                   "open the whole address that `slipway dashboard` printed"});
  }
  const std::string name = request.path.substr(token.size() + 2);
  const auto file = find_file(name.empty() ? "index.html" : name);
  const auto route = routes.find(received.method + " " + name);
  if (file && received.method != "POST") {
    response.set_content(std::string(file->text), std::string(file->type));
  } else if (route != routes.end()) {
    send(response, 200, route->second(StringMap(received.params.begin(), received.params.end())));
  } else {
    refuse(received, response, 404,
           {ErrorCode::not_found, "nothing is served there",
            "the dashboard has no such page or action",
            "open the address that `slipway dashboard` printed"});
  }
}

}  // namespace

Server::Server(int port)
    : server_(std::make_unique<httplib::Server>()), token_(random_hex(16)), port_(port) {
  // The library's own choice, SO_REUSEPORT, would let two dashboards share a port.
  server_->set_socket_options([](int socket) {
    const int yes = 1;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  server_->set_tcp_nodelay(true).set_payload_max_length(most_body_bytes);
  server_->set_default_headers({{"Content-Security-Policy", policy},
                                {"Cache-Control", "no-store"},
                                {"Referrer-Policy", "same-origin"},
                                {"X-Content-Type-Options", "nosniff"}});
  if (port == 0) port_ = server_->bind_to_any_port(address);
  if (port == 0 ? port_ < 0 : !server_->bind_to_port(address, port)) {
    throw system_error(fmt::format("cannot listen on {}:{}", address, port),
                       "give another --port, or leave it out for any free one");
  }
}

Server::~Server() = default;

std::string Server::url() const { return fmt::format("http://{}:{}/{}/", address, port_, token_); }

void Server::serve(const Routes& routes) {
  const httplib::Server::Handler handler = [&](const httplib::Request& request,
                                               httplib::Response& response) {
    try {
      respond(request, token_, routes, response);
    } catch (const std::exception& exception) {
      const Error error = as_error(exception);
      send(response, error.exit_code() == ExitCode::usage ? 400 : 502, console::error_json(error));
    }
  };
  server_->Get(".*", handler).Post(".*", handler).listen_after_bind();
  throw system_error("the dashboard cannot accept connections", "start it again");
}

}  // namespace slipway::dashboard
