#include "app/session/known_endpoint.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/encoding.hpp"
#include "base/paths.hpp"
#include "base/stored.hpp"

namespace slipway::app {
namespace {

Path endpoint_file(const Target& target) {
  const std::string place = fmt::format("{}/{}/{}", target.project, target.zone, target.cluster);
  return cache_dir() / "endpoints" / (base64_url(place) + ".json");
}

}  // namespace

// The cache only saves time, so a corrupt or unwritable one is the same as none.
std::optional<kube::Endpoint> known_endpoint(const Target& target) try {
  const Json entry = read_stored(endpoint_file(target));
  kube::Endpoint endpoint{text_field(entry, {"url"})};
  endpoint.route.authority = text_field(entry, {"authority"});
  if (!endpoint.url.starts_with("https://")) return std::nullopt;
  return endpoint;
} catch (const std::exception&) {
  return std::nullopt;
}

void remember_endpoint(const Target& target, const kube::Endpoint& endpoint) try {
  const auto known = known_endpoint(target);
  if (known && known->url == endpoint.url && known->route.authority == endpoint.route.authority)
    return;
  write_stored(endpoint_file(target),
               {{"url", endpoint.url}, {"authority", endpoint.route.authority}});
} catch (const std::exception&) {
  return;
}

void forget_endpoint(const Target& target) {
  std::error_code ignored;
  std::filesystem::remove(endpoint_file(target), ignored);
}

}  // namespace slipway::app
