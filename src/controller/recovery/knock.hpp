#pragma once

#include <string>

#include "base/files.hpp"

namespace slipway::controller {

// A TCP connection that is begun now and looked at later, so that nothing waits for a dead host.
// Nothing is sent on it.
class Knock {
 public:
  // An empty address never answers.
  Knock(const std::string& address, int port);

  // A refusal is an answer too, since only a live host gives one.
  bool was_answered();

 private:
  Descriptor socket_;
  bool was_answered_ = false;
};

}  // namespace slipway::controller
