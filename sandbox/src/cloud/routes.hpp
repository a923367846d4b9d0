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
};

struct Route {
  std::string_view method;
  std::string path;
  Json (*handle)(const RoutedCall&);
  // The query parameters that it understands.
  std::vector<std::string_view> parameters;
};

std::vector<Route> container_routes();
std::vector<Route> compute_routes();

// Hex digits that no other resource has.
std::string new_id(const RoutedCall& routed);
// Shaped like the names that Google gives operations.
std::string new_operation_name(const RoutedCall& routed);

}  // namespace slipway::sandbox
