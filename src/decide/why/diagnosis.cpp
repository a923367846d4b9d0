#include "decide/why/diagnosis.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <tuple>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace slipway::why {
namespace {

using Weight = Finding::Weight;
using Role = Signature::Role;

constexpr std::string_view digit_characters = "0123456789";
constexpr std::size_t longest_examined = 8192;
constexpr std::size_t most_message_lines = 30;
constexpr std::size_t most_message_lines_shown = 8;
// A program's two streams reach its log in either order, but at nearly the same time.
constexpr Duration longest_reordering = 300ms;

struct Line {
  std::string text;
  Time time;
  // In the whole log.
  std::size_t position = 0;
};

std::string without_colours(std::string_view line) {
  std::string plain;
  for (auto start = line.find("\033["); start != std::string_view::npos;
       start = line.find("\033[")) {
    const auto end = line.find_first_not_of("0123456789;", start + 2);
    if (end == std::string_view::npos || line[end] != 'm') break;
    plain += line.substr(0, start);
    line.remove_prefix(end + 1);
  }
  return plain + std::string(line);
}

// The lines of each process. PyTorch starts those of a rank with "[rank3]:".
std::map<std::string, std::vector<Line>> streams_of(std::span<const PrintedLine> log) {
  std::map<std::string, std::vector<Line>> streams;
  std::size_t position = 0;
  for (const PrintedLine& line : log) {
    std::string text = without_colours(as_last_drawn(line.text).substr(0, longest_examined));
    const auto end = text.find("]:");
    const bool has_rank = text.starts_with('[') && end != std::string::npos && end > 2 &&
                          digit_characters.contains(text[end - 1]) &&
                          is_lower_alphanumeric(std::string_view(text).substr(1, end - 1), "");
    const std::string rank = has_rank ? text.substr(0, end + 2) : "";
    text.erase(0, rank.size());
    if (has_rank && text.starts_with(' ')) text.erase(0, 1);
    streams[rank].push_back({std::move(text), line.time, position++});
  }
  return streams;
}

// 'I', 'W', 'E' or 'F' if the line starts a record of a known logger, and otherwise zero.
char level_of(std::string_view text) {
  // NCCL logs its errors as warnings.
  if (text.contains(" NCCL WARN ")) return 'E';
  if (text.contains(" NCCL INFO ")) return 'I';
  // "E0102 09:59:12.261237", "[E321 02:07:08.408271257", or "2024-01-02 09:59:12.261237: E ".
  const std::string_view bare = text.substr(text.starts_with('[') ? 1 : 0);
  const auto space = bare.find_first_not_of(digit_characters, 1);
  if ((space == 4 || space == 5) && bare[space] == ' ' &&
      std::string_view("IWEF").contains(bare[0]))
    return bare[0];
  const std::string_view start = text.substr(0, 60);
  for (const std::string_view mark : {": I ", ": W ", ": E ", ": F "}) {
    if (start.starts_with("20") && start.contains(mark)) return mark[2];
  }
  if (start.contains("WARNING") || text.contains("Warning: ")) return 'W';
  if (start.contains("INFO") || start.starts_with("+ ")) return 'I';
  return start.starts_with("ERROR") ? 'E' : '\0';
}

bool is_harmless(std::string_view text) {
  const char level = level_of(text);
  return level == 'I' || level == 'W';
}

// "step 12", "Epoch: [5]", "'loss': 0.9".
bool shows_progress(std::string_view text) {
  const std::string lowered = lower_case(text);
  for (const std::string_view word : {"step", "epoch", "iteration", "iter", "loss"}) {
    for (auto at = lowered.find(word); at != std::string::npos; at = lowered.find(word, at + 1)) {
      const auto value = lowered.find_first_not_of(" :=#['\"", at + word.size());
      if (value != std::string::npos && digit_characters.contains(lowered[value])) return true;
    }
  }
  return false;
}

bool starts_traceback(std::string_view text) {
  return text.ends_with("Traceback (most recent call last):");
}

bool is_frame(std::string_view text) { return text.starts_with("  File \""); }

bool links_tracebacks(std::string_view text) {
  return text.starts_with("During handling of the above exception") ||
         text.starts_with("The above exception was the direct cause");
}

// C++ frames, JAX's note on its own frames, and the words of the wrapper and the supervisor.
bool is_aside(std::string_view text) {
  static constexpr std::array<std::string_view, 9> starts = {
      "*** ",     "    @ ",     "frame #",   "PC: @",           "Exception raised from",
      "XPK End:", "EXIT_CODE=", "slipway: ", "For simplicity, "};
  return text == "--------------------" ||
         std::ranges::any_of(starts, [&](std::string_view it) { return text.starts_with(it); });
}

// "ValueError: no labels", or just "pkg.Stop".
bool names_exception(std::string_view text) {
  const std::string_view name = text.substr(0, text.find(':'));
  return !name.empty() && !digit_characters.contains(name.front()) && is_alphanumeric(name, "._<>");
}

bool is_victims(const Signature* signature) {
  return signature != nullptr && signature->role == Role::victim;
}

bool is_of_cause(const Signature* signature) {
  return signature != nullptr && signature->role == Role::cause;
}

// The first line, and those that seem to belong to the same message.
std::vector<std::string> message_at(std::span<const Line> lines, bool may_quote_victims) {
  std::vector<std::string> message = {lines.front().text};
  const auto following = lines.subspan(1, std::min(lines.size() - 1, most_message_lines));
  for (const Line& line : following) {
    const std::string& text = line.text;
    if (level_of(text) != 0 || starts_traceback(text) || links_tracebacks(text) || is_aside(text) ||
        text.starts_with("Exception ") || line.time - lines.front().time > 1s)
      break;
    const bool is_announced = trim(message.back()).ends_with(':');
    if (!is_announced &&
        (shows_progress(text) || (!may_quote_victims && is_victims(signature_in(text)))))
      break;
    message.push_back(text);
  }
  return message;
}

struct Traceback {
  // With the heading, if the log still has it.
  std::vector<std::string> frames;
  // Empty if the log breaks off first.
  std::vector<std::string> message;
  const Signature* signature = nullptr;
  // How many of the log's lines it takes up.
  std::size_t length = 0;

  // Python starts an uncaught exception's frames at the program's top.
  bool is_uncaught() const {
    if (frames.size() < 2 || !starts_traceback(frames[0])) return true;
    return frames[1].ends_with(" in <module>") || frames[1].ends_with(" in _run_module_as_main");
  }
  // JAX chains these to the real one.
  bool is_wrapping() const {
    return message.front().contains("StackTrace") ||
           message.front().contains("SimplifiedTraceback");
  }
};

Traceback traceback_at(std::span<const Line> lines) {
  Traceback traceback{.frames = {lines.front().text}, .length = 1};
  for (; traceback.length < lines.size(); ++traceback.length) {
    const std::string& text = lines[traceback.length].text;
    if (starts_traceback(text)) break;
    // Other threads write between its lines.
    if (level_of(text) != 0 && !text.starts_with(' ') && !names_exception(text)) continue;
    if (text.starts_with(' ')) {
      const bool only_underlines = text.find_first_not_of(" ^~") == std::string::npos;
      if (!only_underlines && !is_aside(text)) traceback.frames.push_back(text);
    } else if (names_exception(text)) {
      traceback.message = message_at(lines.subspan(traceback.length), false);
      traceback.signature = signature_in(joined(traceback.message, "\n"));
      traceback.length += traceback.message.size();
      break;
    } else if (!shows_progress(text)) {
      break;
    }
  }
  return traceback;
}

// The outermost frames are the user's, and the innermost show what failed.
std::vector<std::string> excerpt_of(const Traceback& traceback) {
  auto message = those_of(traceback.message, [](const auto& it) { return !trim(it).empty(); });
  message.resize(std::min(message.size(), most_message_lines_shown));
  std::vector<std::string> lines = traceback.frames;
  const auto room = static_cast<std::ptrdiff_t>(most_lines_that_matter - message.size());
  if (std::ssize(lines) > room) {
    constexpr std::ptrdiff_t outermost = 5;
    const auto innermost =
        std::find_if(lines.end() - (room - outermost - 1), lines.end(), is_frame);
    lines.insert(lines.erase(lines.begin() + outermost, innermost), "  ...");
  }
  append_all(lines, std::move(message));
  return lines;
}

// A chain's last exception is the one that ended the program, but an earlier one may say more.
std::optional<Finding> finding_in_chain(std::vector<Traceback> chain) {
  const bool is_uncaught = chain.back().is_uncaught();
  std::erase_if(chain, [](const Traceback& it) { return it.message.empty() || it.is_wrapping(); });
  if (chain.empty()) return std::nullopt;
  const auto last_first = chain | std::views::reverse;
  const Traceback* telling =
      first_passing(last_first, [](const Traceback& it) { return is_of_cause(it.signature); });
  if (telling == nullptr) {
    const bool began_elsewhere = chain.front().signature != nullptr;
    telling =
        began_elsewhere || is_victims(chain.back().signature) ? &chain.front() : &chain.back();
  }
  const Role role = telling->signature != nullptr ? telling->signature->role : Role::cause;
  if (role == Role::echo) return std::nullopt;
  const Weight weight = role == Role::victim    ? Weight::victim
                        : !is_uncaught          ? Weight::caught
                        : role == Role::symptom ? Weight::vague
                                                : Weight::raised;
  return Finding{weight, telling->signature, telling->message.front(), excerpt_of(*telling)};
}

std::optional<Finding> finding_in_line(std::span<const Line> lines) {
  const std::string& text = lines.front().text;
  if (is_harmless(text) || is_aside(text)) return std::nullopt;
  Finding finding{.signature = signature_in(text)};
  if (finding.signature == nullptr) {
    // A report that was cut to size may have only a traceback's last line.
    const std::string_view name = std::string_view(text).substr(0, text.find(": "));
    if (!names_exception(text) || !name.ends_with("Error") || name == "Error") return std::nullopt;
    finding.weight = Weight::caught;
    finding.exception = text;
  } else if (finding.signature->role == Role::echo) {
    return std::nullopt;
  } else if (finding.signature->role != Role::symptom) {
    finding.weight = is_victims(finding.signature) ? Weight::victim : Weight::stated;
  } else if (finding.failure_class() != FailureClass::unknown) {
    finding.weight = Weight::suggested;
  }
  finding.lines = message_at(lines, finding.is_victim());
  std::erase_if(finding.lines, [](const std::string& it) { return trim(it).empty(); });
  finding.lines.resize(std::min(finding.lines.size(), most_lines_that_matter));
  return finding;
}

struct Candidate {
  Finding finding;
  std::size_t position = 0;
  // The lines of progress that came after it.
  int steps_since = 0;

  // A background save may still log a step or two after the main thread has raised.
  bool is_outlived() const {
    const bool needs_many = finding.weight == Weight::raised || finding.time == Time();
    return steps_since >= (needs_many ? 3 : 1);
  }
};

// Reads a traceback and those chained to it, and takes them off `lines`.
std::optional<Finding> take_chain(std::span<const Line>& lines) {
  std::vector<Traceback> chain;
  for (bool is_linked = true; is_linked;) {
    chain.push_back(traceback_at(lines));
    lines = lines.subspan(chain.back().length);
    const auto next = std::ranges::find_if_not(lines, [](const Line& it) {
      return trim(it.text).empty() || links_tracebacks(it.text) || is_aside(it.text);
    });
    is_linked = next != lines.end() && starts_traceback(next->text) &&
                std::ranges::any_of(lines.begin(), next, links_tracebacks, &Line::text);
    if (is_linked) lines = {next, lines.end()};
  }
  return finding_in_chain(std::move(chain));
}

std::vector<Candidate> candidates_in(std::span<const Line> lines) {
  std::vector<Candidate> found;
  for (bool is_ignored = false; !lines.empty();) {
    const Line& line = lines.front();
    std::optional<Finding> finding;
    if (starts_traceback(line.text) || is_frame(line.text)) {
      finding = take_chain(lines);
      if (is_ignored) finding.reset();
    } else {
      finding = finding_in_line(lines);
      lines = lines.subspan(1);
      const bool is_step = !finding && !line.text.starts_with(' ') && shows_progress(line.text);
      for (Candidate& earlier : found) {
        if (is_step &&
            (line.time == Time() || line.time - earlier.finding.time > longest_reordering))
          ++earlier.steps_since;
      }
    }
    is_ignored = line.text.starts_with("Exception ignored");
    if (!finding) continue;
    finding->time = line.time;
    // The program went on from an ordinary exception that it had caught, until a peer went.
    if (finding->is_victim() && !finding->exception.empty()) {
      std::erase_if(found, [](const Candidate& it) {
        return it.finding.weight == Weight::caught && it.finding.signature == nullptr;
      });
    }
    found.push_back({std::move(*finding), line.position});
  }
  std::erase_if(found, [](const Candidate& it) { return it.is_outlived(); });
  return found;
}

}  // namespace

std::optional<Finding> diagnose(std::span<const PrintedLine> log) {
  std::vector<Candidate> best;
  for (const auto& [rank, lines] : streams_of(log)) {
    const std::vector<Candidate> found = candidates_in(lines);
    if (found.empty()) continue;
    // A process ends with its last exception, but a diagnosis begins with its first line.
    best.push_back(std::ranges::min(found, {}, [](const Candidate& it) {
      const auto position = static_cast<std::ptrdiff_t>(it.position);
      return std::pair(it.finding.weight, it.finding.exception.empty() ? position : -position);
    }));
  }
  if (best.empty()) return std::nullopt;
  const auto order = [](const Candidate& it) { return std::pair(it.finding.weight, it.position); };
  return std::ranges::min(best, {}, order).finding;
}

std::vector<PrintedLine> without_times(const std::vector<std::string>& lines) {
  return list_of(lines, [](const std::string& text) { return PrintedLine{Time(), text}; });
}

std::string_view as_last_drawn(std::string_view line) {
  while (line.ends_with('\r')) line.remove_suffix(1);
  return line.substr(line.rfind('\r') + 1);
}

}  // namespace slipway::why
