#include "decide/history/view.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/console.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "decide/history/attempts.hpp"
#include "decide/history/programs.hpp"
#include "decide/history/reruns.hpp"

namespace slipway::history {
namespace {

std::string text_of(const Words& words) { return words.empty() ? "-" : joined(words, ", "); }

Words one_or_none(const std::string& text) { return text.empty() ? Words() : Words{text}; }

// The value itself, each item of a list, or each KEY=VALUE of a map.
Words words_of(const Json& value) {
  Words words;
  for (const auto& item : value.items()) {
    const std::string text = text_or_json(item.value());
    words.push_back(value.is_object() ? item.key() + "=" + text : text);
  }
  return words;
}

std::vector<Rerun> reruns_of(const Entry& entry) {
  return entry.record ? reruns_in(*entry.record) : std::vector<Rerun>();
}

Json git_clean_of(const Submission& submission) {
  return submission.is_git_clean ? Json(*submission.is_git_clean) : Json();
}

// Stored text is masked again, because more counts as secret now than when some was written.
std::string masked_text(const std::string& text) { return k8s::text_without_secrets(text, {}); }

}  // namespace

Facts facts_of(const Entry& entry) {
  const Submission& submission = entry.submission;
  const Outcome& outcome = entry.outcome;
  return {{"name", one_or_none(submission.name)},
          {"uuid", one_or_none(submission.uuid)},
          {"id", one_or_none(outcome.id)},
          {"kind", one_or_none(submission.kind)},
          {"project", one_or_none(submission.project)},
          {"description", one_or_none(masked_text(submission.description))},
          {"tags", submission.tags},
          {"status", {outcome.status}},
          {"reason", {outcome.reason}},
          {"message", {masked_text(outcome.message)}},
          {"submitter", one_or_none(submission.submitter)},
          {"created", one_or_none(submission.created)},
          {"approved_by", one_or_none(entry.approved_by)},
          {"approved_at", one_or_none(entry.approved_at)},
          {"admitted", one_or_none(outcome.admitted)},
          {"finished", one_or_none(outcome.finished)},
          {"restart_of", one_or_none(submission.restart_of)},
          {"queue", one_or_none(submission.queue)},
          {"namespace", one_or_none(submission.name_space)},
          {"priority", one_or_none(outcome.id.empty() ? submission.priority : outcome.priority)},
          {"device", one_or_none(submission.device)},
          {"pools", Words(outcome.pools.begin(), outcome.pools.end())},
          {"presets", submission.presets},
          {"service_account", one_or_none(submission.service_account)},
          {"connections", submission.connections},
          {"image", one_or_none(submission.image)},
          {"image_digest", one_or_none(outcome.image_digest)},
          {"git_commit", one_or_none(submission.git_commit)},
          {"git_clean", words_of(git_clean_of(submission))},
          {"params", words_of(k8s::without_secrets(submission.params))}};
}

Json summary_of(const Entry& entry) {
  static const Words lists = {"tags", "pools", "presets", "connections"};
  Json summary;
  for (const auto& [name, values] : facts_of(entry)) {
    const Json first = values.empty() ? Json() : Json(values.front());
    summary[name] = std::ranges::contains(lists, name) ? Json(values) : first;
  }
  summary["params"] = k8s::without_secrets(entry.submission.params);
  summary["git_clean"] = git_clean_of(entry.submission);
  summary["title"] = text_or_null(entry.submission.title);
  summary["chips"] = entry.submission.chips;
  summary["since"] = text_or_null(entry.outcome.since);
  summary["restarts"] = entry.outcome.id.empty() ? Json() : Json(entry.outcome.restarts);
  summary["chip_seconds"] = entry.ledger ? Json(chip_seconds_in(*entry.ledger)) : Json();
  return summary;
}

Json details_of(const Entry& entry) {
  const Submission& submission = entry.submission;
  Json details = summary_of(entry);
  details["operation"] = submission.operation;
  details["references"] = submission.references;
  details["manifest"] = submission.manifest;
  details["omitted"] = submission.omitted.empty() ? Json() : Json(submission.omitted);
  details["reruns"] = Json::array();
  for (const Rerun& rerun : reruns_of(entry)) details["reruns"].push_back(to_json(rerun));
  details["attempts"] = details["totals"] = nullptr;
  if (const auto& ledger = entry.ledger) {
    details["attempts"] = list_of(ledger->attempts, [](const auto& it) { return to_json(it); });
    details["totals"] = to_json(ledger->totals);
  }
  return k8s::without_secrets(std::move(details));
}

std::vector<StatusChange> statuses_of(const Entry& entry) {
  const Submission& submission = entry.submission;
  const bool needed_approval =
      submission.needs_approval || !entry.approved_by.empty() || entry.awaits_approval();
  std::vector<StatusChange> statuses = {
      {.status = needed_approval ? "AwaitingApproval" : "Queued",
       .reason = "Submitted",
       .message = "submitted by " + console::or_dash(submission.submitter),
       .time = submission.created}};
  if (!entry.approved_by.empty()) {
    statuses.push_back(
        {{}, "Queued", "Approved", "approved by " + entry.approved_by, entry.approved_at});
  }
  const std::vector<StatusChange>& seen = entry.outcome.statuses;
  append_all(statuses, entry.ledger ? statuses_in(*entry.ledger, seen) : seen);
  for (const Rerun& rerun : reruns_of(entry)) {
    const auto is_later = [&](const StatusChange& it) {
      return it.time > rerun.time || workload::is_finished(workload::status_named(it.status));
    };
    statuses.insert(std::ranges::find_if(statuses, is_later), status_of(rerun));
  }
  if (entry.outcome.status == "Unknown")
    statuses.push_back({{}, "Unknown", "Vanished", entry.outcome.message, ""});
  return decode<std::vector<StatusChange>>(k8s::without_secrets(to_json(statuses)));
}

std::string masking_warning(const Entry& entry) {
  const Submission& submission = entry.submission;
  if (!entry.awaits_approval() || !compact_json(submission.manifest).contains(masked)) return "";
  return fmt::format(
      "values are masked by their names, which the submitter chose, so before you approve, read "
      "`kubectl get jobset {} --namespace {} -o yaml`",
      submission.name, submission.name_space);
}

std::string to_table(const std::vector<Entry>& entries) {
  using console::or_dash;
  console::Table rows = {
      {"UUID", "NAME", "PROJECT", "QUEUE", "SUBMITTER", "DEVICE", "STATUS", "CREATED"}};
  for (const Entry& entry : entries) {
    const Submission& it = entry.submission;
    std::string status = or_dash(entry.outcome.status);
    if (entry.outcome.reason == "Stalled") status += " (Stalled)";
    rows.push_back({(it.uuid.empty() ? entry.outcome.id : it.uuid).substr(0, 8), or_dash(it.name),
                    or_dash(it.project), or_dash(it.queue), or_dash(it.submitter),
                    or_dash(it.device), status, or_dash(it.created)});
  }
  return console::format_table(rows);
}

std::string details_text(const Entry& entry) {
  console::Table rows;
  for (const auto& [name, values] : facts_of(entry))
    rows.push_back({replace_all(name, "_", " "), text_of(values)});
  for (const std::string& pin : entry.submission.references) rows.push_back({"reference", pin});
  if (const std::vector<Rerun> reruns = reruns_of(entry); !reruns.empty())
    rows.push_back({"last rerun", masked_text(status_of(reruns.back()).message)});
  std::string attempts;
  if (const auto& ledger = entry.ledger; ledger && !ledger->attempts.empty()) {
    constexpr double seconds_in_hour = 3600;
    const double hours = static_cast<double>(chip_seconds_in(*ledger)) / seconds_in_hour;
    rows.push_back({"chip hours", fmt::format("{:.2f}{}", hours,
                                              ledger->attempts.back().is_open()
                                                  ? ", without the attempt that has not ended"
                                                  : "")});
    attempts = "\n" + attempts_table(*ledger);
  }
  return console::format_table(rows) + attempts +
         (entry.awaits_approval() ? to_text(programs_in(details_of(entry)["manifest"])) : "");
}

std::string statuses_table(const Entry& entry) {
  console::Table rows = {{"TIME", "STATUS", "REASON", "MESSAGE"}};
  for (const StatusChange& it : statuses_of(entry))
    rows.push_back({it.time, it.status, it.reason, it.message});
  return console::format_table(rows);
}

}  // namespace slipway::history
