#include "objects/redaction.hpp"

#include <nlohmann/json.hpp>
#include <ranges>

#include "objects/conventions.hpp"
#include "support/secrets.hpp"
#include "support/text.hpp"

namespace slipway::objects {
namespace {

// A shorter value, such as "1" or "true", would mask much that is no secret.
constexpr std::size_t shortest_secret = 6;

void redact(Json& value) {
  if (!value.is_structured()) return;
  if (value.is_object()) {
    value.erase("managedFields");
    value.erase("kubectl.kubernetes.io/last-applied-configuration");
    value.erase(annotation::request);
    for (const char* key : {"command", "args"}) {
      if (value.contains(key)) value[key] = masked;
    }
    for (const char* key : {"env", "httpHeaders"}) {
      if (!field(value, {key}).is_array()) continue;
      for (Json& entry : value[key]) {
        if (entry.contains("value")) entry["value"] = masked;
      }
    }
  }
  for (Json& child : value) redact(child);
}

}  // namespace

Json redacted(Json object) {
  redact(object);
  return object;
}

std::set<std::string> secrets_in(const Json& value) {
  std::set<std::string> secrets;
  if (!value.is_structured()) return secrets;
  const std::string text = text_field(value, {"value"});
  if (text.size() >= shortest_secret && names_a_secret(text_field(value, {"name"}))) {
    // A log quotes it as JSON or Go does, perhaps within another quotation.
    std::string form = text;
    for (int depth = 0; depth < 3; ++depth) {
      secrets.insert(form);
      const std::string quoted = compact_json(form);
      form = quoted.substr(1, quoted.size() - 2);
    }
  }
  for (const Json& child : value) secrets.merge(secrets_in(child));
  return secrets;
}

void mask_all(Json& value, const std::set<std::string>& secrets) {
  if (value.is_structured()) {
    for (Json& child : value) mask_all(child, secrets);
  } else if (value.is_string()) {
    // Backwards, so that a secret goes before another that is its beginning.
    auto& text = value.get_ref<std::string&>();
    for (const std::string& secret : secrets | std::views::reverse) {
      text = replace_all(text, secret, masked);
    }
  }
}

}  // namespace slipway::objects
