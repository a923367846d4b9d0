#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cloud/project_faults.hpp"
#include "command/commands.hpp"
#include "daemon/daemon.hpp"
#include "daemon/front.hpp"
#include "support/error.hpp"

namespace slipway::sandbox {
namespace {

std::string describe_injection(const FaultRequest& request, const Json& result) {
  if (is_project_fault(request)) {
    return fmt::format("{} {}.\n{}", request.clear ? "Cleared" : "Injected", request.fault,
                       describe_faults(result["faults"]));
  }
  const auto nodes = result["nodes"].get<std::vector<std::string>>();
  const auto node = text_field(result, {"node"});
  const auto cluster = text_field(result, {"cluster"});
  if (request.clear && nodes.empty()) {
    return fmt::format("Nothing to repair in cluster {}.\n", cluster);
  }
  if (is_flaw(request)) {
    return fmt::format("{} {} on {} of cluster {}.\n", request.clear ? "Cleared" : "Injected",
                       request.fault, fmt::join(nodes, ", "), cluster);
  }
  if (result.contains("failure")) {
    return fmt::format("Cluster {} has lost {}, and the repair fails: {}\n", cluster,
                       fmt::join(nodes, ", "), text_field(result, {"failure"}));
  }
  if (request.clear) {
    return fmt::format("Repaired cluster {} by replacing {}.\n", cluster, fmt::join(nodes, ", "));
  }
  if (request.fault == "node-down") {
    return fmt::format(
        "Node {} of cluster {} is down until `slipway sandbox inject node-down --clear`.\n", node,
        cluster);
  }
  const std::string slice = fmt::format(", and with it all {} hosts of its slice", nodes.size());
  if (request.fault == "maintenance") {
    return fmt::format(
        "Maintenance takes node {} of cluster {}{}. Pods have up to {}s to end, and replacements "
        "follow.\n",
        node, cluster, nodes.size() > 1 ? slice : "",
        request.notice > 0 ? request.notice : longest_notice);
  }
  return fmt::format("Preempted node {} of cluster {}{}. Replacements follow in a moment.\n", node,
                     cluster, nodes.size() > 1 ? slice : "");
}

Time time_flag(std::string_view flag, const std::string& text) {
  if (text.empty()) return {};
  // The clock overflows a little beyond this century.
  if (const auto time = parse_time(text); time && text.starts_with("20")) return *time;
  throw usage_error("bad usage", fmt::format("{} {} is not a time in this century", flag, text),
                    "give one such as 2030-01-31T09:00:00Z");
}

}  // namespace

Json ask_daemon(const State& state, std::string_view path, const Json& body) {
  const Endpoint endpoint = stored_endpoint(state);
  const HttpReply reply = send_http({.port = endpoint.port,
                                     .method = "POST",
                                     .target = std::string(path),
                                     .headers = {{"authorization", "Bearer " + endpoint.token},
                                                 {"content-type", "application/json"}},
                                     .body = compact_json(body)});
  Json answer = try_parse_json(reply.body);
  if (reply.status == 200) return answer;
  const Json& error = field(answer, {"error"});
  if (!error.contains("what")) {
    throw Error("the sandbox does not answer", reply.body,
                "run `slipway sandbox down`, then `slipway sandbox up`");
  }
  throw Error(text_field(error, {"what"}), text_field(error, {"cause"}),
              text_field(error, {"next"}),
              reply.status == 400 ? ExitCode::usage : ExitCode::failure);
}

Output inject(const State& state, const FaultRequest& request) {
  check_fault_request(request);
  // These are set before the first cluster is made, so they start the sandbox as that would.
  if (is_project_fault(request)) up(state, {});
  if (!is_locked(state.running_lock())) {
    throw Error("cannot inject " + request.fault, "the sandbox is not running",
                "run `slipway sandbox up`");
  }
  const Json result = ask_daemon(state, inject_path, fault_request_to_json(request));
  return {result, describe_injection(request, result)};
}

Output reserve(const State& state, ReserveFlags flags) {
  Reservation& asked = flags.reservation;
  if (flags.remove) {
    up(state, {});
    return {ask_daemon(state, reserve_path, {{"delete", asked.name}}),
            fmt::format("Deleted reservation {}.\n", asked.name)};
  }
  asked.created = now();
  asked.start = time_flag("--start", flags.start);
  asked.end = time_flag("--end", flags.end);
  if (asked.end != Time() && asked.start == Time()) asked.start = asked.created;
  if (asked.blocks > 0 || asked.sub_blocks > 0) {
    asked.blocks = std::max(asked.blocks, 1);
    asked.sub_blocks = std::max(asked.sub_blocks, 1);
  }
  // Bad flags are refused before anything starts.
  Cloud trial;
  add_reservation(trial, asked);
  up(state, {});
  return {ask_daemon(state, reserve_path, {{"reservation", reservation_to_json(asked)}}),
          fmt::format("Reserved {} of {} in {} as {}.\n", asked.hosts, asked.machine_type,
                      asked.zone, asked.name)};
}

std::string describe_faults(const Json& faults) {
  std::string lines;
  std::vector<std::string> spent;
  for (const auto& fault : faults) {
    if (fault.size() == 3 && field(fault, {"limit"}) == 0) {
      spent.push_back(text_field(fault, {"metric"}));
      continue;
    }
    lines += "fault: " + text_field(fault, {"fault"});
    for (const auto& item : fault.items()) {
      const Json& value = item.value();
      if (item.key() != "fault")
        lines += fmt::format(", {} {}", item.key(),
                             value.is_string() ? text_field(value, {}) : value.dump());
    }
    lines += "\n";
  }
  if (!spent.empty())
    lines += fmt::format("fault: quota, limit 0 for {}\n", fmt::join(spent, ", "));
  return lines;
}

}  // namespace slipway::sandbox
