#pragma once

#include <string>
#include <string_view>
#include <vector>

// Getting the user's text through the kubelet, which expands $(NAME) and turns $$ into $.
namespace slipway::workload {

bool is_variable_name(std::string_view name);

// A container's `command` that hands `script` to bash unchanged and passes SIGTERM on to it.
std::vector<std::string> container_command(const std::string& script);

// A variable's `value` that arrives unchanged, except that $(NAME) expands.
std::string container_value(std::string_view value);

}  // namespace slipway::workload
