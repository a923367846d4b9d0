#include "supervisor/progress/dumps.hpp"

#include <algorithm>

#include "supervisor/progress/reading.hpp"

namespace slipway::supervisor::progress {
namespace {

// `place` is FILE:LINE.
void add_frame(ThreadStack& stack, std::string_view function, std::string_view place) {
  if (place.contains("slipway_hook.py")) return;
  for (const std::string_view folder : {"/site-packages/", "/dist-packages/"}) {
    if (place.contains(folder)) place = text_after(place, folder);
  }
  stack.append("    ").append(function).append(" (").append(place).append(")\n");
}

}  // namespace

std::vector<ThreadStack> threads_in_py_spy(std::string_view dump) {
  std::vector<ThreadStack> threads;
  std::size_t main = 0;
  while (!dump.empty()) {
    const std::string_view line = take_line(dump);
    const std::size_t open = line.find(" (", 4);
    if (line.starts_with("Thread ")) {
      if (line.ends_with("\"MainThread\"")) main = threads.size();
      threads.emplace_back();
    } else if (!threads.empty() && line.starts_with("    ") && line.ends_with(')') &&
               open != std::string_view::npos) {
      // It names a method's class, and faulthandler does not.
      const std::string_view name = line.substr(4, open - 4);
      add_frame(threads.back(), name.substr(name.rfind('.') + 1),
                line.substr(open + 2, line.size() - open - 3));
    }
  }
  if (!threads.empty()) std::swap(threads.front(), threads[main]);
  return threads;
}

std::vector<ThreadStack> threads_in_faulthandler(std::string_view dump) {
  std::vector<ThreadStack> threads;
  while (!dump.empty()) {
    const std::string_view line = take_line(dump);
    if (line.starts_with("Thread ") || line.starts_with("Current thread ") ||
        line.starts_with("Stack (")) {
      threads.emplace_back();
    } else if (!threads.empty() && line.starts_with("  File \"")) {
      const std::string_view file = text_after(line.substr(0, line.rfind("\", line ")), "\"");
      std::string_view rest = text_after(line, "\", line ");
      const std::string place = std::string(file) + ':' + std::string(take_word(rest));
      add_frame(threads.back(), text_after(rest, "in "), place);
    }
  }
  // It lists the newest first.
  std::ranges::reverse(threads);
  return threads;
}

std::string text_of_threads(const std::vector<ThreadStack>& threads) {
  if (threads.empty()) return "";
  std::string text = "  Main thread\n" + (threads[0].empty() ? "    in native code\n" : threads[0]);
  for (auto thread = threads.begin() + 1; thread != threads.end(); ++thread) {
    if (thread->empty() || std::find(threads.begin() + 1, thread, *thread) != thread) continue;
    const auto count = std::count(thread, threads.end(), *thread);
    text += (count == 1 ? "  Another thread\n" : "  " + std::to_string(count) + " other threads\n");
    text += *thread;
  }
  return text;
}

}  // namespace slipway::supervisor::progress
