#include <algorithm>

#include "cli/readiness_reports.hpp"
#include "cli/target.hpp"
#include "live/offer.hpp"
#include "live/readiness.hpp"
#include "readiness/reports.hpp"
#include "support/console.hpp"

namespace slipway::cli {
namespace {

ExitCode run_cluster_readiness(const Arguments& arguments) {
  live::Session session = cluster_session(arguments);
  const Json gke = live::reach_cluster(session);
  std::vector<Json> records = live::read_validations(session.kube());
  if (arguments.has("validation")) {
    const std::string id = arguments.text("validation");
    std::erase_if(records, [&](const Json& record) { return field(record, {"id"}) != id; });
    if (records.empty()) {
      throw Error("validation " + id + " was not found", "the cluster has no such record",
                  "see `slipway cluster readiness`");
    }
    report_validations(arguments, records, Json::object());
    return ExitCode::success;
  }
  const Json standings = live::read_standings(session.kube(), gke);
  if (arguments.wants_json()) {
    console::print_json({{"classes", standings}, {"validations", records}});
  } else {
    console::print(readiness::standings_text(standings) +
                   (records.empty() ? "" : "\n" + readiness::history_text(records)));
  }
  std::erase_if(records, [&](const Json& record) {
    return std::ranges::none_of(standings, [&](const Json& standing) {
      return field(standing, {"validation"}) == field(record, {"id"});
    });
  });
  write_reports(arguments, records);
  return ExitCode::success;
}

}  // namespace

Command cluster_readiness() {
  const Flags own = {{.name = "validation",
                      .value = "ID",
                      .help = "Show this one whole, instead of the list",
                      .positional = true}};
  return {"cluster readiness", "Show which capacity is validated, and each validation's record",
          own + context_flags() + report_flags(), run_cluster_readiness};
}

}  // namespace slipway::cli
