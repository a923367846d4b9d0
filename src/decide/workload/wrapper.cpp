#include "decide/workload/wrapper.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "decide/workload/barrier.hpp"
#include "decide/workload/parts.hpp"

namespace slipway::workload {
namespace {

// Any slice or node can be disrupted, so a run gets this many restarts for each of them.
constexpr std::int64_t free_restarts_each = 100;
// Time enough for Kubernetes to see a disrupted pod end, and to stop the others.
constexpr int least_seconds_for_signal = 20;

// The kubelet marks an eviction for want of disk or memory as a disruption, like any other, and
// only the node itself shows the difference. The thresholds are GKE's: a tenth of the disk, a
// twentieth of its inodes, and the memory that it reserves for the system, here in KiB. A node that
// is past them at the start must have other thresholds. An evicted pod has only a second or two.
constexpr std::string_view watching_the_node = R"sh(lacks_disk() {{
  set -- $({tools}stat -f -c '%a %b %d %c' / 2>/dev/null)
  [ $# = 4 ] && [ $(($1 * 10 < $2 || $3 * 20 < $4)) = 1 ]
}}
lacks_memory() {{
  {{ read -r _x _all _x && read -r _x && read -r _x _free _x; }} 2>/dev/null </proc/meminfo &&
  [ $((_free < _all / 4 && _free < _all * 6 / 100 + 1720000 && _free < _all / 50 + 7090000)) = 1 ]
}}
_had=
lacks_disk || _had=disk
lacks_memory || _had="$_had memory"
check_node() {{
  for _what in $_had; do
    "lacks_$_what" || continue
    echo "slipway: this pod is being stopped, and its node has run out of $_what" >&2
    [ -z "$_group" ] || kill -KILL "-$_group" 2>/dev/null
    _code={code}; finish
  done
}}
)sh";

// The program gets a process group, so that SIGTERM reaches a trainer deep in a compound command.
// The shell above that trainer dies at once, so after SIGTERM the wait is for the whole group,
// which may be saving a checkpoint. A program that was stopped never counts as finished.
// The variables' names begin with _, as the program would inherit a change to one of its own.
constexpr std::string_view running_a_group = R"sh(_stopped= _group=
stop() {{
  _stopped=1 _code=143
  [ -z "$_group" ] || kill -TERM "-$_group" || kill -TERM "$_group"
}} 2>/dev/null
trap 'check_node; stop' TERM
run() {{
  {start}
  [ -z "$_stopped" ] || stop
  wait "$_group" 2>/dev/null; _code=$?
  [ -n "$_stopped" ] || return 0
  while kill -0 "-$_group"; do {tools}sleep 0.1; done 2>/dev/null
  _code=143
}}
)sh";

}  // namespace

Ending ending_of(const Spec& spec) {
  if (spec.kind == Kind::service) return {};
  const bool counts_nodes = spec.is_gpu() || spec.shares_hosts;
  const int units = spec.sweep ? 1 : spec.slices * (counts_nodes ? spec.device.hosts : 1);
  Ending ending{.most_restarts = spec.max_restarts + free_restarts_each * std::max(1, units)};
  // Readiness probes are judged host by host, and must end even where names do not resolve.
  if (spec.kind == Kind::pathways || spec.sweep || spec.labels.contains(probe_label)) return ending;
  if (spec.slices > 1 || spec.device.hosts > 1) {
    ending.seconds_for_signal = std::max(least_seconds_for_signal, spec.grace_seconds);
  }
  ending.peers = barrier_arguments(spec);
  if (has_followers(spec)) ending.seconds_for_followers = 5 + spec.device.hosts / 10;
  return ending;
}

Json variables_for(const Ending& ending, const Spec& spec) {
  Json env = Json::array();
  if (ending.most_restarts == 0) return env;
  const std::string of_trial =
      "metadata.annotations['batch.kubernetes.io/job-index-ignored-failure-count']";
  env.push_back(spec.sweep ? from_field("SLIPWAY_RESTARTS", of_trial)
                           : from_annotation("SLIPWAY_RESTARTS", "restart-attempt"));
  if (!ending.peers.empty()) env.push_back(from_annotation("SLIPWAY_JOB", "job-global-index"));
  return env;
}

std::string definitions(const Shell& shell) {
  // Without a terminal, only bash has job control.
  const std::string start =
      shell.tools.empty()
          ? R"(set -m; "$@" & _group=$!; set +m)"
          : fmt::format(R"((trap - INT QUIT; exec {}setsid "$@") & _group=$!)", shell.tools);
  return fmt::format("finish() {{ {}exit \"$_code\"; }}\n", shell.last_words) +
         fmt::format(watching_the_node, fmt::arg("tools", shell.tools),
                     fmt::arg("code", pressure_exit_code)) +
         fmt::format(running_a_group, fmt::arg("tools", shell.tools), fmt::arg("start", start));
}

std::string counting_restarts(const Ending& ending) {
  if (ending.most_restarts == 0) return "";
  return fmt::format(
      "[ \"${{SLIPWAY_RESTARTS:-0}}\" -le {0} ] || {{ echo '{1} {0} restarts' >&2; exit 1; }}\n",
      ending.most_restarts, giving_up);
}

// Workers that stop together exit together, though only one was signalled. If another's 143 came
// first, it would be taken for a failure.
std::string awaiting_peers(const Ending& ending, const Shell& shell) {
  std::string lines;
  if (ending.seconds_for_signal > 0) {
    lines += fmt::format("[ \"$_stopped$_code\" != 143 ] || {{ run {}sleep {}; _code=143; }}\n",
                         shell.tools, ending.seconds_for_signal);
  }
  if (ending.peers.empty()) return lines;
  std::string lingering;
  if (ending.seconds_for_followers > 0) {
    lingering = fmt::format("  [ \"$_code/$JOB_COMPLETION_INDEX\" != 127/0 ] || run {}sleep {}\n",
                            shell.tools, ending.seconds_for_followers);
  }
  return lines + fmt::format(R"sh(if [ "$_stopped$_code$_done" = 0 ]; then
  run python3 -IS -c '{}' {} "$SLIPWAY_JOB/$JOB_COMPLETION_INDEX"
  [ "$_code" != 127 ] || echo "slipway: without python3, this worker cannot wait for the others" >&2
{}  [ -n "$_stopped" ] || _code=0
fi
)sh",
                             peer_barrier, ending.peers, lingering);
}

}  // namespace slipway::workload
