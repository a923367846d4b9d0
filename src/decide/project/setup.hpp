#pragma once

#include <set>

#include "model/gke/cluster.hpp"
#include "model/gke/compute.hpp"
#include "model/gke/iam_policy.hpp"
#include "model/gke/repository.hpp"
#include "model/plan/step.hpp"

// Planning `project setup` and `project teardown`.
namespace slipway::project {

struct Request {
  std::string project;
  // Empty if only the APIs are wanted.
  std::string region;
  // Beyond the usual ones, by their first word: "lustre".
  std::set<std::string> more_apis;
  // Those that pods may use as their node's account.
  std::set<std::string> buckets;
};

// What was read. Whatever is behind an API that is off is taken to be missing.
struct Seen {
  bool offline = false;
  std::set<std::string> enabled_apis;
  gke::NetworkResource network;
  std::vector<gke::NetworkResource> firewalls;
  std::vector<gke::AddressRange> addresses;
  // These two are of all regions.
  std::vector<gke::Subnetwork> subnets;
  std::vector<gke::Router> routers;
  // By region.
  std::map<std::string, gke::Repository> repositories;
  gke::ServiceAccount account;
  Json policy;
  // By the bucket's name.
  std::map<std::string, Json> bucket_policies;
  gke::ClusterList clusters;
};

// The usual APIs and those that were asked for. Throws a usage error for a name that is not valid.
std::set<std::string> apis_of(const Request& request);

// The first part of `plan_setup`. The rest cannot be read until it is done.
plan::Plan plan_apis(const Request& request, const Seen& seen);
// Throws if something that it did not make has one of its names.
plan::Plan plan_setup(const Request& request, const Seen& seen);

// Those that have anything of setup's, going by the routers and the subnets.
std::set<std::string> regions_set_up(const Seen& seen);

struct Teardown {
  plan::Plan steps;
  // What stays although it was to go, and why.
  std::vector<std::string> warnings;
  bool removes_account = false;
};
// Of one region, or of all if `region` is empty. What the regions share goes with the last of them.
// Throws if a cluster uses any of it.
Teardown plan_teardown(const std::string& project, const std::string& region, const Seen& seen);

}  // namespace slipway::project
