#include "app/runs/workloads.hpp"
#include "app/storage/storage.hpp"
#include "base/console.hpp"
#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "cli/changes.hpp"
#include "cli/commands.hpp"
#include "cli/submit/job_flags.hpp"
#include "cli/target.hpp"
#include "cli/workload/flags.hpp"

// `job list`, `job logs` and `job cancel`.
namespace slipway::cli {
namespace {

std::string gcluster_status(workload::Status status) {
  using enum workload::Status;
  const bool is_pending = status == queued || status == provisioning || status == starting;
  return is_pending ? "Pending" : to_string(status);
}

ExitCode list_jobs(const Arguments& arguments) {
  const app::FilterOptions options{{.part_of_name = arguments.text("name-contains")}};
  app::Session session = cluster_session(located(arguments));
  console::Table rows = {{"NAME", "STATUS", "CREATION_TIME", "COMPLETION_TIME"}};
  Json documents = Json::array();
  for (const workload::Run& run : app::list_workloads(session, options)) {
    const std::string status = gcluster_status(run.state.status);
    if (arguments.has("status") && status != arguments.text("status")) continue;
    rows.push_back(
        {run.name, status, run.created, is_finished(run.state.status) ? run.state.since : ""});
    documents.push_back(to_json(run));
    // gcluster's columns have no room for a reason.
    if (run.state.reason == "Stalled" && !arguments.wants_json()) console::note(to_sentence(run));
  }
  return print_result(arguments, documents, console::format_table(rows));
}

ExitCode cancel_job(const Arguments& arguments) {
  app::FilterOptions options = filter_options(arguments);
  options.filter.name = workload_name(arguments);
  app::Session session = cluster_session(located(arguments));
  const app::ChangeOptions how = change_options(arguments);
  app::ChangeResult change;
  bool has_claims = false;
  run_together({[&] { change = app::delete_workloads(session, how, options); },
                [&] { has_claims = !how.is_offline && app::has_profile_claims(session); }});
  if (has_claims)
    append_all(change.steps, app::clean_up_profiles(session, how, *options.filter.name).steps);
  return report_deletion(arguments, change);
}

ExitCode print_job_logs(const Arguments& arguments) {
  for (const char* other : {"all", "slice", "worker", "container"})
    arguments.forbid_together("main-only", other);
  return workload_logs().run(located(arguments));
}

}  // namespace

Command job_list() {
  const Flags own = {with_choices({"status", "STATUS", "Only jobs in this state"},
                                  {"Pending", "Running", "Succeeded", "Failed", "Suspended"}),
                     {"name-contains", "TEXT", "Only jobs with this text in their name"}};
  return {"job list", "List workloads in gcluster's columns", as_gcluster(own + workload_flags()),
          list_jobs};
}

Command job_logs() {
  Flags flags = workload_logs().flags;
  find_by(flags, "all", &Flag::name)->alias = "--no-main-only";
  flags.push_back({"main-only", "", "Only the first worker, as without it; =false means --all"});
  return {"job logs", "`workload logs`, with gcluster's flags", as_gcluster(flags), print_job_logs};
}

Command job_cancel() {
  Flags flags = workload_delete().flags;
  std::erase_if(flags, [](const Flag& flag) { return flag.name.starts_with("filter-by-"); });
  return {"job cancel", "Delete one workload, with gcluster's flags", as_gcluster(flags),
          cancel_job};
}

}  // namespace slipway::cli
