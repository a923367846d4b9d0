#include "model/k8s/supervision.hpp"

#include <algorithm>
#include <tuple>

#include "base/text.hpp"
#include "model/k8s/conventions.hpp"
#include "model/k8s/rerun.hpp"

namespace slipway::k8s {
namespace {

template <class Note>
Note own_note(const Object& job_set, const std::string& key) {
  const std::string& text = job_set.annotation(key);
  Note note = text.empty() ? Note() : decode<Note>(try_parse_json(text));
  if (!note.id.empty() && note.id != job_set.uid) note = Note();
  note.id = job_set.uid;
  return note;
}

}  // namespace

bool has_command_ended(const SupervisorReport& report) {
  if (report.end == "succeeded" || report.end == "exhausted") return true;
  if (report.end != "failed" || report.attempts.empty()) return false;
  const auto& failure = report.attempts.back().failure;
  return failure && (failure->kind == "exit" || failure->kind == "exception");
}

void Supervision::forget_what_was_rerun(const StringMap& annotations) {
  if (kept && kept->revision < parse_integer(value_of(annotations, annotation::rerun)))
    kept.reset();
}

void Supervision::take_in(const SupervisorReport& report) {
  // A worker that never reached its leader cannot name the pods, and has not restarted either.
  if (!report.pods.empty() && report.pods != pods) {
    pods = report.pods;
    restarts_in_pods = 0;
  }
  const std::int64_t added = std::max<std::int64_t>(0, report.restarts - restarts_in_pods);
  restarts_in_place += added;
  restarts_in_pods += added;
  stall = report.end.empty() ? report.stall : std::nullopt;
  kept = report.end.empty() ? report.kept : std::nullopt;
  is_ending = has_command_ended(report);
  is_exhausted = is_exhausted || report.end == "exhausted";
}

Json to_json(const Supervision& supervision) {
  Json json = {{"id", supervision.id},
               {"restarts_in_place", supervision.restarts_in_place},
               {"pods", supervision.pods},
               {"restarts_in_pods", supervision.restarts_in_pods},
               {"is_exhausted", supervision.is_exhausted},
               {"is_final", supervision.is_final}};
  if (supervision.is_ending) json["is_ending"] = true;
  if (const auto& kept = supervision.kept) {
    json["kept"] = {
        {"since", kept->since}, {"seconds", kept->seconds}, {"exit_code", kept->exit_code}};
    if (kept->revision > 0) json["kept"]["revision"] = kept->revision;
  }
  if (const auto& stall = supervision.stall) {
    json["stall"] = {{"since", stall->since}, {"summary", stall->summary}};
    if (const auto& worker = stall->worker) {
      json["stall"]["worker"] = {
          {"job", worker->job}, {"index", worker->index}, {"container", worker->container}};
    }
  }
  return json;
}

Json to_json(const Ending& ending) {
  return {{"reason", ending.reason},
          {"message", ending.message},
          {"time", ending.time},
          {"id", ending.id}};
}

bool is_supervised(const Object& job_set) {
  return job_set.annotations.contains(annotation::supervisor);
}

Supervision supervision_of(const Object& job_set) {
  auto noted = own_note<Supervision>(job_set, annotation::supervision);
  noted.forget_what_was_rerun(job_set.annotations);
  return noted;
}

std::optional<Ending> ending_of(const Object& job_set) {
  auto ending = own_note<Ending>(job_set, annotation::ended);
  // Members can write annotations too, and the reason goes into the ledger and into notices.
  const bool is_known = ending.reason == "EarlierRunFailed" || ending.reason == "TooManyRestarts" ||
                        ending.reason == "Idle";
  return is_known ? std::optional(std::move(ending)) : std::nullopt;
}

std::optional<SupervisorReport> report_in(const Json& json) {
  if (integer_field(json, {"format"}) != 1) return std::nullopt;
  return decode<SupervisorReport>(json);
}

std::optional<SupervisorReport> report_in(const Termination& termination) {
  if (!termination.message.starts_with('{')) return std::nullopt;
  return report_in(try_parse_json(termination.message));
}

std::optional<SupervisorReport> report_left_by(const Pod& pod) {
  for (const Container& container : pod.spec.containers) {
    const ContainerStatus* status = find_named(pod.container_statuses, container.name);
    if (status == nullptr || !status->terminated) continue;
    if (auto report = report_in(*status->terminated)) return report;
  }
  return std::nullopt;
}

std::optional<SupervisorReport> report_left_by(const std::vector<Pod>& pods) {
  std::optional<SupervisorReport> best;
  std::tuple<std::int64_t, bool, std::int64_t, bool> best_rank;
  for (const Pod& pod : pods) {
    auto report = report_left_by(pod);
    if (!report) continue;
    const std::tuple rank(attempt_of(pod), is_leader(pod), last_attempt_in(*report),
                          report->end == "exhausted");
    if (best && rank <= best_rank) continue;
    best = std::move(report);
    best_rank = rank;
  }
  return best;
}

bool is_leader(const Object& pod) {
  return pod.label(label::global_job) == "0" && pod.label(label::worker) == "0";
}

}  // namespace slipway::k8s
