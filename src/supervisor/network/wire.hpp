#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "supervisor/progress/sample.hpp"
#include "supervisor/protocol/allowance.hpp"
#include "supervisor/protocol/messages.hpp"

// Each message is one line of JSON. A line that is not a message is read as nothing.
namespace slipway::supervisor {

// The first line of every connection.
struct Greeting {
  enum class Ask { join, report, watch, stacks };

  std::string secret;
  Ask ask = Ask::join;
  // Only the controller's has one.
  std::optional<Grant> grant;
};

struct Pulse {
  int attempt = 0;
  progress::Sample sample;
  Progress progress;
  Time sent{};
  bool wants_reply = false;
};

struct StacksReply {
  std::string stacks;
  std::string problem;
};

struct Request {
  enum class Kind { reply, stacks, end_lingering };

  Kind kind = Kind::reply;
  int attempt = 0;
  std::size_t most_bytes = 0;
};

using Upward = std::variant<Status, Pulse, StacksReply>;
using Downward = std::variant<Order, Request>;

struct TakenStacks {
  Identity identity;
  StacksReply reply;
};

std::string line_of(const Greeting& greeting);
std::string line_of(const Upward& message);
std::string line_of(const Downward& message);
std::string line_of(const Report& report);
std::string line_of(const std::vector<TakenStacks>& workers);

std::optional<Greeting> greeting_in(std::string_view line);
std::optional<Upward> upward_in(std::string_view line);
std::optional<Downward> downward_in(std::string_view line);

}  // namespace slipway::supervisor
