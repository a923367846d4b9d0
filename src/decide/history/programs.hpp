#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"

// All that a run's pods would execute, for whoever is to approve it.
namespace slipway::history {

struct ProgramPart {
  // "Command", "postStart hook" and so on.
  std::string label;
  // Harmless to a terminal.
  std::string text;
};

// One container, or the trials of a sweep.
struct Program {
  std::string title;
  std::vector<ProgramPart> parts;
};

// The user's command comes first, as it was typed. A submitter can write any manifest, so the
// script that starts a command is never taken for slipway's own and left out.
std::vector<Program> programs_in(const Json& manifest);

Json to_json(const std::vector<Program>& programs);
std::string to_text(const std::vector<Program>& programs);

}  // namespace slipway::history
