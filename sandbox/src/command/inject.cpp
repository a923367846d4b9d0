#include <fmt/format.h>
#include <fmt/ranges.h>

#include "command/commands.hpp"
#include "daemon/daemon.hpp"
#include "daemon/front.hpp"
#include "support/error.hpp"

namespace slipway::sandbox {
namespace {

std::string describe(const FaultRequest& request, const Json& result) {
  const auto nodes = result["nodes"].get<std::vector<std::string>>();
  const auto node = text_field(result, {"node"});
  const auto cluster = text_field(result, {"cluster"});
  if (request.clear && nodes.empty()) {
    return fmt::format("Nothing to repair in cluster {}.\n", cluster);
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
  return fmt::format("Preempted node {} of cluster {}{}. Replacements follow in a moment.\n", node,
                     cluster, nodes.size() > 1 ? slice : "");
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
  if (!is_locked(state.running_lock())) {
    throw Error("cannot inject " + request.fault, "the sandbox is not running",
                "run `slipway sandbox up`");
  }
  const Json result = ask_daemon(state, inject_path,
                                 {{"fault", request.fault},
                                  {"cluster", request.cluster},
                                  {"node", request.node},
                                  {"clear", request.clear}});
  return {result, describe(request, result)};
}

}  // namespace slipway::sandbox
