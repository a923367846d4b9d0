#include "cli/changes.hpp"
#include "cli/filters.hpp"
#include "cli/target.hpp"
#include "live/history.hpp"
#include "live/runs.hpp"
#include "workload/plans.hpp"

namespace slipway::cli {
namespace {

std::vector<workload::Run> chosen_runs(live::Session& session, const Arguments& arguments) {
  const bool named = arguments.has("workload");
  if (is_offline(arguments)) {
    return {{.name = named ? workload_name(arguments) : plan::unknown,
             .name_space = chosen_namespace(arguments, session)}};
  }
  const Filter filter(arguments, session);
  if (!named) return filter(live::list_runs(session.kube(), session.name_space()));
  const std::string name = workload_name(arguments);
  return filter({live::require_run(session.kube(), session.name_space(), name)});
}

bool has_gone(live::Session& session, const history::Entry& entry) {
  const auto run = live::find_run(session.kube(), entry.text("namespace"), entry.text("name"));
  return !run || run->id != entry.id();
}

ExitCode run_workload_delete(const Arguments& arguments) {
  live::Session session = cluster_session(arguments);
  const auto runs = chosen_runs(session, arguments);
  std::vector<history::Entry> entries;
  if (!arguments.has("dry-run")) entries = live::read_entries(session.kube(), runs);
  const plan::Plan steps = plan_delete(runs, arguments.has("workload"));
  const ExitCode code = carry_out_deletion(arguments, session, steps);
  // The user may have declined.
  if (!entries.empty() && (arguments.has("workload") || has_gone(session, entries.front()))) {
    live::write_outcomes(session.kube(), entries, "Deleted");
  }
  return code;
}

}  // namespace

Command workload_delete() {
  return {"workload delete", "Delete a workload, or after a question all that the filters match",
          Flags{workload_flag("The workload", true)} + filter_flags() + workload_flags() +
              change_flags(),
          run_workload_delete};
}

}  // namespace slipway::cli
