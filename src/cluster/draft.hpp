#pragma once

#include "cluster/observed.hpp"
#include "plan/step.hpp"
#include "preflight/finding.hpp"

namespace slipway::cluster {

// A group's name, and where it gets machines.
using Purchase = std::pair<std::string, Source>;

// A plan, with what its planners noticed on the way.
struct Draft {
  plan::Plan steps;
  // How the cluster will still differ from the request: mending that would cost its nodes.
  std::vector<std::string> drift;
  preflight::Findings findings;
  // By the id of each step that creates a slice's pool.
  std::map<std::string, Purchase> purchases;
  // By the id of each step that grows a pool, the step that takes that back.
  std::map<std::string, plan::Step> undoing;
  // Some group lacks slices, and has nowhere left to get them.
  bool is_exhausted = false;

  void warn(std::string problem, std::string remedy) {
    findings.push_back({false, std::move(problem), std::move(remedy)});
  }
};

// Adds a step that applies the object, unless `present` has its spec and data. Returns its id.
std::string plan_object(plan::Plan& steps, const Json& present, const Json& wanted,
                        plan::Ids after);

// The same, but an object that exists is left as it is.
std::string plan_if_missing(plan::Plan& steps, const Observed& observed, const Json& wanted,
                            plan::Ids after);

plan::Ids operator+(plan::Ids left, const plan::Ids& right);

}  // namespace slipway::cluster
