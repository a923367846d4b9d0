#pragma once

#include "cloud/google_api.hpp"

namespace slipway::sandbox {

// A call that matched a route, is authorised and names the one project.
struct RoutedCall {
  Cloud& cloud;
  const GoogleCall& call;
  // What stood in the path for each {placeholder}.
  StringMap names;
  Time time;
  Delays delays;

  bool is_beta() const {
    return call.path.starts_with("v1beta1/") || call.path.starts_with("compute/beta/");
  }
  std::string parameter(const std::string& name, const std::string& otherwise = "") const;
  // The call's body, once it has passed `checked_body`.
  Json body(std::string_view message) const;
};

struct Route {
  std::string_view method;
  std::string path;
  Json (*handle)(const RoutedCall&);
  // The query parameters that it understands.
  std::vector<std::string_view> parameters;
};

// Their paths start after the prefixes that google_api.cpp gives each service.
std::vector<Route> container_routes();
std::vector<Route> container_update_routes();
std::vector<Route> compute_routes();
std::vector<Route> compute_catalog_routes();
std::vector<Route> reservation_routes();
std::vector<Route> billing_routes();
std::vector<Route> quota_routes();
std::vector<Route> consumer_quota_routes();
std::vector<Route> monitoring_routes();
std::vector<Route> resource_manager_routes();
std::vector<Route> storage_routes();
std::vector<Route> file_system_routes();
std::vector<Route> service_networking_routes();
std::vector<Route> tensorboard_routes();

// One page of a list under `key`, by the call's `filter`, page size and token.
Json page_of(const RoutedCall& routed, const std::string& key, const std::vector<Json>& items);

// Only those that the parameter `fields` names, if there is one.
Json with_asked_fields(const RoutedCall& routed, Json reply);
// Whether the item passes the call's `filter`.
bool passes_filter(const RoutedCall& routed, const Json& item);

// Changes whenever the value does.
std::string fingerprint_of(const Json& value);

// Hex digits that no other resource has.
std::string new_id(const RoutedCall& routed);
std::string new_numeric_id(const RoutedCall& routed);
// Shaped like the names that Google gives operations. `id` is hex digits.
std::string operation_name(Time time, const std::string& id);

// Starts the operation that ends a resource's provisioning or stopping.
const ResourceOperation& begin_resource_operation(const RoutedCall& routed,
                                                  const Resource& resource);

// The operation in the form that most of Google's newer APIs share. `parent` ends in a slash or is
// empty; `result` is what a creation ends with, with its "@type".
Json show_long_operation(const ResourceOperation& operation, const std::string& parent,
                         const Json& result);

}  // namespace slipway::sandbox
