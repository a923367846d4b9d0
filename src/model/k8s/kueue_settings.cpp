#include "model/k8s/kueue_settings.hpp"

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/yaml/yaml.hpp"

namespace slipway::k8s {

std::optional<std::size_t> gates_argument(const std::vector<std::string>& arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].starts_with("--feature-gates=")) return i;
    if (arguments[i] == "--feature-gates" && i + 1 < arguments.size()) return i + 1;
  }
  return std::nullopt;
}

std::optional<KueueSettings> kueue_settings_of(const ConfigMap& map,
                                               const std::vector<std::string>& arguments) try {
  const auto documents = parse_published_yaml(value_of(map.data, kueue_settings_file), map.name);
  if (documents.empty()) return std::nullopt;
  auto settings = decode<KueueSettings>(documents.front());
  const auto place = gates_argument(arguments);
  if (!place) return settings;
  for (const std::string& pair :
       split(replace_all(arguments[*place], "--feature-gates=", ""), ',')) {
    settings.gates[pair.substr(0, pair.find('='))] = pair.ends_with("=true");
  }
  return settings;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace slipway::k8s
