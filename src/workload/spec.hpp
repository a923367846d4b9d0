#pragma once

#include <set>
#include <string>
#include <vector>

#include "catalog/device.hpp"

namespace slipway::workload {

struct Variable {
  std::string name;
  std::string value;
};

// What to run, however it was asked for. One builder turns it into Kubernetes objects.
struct Spec {
  std::string name;
  std::string name_space = "default";
  Device device;
  int slices = 1;
  std::string image;
  // Bash text.
  std::string command;
  // In order, since a value may refer to an earlier one.
  std::vector<Variable> variables;
  std::string container = "jax-tpu";
  std::string priority = "medium";
  int max_restarts = 0;
  // Beyond those that always restart.
  std::set<int> restart_exit_codes;
  int ttl_seconds = 43200;
  int grace_seconds = 30;
  std::string submitter;
  // Where the slices' pools name another than the usual one.
  std::string workload_policy;
};

// These throw usage errors.
// NAME=VALUE texts. A repeated name keeps its first place and its last value.
std::vector<Variable> parse_variables(const std::vector<std::string>& assignments);
// "1,5-9".
std::set<int> parse_exit_codes(const std::string& list);
void validate(const Spec& spec);

}  // namespace slipway::workload
