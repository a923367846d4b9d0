#include "cloud/refusal.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace slipway::sandbox {
namespace {

struct Spelling {
  Code code;
  int http_status;
  std::string_view status;
  std::string_view compute_reason;
};

constexpr std::array<Spelling, 11> spellings{{
    {Code::invalid_argument, 400, "INVALID_ARGUMENT", "invalid"},
    {Code::failed_precondition, 400, "FAILED_PRECONDITION", "resourceNotReady"},
    {Code::unauthenticated, 401, "UNAUTHENTICATED", "authError"},
    {Code::permission_denied, 403, "PERMISSION_DENIED", "forbidden"},
    {Code::not_found, 404, "NOT_FOUND", "notFound"},
    {Code::already_exists, 409, "ALREADY_EXISTS", "alreadyExists"},
    {Code::aborted, 409, "ABORTED", "conflict"},
    {Code::condition_not_met, 412, "FAILED_PRECONDITION", "conditionNotMet"},
    {Code::unavailable, 503, "UNAVAILABLE", "backendError"},
    {Code::resource_exhausted, 429, "RESOURCE_EXHAUSTED", "rateLimitExceeded"},
    {Code::unimplemented, 501, "UNIMPLEMENTED", "notImplemented"},
}};

const Spelling& spelling_of(Code code) {
  return *std::ranges::find(spellings, code, &Spelling::code);
}

}  // namespace

int Refusal::http_status() const { return spelling_of(code_).http_status; }

Json Refusal::envelope(std::string_view service) const {
  const Spelling& spelling = spelling_of(code_);
  Json error = {{"code", spelling.http_status}, {"message", what()}};
  if (service == "compute" || service == "storage") {
    error["errors"].push_back({{"domain", "global"},
                               {"reason", reason_.empty() ? spelling.compute_reason : reason_},
                               {"message", what()}});
    return {{"error", error}};
  }
  error["status"] = spelling.status;
  if (!reason_.empty()) {
    error["details"].push_back({{"@type", "type.googleapis.com/google.rpc.ErrorInfo"},
                                {"reason", reason_},
                                {"domain", fmt::format("{}.googleapis.com", service)}});
  }
  return {{"error", error}};
}

}  // namespace slipway::sandbox
