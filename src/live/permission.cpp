#include "live/permission.hpp"

#include <nlohmann/json.hpp>

#include "http/message.hpp"

namespace slipway::live {

std::optional<Json> if_allowed(const std::function<Json()>& read) {
  try {
    return std::make_optional<Json>(read());
  } catch (const http::StatusError& error) {
    if (error.status() != 403 || error.reason() == "SERVICE_DISABLED") throw;
    return std::nullopt;
  }
}

}  // namespace slipway::live
