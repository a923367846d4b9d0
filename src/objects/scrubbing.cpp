#include "objects/scrubbing.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "objects/conventions.hpp"
#include "support/secrets.hpp"

namespace slipway::objects {
namespace {

constexpr std::string_view word_ends = " \t\r\n\"'\\,;&";
constexpr std::string_view name_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
constexpr std::array<std::string_view, 8> token_starts = {"ya29.",       "AIza", "hf_",   "ghp_",
                                                          "github_pat_", "AKIA", "xoxb-", "eyJ"};
constexpr std::size_t shortest_token = 20;

bool is_set_by_a_tool(const std::string& key) {
  const std::string domain = key.substr(0, key.find('/'));
  return domain.ends_with("k8s.io") || domain.ends_with("kubernetes.io") ||
         domain.ends_with("gke.io") || key == annotation::format || key == annotation::submitter ||
         key == annotation::device;
}

// Where the word's secret starts and ends; both are its size if it has none.
std::pair<std::size_t, std::size_t> secret_in(std::string_view word) {
  for (std::size_t start = 0; start < word.size();) {
    const std::size_t end = std::min(word.find_first_not_of(name_letters, start), word.size());
    const std::string_view rest = word.substr(start);
    const auto starts = [&](std::string_view token) { return rest.starts_with(token); };
    if (rest.size() >= shortest_token && std::ranges::any_of(token_starts, starts))
      return {start, word.size()};
    if (end + 1 < word.size() && word[end] == '=' &&
        names_a_secret(word.substr(start, end - start)))
      return {end + 1, word.size()};
    if (word.substr(end).starts_with("://")) {
      const std::size_t at = word.substr(0, word.find('/', end + 3)).rfind('@');
      if (at != std::string_view::npos && at > end) return {end + 3, at};
    }
    start = end + 1;
  }
  return {word.size(), word.size()};
}

std::string scrubbed(std::string_view text) {
  std::string clean;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(word_ends));
    const auto [start, end] = clean.ends_with("Bearer ")
                                  ? std::pair<std::size_t, std::size_t>(0, word.size())
                                  : secret_in(word);
    clean += word.substr(0, start);
    if (start < end) clean += masked;
    // What follows a login may hold another secret.
    const std::size_t used = end < word.size() ? end : std::min(word.size() + 1, text.size());
    clean += text.substr(end, used - end);
    text.remove_prefix(used);
  }
  return clean;
}

}  // namespace

void scrub(Json& value) {
  if (value.is_string()) value = scrubbed(value.get_ref<const std::string&>());
  if (!value.is_structured()) return;
  for (const char* name : {"annotations", "volumeAttributes"}) {
    if (!field(value, {name}).is_object()) continue;
    for (const auto& item : value[name].items()) {
      if (!is_set_by_a_tool(item.key()) && item.key() != "bucketName") item.value() = masked;
    }
  }
  for (Json& child : value) scrub(child);
}

}  // namespace slipway::objects
