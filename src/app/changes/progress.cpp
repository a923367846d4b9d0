#include "app/changes/progress.hpp"

#include <fmt/format.h>

#include <array>

#include "base/console.hpp"

namespace slipway::plan {

void Progress::started(const Step& step) {
  if (!console::is_live()) console::note(fmt::format("start   {} ({})", step.summary, step.reason));
}

void Progress::finished(const Step& step, Duration took, Ending ending) {
  ++done_;
  if (ending == Ending::succeeded) succeeded_.insert(step.id);
  since_last_line_ = {};
  const char* word =
      std::array{"done", "stale", "FAILED", "skipped"}.at(static_cast<std::size_t>(ending));
  console::note(fmt::format("{:8}{} ({})", word, step.summary, format_duration(took)));
}

void Progress::waiting(const std::vector<const Step*>& running) {
  if (running.empty()) return console::set_status_line("");
  const std::string line =
      fmt::format("[{}/{}] {} {}{}", done_, total_, format_duration(since_start_.elapsed()),
                  running[0]->summary,
                  running.size() > 1 ? fmt::format(", and {} more", running.size() - 1) : "");
  if (console::is_live()) return console::set_status_line(line);
  if (since_last_line_.elapsed() < 30s) return;
  since_last_line_ = {};
  console::note("waiting " + line);
}

}  // namespace slipway::plan
