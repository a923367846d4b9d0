#include "support/secrets.hpp"

#include <algorithm>
#include <set>

#include "support/text.hpp"

namespace slipway {

bool names_a_secret(std::string_view name) {
  static const std::set<std::string> words = {
      "apikey", "auth",      "authorization", "cookie",   "credential", "credentials",
      "key",    "pass",      "passwd",        "password", "pat",        "secret",
      "sig",    "signature", "state",         "token"};
  return std::ranges::any_of(split(replace_all(lower_case(name), "-", "_"), '_'),
                             [](const std::string& word) { return words.contains(word); });
}

}  // namespace slipway
