#include "base/console.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <iostream>
#include <list>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>

#include "base/files.hpp"
#include "base/masking.hpp"
#include "base/paths.hpp"
#include "base/sharing/shared_reads.hpp"
#include "base/text.hpp"

namespace slipway::console {
namespace {

constexpr std::string_view erase_line = "\r\033[K";

std::mutex mutex;
std::string status_line;
std::atomic<const std::string*> interrupt_message;
std::atomic<bool> drops_repeats = false;

bool is_new_warning(std::string_view line) {
  static std::set<std::size_t> hashes;
  const std::scoped_lock lock(mutex);
  return hashes.insert(std::hash<std::string_view>()(line)).second;
}

void write_above_status(const std::string& text) {
  const std::scoped_lock lock(mutex);
  write_all(STDERR_FILENO,
            status_line.empty() ? text : fmt::format("{}{}{}", erase_line, text, status_line));
}

std::string coloured(std::string_view word, int colour) {
  if (!is_live() || !environment("NO_COLOR").empty()) return std::string(word);
  return fmt::format("\033[1;{}m{}\033[0m", colour, word);
}

}  // namespace

bool print_raw(std::string_view bytes) {
  if (write_all(STDOUT_FILENO, bytes)) return true;
  if (errno == EPIPE) return false;
  throw system_error("cannot write the output", "make room for it, or send it elsewhere");
}

bool print(std::string_view text) {
  std::string harmless;
  for (auto tab = text.find('\t'); tab != std::string_view::npos; tab = text.find('\t')) {
    harmless += printable(text.substr(0, tab)) + '\t';
    text.remove_prefix(tab + 1);
  }
  return print_raw(harmless + printable(text));
}

void print_json(const Json& document) { print_raw(pretty_json(document) + "\n"); }

bool print_json_line(const Json& document) {
  return print_raw(document.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n");
}

bool stdout_is_terminal() { return ::isatty(STDOUT_FILENO) == 1; }

std::string format_table(const Table& rows) {
  Table cells = rows;
  std::vector<std::size_t> widths;
  for (auto& row : cells) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = printable(replace_all(row[i], "\n", " "));
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::string text;
  for (const auto& row : cells) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) line += fmt::format("{:{}}   ", row[i], widths[i]);
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

void note(std::string_view line) {
  if (!SharedReads::manner().is_ahead) write_above_status(printable(line) + "\n");
}

void drop_repeated_warnings() { drops_repeats = true; }

void warn(std::string_view line) {
  if (SharedReads::manner().is_ahead || (!is_new_warning(line) && drops_repeats)) return;
  write_above_status(
      fmt::format("{} {}\n", coloured("warning:", 33), printable(with_secrets_masked(line))));
}

void report(const Error& error) {
  const auto shown = [](std::string_view part) { return printable(with_secrets_masked(part)); };
  set_status_line("");
  std::string text = fmt::format("{} {}\n", coloured("error:", 31), shown(error.what()));
  for (const auto& [label, value] : {std::pair{"why", error.cause()}, {"next", error.next()}}) {
    if (value.empty()) continue;
    text += fmt::format("{:>5}: {}\n", label, replace_all(shown(value), "\n", "\n       "));
  }
  write_above_status(text);
}

Json error_json(const Error& error) {
  return {{"error",
           {{"code", to_string(error.code())},
            {"what", with_secrets_masked(error.what())},
            {"cause", with_secrets_masked(error.cause())},
            {"next", with_secrets_masked(error.next())}}}};
}

bool is_live() { return ::isatty(STDERR_FILENO) == 1 && environment("TERM") != "dumb"; }

void set_status_line(std::string_view line) {
  if (!is_live()) return;
  winsize size{};
  ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  const std::scoped_lock lock(mutex);
  if (line.empty() && status_line.empty()) return;
  // A line that wraps cannot be erased.
  status_line = printable(replace_all(line, "\n", " "));
  status_line = status_line.substr(0, size.ws_col > 1 ? size.ws_col - 1 : 79);
  write_all(STDERR_FILENO, fmt::format("{}{}", erase_line, status_line));
}

bool confirm(std::string_view question) {
  write_above_status(printable(question) + " (y/N) ");
  std::string line;
  const bool answered = static_cast<bool>(std::getline(std::cin, line));
  if (!answered || ::isatty(STDIN_FILENO) == 0) write_above_status("\n");
  if (!answered) {
    throw Error(ErrorCode::declined, "nothing was changed",
                "this needs your consent, and stdin is closed",
                "pass --force to go ahead without a question");
  }
  const std::string answer = lower_case(trim(line));
  return answer == "y" || answer == "yes";
}

void on_interrupt(std::string_view message) {
  // Old messages are kept, as the handler may be reading one on another thread.
  static std::list<std::string> messages;
  const std::scoped_lock lock(mutex);
  interrupt_message = &messages.emplace_back(fmt::format("\n{}\n", printable(message)));
  std::signal(SIGINT, [](int) {
    // A reader that has stopped reading must not keep us from ending.
    pollfd room{.fd = STDERR_FILENO, .events = POLLOUT};
    if (::poll(&room, 1, 200) > 0) write_all(STDERR_FILENO, *interrupt_message);
    ::_exit(static_cast<int>(ExitCode::interrupted));
  });
}

}  // namespace slipway::console
