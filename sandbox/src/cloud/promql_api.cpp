#include "cloud/promql_api.hpp"

#include <algorithm>

#include "cloud/refusal.hpp"

namespace slipway::sandbox {
namespace {

std::vector<std::string_view> parameters_of(bool is_range) {
  if (is_range) return {"query", "start", "end", "step", "timeout"};
  return {"query", "time", "timeout"};
}

// Google's clients post JSON. Prometheus's own, which the API also serves, put a query in the URL.
Json check_promql_call(const RoutedCall& routed) {
  const GoogleCall& call = routed.call;
  Json parameters = call.method == "GET" ? Json(call.query) : call.body;
  if (text_field(parameters, {"query"}).empty()) throw invalid("The field 'query' is required.");
  const auto known = parameters_of(call.path.ends_with("_range"));
  for (const auto& item : parameters.items()) {
    if (!std::ranges::contains(known, item.key()) || !item.value().is_string())
      throw invalid("Invalid JSON payload received. Unknown name or wrong type at \"{}\".",
                    item.key());
  }
  return parameters;
}

}  // namespace

std::vector<Route> promql_routes() {
  return {{"POST", "query", check_promql_call},
          {"POST", "query_range", check_promql_call},
          {"GET", "query", check_promql_call, parameters_of(false)},
          {"GET", "query_range", check_promql_call, parameters_of(true)}};
}

bool is_promql(const GoogleCall& call) {
  return call.service == "monitoring" && call.path.contains("/prometheus/api/");
}

}  // namespace slipway::sandbox
