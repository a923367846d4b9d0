#include "cli/changes.hpp"

#include <algorithm>

#include "plan/progress.hpp"
#include "plan/view.hpp"
#include "support/console.hpp"

namespace slipway::cli {

Flags change_flags() {
  return {{"dry-run", "", "Show the plan, and change nothing"},
          {"offline", "", "With --dry-run: read nothing either, and need no credentials"},
          {.name = "force", .help = "Agree to the plan without a question", .alias = "--quiet"}};
}

bool is_offline(const Arguments& arguments) {
  if (arguments.has("offline") && !arguments.has("dry-run")) {
    throw usage_error("cannot use --offline alone", "nothing can be changed offline",
                      "add --dry-run");
  }
  return arguments.has("offline");
}

std::string chosen_namespace(const Arguments& arguments, live::Session& session) {
  const bool needs_kubeconfig = arguments.has("context") && session.target().name_space.empty();
  return needs_kubeconfig && is_offline(arguments) ? plan::unknown : session.name_space();
}

void print_plan(const Arguments& arguments, const plan::Plan& plan, Json more) {
  more["steps"] = to_json(plan);
  console::print(arguments.wants_json() ? pretty_json(more) + "\n" : to_text(plan));
}

bool has_consent(const Arguments& arguments, const plan::Plan& plan) {
  if (std::ranges::none_of(plan, &plan::Step::needs_consent)) return true;
  console::note("The plan:\n" + to_text(plan));
  return arguments.has("force") || console::confirm("Go ahead?");
}

Outcome carry_out(const Arguments& arguments, live::Session& session, const plan::Plan& plan,
                  live::Materials& materials, const Json& more) {
  if (arguments.has("dry-run")) {
    print_plan(arguments, plan, more);
    return Outcome::previewed;
  }
  if (!has_consent(arguments, plan)) return Outcome::declined;
  console::on_interrupt(
      "Interrupted. What had begun goes on in the cloud and the cluster; run the same command "
      "again to pick it up.");
  plan::Progress progress(plan.size());
  execute(
      plan, [&](const plan::Step& step) { perform(session, step.action, materials); }, progress);
  return Outcome::applied;
}

bool carry_out_change(const Arguments& arguments, live::Session& session, const plan::Plan& plan,
                      const std::string& done, Json result) {
  live::Materials materials;
  const Outcome outcome = carry_out(arguments, session, plan, materials);
  if (outcome == Outcome::previewed) return false;
  if (outcome == Outcome::declined) throw declined_error();
  result["steps"] = to_json(plan);
  const std::string sentence = plan.empty() ? done + " Nothing had to change." : done;
  console::print((arguments.wants_json() ? pretty_json(result) : sentence) + "\n");
  return true;
}

ExitCode carry_out_deletion(const Arguments& arguments, live::Session& session,
                            const plan::Plan& plan) {
  live::Materials materials;
  const Outcome outcome = carry_out(arguments, session, plan, materials);
  if (outcome == Outcome::previewed) return ExitCode::success;
  const plan::Plan done = outcome == Outcome::applied ? plan : plan::Plan{};
  if (done.empty()) console::note("Nothing was deleted.");
  if (arguments.wants_json()) console::print_json({{"steps", to_json(done)}});
  return ExitCode::success;
}

Error declined_error() {
  return {"nothing was changed", "you did not agree to the plan", "answer y, or pass --force"};
}

}  // namespace slipway::cli
