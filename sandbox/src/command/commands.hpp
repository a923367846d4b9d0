#pragma once

#include <optional>
#include <string>

#include "cloud/faults.hpp"
#include "system/state.hpp"

namespace slipway::sandbox {

// The hidden command by which `up` starts the daemon.
inline constexpr std::string_view serve_command = "serve";

// A command's result in both forms; the user's -o picks one.
struct Output {
  Json document;
  std::string text;
};

// In seconds. One that is not given stays as it is.
struct DelayFlags {
  std::optional<double> cluster;
  std::optional<double> pool;
};

Output fetch();
Output up(const State& state, const DelayFlags& delays);
Output down(const State& state);
Output reset(const State& state, bool force);
Output status(const State& state);
Output inject(const State& state, const FaultRequest& request);

// Posts to the running daemon, and throws the error that it answers with.
Json ask_daemon(const State& state, std::string_view path, const Json& body);

}  // namespace slipway::sandbox
