#pragma once

#include <set>

#include "base/time.hpp"
#include "model/k8s/pod.hpp"

// Which chips can run work now.
namespace slipway::nodes {

// The nodes that work only together: a multi-host TPU slice, named after its pool, or one node.
struct Unit {
  std::string name;
  std::vector<const k8s::Node*> nodes;
  // How many it should have.
  std::int64_t hosts = 1;

  std::int64_t chips() const { return hosts * nodes.front()->chips(); }
  bool can_run_work() const;
};

std::string unit_name_of(const k8s::Node& node);
bool takes_work(const k8s::Node& node);

// Of the nodes that have chips, which must outlive the result.
std::vector<Unit> units_of(const std::vector<k8s::Node>& nodes);

// Tells which units cannot run work from one node at a time, so that nobody has to copy thousands.
class UnitCount {
 public:
  void add(const k8s::Node& node);
  std::set<std::string> unusable() const;

 private:
  // How many more hosts that take work each unit needs.
  std::map<std::string, std::int64_t> lacking_;
};

// Since when each unit has been seen to be of no use.
class UnusableUnits {
 public:
  // Takes all that are so now. True if one has come back, or gone.
  bool take(const std::set<std::string>& names, Time now);
  // Those that have been so for long enough to lose their quota.
  std::set<std::string> lasting(Time now) const;

 private:
  std::map<std::string, Time> since_;
};

}  // namespace slipway::nodes
