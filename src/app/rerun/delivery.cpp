#include "app/rerun/delivery.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <stop_token>
#include <utility>

#include "base/files.hpp"
#include "base/parallel.hpp"
#include "base/poll.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "io/kube/streams.hpp"

namespace slipway::app {
namespace {

// Only the first workers' commands wait for the new start, so the others always have a turn.
constexpr std::size_t most_waiting = 32;
constexpr std::size_t most_execs_at_once = 96;

// Returns what it printed. Nothing if it was stopped.
std::optional<std::string> call_supervisor(kube::Client& kube, const workload::Run& run,
                                           const rerun::Seat& seat, const std::string& verb,
                                           const std::string& argument, int input = -1,
                                           const std::stop_token& stop = {}) {
  constexpr std::size_t most_bytes = 2000;
  std::string said;
  const auto keep = [&](std::string_view bytes, bool) {
    said.append(bytes.substr(0, most_bytes - said.size()));
    return true;
  };
  const auto code = kube::exec(
      kube, {k8s::kinds::pod, run.name_space, seat.pod},
      {.container = seat.container,
       .command = {k8s::state_folder + "/supervisor", "--rerun", verb, k8s::state_folder, argument},
       .input = input,
       .on_output = keep,
       .stop = stop});
  if (!code) return std::nullopt;
  if (*code == 0) return std::string(trim(said));
  const std::string cause = replace_all(trim(said), "slipway: ", "");
  throw rerun::refusal(
      run.name,
      fmt::format("in pod {}, {}", seat.pod,
                  cause.empty() ? fmt::format("the supervisor exited with {}", *code) : cause),
      fmt::format("see `slipway workload why {}`, or submit it again", run.name));
}

int revision_in(kube::Client& kube, const rerun::Target& target, const rerun::Seat& seat) {
  const workload::Run& run = target.run;
  std::optional<std::string> said;
  // A pod runs a moment before its supervisor does.
  const bool has_answered = poll_until(5s, [&] {
    try {
      said = call_supervisor(kube, run, seat, "check", target.shipment.root);
      return true;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::rejected || http::status_of(error) != 0) throw;
      return false;
    }
  });
  if (has_answered) return static_cast<int>(parse_integer(said.value_or("")).value_or(0));
  throw rerun::refusal(
      run.name, fmt::format("in pod {}, no supervisor that takes reruns has started", seat.pod),
      fmt::format("wait for any --setup to end, or see in `slipway workload logs "
                  "{}` whether the command runs without one",
                  run.name));
}

}  // namespace

int check_supervisors(kube::Client& kube, const rerun::Target& target,
                      const std::vector<rerun::Seat>& seats) {
  const auto check = [&](const rerun::Seat& seat) { return revision_in(kube, target, seat); };
  return std::ranges::max(gather(seats, check, most_execs_at_once));
}

void send_to_supervisors(kube::Client& kube, const rerun::Target& target,
                         const std::vector<rerun::Seat>& seats, const std::string& packed) {
  // Stopping may take the whole grace period, and a supervisor gives up on a peer soon after.
  const std::string patience = std::to_string(target.grace_seconds + 90);
  const std::stop_source failure;
  const auto send = [&](const rerun::Seat& seat) {
    if (failure.stop_requested()) return;
    try {
      const bool waits = std::cmp_less(&seat - seats.data(), most_waiting);
      call_supervisor(kube, target.run, seat, "send", waits ? patience : "0",
                      nameless_file(packed).get(), failure.get_token());
    } catch (const Error& error) {
      std::stop_source(failure).request_stop();
      throw Error(error.code(),
                  fmt::format("the workers of \"{}\" have not all started again", target.run.name),
                  error.cause(), "run the command again; any new pods have the new code already");
    }
  };
  for_all(seats, send, most_execs_at_once);
}

}  // namespace slipway::app
