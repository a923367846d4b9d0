#include "supervisor/progress/stack_taker.hpp"

#include <algorithm>
#include <utility>

#include "supervisor/progress/grouping.hpp"
#include "supervisor/progress/reading.hpp"

namespace slipway::supervisor::progress {
namespace {

constexpr std::size_t most_processes = 12;
// The leader holds every worker's at once.
constexpr std::size_t most_stack_bytes = 12'000;

bool is_halted(const Process& process) { return process.state == 'T' || process.state == 't'; }

bool is_runnable(pid_t pid) {
  const auto process = parse_stat(read_from("/proc/" + std::to_string(pid) + "/stat"));
  return process && process->state == 'R';
}

}  // namespace

StackTaker::StackTaker(const Hook& hook, const std::vector<Process>& processes, Millis now)
    : hook_(hook), py_spy_(find_program("py-spy")) {
  const std::vector<const Process*> mains = main_programs(processes);
  const auto add = [&](const Process& process, bool is_main) {
    const bool is_python = process.name.starts_with("python") || hook.has(process.pid);
    if (targets_.size() == most_processes || (!is_python && !is_halted(process))) return;
    Target& target = targets_.emplace_back();
    target.process = process;
    target.is_main = is_main;
    try_next_way(target, now);
  };
  for (const Process* process : mains) add(*process, true);
  for (const Process& process : processes) {
    if (std::ranges::find(mains, &process) == mains.end()) add(process, false);
  }
}

void StackTaker::try_next_way(Target& target, Millis now) const {
  const pid_t pid = target.process.pid;
  target.errand.reset();
  if (target.way == Way::none && py_spy_) {
    target.way = Way::py_spy;
    target.deadline = now + Millis(4'000);
    target.errand.emplace(std::vector<std::string>{
        *py_spy_, "dump", "--nonblocking", "--full-filenames", "--pid", std::to_string(pid)});
    return;
  }
  // A stopped process cannot answer, and a signal would halt one that is in a debugger.
  const bool may_signal = !is_halted(target.process) && !target.process.is_traced;
  const bool is_first = target.way < Way::python;
  const auto request = is_first ? Hook::Request::python : Hook::Request::faulthandler;
  const auto start =
      may_signal && target.way < Way::faulthandler ? hook_.ask(pid, request) : std::nullopt;
  if (!start) {
    target.way = Way::done;
    return;
  }
  if (is_first) target.start = *start;
  target.way = is_first ? Way::python : Way::faulthandler;
  target.deadline = now + Millis(is_first ? 1'500 : 3'500);
}

bool StackTaker::collect(Target& target) const {
  if (target.way == Way::py_spy) {
    if (!target.errand->is_done()) return false;
    target.threads = threads_in_py_spy(target.errand->answer());
    return true;
  }
  const std::string text = hook_.answer(target.process.pid, target.start);
  const std::string_view marked = text_after(text, "begin\n");
  if (const std::size_t end = marked.find("\nend\n"); end != std::string_view::npos) {
    target.threads = threads_in_faulthandler(marked.substr(0, end));
    return true;
  }
  // faulthandler's own signal marks no end, so its answer is whole once it has stopped growing,
  // unless the process only waits for a CPU.
  const bool has_settled = std::exchange(target.size, text.size()) == text.size();
  if (target.way != Way::faulthandler || !has_settled || !text.ends_with('\n')) return false;
  target.threads = threads_in_faulthandler(std::string_view(text).substr(0, text.find("begin\n")));
  return !target.threads.empty() && !is_runnable(target.process.pid);
}

std::optional<Stacks> StackTaker::poll(Millis now) {
  bool are_all_done = true;
  for (Target& target : targets_) {
    if (target.way != Way::done && (collect(target) || now >= target.deadline)) {
      if (target.threads.empty()) {
        try_next_way(target, now);
      } else {
        target.way = Way::done;
      }
    }
    are_all_done = are_all_done && target.way == Way::done;
  }
  return are_all_done ? std::optional(result()) : std::nullopt;
}

Stacks StackTaker::result() const {
  if (targets_.empty()) return {"", "it runs no Python process"};
  std::string text;
  std::size_t left = targets_.size();
  for (const Target& target : targets_) {
    const Process& process = target.process;
    std::string part = target.is_main ? "Process " : "Helper process ";
    part += std::to_string(process.pid) + " (" + process.name + ")";
    if (is_halted(process)) {
      part += process.state == 'T' ? ", stopped by a signal" : ", held by a debugger";
    } else if (target.threads.empty()) {
      part += hook_.has(process.pid) ? ", which did not answer"
                                     : ", which runs without the hook: install py-spy in the image";
    }
    part += '\n' + text_of_threads(target.threads);
    text += cut_at_line(std::move(part), (most_stack_bytes - text.size()) / left--);
  }
  // The text travels as JSON, and a process's name may be any bytes.
  std::ranges::replace_if(text, [](char c) { return (c < ' ' || c > '~') && c != '\n'; }, '?');
  return {text, ""};
}

}  // namespace slipway::supervisor::progress
