#include "cli/results.hpp"

#include "plan/view.hpp"
#include "support/console.hpp"

namespace slipway::cli {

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

}  // namespace slipway::cli
