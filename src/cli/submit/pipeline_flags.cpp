#include "cli/submit/pipeline_flags.hpp"

#include <fmt/format.h>

#include "base/unique.hpp"
#include "decide/workload/runs/after.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::cli {

Flags pipeline_flags() {
  return {{"idempotency-key", "KEY", "If a run was submitted with this key, give that one instead"},
          {"after", "RUNS", "Start only once these runs have succeeded. May be repeated"}};
}

app::Pipelining pipelining_of(const Arguments& arguments) {
  // Either is usually an unset shell variable.
  arguments.forbid_empty("idempotency-key");
  for (const std::string& value : arguments.all("after")) {
    if (value.empty()) throw bad_flag("after", value, "it is empty", "give a run's name or id");
  }
  app::Pipelining pipelining{.key = arguments.text("idempotency-key"),
                             .has_generated_name = arguments.declares_and_has("generate-name")};
  for (const std::string& word : arguments.items("after")) {
    k8s::check_label_name("run", word);
    pipelining.after.push_back(word);
  }
  keep_first_of_each(pipelining.after);
  if (pipelining.after.size() > workload::most_earlier_runs) {
    throw usage_error("cannot use so many runs in --after",
                      fmt::format("it takes {} at most", workload::most_earlier_runs),
                      "put a small run after each hundred, and name those");
  }
  return pipelining;
}

}  // namespace slipway::cli
