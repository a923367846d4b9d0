#include "supervisor/progress/grouping.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>

#include "supervisor/progress/reading.hpp"

namespace slipway::supervisor::progress {
namespace {

// Where the main thread of each main process is, in the text that dumps.cpp writes. Other threads
// and helpers would set workers apart that do the same: often only the first one logs.
std::string whereabouts(const WorkerStacks& worker) {
  std::set<std::string> places;
  std::string place;
  bool is_main = false;
  int threads = 0;
  for (std::string_view rest = worker.stacks; !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (!line.starts_with(' ')) {
      places.insert(place);
      is_main = line.starts_with("Process");
      place = is_main ? text_after(line, " (") : "";
      threads = 0;
    } else if (!line.starts_with("    ")) {
      ++threads;
    } else if (is_main && threads == 1) {
      place += line;
    }
  }
  places.insert(place);
  std::string joined;
  for (const std::string& each : places) joined += each.empty() ? "" : each + '\n';
  return (joined.empty() ? worker.stacks : joined) + worker.problem;
}

// Whether the main thread is in a framework's call that ends only when the other workers join in.
bool waits_for_peers(const StackGroup& group) {
  std::string_view frames = text_after(group.stacks, "  Main thread\n");
  const std::string_view innermost = take_line(frames);
  return innermost.contains("(jax/") || innermost.contains("(torch/distributed/") ||
         innermost.contains("(torch/cuda/");
}

std::string heading_of(const StackGroup& group, std::span<const WorkerStacks> workers) {
  constexpr std::size_t most_named = 8;
  const std::size_t count = group.members.size();
  if (count == workers.size() && count > 1) return "All " + std::to_string(count) + " workers:\n";
  std::string heading = std::to_string(count) + " of " + std::to_string(workers.size());
  heading += workers.size() == 1 ? " worker (" : " workers (";
  for (std::size_t i = 0; i < std::min(count, most_named); ++i)
    heading += (i == 0 ? "" : ", ") + workers[group.members[i]].worker;
  if (count > most_named) heading += " and " + std::to_string(count - most_named) + " more";
  return heading + "):\n";
}

}  // namespace

std::vector<StackGroup> group_stacks(std::span<const WorkerStacks> workers) {
  std::vector<StackGroup> groups;
  std::map<std::string, std::size_t> known;
  for (std::size_t position = 0; position < workers.size(); ++position) {
    const WorkerStacks& worker = workers[position];
    const auto [entry, is_new] = known.emplace(whereabouts(worker), groups.size());
    if (is_new) groups.push_back({{}, worker.stacks, worker.problem});
    groups[entry->second].members.push_back(position);
  }
  std::ranges::sort(groups, {}, [](const StackGroup& group) {
    return std::pair(group.members.size(), group.members.front());
  });
  return groups;
}

std::optional<std::size_t> odd_one_out(std::span<const StackGroup> groups) {
  if (groups.size() < 2 || groups[0].members.size() > 1) return std::nullopt;
  if (groups[1].members.size() > 1) return groups[0].members.front();
  if (std::ranges::count_if(groups, waits_for_peers) + 1 != std::ssize(groups)) return std::nullopt;
  const StackGroup& rest = *std::ranges::find_if_not(groups, waits_for_peers);
  if (rest.members.size() > 1 || rest.stacks.empty()) return std::nullopt;
  return rest.members.front();
}

std::string cut_at_line(std::string text, std::size_t limit) {
  constexpr std::string_view mark = "  ...\n";
  if (text.size() <= limit) return text;
  if (limit <= mark.size()) return "";
  const std::size_t last = text.rfind('\n', limit - mark.size() - 1);
  if (last == std::string::npos) return "";
  text.resize(last + 1);
  return text.append(mark);
}

std::string grouped_text(std::span<const WorkerStacks> workers, std::size_t limit) {
  // A few groups that can be read are worth more than many headings.
  constexpr std::size_t least_share = 400;
  const std::vector<StackGroup> groups = group_stacks(workers);
  std::string text;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    std::string part = (i == 0 ? "" : "\n") + heading_of(groups[i], workers);
    if (!groups[i].problem.empty()) part += "  no stacks: " + groups[i].problem + '\n';
    for (std::string_view rest = groups[i].stacks; !rest.empty();)
      part.append("  ").append(take_line(rest)) += '\n';
    const std::size_t room = limit - text.size();
    const std::size_t share = std::max(room / (groups.size() - i), least_share);
    text += cut_at_line(std::move(part), std::min(room, share));
  }
  return text;
}

}  // namespace slipway::supervisor::progress
