#pragma once

#include "cloud/model.hpp"

namespace slipway::sandbox {

struct Quota {
  // Compute Engine's metric, or a name in its style. `inject quota --metric` takes it.
  std::string name;
  // Whether regions.get or projects.get shows it. Cloud Quotas shows all.
  bool in_compute = false;
  bool global = false;
  bool counts_chips = false;
  // As Cloud Quotas knows it. Families share one quota, told apart by a dimension.
  std::string id;
  std::string metric;
  std::string title;
  std::string dimension;
  std::string family;
};

const std::vector<Quota>& all_quotas();

// By quota name.
using Amounts = std::map<std::string, std::int64_t>;
std::int64_t amount_of(const Amounts& amounts, const std::string& quota);

// An empty region stands for the whole project.
Amounts quota_usage(const Cloud& cloud, const std::string& region);
std::int64_t quota_limit(const Cloud& cloud, const std::string& quota, const std::string& region);

// These throw a Refusal unless there is room for that many more nodes, or for one more resource.
void check_node_quota(const Cloud& cloud, const Cluster& cluster, const Pool& pool, int nodes);
void check_resource_quota(const Cloud& cloud, std::string_view kind);

}  // namespace slipway::sandbox
