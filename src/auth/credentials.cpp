#include "auth/credentials.hpp"

#include <nlohmann/json.hpp>

#include "support/encoding.hpp"
#include "support/paths.hpp"
#include "support/stored.hpp"

namespace slipway::auth {
namespace {

// Longer than any one request, and shorter than the five minutes for which the metadata server
// goes on handing out an old token.
constexpr auto refresh_margin = 225s;

Path cache_file(const Login& login) {
  return cache_dir() / "tokens" / (sha256_hex(login.cache_key) + ".json");
}

// The cache only saves time, so a corrupt or unwritable one is the same as none.
Token read_cached(const Login& login) {
  try {
    const Json entry = read_stored(cache_file(login));
    return {text_field(entry, {"token"}),
            parse_time(text_field(entry, {"expiry"})).value_or(Time{})};
  } catch (const Error&) {
    return {};
  }
}

bool write_cached(const Login& login, const Token& token) {
  try {
    write_stored(cache_file(login),
                 {{"token", token.value}, {"expiry", format_time(token.expiry)}});
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

const Login& Credentials::login() {
  const std::scoped_lock lock(mutex_);
  if (!login_) login_ = find_();
  return *login_;
}

Token Credentials::token(const std::string& rejected) {
  const std::scoped_lock lock(mutex_);
  const auto usable = [&] {
    return !token_.value.empty() && token_.value != rejected &&
           now() + refresh_margin < token_.expiry;
  };
  const bool cached = !login().cache_key.empty();
  if (!usable() && cached) token_ = read_cached(login());
  if (!usable()) {
    token_ = login().fetch();
    if (cached) write_cached(login(), token_);
  }
  return token_;
}

}  // namespace slipway::auth
