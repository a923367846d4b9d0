// What slipway keeps in the cluster and reads back. A member can write the annotations of a run.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "decide/health/alerts.hpp"
#include "decide/history/entry.hpp"
#include "decide/history/reruns.hpp"
#include "decide/ledger/bounds.hpp"
#include "decide/ledger/ledger.hpp"
#include "decide/queues/documents.hpp"
#include "decide/queues/secrets.hpp"
#include "decide/readiness/schedule.hpp"
#include "decide/recovery/destinations.hpp"
#include "decide/recovery/strikes.hpp"
#include "decide/usage/view.hpp"
#include "decide/workload/runs/after.hpp"
#include "decide/workload/sweeps/progress.hpp"
#include "model/k8s/cordon.hpp"
#include "model/k8s/withheld.hpp"
#include "parsers.hpp"

namespace slipway::fuzz {
namespace {

k8s::ConfigMap map_holding(const std::string& key, const std::string& text) {
  k8s::ConfigMap map;
  map.data[key] = text;
  return map;
}

// A run that has one pod, whose JobSet has the text in each of the annotations.
ledger::Sighting sighting_noting(const std::vector<std::string>& annotations,
                                 const std::string& text) {
  static const auto job_set = decode<k8s::JobSet>(try_parse_json(R"({
    "metadata": {"name": "w", "uid": "i", "creationTimestamp": "2026-01-01T00:00:00Z",
                 "annotations": {"slipway/supervisor": "m"}},
    "spec": {"failurePolicy": {"maxRestarts": 3},
             "replicatedJobs": [{"name": "j", "replicas": 1,
                                 "template": {"spec": {"parallelism": 1}}}]}})"));
  static const auto pod = decode<k8s::Pod>(try_parse_json(R"({
    "metadata": {"name": "p", "creationTimestamp": "2026-01-01T00:00:00Z",
                 "labels": {"jobset.sigs.k8s.io/job-global-index": "0",
                            "jobset.sigs.k8s.io/restart-attempt": "0",
                            "batch.kubernetes.io/job-completion-index": "0"}},
    "spec": {"nodeName": "n"}, "status": {"phase": "Running"}})"));
  ledger::Sighting seen;
  seen.id = job_set.uid;
  k8s::JobSet& noted = seen.job_set.emplace(job_set);
  for (const std::string& key : annotations) noted.annotations[key] = text;
  seen.pods = {pod};
  seen.now = seen.changed = parse_time("2026-01-02T00:00:00Z").value_or(Time{});
  return seen;
}

void show_and_enter(const ledger::Sighting& seen) {
  if (seen.job_set) compact_json(to_json(workload::run_of(*seen.job_set)));
  if (const auto entered = ledger::brought_up_to_date(seen))
    require(compact_json(to_json(*entered)).size() <= 2 * ledger::most_bytes);
}

void runs_notes(const std::string& text) {
  if (!is_utf8(text)) return;
  show_and_enter(sighting_noting({k8s::annotation::supervision, k8s::annotation::ended}, text));
  workload::earlier_runs({{workload::after_annotation, text}});
}

void leaders_report(const std::string& text) {
  const auto report = k8s::report_in(try_parse_json(text));
  if (!report) return;
  ledger::Sighting seen = sighting_noting({}, "");
  seen.reports.emplace("p", *report);
  show_and_enter(seen);
}

// Its rules, its progress and its params, each on a line.
void sweeps_notes(const std::string& text) {
  if (!is_utf8(text)) return;
  auto lines = split(text, '\n');
  lines.resize(3);
  const StringMap notes = {{k8s::annotation::sweep, lines[0]},
                           {k8s::annotation::sweep_progress, lines[1]},
                           {k8s::annotation::params, lines[2]}};
  const k8s::SweepRules rules = workload::rules_of_sweep(notes);
  const k8s::SweepProgress trials = workload::progress_of_sweep(notes, "i");
  require(!workload::has_room_for_trial(rules, trials) || std::ssize(trials.trials) < rules.trials);
  workload::state_of_sweep(notes, trials, true);
  workload::trial_in_words(0, workload::params_of_trial(notes, 0));
}

void stored_ledger(const std::string& text) {
  auto read = decode<k8s::Ledger>(try_parse_json(text));
  const Json written = to_json(read);
  require(to_json(decode<k8s::Ledger>(written)) == written);
  history::entry_of(nullptr, std::nullopt, &read);
  ledger::abridge(read);
}

void timesheet(const std::string& text) {
  const auto sheet = decode<k8s::Timesheet>(try_parse_json(text));
  usage::Report report;
  report.window = {0, INT32_MAX};
  report.by = usage::grouping_of({"month", "user", "run"});
  usage::Tally tally(report.window, report.by, report.window, {});
  for (const k8s::UseLine& line : sheet.lines) tally.add("team", line);
  usage::totalled(sheet);
  usage::fill_in(report, tally, usage::Supply(report.window), {}, "");
  require(std::ranges::count(to_csv(report), '\n') == std::ssize(report.rows) + 1);
}

void records_rerun(const std::string& text) {
  k8s::Object record;
  record.annotations["slipway/rerun-1"] = text;
  for (const history::Rerun& rerun : history::reruns_in(record)) history::status_of(rerun);
}

void nodes_notes(const std::string& text) {
  k8s::Node node;
  node.annotations[k8s::cordon_annotation] = text;
  k8s::cordon_of(node);
  recovery::struck_hosts({{recovery::machine_of(node), text}}, {node}, Time{});
}

void queues_documents(const std::string& text) {
  const k8s::ConfigMap map = map_holding("a", text);
  queues::secrets_in_index(map);
  recovery::destinations_in(map);
  queues::buckets_in(map);
}

void withheld_quota(const std::string& text) {
  if (!is_utf8(text)) return;
  Json queue = try_parse_json(R"({"spec": {"resourceGroups": [{"flavors": [
    {"name": "f", "resources": [{"name": "google.com/tpu", "nominalQuota": "8"}]}]}]}})");
  queue["metadata"]["annotations"][k8s::withheld_annotation] = text;
  require(k8s::withheld_from(k8s::with_withheld(queue, {})).empty());
}

}  // namespace

Parsers stored_parsers() {
  return {{"after", runs_notes},
          {"documents", queues_documents},
          {"findings", [](const auto& text) { health::journal_in(map_holding("journal", text)); }},
          {"leaders-report", leaders_report},
          {"ledger", stored_ledger},
          {"node-notes", nodes_notes},
          {"rerun", records_rerun},
          {"round", [](const auto& text) { readiness::round_in(text); }},
          {"supervision", runs_notes},
          {"sweep", sweeps_notes},
          {"timesheet", timesheet},
          {"withheld", withheld_quota}};
}

}  // namespace slipway::fuzz
