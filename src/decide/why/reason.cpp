#include "decide/why/reason.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace slipway::why {
namespace {

constexpr std::array<std::string_view, 9> class_names = {"code",     "device-memory", "host-memory",
                                                         "hardware", "network",       "storage",
                                                         "numerics", "disruption",    "unknown"};

const std::vector<std::string>& camel_case_names() {
  static const auto names = list_of(split(reason_names, ','), [](const std::string& name) {
    std::string text;
    for (const std::string& word : split(trim(name), '_'))
      text += upper_case(word.substr(0, 1)) + word.substr(1);
    return text;
  });
  return names;
}

template <class Enum>
Enum value_named(const auto& names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? Enum::unknown : static_cast<Enum>(found - names.begin());
}

}  // namespace

std::string to_string(Reason reason) {
  return camel_case_names().at(static_cast<std::size_t>(reason));
}

Reason reason_named(std::string_view name) { return value_named<Reason>(camel_case_names(), name); }

std::string to_string(FailureClass failure_class) {
  return std::string(class_names.at(static_cast<std::size_t>(failure_class)));
}

FailureClass failure_class_named(std::string_view name) {
  return value_named<FailureClass>(class_names, name);
}

}  // namespace slipway::why
