#include "decide/history/programs.hpp"

#include "base/lists.hpp"
#include "decide/workload/job_set.hpp"
#include "expect.hpp"
#include "model/catalog/catalog.hpp"

namespace slipway::history {
namespace {

std::string part_named(const Program& program, const std::string& label) {
  const ProgramPart* part = find_by(program.parts, label, &ProgramPart::label);
  return part == nullptr ? "" : part->text;
}

TEST(Programs, TheCommandComesFirstAsItWasTypedAndTheWrapperLast) {
  const std::string typed = "echo $$ \"$HOME\" $(date)\n\teval \"$TASK\"";
  const workload::Spec spec{.name = "train",
                            .device = device_named("v5p-16"),
                            .image = "python:3.10",
                            .command = typed,
                            .variables = {{"TASK", "rm -r $HOME"}}};
  const std::vector<Program> programs = programs_in(workload::build_job_set(spec));
  ASSERT_EQ(programs.size(), 1);
  EXPECT_EQ(programs[0].parts.front().text, typed);
  EXPECT_TRUE(part_named(programs[0], "Variables").contains("TASK=rm -r $HOME"));
  EXPECT_TRUE(programs[0].parts.back().text.starts_with("bash -c\necho \"XPK Start: $(date)\""));
}

TEST(Programs, NothingThatAManifestWouldExecuteIsLeftOut) {
  const std::vector<Program> programs = programs_in(json(R"({"template": {
      "metadata": {"annotations": {"x": "code-1"}},
      "spec": {
        "initContainers": [{"name": "first", "image": "a", "args": ["code-2"]}],
        "containers": [
          {"name": "side", "image": "b", "command": ["sh", "-c", "code 3\u202e"]},
          {"name": "main", "image": "c", "command": ["sh", "-c", "code-4", "slipway", "true"],
           "env": [{"name": "X",
                    "valueFrom": {"fieldRef": {"fieldPath": "metadata.annotations['x']"}}},
                   {"name": "SLIPWAY_SETUP", "value": "code-5"}],
           "envFrom": [{"configMapRef": {"name": "code-6"}}],
           "lifecycle": {"postStart": {"exec": {"command": ["code-7"]}},
                         "preStop": {"httpGet": {"path": "code-8"}}},
           "livenessProbe": {"exec": {"command": ["code-9"]}}}]}}})"));
  EXPECT_EQ(list_of(programs, &Program::title),
            (std::vector<std::string>{"Container main (c)", "Container side (b)",
                                      "Init container first (a)"}));
  EXPECT_EQ(part_named(programs[0], "postStart hook"), "code-7");
  EXPECT_EQ(part_named(programs[1], "Command"), "sh -c\ncode 3\\u202e");
  EXPECT_EQ(part_named(programs[2], "Command"), "(the image's entry point)");
  for (const char number : std::string("12456789"))
    EXPECT_TRUE(to_text(programs).contains(std::string("code-") + number)) << number;
}

}  // namespace
}  // namespace slipway::history
