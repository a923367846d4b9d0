#include "cli/workload/logs.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/console.hpp"
#include "base/files.hpp"
#include "base/masking.hpp"
#include "base/text.hpp"
#include "cli/target.hpp"
#include "cli/workload/flags.hpp"
#include "cli/workload/wait.hpp"

namespace slipway::cli {
namespace {

using logs::MergedLine;
using Kind = logs::LogLine::Kind;

std::string prefix_of(const MergedLine& merged, bool labelled) {
  return labelled ? "[" + label_of(merged.workers) + "] " : "";
}

// Prints a note or a gap on stderr. Returns false, and prints nothing, for any other line.
bool print_remark(const MergedLine& merged, bool labelled) {
  const logs::LogLine& line = merged.line;
  if (line.kind == Kind::note) console::note(prefix_of(merged, labelled) + line.text);
  if (line.kind != Kind::gap) return line.kind == Kind::note;
  console::warn(prefix_of(merged, labelled) + "the log may be cut short here: " + line.text);
  return true;
}

// Prints an array as console::print_json would, in pieces. A short one is held until its end, so
// that a failure can still have stdout for its own document.
class ArrayPrinter {
 public:
  bool has_begun() const { return has_begun_; }

  bool add(const Json& entry) {
    constexpr std::size_t most_held = std::size_t{1} << 20;
    held_ += held_.empty() && !has_begun_ ? "[\n  " : ",\n  ";
    held_ += replace_all(pretty_json(entry), "\n", "\n  ");
    if (held_.size() < most_held) return true;
    has_begun_ = true;
    return console::print_raw(std::exchange(held_, {}));
  }

  void end() { console::print_raw(held_.empty() && !has_begun_ ? "[]\n" : held_ + "\n]\n"); }

 private:
  std::string held_;
  bool has_begun_ = false;
};

// Stdout must stay one document, so a failure after the array has begun is its last entry.
ExitCode end_with_failure(ArrayPrinter& array, const MergedLine& last, const Error& error) {
  console::report(error);
  const std::string why = with_secrets_masked(error.sentence());
  array.add(
      to_json(MergedLine{{last.line.time, why, Kind::gap, false, last.line.pod}, last.workers}));
  array.end();
  return error.exit_code();
}

Duration follow_timeout_of(const Arguments& arguments) {
  if (!arguments.has("timeout")) return app::without_end;
  return std::min<Duration>(std::chrono::seconds(arguments.seconds("timeout")), app::without_end);
}

ExitCode run_workload_logs(const Arguments& arguments) {
  const std::string name = workload_name(arguments);
  const app::LogRequest request = log_request_of(arguments);
  app::Session session = cluster_session(arguments);
  const workload::Run run{.name = name};
  return print_logs(
      arguments, [&](const app::LineSink& sink) { app::stream_logs(session, run, request, sink); });
}

}  // namespace

app::LineSink text_printer(LineStyle style) {
  const bool stdout_is_terminal = console::stdout_is_terminal();
  const bool stderr_is_terminal = ::isatty(STDERR_FILENO) == 1;
  return [=](const std::vector<MergedLine>& batch) {
    std::string output;
    for (const MergedLine& merged : batch) {
      const logs::LogLine& line = merged.line;
      const bool to_stderr = style.to_stderr || line.kind != Kind::output;
      if (to_stderr && !console::print_raw(std::exchange(output, {}))) return false;
      if (print_remark(merged, style.labelled)) continue;
      const bool is_seen = to_stderr ? stderr_is_terminal : stdout_is_terminal;
      output += prefix_of(merged, style.labelled);
      output += is_seen ? logs::for_terminal(line.text) : line.text;
      // Two harmless pieces could join into a control sequence.
      if (!line.continues || style.labelled || is_seen) output += '\n';
      if (to_stderr) write_all(STDERR_FILENO, std::exchange(output, {}));
    }
    return console::print_raw(output);
  };
}

Flags log_flags() {
  return Flags{with_alias({"follow", "", "Go on until the workload ends, through any restarts"},
                          "-f"),
               {"previous", "", "The attempt before the current one"},
               {"since", "WHEN", "Only lines from this long ago (90s, 2h) or this time on"},
               {"tail", "N", "Only the last N lines of each worker"},
               {"trial", "N", "Only this trial of a sweep, counted from 0"}} +
         worker_flags();
}

app::LogRequest log_request_of(const Arguments& arguments) {
  constexpr int most_lines = 1'000'000;
  arguments.forbid_together("previous", "follow");
  app::LogRequest request{.workers = chosen_workers(arguments),
                          .previous = arguments.has("previous"),
                          .follows = arguments.has("follow")};
  if (arguments.has("since")) request.since = logs::parse_since(arguments.text("since"), now());
  if (arguments.has("tail")) request.tail = arguments.integer("tail", 0, most_lines);
  if (arguments.has("trial")) request.trial = arguments.integer("trial", 0, most_int - 1);
  return request;
}

ExitCode print_logs(const Arguments& arguments,
                    const std::function<void(const app::LineSink&)>& read) {
  const bool follows = arguments.has("follow");
  const bool labelled = arguments.has("all");
  ArrayPrinter array;
  MergedLine last;
  const app::LineSink json_printer = [&](const std::vector<MergedLine>& batch) {
    if (!batch.empty()) last = batch.back();
    return std::ranges::all_of(batch, [&](const MergedLine& merged) {
      print_remark(merged, labelled);
      if (merged.line.kind == Kind::note) return true;
      return follows ? console::print_json_line(to_json(merged)) : array.add(to_json(merged));
    });
  };
  try {
    read(arguments.wants_json() ? json_printer : text_printer({labelled}));
  } catch (const Error& error) {
    if (!array.has_begun()) throw;
    return end_with_failure(array, last, error);
  }
  if (arguments.wants_json() && !follows) array.end();
  return ExitCode::success;
}

Flags follow_flags() {
  return {
      {"follow", "", "Print the first worker's log to the end, and exit as `workload wait` would"},
      {"timeout", "DURATION", "How long --follow goes on"}};
}

void check_follow_flags(const Arguments& arguments) {
  arguments.forbid_together("follow", "dry-run");
  if (arguments.has("timeout") && !arguments.has("follow")) {
    throw usage_error("cannot use --timeout without --follow", "there is nothing to wait for",
                      "add --follow, or limit the run itself with --max-run-seconds");
  }
  follow_timeout_of(arguments);
}

ExitCode follow_to_end(const Arguments& arguments, app::Session& session,
                       const workload::Run& run) {
  const app::LineSink sink = text_printer({.to_stderr = arguments.wants_json()});
  const Duration timeout = follow_timeout_of(arguments);
  // A submission that was retried may have found a run that has gone.
  const std::optional<app::Verdict> verdict =
      run.is_gone ? app::wait_for_workload(session, run.name_space, run.id, timeout)
                  : app::follow_to_end(session, run, sink, timeout);
  if (!verdict) return ExitCode::success;
  const ExitCode code = report_verdict(*verdict);
  if (arguments.wants_json()) console::print_json(verdict_json(*verdict));
  return code;
}

Command workload_logs() {
  return {"workload logs", "Print one worker's log, or all of them merged",
          Flags{workload_flag("The workload", true)} + log_flags() + workload_flags(),
          run_workload_logs};
}

}  // namespace slipway::cli
