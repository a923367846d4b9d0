#include "cli/target.hpp"
#include "live/evidence.hpp"
#include "support/console.hpp"
#include "why/view.hpp"

namespace slipway::cli {
namespace {

live::Inquiry inquire(const Arguments& arguments, live::Depth depth) {
  const std::string name = workload_name(arguments);
  live::Session session = cluster_session(arguments);
  return live::inquire(session, session.name_space(), name, as_flags(arguments), depth);
}

ExitCode explain(const Arguments& arguments) {
  const auto [evidence, answer] = inquire(arguments, live::Depth::answer);
  console::print(arguments.wants_json() ? pretty_json(why::to_json(answer, evidence)) + "\n"
                                        : why::to_text(answer, evidence));
  return ExitCode::success;
}

ExitCode describe_workload(const Arguments& arguments) {
  const auto [evidence, answer] = inquire(arguments, live::Depth::description);
  console::print(arguments.wants_json() ? pretty_json(why::description(answer, evidence)) + "\n"
                                        : why::description_text(answer, evidence));
  return ExitCode::success;
}

}  // namespace

Command workload_why() {
  return {"workload why", "Say why a workload waits, failed or restarted, and what to do next",
          Flags{workload_flag("The workload", true)} + workload_flags(), explain};
}

Command workload_describe() {
  return {"workload describe", "Show a workload's workers and its timeline",
          Flags{workload_flag("The workload", true)} + workload_flags(), describe_workload};
}

}  // namespace slipway::cli
