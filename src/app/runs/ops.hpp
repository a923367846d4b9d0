#pragma once

#include "app/changes/change.hpp"
#include "app/logs/logs.hpp"
#include "app/runs/named_history.hpp"
#include "app/submit/submit.hpp"
#include "decide/history/view.hpp"

// The use cases for the history of runs, which the `ops` commands and the dashboard share.
namespace slipway::app {

// Which run is meant. With neither `word` nor `exactly`, it is the user's latest.
struct RunChoice {
  // Its name, or the start of its uuid or id.
  std::optional<std::string> word;
  // Polyaxon's project, as [OWNER/]NAME.
  std::optional<std::string> project;
  // A run that is in the cluster, of which only the name, namespace and id count. A later run of
  // the same name never stands in for it.
  std::optional<workload::Run> exactly;
};

// Newest first. Reading also writes to each record how its run has ended.
std::vector<history::Entry> list_history(Session& session,
                                         const std::optional<std::string>& project,
                                         const history::Query& query, std::size_t limit);

// The present state of the run that has this name, namespace and id. Throws `run_is_gone`.
workload::Run require_same_run(Session& session, const workload::Run& wanted);
Error run_is_gone();

// Throws if there is no such run. It changes nothing.
history::Entry read_entry(Session& session, const RunChoice& choice, workload::Purpose purpose,
                          const Glimpse& glimpse = {});
// The same, but unless `is_dry_run`, it also brings the run's record up to date.
history::Entry find_in_history(Session& session, const RunChoice& choice, bool is_dry_run = false);
// The same, but while the run is in the cluster, its manifest is the live one.
history::Entry resolve_run(Session& session, const RunChoice& choice);

// As `stream_logs`. With `follows_if_unfinished`, a run that has not ended is followed.
void stream_run_logs(Session& session, const RunChoice& choice, LogRequest request,
                     bool follows_if_unfinished, const LineSink& sink);

struct RunChange {
  ChangeResult change;
  // As the change leaves it.
  history::Entry entry;
};

// These record all that their session reads, so no other thread may use it meanwhile.
RunChange approve_run(Session& session, const ChangeOptions& options, const RunChoice& choice);
RunChange stop_run(Session& session, const ChangeOptions& options, const RunChoice& choice);
RunChange prioritize_run(Session& session, const ChangeOptions& options, const RunChoice& choice,
                         const std::string& level);
ChangeResult delete_run(Session& session, const ChangeOptions& options, const RunChoice& choice);
// What `supervising` leaves at its default stays as the earlier run had it.
Submitted restart_run(Session& session, const ChangeOptions& options, const RunChoice& choice,
                      const workload::Supervising& supervising);

}  // namespace slipway::app
