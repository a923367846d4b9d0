#pragma once

#include "cloud/model.hpp"

namespace slipway::sandbox {

struct GoogleCall {
  std::string service;
  std::string method;
  // As the real service would see it, without the leading slash.
  std::string path;
  StringMap query;
  // Null when there is none, or when it is not JSON.
  Json body;
  bool authorized = true;
};

struct GoogleReply {
  int status = 200;
  Json body;
};

// Only a successful call other than GET changes `cloud`.
GoogleReply answer_google(Cloud& cloud, const GoogleCall& call, Time time, const Delays& delays);

}  // namespace slipway::sandbox
