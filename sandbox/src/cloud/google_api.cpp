#include "cloud/google_api.hpp"

#include <algorithm>
#include <optional>

#include "cloud/refusal.hpp"
#include "cloud/routes.hpp"
#include "support/encoding.hpp"
#include "support/text.hpp"

namespace slipway::sandbox {
namespace {

std::optional<StringMap> match(std::string_view pattern, const std::vector<std::string>& segments) {
  const auto wanted = split(pattern, '/');
  if (wanted.size() != segments.size()) return std::nullopt;
  StringMap names;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    // A colon starts a custom method, such as ":setSize".
    if (wanted[i].starts_with('{') && !segments[i].empty() && !segments[i].contains(':')) {
      names[wanted[i].substr(1, wanted[i].size() - 2)] = segments[i];
    } else if (wanted[i] != segments[i]) {
      return std::nullopt;
    }
  }
  return names;
}

void check_query(const Route& route, const StringMap& query) {
  for (const auto& [name, value] : query) {
    if ((name == "alt" && value == "json") || (name == "prettyPrint" && value == "false")) continue;
    if (!std::ranges::contains(route.parameters, name)) {
      throw invalid("The sandbox does not know the query parameter \"{}={}\".", name, value);
    }
  }
}

Json route_call(Cloud& cloud, const GoogleCall& call, Time time, const Delays& delays) {
  static const std::map<std::string, std::vector<Route>> services = {
      {"container", container_routes()}, {"compute", compute_routes()}};
  if (!call.authorized) {
    throw Refusal(Code::unauthenticated,
                  "Request had invalid authentication credentials. Expected the sandbox's token.");
  }
  const auto service = services.find(call.service);
  if (service == services.end()) {
    throw Refusal(Code::unimplemented,
                  fmt::format("The sandbox does not simulate the service \"{}\".", call.service));
  }
  const auto segments = split(call.path, '/');
  for (const auto& route : service->second) {
    auto names = route.method == call.method ? match(route.path, segments) : std::nullopt;
    if (!names) continue;
    if (names->at("project") != project_id) {
      throw Refusal(Code::permission_denied,
                    fmt::format("Permission denied on resource project {}.", names->at("project")),
                    call.service == "compute" ? "" : "CONSUMER_INVALID");
    }
    check_query(route, call.query);
    return route.handle({cloud, call, std::move(*names), time, delays});
  }
  throw Refusal(Code::unimplemented, fmt::format("The sandbox does not simulate {} /{} of {}.",
                                                 call.method, call.path, call.service));
}

}  // namespace

std::string new_id(const RoutedCall& routed) {
  return sha256_hex(
      fmt::format("{} {}", routed.time.time_since_epoch().count(), ++routed.cloud.serial));
}

std::string new_operation_name(const RoutedCall& routed) {
  const auto since_epoch = std::chrono::duration_cast<Duration>(routed.time.time_since_epoch());
  const std::string id = new_id(routed);
  return fmt::format("operation-{}-{}-{}", since_epoch.count(), id.substr(0, 8), id.substr(8, 8));
}

GoogleReply answer_google(Cloud& cloud, const GoogleCall& call, Time time, const Delays& delays) {
  try {
    return {200, route_call(cloud, call, time, delays)};
  } catch (const Refusal& refusal) {
    return {refusal.http_status(), refusal.envelope(call.service)};
  }
}

}  // namespace slipway::sandbox
