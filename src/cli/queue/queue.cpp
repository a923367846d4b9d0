// `queue create`, `update`, `list`, `describe` and `delete`.
#include <fmt/format.h>

#include "app/queues/queue_admin.hpp"
#include "cli/changes.hpp"
#include "cli/queue/queue_flags.hpp"
#include "cli/target.hpp"

namespace slipway::cli {
namespace {

std::string queue_name(const Arguments& arguments) {
  std::string name = arguments.required("name");
  k8s::check_name("queue", name, 40);
  return name;
}

ExitCode change_queue(const Arguments& arguments, bool may_be_new) {
  const std::string name = queue_name(arguments);
  const queues::QueueOptions asked = queue_options(arguments);
  app::Session session = cluster_session(arguments);
  const auto [change, queue] =
      app::set_queue(session, asked, may_be_new, change_options(arguments));
  Json result = to_json(queue);
  result["notify"] = queue.notify;
  return report_change(arguments, change,
                       fmt::format("Queue \"{}\" is {}.", name, to_string(queue.state)), result);
}

ExitCode run_queue_delete(const Arguments& arguments) {
  const std::string name = queue_name(arguments);
  if (name == k8s::local_queue_name) {
    throw usage_error("cannot delete queue \"" + name + "\"",
                      "the other queues' quota comes from it",
                      "close it with `slipway queue update " + name + " --state held`");
  }
  app::Session session = cluster_session(arguments);
  return report_deletion(arguments, app::delete_queue(session, name, change_options(arguments)));
}

ExitCode run_queue_list(const Arguments& arguments) {
  app::Session session = cluster_session(arguments);
  const std::vector<queues::Summary> summaries = app::list_queues(session);
  const Json list = list_of(summaries, [](const auto& it) { return to_json(it); });
  return print_result(arguments, list, queues::to_table(summaries));
}

ExitCode describe_queue(const Arguments& arguments) {
  const std::string name = queue_name(arguments);
  app::Session session = cluster_session(arguments);
  const queues::Summary summary = app::list_queues(session, name).front();
  return print_result(arguments, to_json(summary), details_text(summary));
}

}  // namespace

std::vector<Command> queue_commands() {
  const Flag state =
      with_choices({"state", "STATE", "held starts no run; drained also stops those that run"},
                   {"open", "held", "drained"});
  const Flags changing = queue_flags() + Flags{state} + context_flags() + change_flags();
  const Flags named = Flags{name_flag("queue")} + context_flags();
  return {
      {"queue create", "Give a team a share of the cluster, with its namespace and account",
       changing, [](const Arguments& arguments) { return change_queue(arguments, true); }},
      {"queue update", "Change a queue's settings, or hold, drain or open it", changing,
       [](const Arguments& arguments) { return change_queue(arguments, false); }},
      {"queue list", "List the queues", context_flags(), run_queue_list},
      {"queue describe", "Show a queue's settings and how much of its quota is used", named,
       describe_queue},
      {"queue delete", "Give a queue's quota back, take its access away, and keep its namespace",
       named + change_flags(), run_queue_delete}};
}

}  // namespace slipway::cli
