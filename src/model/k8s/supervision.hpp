#pragma once

#include "model/k8s/pod.hpp"

// What a run's supervisors report, and what the controller passes on. A report's times have
// milliseconds, so compare them with Kubernetes' only after `parse_time`.
namespace slipway::k8s {

namespace annotation {
// These are on a JobSet. The first says that its command runs under the supervisor.
inline const std::string supervisor = "slipway/supervisor";
inline const std::string supervision = "slipway/supervision";
inline const std::string ended = "slipway/ended";
// Where some are set aside for restarts in place, so that JobSet's own limit is lower.
inline const std::string max_restarts = "slipway/max-restarts";
}  // namespace annotation

namespace label {
// A pod's Job, counted across all of the JobSet's replicated jobs.
inline const std::string global_job = "jobset.sigs.k8s.io/job-global-index";
}  // namespace label

// A pod's second supervised container listens on the port below, and so on.
inline constexpr int supervisor_port = 18470;
// The supervisor's own exit codes: no restart is left, and the infrastructure failed.
inline constexpr int exit_restarts_exhausted = 249;
inline constexpr int exit_infrastructure_failed = 251;

struct SupervisedWorker : View {
  // As `label::global_job` counts.
  int job = at("job");
  int index = at("index");
  int container = at("container");

  bool operator==(const SupervisedWorker&) const = default;
};

struct WorkerFailure : View {
  std::optional<SupervisedWorker> worker = at("worker").optional<SupervisedWorker>();
  std::string pod = at("pod");
  std::string node = at("node");
  // "exit", "exception", "stopped", "stalled", "lost" or "disruption".
  std::string kind = at("kind");
  std::optional<int> exit_code = at("exit_code").optional<int>();
  std::string time = at("time");
  std::vector<std::string> lines = at("lines");
};

struct ReportedAttempt : View {
  // From 0, counted in these pods.
  std::int64_t index = at("index");
  std::string start = at("start");
  // Empty while it runs.
  std::string end = at("end");
  std::string last_progress = at("last_progress");
  std::optional<std::int64_t> last_step = at("last_step").optional<std::int64_t>();
  // The earliest, and a few later ones with other text.
  std::optional<WorkerFailure> failure = at("failure").optional<WorkerFailure>();
  std::vector<WorkerFailure> others = at("others");
  std::string stacks = at("stacks");
  // How many attempts of these pods a rerun began, up to and with this one.
  std::int64_t reruns = at("reruns");
};

struct Stall : View {
  std::string since = at("since");
  std::string summary = at("summary");
  std::optional<SupervisedWorker> worker = at("worker").optional<SupervisedWorker>();

  bool operator==(const Stall&) const = default;
};

// The command has ended for good, and the pods stay until they have been unused for `seconds`.
struct Kept : View {
  std::string since = at("since");
  std::int64_t seconds = at("seconds");
  std::int64_t exit_code = at("exit_code");
  // The rerun whose code ended so.
  std::int64_t revision = at("revision");

  bool operator==(const Kept&) const = default;
};

// What the controller tells a leader.
struct Grant {
  // Its pods may have restarted in place this often.
  std::int64_t restarts = 0;
  // How many JobSet has left after those.
  std::int64_t left = 0;

  bool operator==(const Grant&) const = default;
};

// About one set of a run's pods.
struct SupervisorReport : View {
  std::int64_t format = at("format");
  // The name of the leader's pod.
  std::string pods = at("pods");
  // In place, in these pods.
  std::int64_t restarts = at("restarts");
  std::optional<Stall> stall = at("stall").optional<Stall>();
  // "succeeded", "failed", "exhausted", "disrupted" or "cut_off"; empty while they run.
  std::string end = at("end");
  // Oldest first. The oldest may have been left out.
  std::vector<ReportedAttempt> attempts = at("attempts");
  // All workers had joined, so one that is cut off stops its command.
  bool is_formed = at("is_formed");
  // They are not among the `restarts`.
  std::int64_t reruns = at("reruns");
  std::optional<Kept> kept = at("kept").optional<Kept>();
  // For how long every worker had left its chips idle when the leader last said so; zero if not.
  std::int64_t idle_seconds = at("idle", "seconds");
  std::string idle_seen = at("idle", "seen");
  // All have stopped, and wait to be granted the restart of this number; zero if not.
  std::int64_t asks_for = at("asks_for");
};

// The index of the last attempt, of which anything that answers on the port may say anything.
inline std::int64_t last_attempt_in(const SupervisorReport& report) {
  constexpr std::int64_t most = 1'000'000'000;
  return std::clamp<std::int64_t>(report.restarts, 0, most) +
         std::clamp<std::int64_t>(report.reruns, 0, most);
}

// Whether the pods are ending because the command has, and not because of their nodes.
bool has_command_ended(const SupervisorReport& report);

// `annotation::supervision`, which the controller keeps.
struct Supervision : View {
  // The JobSet's uid, since a copy of a JobSet has the annotations of its original.
  std::string id = at("id");
  // In all of the run's pods, past and present.
  std::int64_t restarts_in_place = at("restarts_in_place");
  // The `pods` and `restarts` of the last report that the total takes in.
  std::string pods = at("pods");
  std::int64_t restarts_in_pods = at("restarts_in_pods");
  std::optional<Stall> stall = at("stall").optional<Stall>();
  bool is_exhausted = at("is_exhausted");
  // The run has finished, and its last report has been read.
  bool is_final = at("is_final");
  std::optional<Kept> kept = at("kept").optional<Kept>();
  // The command has ended, and the supervisors are leaving.
  bool is_ending = at("is_ending");

  // What holds only as long as its leader says so.
  void forget_the_present() {
    stall.reset();
    kept.reset();
    is_ending = false;
  }
  // How the command ended is old news once a rerun has been sent.
  void forget_what_was_rerun(const StringMap& annotations);
  // Takes in a report of the same pods, or of later ones. Doing so twice changes nothing.
  void take_in(const SupervisorReport& report);
  bool operator==(const Supervision&) const = default;
};

// `annotation::ended`: why the controller ended the run.
struct Ending : View {
  // "TooManyRestarts", "EarlierRunFailed" or "Idle".
  std::string reason = at("reason");
  std::string message = at("message");
  std::string time = at("time");
  // The JobSet's uid.
  std::string id = at("id");
};

// As the annotations hold them.
Json to_json(const Supervision& supervision);
Json to_json(const Ending& ending);

bool is_supervised(const Object& job_set);
// Only the `id` if the JobSet has none of its own, or one that cannot be read.
Supervision supervision_of(const Object& job_set);
std::optional<Ending> ending_of(const Object& job_set);

// Nothing unless it is a report in a format that this program knows. Any command may write a
// termination message.
std::optional<SupervisorReport> report_in(const Json& json);
std::optional<SupervisorReport> report_in(const Termination& termination);
// The first that the pod's ended containers left.
std::optional<SupervisorReport> report_left_by(const Pod& pod);
// The best that one run's pods left: of the newest set of them, the leader's if there is one.
std::optional<SupervisorReport> report_left_by(const std::vector<Pod>& pods);

// Whether it is the first pod of its JobSet's first Job, where the leader runs.
bool is_leader(const Object& pod);

}  // namespace slipway::k8s
