#pragma once

#include <string>
#include <vector>

namespace slipway::sandbox {

// Both in PEM.
struct Identity {
  std::string certificate;
  std::string key;
};

struct Subject {
  std::string name;
  std::string group;
  // For a server: OpenSSL's spelling, such as "IP:127.0.0.1" or "DNS:localhost".
  std::vector<std::string> addresses;
};

Identity make_authority(const std::string& name);
Identity issue_certificate(const Identity& authority, const Subject& subject);

}  // namespace slipway::sandbox
