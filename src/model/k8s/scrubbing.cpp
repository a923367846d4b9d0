#include "model/k8s/scrubbing.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/masking.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::k8s {
namespace {

// A shorter value, such as "1" or "true", would mask much that is no secret.
constexpr std::size_t shortest_secret = 6;

void remember(Secrets& secrets, std::string form) {
  if (form.size() < shortest_secret) return;
  // A manifest doubles dollars, and a log quotes as JSON or Go does, perhaps within a quotation.
  secrets.insert({replace_all(form, "$", "$$"), replace_all(form, "$$", "$")});
  for (int depth = 0; depth < 3; ++depth) {
    secrets.insert(form);
    const std::string quoted = compact_json(form);
    form = quoted.substr(1, quoted.size() - 2);
  }
}

// Masks each secret where it is announced, and remembers it.
struct SecretTaker {
  Secrets& secrets;

  // `has_own_keys` means that people chose the keys. Elsewhere a field called `key`, such as a
  // toleration's, is no secret.
  void take_all(Json& value, bool has_own_keys = false) {
    if (value.is_string()) return take_from_text(value.get_ref<std::string&>());
    if (!value.is_structured()) return;
    if (value.is_array()) take_from_words({&value});
    if (text_field(value, {"kind"}) == "Secret" && field(value, {"data"}).is_object()) {
      for (Json& item : value["data"]) {
        if (item.is_string()) take_rest(item.get_ref<std::string&>(), 0);
      }
    }
    if (value.contains("command") && value.contains("args")) {
      take_from_words({&value["command"], &value["args"]});
    }
    for (const char* label : {"name", "toEnv"}) {
      if (value.contains("value")) take_named(text_field(value, {label}), value["value"]);
    }
    for (const auto& item : value.items()) {
      const std::string& key = item.key();
      Json& member = item.value();
      // The labels and annotations of tools have a slash.
      if (has_own_keys || (key != "key" && !key.contains('/'))) {
        take_named(key, member.contains("value") ? member["value"] : member);
      }
      const bool is_free = key == "params" || key == "schema" || key == "env";
      take_all(member, has_own_keys || (is_free && member.is_object()));
    }
  }

  void take_rest(std::string& text, std::size_t start) {
    remember(secrets, text.substr(start));
    text.replace(start, text.size(), masked);
  }

  void take_named(const std::string& name, Json& value) {
    if (!value.is_string() || !is_secret(name, value.get_ref<std::string&>())) return;
    take_rest(value.get_ref<std::string&>(), 0);
  }

  void take_from_text(std::string& text) {
    // An annotation may hold a document, which must stay one.
    if (Json inner = text.starts_with("{\"") ? try_parse_json(text) : Json(); inner.is_object()) {
      const Json whole = inner;
      take_all(inner);
      if (inner != whole) text = compact_json(inner);
      return;
    }
    const std::vector<TextSpan> found = find_secrets(text);
    for (const auto& [start, end] : found | std::views::reverse) {
      remember(secrets, text.substr(start, end - start));
      text.replace(start, end - start, masked);
    }
  }

  // The items of these lists are the words of one command, so one may announce the next.
  void take_from_words(const std::vector<Json*>& lists) {
    std::string line;
    std::map<std::size_t, std::string*> by_start;
    for (Json* list : lists) {
      for (Json& item : *list) {
        if (!item.is_string()) continue;
        std::string word = *(by_start[line.size()] = &item.get_ref<std::string&>());
        std::ranges::replace_if(
            word, [](char c) { return std::string_view(" \t\r\n\"'\\;&|`,").contains(c); }, '+');
        line += word + " ";
      }
    }
    for (const TextSpan& secret : find_secrets(line)) {
      const auto [start, word] = *std::prev(by_start.upper_bound(secret.start));
      // A part of a word, which may be a whole script, is found when that word is searched.
      const std::size_t inner = secret.start - start;
      const bool is_value = word->starts_with("--") && inner == word->find('=') + 1;
      if (secret.end - start == word->size() && (inner == 0 || is_value)) take_rest(*word, inner);
    }
  }
};

void recover_from_text(Secrets& secrets, std::string_view shown, std::string_view whole) {
  for (auto at = shown.find(masked); at != std::string_view::npos; at = shown.find(masked)) {
    if (!whole.starts_with(shown.substr(0, at))) return;
    whole.remove_prefix(at);
    shown.remove_prefix(at + masked.size());
    const std::string_view next = shown.substr(0, shown.find(masked));
    // The text after the last mask is the end of the whole.
    const std::size_t end = next == shown ? whole.rfind(next) : whole.find(next, 1);
    if (end == std::string_view::npos) return;
    remember(secrets, std::string(whole.substr(0, end)));
    whole.remove_prefix(end);
  }
}

using SortedSecrets = std::vector<std::string_view>;

// A search for each of many secrets in each of many texts would take quadratic time.
SortedSecrets those_in(std::string_view text, const SortedSecrets& secrets) {
  constexpr std::size_t most_searched_singly = 64;
  if (secrets.size() <= most_searched_singly) return secrets;
  std::set<std::string_view> found;
  for (; !text.empty(); text.remove_prefix(1)) {
    // Any secret that starts here sorts before the text, and begins the nearest one that does.
    for (std::string_view rest = text; !rest.empty();) {
      const auto after = std::ranges::upper_bound(secrets, rest);
      if (after == secrets.begin()) break;
      const std::string_view nearest = *std::prev(after);
      const auto shared =
          static_cast<std::size_t>(std::ranges::mismatch(rest, nearest).in1 - rest.begin());
      if (shared == 0) break;
      if (shared == nearest.size()) found.insert(nearest);
      rest = rest.substr(0, shared == nearest.size() ? shared - 1 : shared);
    }
  }
  return {found.begin(), found.end()};
}

void mask_sorted(Json& value, const SortedSecrets& secrets) {
  if (value.is_structured()) {
    for (Json& child : value) mask_sorted(child, secrets);
  } else if (value.is_string()) {
    auto& text = value.get_ref<std::string&>();
    const SortedSecrets present = those_in(text, secrets);
    // Backwards, so that a secret goes before another that is its beginning.
    for (const std::string_view secret : present | std::views::reverse) {
      if (text.contains(secret) && !masked.contains(secret))
        text = replace_all(text, secret, masked);
    }
  }
}

bool is_set_by_a_tool(const std::string& key) {
  const std::string domain = key.substr(0, key.find('/'));
  return domain.ends_with("k8s.io") || domain.ends_with("kubernetes.io") ||
         domain.ends_with("gke.io") || key == annotation::format || key == annotation::submitter ||
         key == annotation::device;
}

void redact(Json& value) {
  if (!value.is_structured()) return;
  if (value.is_object()) {
    value.erase("managedFields");
    value.erase("kubectl.kubernetes.io/last-applied-configuration");
    value.erase(annotation::request);
    for (const char* key : {"command", "args"}) {
      if (value.contains(key)) value[key] = masked;
    }
    for (const char* name : {"annotations", "volumeAttributes"}) {
      if (!field(value, {name}).is_object()) continue;
      for (const auto& item : value[name].items()) {
        if (!is_set_by_a_tool(item.key()) && item.key() != "bucketName") item.value() = masked;
      }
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

Json without_secrets(Json value, Secrets known) {
  SecretTaker{known}.take_all(value);
  if (!known.empty()) mask_all(value, known);
  return value;
}

std::string text_without_secrets(const std::string& text, const Secrets& known) {
  return without_secrets(text, known).get<std::string>();
}

Error error_without_secrets(const Error& error, const Secrets& known) {
  return {error.code(), text_without_secrets(error.what(), known),
          text_without_secrets(error.cause(), known), text_without_secrets(error.next(), known),
          error.exit_code()};
}

void mask_all(Json& value, const Secrets& secrets) {
  mask_sorted(value, {secrets.begin(), secrets.end()});
}

Secrets secrets_in(Json value) {
  Secrets secrets;
  SecretTaker{secrets}.take_all(value);
  return secrets;
}

Secrets secrets_behind(const Json& shown, const Json& whole) {
  Secrets secrets;
  if (shown.is_string()) {
    recover_from_text(secrets, shown.get_ref<const std::string&>(), text_field(whole, {}));
  } else if (shown.is_object()) {
    for (const auto& item : shown.items()) {
      secrets.merge(secrets_behind(item.value(), field(whole, {item.key()})));
    }
  } else if (shown.is_array() && whole.is_array()) {
    for (std::size_t i = 0; i < std::min(shown.size(), whole.size()); ++i) {
      secrets.merge(secrets_behind(shown[i], whole[i]));
    }
  }
  return secrets;
}

Json redacted(Json object) {
  redact(object);
  return object;
}

}  // namespace slipway::k8s
