#include "decide/why/witness.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <tuple>

#include "base/text.hpp"

namespace slipway::why {
namespace {

using Kind = Witness::Kind;

constexpr int exit_aborted = 134;
constexpr int exit_killed = 137;
constexpr int exit_terminated = 143;
// Longer than peers wait for a worker by default: NCCL's watchdog has waited for 30 minutes.
constexpr Duration longest_lingering = 35min;

Time time_of(const std::string& text) { return parse_time(text).value_or(Time()); }

std::string container_at(const k8s::PodSpec& pod, int index) {
  const auto main =
      std::ranges::find(pod.containers, pod.main_container().name, &k8s::Container::name);
  return index >= 0 && index < pod.containers.end() - main ? (main + index)->name : "";
}

Witness from_report(const Evidence& evidence, const Attempt& attempt,
                    const k8s::WorkerFailure& reported) {
  static const std::map<std::string, Kind> kinds = {{"exception", Kind::exception},
                                                    {"stopped", Kind::stopped},
                                                    {"stalled", Kind::stalled},
                                                    {"lost", Kind::lost},
                                                    {"disruption", Kind::disruption}};
  Witness witness{.kind = value_of(kinds, reported.kind),
                  .failure = {.pod = reported.pod, .node = reported.node},
                  .time = time_of(reported.time),
                  .is_reported = true,
                  .output = reported.lines};
  Failure& failure = witness.failure;
  if (witness.time != Time()) failure.time = format_time(witness.time);
  if (const auto& worker = reported.worker) {
    if (failure.pod.empty()) failure.pod = pod_at(evidence, attempt, worker->job, worker->index);
    failure.container = container_at(named(evidence.pods, failure.pod).spec, worker->container);
  }
  if (failure.node.empty()) failure.node = value_of(attempt.bindings, failure.pod).node;
  if (witness.kind != Kind::exit && witness.kind != Kind::exception) return witness;
  witness.finding = diagnose(without_times(reported.lines));
  failure.exit_code = reported.exit_code;
  // With a code, the supervisor saw that nothing caught it, wherever its frames begin.
  if (witness.kind == Kind::exception && reported.exit_code && witness.finding &&
      witness.finding->weight == Finding::Weight::caught)
    witness.finding->weight = Finding::Weight::raised;
  return witness;
}

void add_reported(std::vector<Witness>& witnesses, const Evidence& evidence, const Attempt& attempt,
                  const k8s::ReportedAttempt& reported) {
  if (!reported.failure) return;
  const auto add = [&](const k8s::WorkerFailure& failure) {
    // Every worker's termination message repeats what the leader knew.
    const auto is_same = [&, time = time_of(failure.time)](const Witness& it) {
      return it.time == time && it.failure.pod == failure.pod;
    };
    if (std::ranges::none_of(witnesses, is_same))
      witnesses.push_back(from_report(evidence, attempt, failure));
  };
  add(*reported.failure);
  std::ranges::for_each(reported.others, add);
}

// Workers whose group never formed each know only of themselves, so all their reports count.
// Returns the pods that left one.
std::set<std::string> add_reports(std::vector<Witness>& witnesses, const Evidence& evidence,
                                  const Attempt& attempt) {
  std::set<std::string> reporters;
  std::vector<k8s::ReportedAttempt> ends;
  if (const auto& live = evidence.report;
      live && !live->attempts.empty() && attempt.bindings.contains(live->pods))
    ends.push_back(live->attempts.back());
  for (const k8s::Pod* pod : attempt.pods) {
    auto report = k8s::report_left_by(*pod);
    if (!report || report->attempts.empty() || !report->attempts.back().failure) continue;
    reporters.insert(pod->name);
    ends.push_back(std::move(report->attempts.back()));
  }
  if (ends.empty()) return reporters;
  const auto last = std::ranges::max(ends | std::views::transform(&k8s::ReportedAttempt::index));
  std::map<std::string, int> losses;
  int most_losses = 0;
  for (const k8s::ReportedAttempt& end : ends) {
    if (end.index != last || !end.failure) continue;
    add_reported(witnesses, evidence, attempt, end);
    if (end.failure->kind == "lost")
      most_losses = std::max(most_losses, ++losses[end.failure->pod]);
  }
  // A worker that was cut off reports that it lost the others, so the greater number is believed.
  std::erase_if(witnesses, [&](const Witness& it) {
    return it.kind == Kind::lost && losses[it.failure.pod] < most_losses;
  });
  return reporters;
}

Witness from_status(const Evidence& evidence, const k8s::Pod& pod, const std::string& container,
                    const k8s::Termination& end) {
  Witness witness{.failure = {.time = end.finished_at,
                              .pod = pod.name,
                              .container = container,
                              .node = pod.spec.node_name,
                              .exit_code = end.exit_code},
                  .time = time_of(end.finished_at)};
  Failure& failure = witness.failure;
  const std::string worker = worker_name(pod.name, evidence);
  if (end.reason == "OOMKilled") {
    failure.reason = Reason::out_of_memory;
  } else if (end.reason == "StartError") {
    failure.reason = Reason::container_cannot_start;
    failure.summary = fmt::format("{} could not start: {}", worker, trim(end.message));
  } else if (pod.reason == "DeadlineExceeded") {
    failure.reason = Reason::timed_out;
    failure.summary = worker + " ran past its pod's deadline";
  }
  return witness;
}

bool was_stopped(const k8s::Pod& pod) {
  return pod.is_being_deleted || pod.condition("DisruptionTarget").holds();
}

void add_exits(std::vector<Witness>& witnesses, const Evidence& evidence, const k8s::Pod& pod) {
  for (const bool is_init : {false, true}) {
    for (const k8s::ContainerStatus& status :
         is_init ? pod.init_container_statuses : pod.container_statuses) {
      if (!status.terminated || status.terminated->exit_code == 0) continue;
      witnesses.push_back(from_status(evidence, pod, status.name, *status.terminated));
      witnesses.back().is_sidecar = is_init;
    }
  }
}

// The pod of the failed Job that started and was never told to stop.
std::string ended_by_itself(const Evidence& evidence, const Attempt& attempt) {
  std::set<std::string> pods;
  for (const Event& event : evidence.events) {
    if (!event.field_path.starts_with("spec.containers") || !attempt.bindings.contains(event.name))
      continue;
    if (event.reason == "Started" && event.name.starts_with(attempt.job + "-"))
      pods.insert(event.name);
    if (event.reason == "Killing") pods.erase(event.name);
  }
  return pods.empty() ? "" : *pods.begin();
}

void add_exit_from_events(std::vector<Witness>& witnesses, const Evidence& evidence,
                          const Attempt& attempt) {
  Failure failure{.time = attempt.end,
                  .pod = between(attempt.job_message, "/", " "),
                  .container = between(attempt.job_message, "Container ", " "),
                  .exit_code = parse_integer(between(attempt.job_message, "exit code ", " "))};
  if (!failure.exit_code) failure.pod = ended_by_itself(evidence, attempt);
  if (failure.pod.empty()) return;
  failure.node = value_of(attempt.bindings, failure.pod).node;
  witnesses.push_back({.failure = std::move(failure), .time = time_of(attempt.end)});
}

std::optional<std::int64_t> commands_code(std::optional<std::int64_t> code,
                                          const Evidence& evidence) {
  const bool is_reserved =
      code == k8s::exit_restarts_exhausted || code == k8s::exit_infrastructure_failed;
  return is_reserved && k8s::is_supervised(evidence.job_set) ? std::nullopt : code;
}

// The wrapper's last line has the command's own code, where the pod's is a supervisor's choice.
void hear(Witness& witness, const Evidence& evidence, Time first_end) {
  Failure& failure = witness.failure;
  const bool is_supervised = k8s::is_supervised(evidence.job_set);
  failure.exit_code = commands_code(failure.exit_code, evidence);
  const auto log = evidence.logs.find(failure.pod);
  if (log == evidence.logs.end()) return;
  if (!log->second.empty() && log->second.back().text.starts_with("EXIT_CODE=")) {
    const PrintedLine& last = log->second.back();
    const auto code = commands_code(parse_integer(trim(between(last.text, "=", " "))), evidence);
    if (code.value_or(0) != 0 && (is_supervised || !failure.exit_code)) failure.exit_code = code;
    if (code.value_or(0) != 0 && code != exit_terminated && last.time <= first_end)
      witness.kind = Kind::exit;
    if (last.time != Time()) witness.time = last.time;
  }
  const bool is_bystander = witness.kind == Kind::bystander;
  auto lines = ending_of(log->second, is_bystander ? first_end : Time::max());
  witness.output = list_of(lines, &PrintedLine::text);
  std::erase_if(lines, [&](const PrintedLine& it) {
    return it.time != Time() && it.time < witness.time - longest_lingering;
  });
  witness.finding = diagnose(lines);
}

// When its trouble began.
Time onset_of(const Witness& witness) {
  return witness.finding && witness.finding->time != Time() ? witness.finding->time : witness.time;
}

auto second_of(const Witness& witness) {
  return std::chrono::floor<std::chrono::seconds>(onset_of(witness));
}

enum class Standing { cause, silent, symptom, victim, unheard, uninvolved };

Standing standing_of(const Witness& witness) {
  if (witness.failure.reason != Reason::unknown) return Standing::cause;
  if (const auto& finding = witness.finding; finding && !finding->is_victim())
    return finding->is_cause() ? Standing::cause : Standing::symptom;
  if (witness.kind == Kind::bystander) return Standing::uninvolved;
  if (!witness.output) return Standing::unheard;
  if (witness.finding || witness.failure.exit_code == exit_terminated) return Standing::victim;
  return witness.kind == Kind::exit ? Standing::silent : Standing::cause;
}

void sort_by_blame(std::vector<Witness>& witnesses, const Attempt& attempt) {
  // An exit without a word is as good as a cause, unless a symptom came before it.
  auto first_symptom = std::chrono::sys_seconds::max();
  for (const Witness& it : witnesses) {
    if (standing_of(it) == Standing::symptom && it.finding &&
        it.finding->weight != Finding::Weight::caught)
      first_symptom = std::min(first_symptom, second_of(it));
  }
  // Kubernetes' times are in whole seconds, so a tie goes to a worker that said something, and
  // then to the Job and the pod that the controllers name.
  std::ranges::stable_sort(witnesses, {}, [&](const Witness& it) {
    Standing standing = standing_of(it);
    if (standing == Standing::silent)
      standing = second_of(it) > first_symptom ? Standing::symptom : Standing::cause;
    const bool is_exact = it.is_reported || it.finding;
    const Failure& failure = it.failure;
    return std::tuple(it.is_sidecar, standing, second_of(it), failure.reason == Reason::unknown,
                      is_exact ? onset_of(it) : Time::max(), failure.exit_code == exit_terminated,
                      !failure.pod.starts_with(attempt.job + "-"),
                      !attempt.job_message.contains(failure.pod));
  });
}

// When the kernel kills for want of memory, supervisors see only a signal or a lost peer.
void note_memory_kill(Witness& witness, const Evidence& evidence, const Attempt& attempt) {
  Failure& failure = witness.failure;
  const auto is_killed = [](const k8s::ContainerStatus& it) {
    return it.terminated && it.terminated->reason == "OOMKilled";
  };
  const k8s::Pod* pod = find_named(evidence.pods, failure.pod);
  if ((witness.kind == Kind::exit || witness.kind == Kind::lost) &&
      failure.exit_code.value_or(exit_killed) == exit_killed && failure.reason == Reason::unknown) {
    const bool is_logged = node_event(evidence, value_of(attempt.bindings, failure.pod),
                                      "OOMKilling", shifted(attempt.end, 1s)) != nullptr;
    const bool is_marked =
        pod != nullptr && std::ranges::any_of(pod->container_statuses, is_killed);
    if (is_marked || (is_logged && (pod == nullptr || witness.is_reported)))
      failure.reason = Reason::out_of_memory;
  }
  if (failure.reason != Reason::out_of_memory) return;
  failure.summary = worker_name(failure.pod, evidence) + " was killed for using too much memory";
  if (!failure.exit_code && pod != nullptr) failure.exit_code = exit_killed;
}

std::vector<Witness> those_that_failed(const Evidence& evidence, const Attempt& attempt,
                                       const k8s::ReportedAttempt* reported) {
  std::vector<Witness> witnesses;
  std::set<std::string> reporters;
  if (reported != nullptr) {
    add_reported(witnesses, evidence, attempt, *reported);
  } else {
    reporters = add_reports(witnesses, evidence, attempt);
  }
  const bool has_report = !witnesses.empty();
  for (const k8s::Pod* pod : attempt.pods) {
    if (!was_stopped(*pod) && !reporters.contains(pod->name)) add_exits(witnesses, evidence, *pod);
  }
  // A supervisor exits with another's code, so beside a report only Kubernetes' verdicts are news.
  std::erase_if(witnesses, [&](const Witness& it) {
    return has_report && !it.is_reported &&
           ((it.failure.reason == Reason::unknown && reported != nullptr) ||
            it.failure.time > shifted(attempt.end, 1s));
  });
  if (witnesses.empty()) add_exit_from_events(witnesses, evidence, attempt);
  if (witnesses.empty()) return witnesses;
  // Once one worker has failed, the others are told to stop.
  const Time first = std::ranges::min(witnesses | std::views::transform(&Witness::time));
  std::erase_if(witnesses,
                [&](const Witness& it) { return it.kind == Kind::disruption && it.time > first; });
  return witnesses;
}

}  // namespace

std::vector<PrintedLine> ending_of(const std::vector<PrintedLine>& log, Time until) {
  std::vector<PrintedLine> lines;
  for (const PrintedLine& line : log) {
    if (line.time > until) break;
    lines.push_back(line);
    if (line.text.starts_with("slipway: attempt ") && line.text.ends_with(" starts in place"))
      lines.clear();
  }
  return lines;
}

bool Witness::is_conclusive() const {
  const Standing standing = standing_of(*this);
  return standing == Standing::cause ||
         (standing == Standing::silent && failure.exit_code != exit_aborted);
}

std::vector<Witness> witnesses_of(const Evidence& evidence, const Attempt& attempt,
                                  const k8s::ReportedAttempt* reported) {
  std::vector<Witness> witnesses = those_that_failed(evidence, attempt, reported);
  if (witnesses.empty()) return witnesses;
  const Time first_end = std::ranges::min(witnesses | std::views::transform(&Witness::time)) + 2s;
  for (Witness& witness : witnesses) {
    if (!witness.is_reported) hear(witness, evidence, first_end);
    note_memory_kill(witness, evidence, attempt);
  }
  sort_by_blame(witnesses, attempt);
  // A sweep's trials have nothing to do with each other.
  if (witnesses.front().is_conclusive() || reported != nullptr || evidence.run.kind == "sweep")
    return witnesses;
  // A report has only a few lines, so the log of a worker that is in it may still say more.
  const std::vector<Witness> failed = witnesses;
  for (const auto& [pod, binding] : attempt.bindings) {
    const Witness* known = first_passing(
        failed, [&](const Witness& it) { return it.failure.pod == pod && !it.is_sidecar; });
    if (!evidence.logs.contains(pod) || (known != nullptr && !known->is_reported)) continue;
    Witness witness{
        .kind = Kind::bystander,
        .failure = {.time = failed.front().failure.time, .pod = pod, .node = binding.node},
        .time = first_end};
    if (known != nullptr) witness.failure.exit_code = known->failure.exit_code;
    hear(witness, evidence, first_end);
    if (failed.front().is_reported) witness.kind = Kind::bystander;
    note_memory_kill(witness, evidence, attempt);
    witnesses.push_back(std::move(witness));
  }
  sort_by_blame(witnesses, attempt);
  return witnesses;
}

}  // namespace slipway::why
