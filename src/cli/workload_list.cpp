#include <nlohmann/json.hpp>

#include "cli/filters.hpp"
#include "cli/target.hpp"
#include "cli/waiting.hpp"
#include "live/runs.hpp"
#include "support/console.hpp"

namespace slipway::cli {
namespace {

void print(const std::vector<workload::Run>& runs, const Arguments& arguments) {
  if (!arguments.wants_json()) {
    console::print(to_table(runs));
    return;
  }
  Json list = Json::array();
  for (const auto& run : runs) list.push_back(to_json(run));
  console::print_json(list);
}

ExitCode run(const Arguments& arguments) {
  live::Session session(cluster_target(arguments), arguments.has("verbose"));
  if (arguments.has("wait-for-job-completion")) {
    const Waited waited = wait_for(session, arguments.text("wait-for-job-completion"), arguments);
    print(filtered({waited.run}, arguments), arguments);
    return waited.exit_code;
  }
  if (arguments.has("timeout")) {
    throw usage_error("cannot use --timeout alone", "a plain list does not wait",
                      "add --wait-for-job-completion NAME");
  }
  print(filtered(live::list_runs(session.kube(), session.name_space()), arguments), arguments);
  return ExitCode::success;
}

}  // namespace

Command workload_list() {
  return {
      "workload list", "List workloads with their status",
      filter_flags() +
          Flags{workload_flag("Only the workload of this name", false),
                {"wait-for-job-completion", "NAME", "Wait for it first, as `workload wait` does"},
                timeout_flag()} +
          workload_flags(),
      run};
}

}  // namespace slipway::cli
