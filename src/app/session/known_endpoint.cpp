#include "app/session/known_endpoint.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "base/encoding.hpp"
#include "base/paths.hpp"
#include "base/stored.hpp"

namespace slipway::app {
namespace {

std::mutex reached_mutex;
std::map<std::string, Reached> reached_by_target;

std::string key_of_target(const Target& target) {
  return fmt::format("{}/{}/{}", target.project, target.zone, target.cluster);
}

Path endpoint_file(const Target& target) {
  return cache_dir() / "endpoints" / (base64_url(key_of_target(target)) + ".json");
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

void note_reached(const Target& target, Reached reached) {
  const std::scoped_lock lock(reached_mutex);
  reached_by_target[key_of_target(target)] = std::move(reached);
}

std::optional<Reached> reached_before(const Target& target) {
  const std::scoped_lock lock(reached_mutex);
  const auto found = reached_by_target.find(key_of_target(target));
  return found == reached_by_target.end() ? std::nullopt : std::optional(found->second);
}

void forget_endpoint(const Target& target) {
  std::error_code ignored;
  std::filesystem::remove(endpoint_file(target), ignored);
}

}  // namespace slipway::app
