// `usage` and `audit`.
#include "app/usage/usage.hpp"

#include "base/console.hpp"
#include "cli/commands.hpp"
#include "cli/target.hpp"
#include "decide/queues/audit.hpp"

namespace slipway::cli {
namespace {

Flags period_flags() {
  return {{"since", "TIME", "The window's start: an age such as 7d, a date, or an RFC 3339 time",
           "30d"},
          {"until", "TIME", "The window's end, if not now"},
          {"month", "YYYY-MM", "That month in UTC, instead of --since and --until"},
          {"namespace", "NAME", "Only this namespace (default all that you may read)"}};
}

health::Window period_of(const Arguments& arguments) {
  for (const char* edge : {"since", "until"}) arguments.forbid_together("month", edge);
  if (arguments.has("month")) return health::parse_month(arguments.text("month"), now());
  return health::parse_period(arguments.text("since"),
                              arguments.text_if_given("until").value_or("0s"), now());
}

ExitCode run_usage(const Arguments& arguments) {
  app::UsageQuery query{period_of(arguments)};
  query.by = usage::grouping_of(arguments.has("by") ? arguments.items("by")
                                                    : std::vector{arguments.text("by")});
  app::Session session = cluster_session(arguments);
  query.name_space = arguments.text("namespace");
  const usage::Report report = app::report_usage(session, query);
  if (arguments.wants_json()) {
    console::print_json(to_json(report));
  } else if (arguments.text("output") == "csv") {
    console::print(to_csv(report));
    for (const std::string& caveat : caveats_of(report)) console::note(caveat);
  } else {
    console::print(to_text(report));
  }
  return ExitCode::success;
}

ExitCode run_audit(const Arguments& arguments) {
  for (const char* filter : {"queue", "user"}) arguments.forbid_empty(filter);
  const app::AuditQuery query{
      period_of(arguments), arguments.has("until") || arguments.has("month"),
      arguments.text("namespace"), arguments.text("queue"), arguments.text("user")};
  app::Session session = cluster_session(arguments);
  const std::vector<k8s::AuditRecord> trail = app::read_trail(session, query);
  return print_result(arguments, queues::trail_json(trail), queues::trail_table(trail));
}

}  // namespace

std::vector<Command> usage_commands() {
  const Flags grouping = {
      {"by", "LIST", "What a row is for: queue, user, project, device, run, day or month", "queue"},
      {"output", "FORMAT", "What stdout carries", "text", {"text", "json", "csv"}, "-o"}};
  const Flags filters = {{"queue", "NAME", "Only what concerns this queue"},
                         {"user", "NAME", "Only what this user did"}};
  return {{"usage", "Show chip-hours, cost and goodput, with the time that was idle or lost",
           grouping + period_flags() + context_flags(), run_usage},
          {"audit", "List approvals, rejections and changes to queues",
           filters + period_flags() + context_flags(), run_audit}};
}

}  // namespace slipway::cli
