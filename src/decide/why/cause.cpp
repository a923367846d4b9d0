#include "decide/why/cause.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "decide/why/disruption.hpp"
#include "decide/why/witness.hpp"
#include "decide/workload/wrapper.hpp"

namespace slipway::why {
namespace {

constexpr std::size_t last_lines_kept = 10;
constexpr std::size_t longest_line = 300;
constexpr std::size_t longest_quotation = 160;

std::string cut_to(std::size_t longest, const std::string& text) {
  if (text.size() <= longest) return text;
  // Not inside a character.
  while (longest > 0 && (static_cast<unsigned char>(text[longest]) & 0xc0U) == 0x80U) --longest;
  return text.substr(0, longest) + "...";
}

// A supervisor cuts long lines, and may do so inside a secret.
std::string without_cut_secret(std::string_view printed, const k8s::Secrets& secrets) {
  constexpr std::size_t shortest_part = 4;
  const std::string_view line = as_last_drawn(printed);
  for (const std::string_view secret : secrets) {
    for (auto size = std::min(secret.size(), line.size());
         line.size() > longest_line && size >= shortest_part; --size) {
      if (line.ends_with(secret.substr(0, size)))
        return fmt::format("{}{}", line.substr(0, line.size() - size), masked);
    }
  }
  return std::string(line);
}

// Masking comes first, and sees all the lines, as a part of a secret would not be known for one.
std::vector<std::string> masked_lines(const auto& lines, const Evidence& evidence) {
  const auto drawn = [&](const std::string& it) {
    return without_cut_secret(it, evidence.secrets);
  };
  const std::string text = joined(list_of(lines, drawn), "\n");
  return split(k8s::text_without_secrets(text, evidence.secrets), '\n');
}

std::vector<std::string> fit_to_show(const std::vector<std::string>& lines,
                                     const Evidence& evidence) {
  auto shown = masked_lines(lines, evidence);
  shown.resize(std::min(shown.size(), most_lines_that_matter));
  for (std::string& line : shown)
    line = cut_to(longest_line - 3, printable(replace_all(line, "\t", " ")));
  return shown;
}

// "ValueError (no labels)".
std::string exception_in_brief(const std::string& exception, const Evidence& evidence) {
  const std::string text = joined(fit_to_show({exception}, evidence), " ");
  const std::string name = text.substr(0, text.find(':'));
  const std::string message(trim(text.substr(std::min(name.size() + 1, text.size()))));
  const std::string bare = name.substr(name.rfind('.') + 1);
  return message.empty() ? bare : fmt::format("{} ({})", bare, cut_to(longest_quotation, message));
}

// A clause that follows the worker's name.
std::string what_befell(const Witness& witness, const Evidence& evidence) {
  const auto& code = witness.failure.exit_code;
  const auto& finding = witness.finding;
  std::string exit = code ? fmt::format("exited with {}", *code) : "failed";
  if (witness.is_victim()) return exit;
  if (finding && !finding->exception.empty())
    return "raised " + exception_in_brief(finding->exception, evidence);
  if (witness.kind == Witness::Kind::exception) return "raised an exception";
  if (witness.kind == Witness::Kind::bystander) return "was the first to log an error";
  if (code || finding) return exit;
  return find_named(evidence.pods, witness.failure.pod) == nullptr
             ? "failed, and its exit code is unknown because its pod was deleted"
             : "failed, and its supervisor left no word of how";
}

std::string advice_on_exit(std::int64_t code) {
  if (code == 127) return "127 means that a program was not found in the image";
  return code == 137 ? "137 means SIGKILL, which is usually for want of host memory" : "";
}

FailureClass class_of_verdict(Reason reason) {
  if (reason == Reason::out_of_memory) return FailureClass::host_memory;
  return reason == Reason::container_cannot_start ? FailureClass::code : FailureClass::unknown;
}

void describe_exit(Failure& failure, const Witness& witness, const Evidence& evidence) {
  failure.reason = Reason::command_failed;
  failure.summary = worker_name(failure.pod, evidence) + " " + what_befell(witness, evidence);
  if (witness.kind == Witness::Kind::exception && !witness.finding)
    failure.failure_class = FailureClass::code;
  if (witness.kind != Witness::Kind::exception && failure.exit_code && !witness.finding) {
    failure.failure_class = class_of_exit(*failure.exit_code);
    failure.advice = advice_on_exit(*failure.exit_code);
  }
  if (witness.output && !witness.output->empty() &&
      witness.output->back().contains(workload::giving_up)) {
    failure.reason = Reason::too_many_restarts;
    failure.failure_class = FailureClass::disruption;
    failure.summary =
        fmt::format("it gave up after {}, which is more than even disruptions may cause",
                    between(witness.output->back(), "after ", "\n"));
  }
}

// A worker that left a report of its own was alive when the others lost it.
void describe_loss(Failure& failure, const Evidence& evidence) {
  const auto own = k8s::report_left_by(named(evidence.pods, failure.pod));
  const std::string worker = failure.pod.empty() ? "a worker" : worker_name(failure.pod, evidence);
  const bool was_cut_off = own && own->end == "cut_off";
  failure.reason = Reason::worker_lost;
  failure.summary = was_cut_off ? worker + " was cut off from the others"
                                : "the others lost touch with " + worker;
  if (was_cut_off) failure.failure_class = FailureClass::network;
}

void add_finding(Failure& failure, const Finding& finding, const Evidence& evidence) {
  failure.failure_class = finding.failure_class();
  failure.lines = fit_to_show(finding.lines, evidence);
  if (finding.signature != nullptr) failure.advice = finding.signature->advice;
}

Failure failure_of(const Witness& witness, const Evidence& evidence) {
  Failure failure = witness.failure;
  const bool is_hang =
      witness.kind == Witness::Kind::stopped || witness.kind == Witness::Kind::stalled;
  if (witness.output && !is_hang) failure.last_lines = last_lines_of(*witness.output, evidence);
  if (failure.reason != Reason::unknown) {
    failure.failure_class = class_of_verdict(failure.reason);
    return failure;
  }
  if (const auto& finding = witness.finding) {
    add_finding(failure, *finding, evidence);
    failure.is_victim = finding->is_victim();
    if (finding->time != Time()) failure.time = format_time(finding->time);
  }
  const std::string worker = worker_name(failure.pod, evidence);
  switch (witness.kind) {
    case Witness::Kind::stopped:
      failure.reason = Reason::stalled;
      failure.summary = "a signal such as SIGSTOP had stopped a process of " + worker;
      break;
    case Witness::Kind::stalled:
      failure.reason = Reason::stalled;
      failure.summary = "it stalled for longer than --hang-timeout allows";
      // The supervisor's one line says what it saw.
      if (witness.output && witness.output->size() == 1)
        failure.summary +=
            fmt::format(" ({})", joined(fit_to_show(*witness.output, evidence), " "));
      if (!failure.pod.empty()) failure.summary += ", and " + worker + " stood out";
      break;
    case Witness::Kind::lost:
      describe_loss(failure, evidence);
      break;
    case Witness::Kind::disruption:
      failure.failure_class = FailureClass::disruption;
      failure.summary = worker + " was told to stop, and no pod or event shows by whom";
      if (named(evidence.pods, failure.pod).is_being_deleted) {
        failure.reason = Reason::pod_deleted;
        failure.summary = "somebody deleted the pod of " + worker;
      }
      break;
    default:
      describe_exit(failure, witness, evidence);
  }
  return failure;
}

void blame_culprit(Failure& failure, const std::vector<Witness>& witnesses,
                   const Evidence& evidence, const Attempt& attempt) {
  failure.culprits = culprits_named_by(witnesses.front(), evidence, attempt);
  if (failure.culprits.empty()) {
    if (failure.is_victim) failure.summary += " while it waited for another worker";
    return;
  }
  const std::string& culprit = failure.culprits.front();
  if (culprit == failure.pod) return;
  const auto others = std::ssize(failure.culprits) - 1;
  failure.summary =
      fmt::format("{}{} is to blame, according to the log of {}", worker_name(culprit, evidence),
                  others > 0 ? ", with " + count_of(others, "other") + "," : "",
                  worker_name(failure.pod, evidence));
  if (failure.is_victim) failure.advice = "it hung or left, and printed no error";
  failure.is_victim = false;
  failure.reporter = std::exchange(failure.pod, culprit);
  failure.node = value_of(attempt.bindings, culprit).node;
  const Witness* own =
      first_passing(witnesses, [&](const Witness& it) { return it.failure.pod == culprit; });
  failure.exit_code = own != nullptr ? own->failure.exit_code : std::nullopt;
  failure.last_lines.clear();
  if (own != nullptr && own->output) failure.last_lines = last_lines_of(*own->output, evidence);
}

// What Kubernetes saw befall a pod comes before what the workers made of it.
std::optional<Failure> verdict_of_cluster(const std::vector<Witness>& witnesses,
                                          const Evidence& evidence, const Attempt& attempt) {
  if (attempt.end.empty()) return std::nullopt;
  const Witness* first = witnesses.empty() ? nullptr : &witnesses.front();
  std::string until = attempt.end;
  bool is_bereft = false;
  if (first != nullptr) {
    const bool has_lost = std::ranges::contains(witnesses, Witness::Kind::lost, &Witness::kind);
    const bool has_exited =
        first->is_reported || find_named(evidence.pods, first->failure.pod) != nullptr;
    // A sweep outlives the loss of a trial's node.
    if (evidence.run.kind == "sweep" && has_exited) return std::nullopt;
    if (first->is_reported && first->is_conclusive() && first->finding && !has_lost)
      return std::nullopt;
    is_bereft = first->is_victim() || first->kind == Witness::Kind::lost ||
                first->kind == Witness::Kind::disruption;
    if (!is_bereft && !has_lost && !first->failure.time.empty()) until = first->failure.time;
  }
  if (auto disruption = disruption_by(evidence, attempt, until)) return disruption;
  if (auto rejection = rejection_in(evidence, attempt)) return rejection;
  const bool has_exit = std::ranges::any_of(attempt.pods, [&](const k8s::Pod* pod) {
    return first != nullptr && pod->name == first->failure.pod && !pod->is_being_deleted;
  });
  if (!has_exit && attempt.job_message.contains("longer than specified deadline"))
    return Failure{Reason::timed_out, "it ran past its deadline", attempt.end};
  if (first == nullptr) return deletion_in(evidence, attempt, "");
  return is_bereft ? deletion_in(evidence, attempt, first->failure.time) : std::nullopt;
}

Failure cause_among(const std::vector<Witness>& witnesses, const Evidence& evidence,
                    const Attempt& attempt) {
  if (auto verdict = verdict_of_cluster(witnesses, evidence, attempt)) return *verdict;
  if (witnesses.empty()) {
    return {.summary = attempt.bindings.empty()
                           ? "the cause is unknown, because its pods were deleted and events last "
                             "about an hour"
                           : "the cause is unknown, because no pod or event shows it",
            .time = attempt.end};
  }
  Failure failure = failure_of(witnesses.front(), evidence);
  if (failure.reason == Reason::command_failed)
    blame_culprit(failure, witnesses, evidence, attempt);
  return failure;
}

void add_stacks(Failure& failure, const k8s::ReportedAttempt& attempt, const Evidence& evidence) {
  if (failure.reason == Reason::stalled && failure.lines.empty())
    failure.lines = fit_to_show(split(attempt.stacks, '\n'), evidence);
}

}  // namespace

std::vector<std::string> last_lines_of(const std::vector<std::string>& output,
                                       const Evidence& evidence) {
  // A private key takes up some fifty lines.
  const auto surplus = [](const auto& lines, std::size_t most) {
    return static_cast<std::ptrdiff_t>(lines.size() - std::min(lines.size(), most));
  };
  const auto lines = masked_lines(output | std::views::drop(surplus(output, 64)), evidence);
  return list_of(lines | std::views::drop(surplus(lines, last_lines_kept)),
                 [](const std::string& line) { return cut_to(longest_line, line); });
}

// A program chooses the codes below 128, and these signals mean a bug: ILL, BUS, FPE and SEGV.
FailureClass class_of_exit(std::int64_t code) {
  const bool is_bug = code < 128 || code == 132 || code == 135 || code == 136 || code == 139;
  return is_bug ? FailureClass::code : FailureClass::unknown;
}

void add_log(Failure& failure, const Evidence& evidence) {
  const std::vector<PrintedLine> log = ending_of(value_of(evidence.logs, failure.pod));
  if (failure.is_previous || log.empty()) return;
  failure.last_lines = last_lines_of(list_of(log, &PrintedLine::text), evidence);
  if (failure.reason != Reason::command_failed || !failure.lines.empty()) return;
  if (const auto finding = diagnose(log); finding && finding->is_cause())
    add_finding(failure, *finding, evidence);
}

std::optional<Failure> cause_in_report(const Evidence& evidence,
                                       const k8s::ReportedAttempt& attempt) {
  if (!attempt.failure) return std::nullopt;
  Attempt pods = attempt_in_pods(evidence);
  // The Jobs may since have failed for another reason.
  pods.job_message.clear();
  if (const auto end = parse_time(attempt.end)) pods.end = format_time(*end);
  Failure failure = cause_among(witnesses_of(evidence, pods, &attempt), evidence, pods);
  add_stacks(failure, attempt, evidence);
  return failure;
}

Failure cause_of(const Evidence& evidence, const Attempt& attempt) {
  Failure failure = cause_among(witnesses_of(evidence, attempt, nullptr), evidence, attempt);
  if (const auto log = ending_of(value_of(evidence.logs, failure.pod));
      !log.empty() && failure.exit_code)
    failure.last_lines = last_lines_of(list_of(log, &PrintedLine::text), evidence);
  if (!attempt.was_restarted && evidence.report && !evidence.report->attempts.empty())
    add_stacks(failure, evidence.report->attempts.back(), evidence);
  return failure;
}

Failure cause_in_pods(const Evidence& evidence) {
  return cause_of(evidence, attempt_in_pods(evidence));
}

std::vector<WantedLog> logs_wanted(const Evidence& evidence, const Attempt& attempt) {
  const std::vector<Witness> witnesses = witnesses_of(evidence, attempt, nullptr);
  if (witnesses.empty() || verdict_of_cluster(witnesses, evidence, attempt)) return {};
  std::vector<WantedLog> wanted;
  std::set<std::string> seen;
  const auto want = [&](const std::string& pod, const std::string& container, bool is_likely) {
    // The log of a culprit is worth going past the limit for.
    const bool has_room = evidence.logs.size() + wanted.size() < most_logs_examined;
    if ((has_room || (is_likely && wanted.empty() && !witnesses.front().is_conclusive())) &&
        !evidence.logs.contains(pod) && seen.insert(pod).second)
      wanted.push_back({pod, container, is_likely});
  };
  for (const std::string& pod : culprits_named_by(witnesses.front(), evidence, attempt))
    want(pod, "", true);
  const bool is_settled = witnesses.front().is_conclusive();
  for (const Witness& it : witnesses) {
    const bool is_needless = it.is_reported || (is_settled && witnesses.front().is_reported);
    if (!is_needless && evidence.logs.size() < most_logs_examined)
      want(it.failure.pod, it.failure.container, true);
  }
  if (is_settled || evidence.run.kind == "sweep") return wanted;
  for (const std::string& pod : attempt.bindings | std::views::keys) want(pod, "", false);
  return wanted;
}

std::vector<WantedLog> logs_wanted(const Evidence& evidence) {
  return logs_wanted(evidence, attempt_in_pods(evidence));
}

}  // namespace slipway::why
