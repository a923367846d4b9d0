#include "workload/spec.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "objects/conventions.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "workload/shell.hpp"

namespace slipway::workload {
namespace {

void require_utf8(const std::string& what, const std::string& text) {
  if (is_utf8(text)) return;
  throw usage_error(what + " is not UTF-8 text", "Kubernetes cannot carry other bytes",
                    "encode them, with base64 for example");
}

}  // namespace

std::vector<Variable> parse_variables(const std::vector<std::string>& assignments) {
  std::vector<Variable> variables;
  for (const auto& text : assignments) {
    const auto sign = text.find('=');
    const std::string name = text.substr(0, sign);
    if (sign == std::string::npos || !is_variable_name(name)) {
      throw usage_error(fmt::format("cannot use --env \"{}\"", name.substr(0, 40)),
                        "the form is NAME=VALUE, with a name of letters, digits and underscores",
                        "write it as, for example, --env STEPS=100");
    }
    auto found = std::ranges::find(variables, name, &Variable::name);
    if (found == variables.end()) found = variables.insert(found, {name});
    found->value = text.substr(sign + 1);
    require_utf8("the value of " + name, found->value);
  }
  return variables;
}

std::set<int> parse_exit_codes(const std::string& list) {
  std::set<int> codes;
  for (const auto& item : split(list, ',')) {
    const auto dash = item.find('-');
    const auto first = parse_integer(trim(item.substr(0, dash))).value_or(0);
    const auto last = parse_integer(trim(item.substr(dash + 1))).value_or(0);
    if (first < 1 || last < first || last > 255) {
      throw usage_error(fmt::format("cannot use \"{}\" in --restart-on-exit-codes", item),
                        "it must be a code from 1 to 255, or a range of them",
                        "give a list such as 1,5-9");
    }
    for (auto code = first; code <= last; ++code) codes.insert(static_cast<int>(code));
  }
  return codes;
}

void validate(const Spec& spec) {
  // A pod's name is NAME-slice-job-SLICE-WORKER-xxxxx, and must fit in 63 characters.
  const auto suffix = fmt::format("-slice-job-{}-{}-xxxxx", spec.slices - 1, spec.device.hosts - 1);
  objects::check_name("workload", spec.name, std::min<std::size_t>(40, 63 - suffix.size()));
  objects::check_label_name("container", spec.container);
  if (trim(spec.command).empty()) {
    throw usage_error("there is nothing to run", "--command is empty",
                      "give one, such as --command 'python train.py'");
  }
  require_utf8("--command", spec.command);
  if (spec.device.kind == DeviceKind::gpu) {
    throw usage_error("cannot run a workload on " + spec.device.name,
                      "slipway runs TPU and CPU workloads, and this is a GPU type",
                      "choose a TPU or CPU type from `slipway devices`");
  }
}

}  // namespace slipway::workload
