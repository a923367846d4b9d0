#include "base/secrets.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>

#include "base/text.hpp"

namespace slipway {
namespace {

constexpr std::array secret_words = {"auth", "authorization", "cookie", "key",
                                     "pass", "pat",           "sig",    "signature"};
constexpr std::array secret_endings = {"accesskey", "apikey",     "credential", "credentials",
                                       "passwd",    "passphrase", "password",   "privatekey",
                                       "secret",    "secretkey",  "token"};
// A name that ends in one of these only describes a secret, as TOKEN_FILE and KeyError do.
constexpr std::array describing_words = {"error", "exception", "count",  "dir",   "env",
                                         "file",  "folder",    "length", "limit", "method",
                                         "mode",  "name",      "path",   "size",  "sock",
                                         "stdin", "ttl",       "type",   "user",  "username"};
constexpr std::array plain_names = {"pull-secret", "toleration-key", "GIT_CONFIG_KEY_",
                                    "topologyKey", "KeyRef",         "KmsKey",
                                    "kmsKey"};

std::vector<std::string> words_of_name(std::string_view name) {
  std::string parted = replace_all(name, "-", "_");
  // Only the last word of a camel-case name is split off, so that wandbKey is a secret and ssh's
  // StrictHostKeyChecking is not.
  const std::size_t capital = parted.find_last_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  if (capital != std::string::npos && capital > 0 && std::islower(parted[capital - 1] & 0xff) != 0)
    parted.insert(capital, "_");
  return split(lower_case(parted), '_');
}

bool has_secret_word(const std::vector<std::string>& words) {
  const auto is_one = [](const std::string& word) {
    return std::ranges::contains(secret_words, word) ||
           std::ranges::any_of(secret_endings, [&](const char* it) { return word.ends_with(it); });
  };
  // PWD alone is the shell's folder.
  return std::ranges::any_of(words, is_one) || (words.size() > 1 && words.back() == "pwd");
}

}  // namespace

bool names_a_secret(std::string_view name) {
  const std::vector<std::string> words = words_of_name(name);
  return has_secret_word(words) || std::ranges::contains(words, "state");
}

bool announces_a_secret(std::string_view name) {
  // Every word of a script is asked about, and few are worth splitting.
  const auto is_within = [lower = lower_case(name)](std::string_view part) {
    return lower.contains(part);
  };
  if (std::ranges::none_of(secret_words, std::cref(is_within)) &&
      std::ranges::none_of(secret_endings, std::cref(is_within)) && !is_within("pwd")) {
    return false;
  }
  const std::vector<std::string> words = words_of_name(name);
  const auto is_in_name = [&](const char* part) { return name.contains(part); };
  return has_secret_word(words) && std::ranges::none_of(plain_names, is_in_name) &&
         !std::ranges::contains(describing_words, words.back());
}

bool may_be_a_secret(std::string_view value) {
  if (value.empty() || value.starts_with("{{") || value.starts_with(masked)) return false;
  // As in the advice "write KEY=VALUE" or "write SECRET:KEY".
  if (value.starts_with("VALUE") || value.substr(0, value.find(',')) == "KEY") return false;
  // As in the errors "--key is missing" and "--key has no value".
  if (value == "is" || value == "has") return false;
  // A manifest doubles the dollars of a command.
  const std::size_t name = value.find_first_not_of('$');
  if (name > 0 && name < value.size() &&
      std::isdigit(static_cast<unsigned char>(value[name])) == 0) {
    return false;
  }
  return value.size() > 5 ||
         !std::ranges::contains(std::array{"0", "1", "true", "false", "none", "null"},
                                lower_case(value));
}

bool is_secret(std::string_view name, std::string_view value) {
  if (!announces_a_secret(name) || !may_be_a_secret(value)) return false;
  const std::string word = lower_case(name);
  // GOOGLE_APPLICATION_CREDENTIALS holds a path, and a model's pad_token_id a number.
  if (word.ends_with("credentials")) return !value.starts_with('/') && !value.ends_with(".json");
  return !word.ends_with("id") || !parse_integer(value);
}

}  // namespace slipway
