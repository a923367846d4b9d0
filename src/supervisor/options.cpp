#include "supervisor/options.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

namespace slipway::supervisor {
namespace {

constexpr int most_workers = 100'000;

std::optional<int> whole_number(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

// One flag and its value.
struct Setting {
  const std::string& flag;
  const std::string& value;

  [[noreturn]] void refuse(const std::string& wanted) const {
    throw std::invalid_argument(flag + " takes " + wanted + ", not \"" + value + "\"");
  }

  int whole(int least, int most) const {
    const auto number = whole_number(value);
    if (number && *number >= least && *number <= most) return *number;
    refuse("a whole number from " + std::to_string(least) + " to " + std::to_string(most));
  }

  // In thousandths.
  Millis fraction() const {
    const auto length = progress::parse_hang_timeout(value);
    if (!length || length->is_automatic) refuse("a number above 0");
    return length->length;
  }
};

void set_restart_codes(Rules& rules, const Setting& setting) {
  rules.restarts_on_any_code = setting.value == "any";
  if (rules.restarts_on_any_code) return;
  for (std::size_t start = 0; start <= setting.value.size();) {
    const std::size_t end = std::min(setting.value.find(',', start), setting.value.size());
    const int code =
        whole_number(std::string_view(setting.value).substr(start, end - start)).value_or(0);
    if (code < 1 || code > 255) setting.refuse("any, or exit codes from 1 to 255 with commas");
    rules.restart_codes.insert(code);
    start = end + 1;
  }
}

void apply(Options& options, const Setting& setting) {
  constexpr int most = 2'147'483'647;
  const std::string& flag = setting.flag;
  Rules& rules = options.rules;
  if (flag == "--state") {
    options.state_folder = setting.value;
  } else if (flag == "--leader") {
    options.leader_host = setting.value;
  } else if (flag == "--jobs") {
    rules.shape.jobs = setting.whole(1, most_workers);
  } else if (flag == "--pods") {
    rules.shape.pods = setting.whole(1, most_workers);
  } else if (flag == "--containers") {
    rules.shape.containers = setting.whole(1, 64);
  } else if (flag == "--job") {
    options.self.job = setting.whole(0, most);
  } else if (flag == "--index") {
    options.self.index = setting.whole(0, most);
  } else if (flag == "--container") {
    options.self.container = setting.whole(0, most);
  } else if (flag == "--max-restarts") {
    rules.max_restarts = setting.whole(0, most);
  } else if (flag == "--own-restarts") {
    rules.own_restarts = setting.whole(0, most);
  } else if (flag == "--keep-alive") {
    rules.keep_alive = std::chrono::seconds(setting.whole(0, most));
  } else if (flag == "--reruns") {
    options.reruns = setting.value;
  } else if (flag == "--restart-on") {
    set_restart_codes(rules, setting);
  } else if (flag == "--hang-timeout") {
    options.hang_timeout = progress::parse_hang_timeout(setting.value);
    if (!options.hang_timeout) setting.refuse("auto, or a number of seconds above 0");
  } else if (flag == "--grace") {
    rules.grace = std::chrono::seconds(setting.whole(0, most));
  } else if (flag == "--fence") {
    rules.fence = setting.fraction();
  } else if (flag == "--patience-scale") {
    options.patience =
        progress::Patience{}.scaled(setting.fraction() / std::chrono::duration<double>(1));
  } else if (flag == "--port") {
    options.port = setting.whole(65, 65'535);
  } else if (flag == "--listen") {
    in_addr address{};
    if (inet_pton(AF_INET, setting.value.c_str(), &address) != 1) setting.refuse("an IPv4 address");
    options.listen_address = setting.value;
  } else if (flag == "--termination-log") {
    options.termination_log = setting.value;
  } else if (flag == "--report-bytes") {
    options.report_bytes = setting.whole(1, 4096);
  } else {
    throw std::invalid_argument("there is no flag " + flag);
  }
}

void check(const Options& options) {
  const Shape& shape = options.rules.shape;
  if (options.command.empty()) throw std::invalid_argument("a command must follow --");
  if (options.state_folder.empty()) throw std::invalid_argument("--state must name a folder");
  if (shape.size() > most_workers) {
    throw std::invalid_argument("a run may have " + std::to_string(most_workers) + " workers");
  }
  if (!shape.has(options.self)) {
    throw std::invalid_argument(
        "--job, --index and --container must be below --jobs, --pods and --containers");
  }
  if (shape.size() > 1 && options.leader_host.empty()) {
    throw std::invalid_argument("--leader must name the first worker's host");
  }
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

}  // namespace

Options parse_options(std::span<const std::string> words) {
  Options options;
  std::size_t at = 0;
  for (; at < words.size() && words[at] != "--"; ++at) {
    if (words[at] == "--no-restart-in-place") {
      options.rules.restarts_in_place = false;
      continue;
    }
    if (at + 1 == words.size()) throw std::invalid_argument(words[at] + " needs a value");
    apply(options, {words[at], words[at + 1]});
    ++at;
  }
  for (++at; at < words.size(); ++at) options.command.push_back(words[at]);
  check(options);
  // The kubelet shares 12 KiB among all of a pod's containers, and some are not supervised.
  if (options.report_bytes == 0)
    options.report_bytes = 12'288 / (options.rules.shape.containers + 3);
  return options;
}

void read_environment(Options& options) {
  options.secret = variable("SLIPWAY_RUN_ID");
  options.pod = variable("SLIPWAY_POD");
  options.node = variable("SLIPWAY_NODE");
  options.rules.generation = std::max(0, whole_number(variable("SLIPWAY_RESTARTS")).value_or(0));
  options.rules.execution = whole_number(variable("SLIPWAY_EXECUTION"));
}

}  // namespace slipway::supervisor
