// What the supervisor reads: its peers' messages, its command's output, and what tools say.
#include <algorithm>
#include <stdexcept>

#include "base/text.hpp"
#include "io/oci/shipped.hpp"
#include "parsers.hpp"
#include "supervisor/network/wire.hpp"
#include "supervisor/options.hpp"
#include "supervisor/process/tail.hpp"
#include "supervisor/progress/chips.hpp"
#include "supervisor/progress/dumps.hpp"
#include "supervisor/progress/grouping.hpp"
#include "supervisor/progress/pace.hpp"
#include "supervisor/progress/processes.hpp"
#include "supervisor/rerun/bundle.hpp"

namespace slipway::fuzz {
namespace {

namespace progress = supervisor::progress;

void require_one_line(const auto& message) {
  if (!message) return;
  const std::string line = supervisor::line_of(*message);
  require(line.find('\n') == line.size() - 1);
}

void peers_message(const std::string& text) {
  require_one_line(supervisor::greeting_in(text));
  require_one_line(supervisor::upward_in(text));
  require_one_line(supervisor::downward_in(text));
}

// As compressed bytes, and as what they would hold.
void rerun_bundle(const std::string& text) {
  supervisor::bundle_in(text);
  if (const auto bundle = supervisor::bundle_in(oci::deflated(text)))
    require(supervisor::bundle_in(oci::deflated(plain_form(*bundle))) == bundle);
}

// Each NUL starts another worker's dump.
void stack_dumps(const std::string& text) {
  std::vector<progress::WorkerStacks> workers;
  for (const std::string& dump : split(text, '\0')) {
    workers.push_back({std::to_string(workers.size()),
                       progress::text_of_threads(progress::threads_in_py_spy(dump)) +
                           progress::text_of_threads(progress::threads_in_faulthandler(dump))});
  }
  require(progress::odd_one_out(progress::group_stacks(workers)).value_or(0) <= workers.size());
  require(progress::grouped_text(workers, 500).size() <= 500);
}

// Each NUL changes from one stream to the other, a second later.
void commands_output(const std::string& text) {
  supervisor::Tail tail;
  progress::Pace pace;
  supervisor::Time time{};
  bool is_stderr = false;
  for (const std::string& piece : split(text, '\0')) {
    tail.add(piece, is_stderr, time);
    pace.add(piece, is_stderr, time);
    pace.digest();
    is_stderr = !is_stderr;
    time += std::chrono::seconds(1);
  }
  pace.interval(std::chrono::seconds(1));
  require(!joined(tail.read(true, time).lines, "").contains('\n'));
}

// One word to a line.
void supervisors_line(const std::string& text) try {
  const supervisor::Options options = supervisor::parse_options(split(text, '\n'));
  require(options.rules.shape.has(options.self));
} catch (const std::invalid_argument&) {
  return;
}

}  // namespace

Parsers supervisor_parsers() {
  return {{"bundle", rerun_bundle},
          {"gpu-state", [](const auto& text) { progress::gpu_state_in(text); }},
          {"greeting", peers_message},
          {"order", peers_message},
          {"output", commands_output},
          {"process", [](const auto& text) { progress::parse_stat(text); }},
          {"pulse", peers_message},
          {"stacks", stack_dumps},
          {"status", peers_message},
          {"supervisor-line", supervisors_line},
          {"tpu-state", [](const auto& text) { progress::tpu_state_in(text); }}};
}

}  // namespace slipway::fuzz
