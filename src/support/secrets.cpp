#include "support/secrets.hpp"

#include <algorithm>
#include <set>

#include "support/text.hpp"

namespace slipway {

bool names_a_secret(std::string_view name) {
  static const std::set<std::string> words = {"auth", "authorization", "cookie",    "key",  "pass",
                                              "pat",  "sig",           "signature", "state"};
  static const std::set<std::string> endings = {
      "accesskey", "apikey", "credential", "credentials", "passwd", "password", "secret", "token"};
  const auto is_secret = [](const std::string& word) {
    return words.contains(word) ||
           std::ranges::any_of(endings, [&](const auto& end) { return word.ends_with(end); });
  };
  return std::ranges::any_of(split(replace_all(lower_case(name), "-", "_"), '_'), is_secret);
}

}  // namespace slipway
