#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "supervisor/network/wire.hpp"
#include "supervisor/options.hpp"
#include "supervisor/protocol/leader.hpp"

namespace slipway::supervisor {

// The leader's watch for hangs. It keeps each worker's last sample, and gathers their stacks.
class HangWatch {
 public:
  struct Effects {
    std::function<void(std::size_t rank, const Request&)> request;
    std::function<void(const std::string&)> log;
    // Every worker's stacks have come, or the time for them is up.
    std::function<void(const std::vector<TakenStacks>&)> gathered;
  };

  HangWatch(const Options& options, Leader& leader, Effects effects);

  void take(std::size_t rank, const Pulse& pulse, Time now);
  void take(std::size_t rank, const StacksReply& reply);
  // Begins to gather stacks, unless that is under way.
  void gather(Time now);
  void step(Time now);

 private:
  struct Heard {
    progress::Sample sample;
    int attempt = -1;
    Time time{};
  };

  // Empty unless the workers are at work.
  std::vector<progress::Standing> standings_at(Time now) const;
  void look(Time now);
  void finish_gathering(Time now);
  void fail_attempt(const progress::Verdict& verdict, const std::vector<TakenStacks>& all,
                    Time now);

  const Options& options_;
  Leader& leader_;
  Effects effects_;
  std::vector<Heard> heard_;
  Time next_look_{};
  std::optional<Stall> stall_;
  // One for each worker while stacks are being gathered.
  std::vector<std::optional<StacksReply>> replies_;
  std::size_t replies_owed_ = 0;
  Time gathering_ends_{};
  // The hang that is acted on once the stacks are saved.
  std::optional<progress::Verdict> hang_;
};

}  // namespace slipway::supervisor
