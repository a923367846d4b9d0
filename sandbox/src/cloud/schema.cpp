#include "cloud/schema.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "cloud/refusal.hpp"
#include "support/text.hpp"

namespace slipway::sandbox {
namespace {

// The fields that the sandbox knows. A shape is an object of shapes, an array of one shape, a
// scalar's type, an enum's values between bars, or the name of another shape after a "$".
// Fields that would change how nodes come and go are left out until that is simulated.
constexpr std::string_view shapes_text = R"({
  "CreateCluster": {"parent": "string", "cluster": "$Cluster"},
  "CreatePool": {"parent": "string", "nodePool": "$NodePool"},
  "Switch": {"enabled": "bool"},
  "MaxPods": {"maxPodsPerNode": "int64"},
  "AuthorizedNetworks": {
    "enabled": "bool", "gcpPublicCidrsAccessEnabled": "bool",
    "cidrBlocks": [{"cidrBlock": "string", "displayName": "string"}]
  },
  "Cluster": {
    "name": "string", "description": "string", "initialClusterVersion": "string",
    "locations": ["string"], "nodePools": ["$NodePool"], "resourceLabels": "map",
    "releaseChannel": {"channel": "UNSPECIFIED|RAPID|REGULAR|STABLE"},
    "autoscaling": {"autoscalingProfile": "PROFILE_UNSPECIFIED|OPTIMIZE_UTILIZATION|BALANCED"},
    "defaultMaxPodsConstraint": "$MaxPods",
    "ipAllocationPolicy": {"useIpAliases": "bool", "createSubnetwork": "bool"},
    "networkConfig": {
      "datapathProvider": "DATAPATH_PROVIDER_UNSPECIFIED|LEGACY_DATAPATH|ADVANCED_DATAPATH",
      "enableMultiNetworking": "bool"
    },
    "controlPlaneEndpointsConfig": {
      "dnsEndpointConfig": {"allowExternalTraffic": "bool"},
      "ipEndpointsConfig": {"enabled": "bool", "authorizedNetworksConfig": "$AuthorizedNetworks"}
    },
    "shieldedNodes": "$Switch",
    "workloadIdentityConfig": {"workloadPool": "string"}
  },
  "NodePool": {
    "name": "string", "version": "string", "initialNodeCount": "int32", "locations": ["string"],
    "config": "$NodeConfig", "maxPodsConstraint": "$MaxPods",
    "autoscaling": {
      "enabled": "bool", "minNodeCount": "int32", "maxNodeCount": "int32",
      "totalMinNodeCount": "int32", "totalMaxNodeCount": "int32",
      "locationPolicy": "LOCATION_POLICY_UNSPECIFIED|BALANCED|ANY"
    },
    "management": {"autoRepair": "bool", "autoUpgrade": "bool"},
    "networkConfig": {"acceleratorNetworkProfile": "auto|"},
    "placementPolicy": {
      "type": "TYPE_UNSPECIFIED|COMPACT", "tpuTopology": "string", "policyName": "string"
    },
    "upgradeSettings": {"maxSurge": "int32", "maxUnavailable": "int32", "strategy": "SURGE|"}
  },
  "NodeConfig": {
    "machineType": "string", "imageType": "string", "diskType": "string", "diskSizeGb": "int32",
    "oauthScopes": ["string"], "serviceAccount": "string", "spot": "bool", "tags": ["string"],
    "labels": "map", "resourceLabels": "map", "metadata": "map", "gvnic": "$Switch",
    "taints": [{
      "key": "string", "value": "string", "effect": "NO_SCHEDULE|PREFER_NO_SCHEDULE|NO_EXECUTE"
    }],
    "hostMaintenancePolicy": {
      "maintenanceInterval": "MAINTENANCE_INTERVAL_UNSPECIFIED|AS_NEEDED|PERIODIC"
    },
    "reservationAffinity": {"consumeReservationType": "NO_RESERVATION|ANY_RESERVATION"},
    "workloadMetadataConfig": {"mode": "MODE_UNSPECIFIED|GCE_METADATA|GKE_METADATA"}
  },
  "ResourcePolicy": {
    "name": "string", "description": "string", "region": "string",
    "workloadPolicy": {
      "type": "HIGH_AVAILABILITY|HIGH_THROUGHPUT", "acceleratorTopology": "string",
      "acceleratorTopologyMode": "AUTO_CONNECT|", "maxTopologyDistance": "BLOCK|CLUSTER|SUBBLOCK"
    }
  }
})";

// The one field above that v1 lacks. It belongs to NodeConfig.
constexpr std::string_view beta_field = "hostMaintenancePolicy";

const Json& named_shape(std::string_view name) {
  static const Json shapes = Json::parse(shapes_text);
  return shapes.at(name);
}

Refusal wrong_value(const std::string& path, std::string_view wanted, const Json& value) {
  return invalid("Invalid value at '{}': expected {}, got {}.", path, wanted,
                 value.is_structured() ? value.type_name() : compact_json(value));
}

// Either form of a number is accepted; 64-bit ones are answered as strings.
Json checked_integer(const Json& value, std::string_view type, const std::string& path) {
  const auto number = value.is_number_integer() ? parse_integer(value.dump())
                                                : parse_integer(text_field(value, {}));
  if (!number || (type == "int32" && !std::in_range<std::int32_t>(*number))) {
    throw wrong_value(path, type, value);
  }
  return type == "int32" ? Json(*number) : Json(std::to_string(*number));
}

Json checked_scalar(const Json& value, const std::string& type, const std::string& path) {
  if (type.starts_with("int")) return checked_integer(value, type, path);
  if (type.contains('|')) {
    auto choices = split(type, '|');
    std::erase(choices, "");
    if (std::ranges::contains(choices, text_field(value, {}))) return value;
    throw wrong_value(
        path, fmt::format("a value that the sandbox knows ({})", fmt::join(choices, ", ")), value);
  }
  const auto is_string = [](const Json& item) { return item.is_string(); };
  if (type == "map" && value.is_object() && std::all_of(value.begin(), value.end(), is_string)) {
    return value;
  }
  if ((type == "string" && value.is_string()) || (type == "bool" && value.is_boolean())) {
    return value;
  }
  throw wrong_value(path, type == "map" ? "a map of strings" : type, value);
}

Json checked(const Json& value, const Json& shape, const std::string& path, bool beta) {
  if (shape.is_string()) {
    const auto& type = shape.get_ref<const std::string&>();
    return type.starts_with('$') ? checked(value, named_shape(type.substr(1)), path, beta)
                                 : checked_scalar(value, type, path);
  }
  if (value.type() != shape.type()) throw wrong_value(path, shape.type_name(), value);
  Json result(shape.type());
  if (shape.is_array()) {
    for (const auto& item : value) {
      result.push_back(checked(item, shape[0], fmt::format("{}[{}]", path, result.size()), beta));
    }
    return result;
  }
  for (const auto& item : value.items()) {
    const std::string& key = item.key();
    if (!shape.contains(key) || (key == beta_field && !beta)) {
      throw invalid(
          "Invalid JSON payload received. Unknown name \"{}\" at '{}': Cannot find field. Either "
          "this version of the API lacks it, or the sandbox does not simulate it.",
          key, path);
    }
    if (item.value().is_null()) continue;
    result[key] = checked(item.value(), shape[key], path.empty() ? key : path + "." + key, beta);
  }
  return result;
}

}  // namespace

Json checked_body(Message message, const Json& body, bool beta) {
  if (!body.is_object()) throw invalid("Invalid JSON payload received. Expected an object.");
  switch (message) {
    case Message::create_cluster:
      return checked(body, named_shape("CreateCluster"), "", beta);
    case Message::create_pool:
      return checked(body, named_shape("CreatePool"), "", beta);
    case Message::resource_policy:
      return checked(body, named_shape("ResourcePolicy"), "resource", beta);
  }
  std::unreachable();
}

Json without_beta_fields(Json pool) {
  pool["config"].erase(beta_field);
  return pool;
}

}  // namespace slipway::sandbox
