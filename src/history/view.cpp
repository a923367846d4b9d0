#include "history/view.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <span>

#include "support/console.hpp"
#include "support/text.hpp"

namespace slipway::history {
namespace {

using Words = std::vector<std::string>;

Words words_of(const Json& value) {
  Words words;
  for (const auto& item : value.items()) {
    const Json& one = item.value();
    const std::string text = one.is_string() ? one.get<std::string>() : compact_json(one);
    words.push_back(value.is_object() ? item.key() + "=" + text : text);
  }
  return words;
}

std::string text_of(const Json& value) {
  const Words words = words_of(value);
  return words.empty() ? "-" : fmt::to_string(fmt::join(words, ", "));
}

Json status_entry(const std::string& status, const std::string& reason, const std::string& message,
                  const std::string& time) {
  return {{"status", status}, {"reason", reason}, {"message", message}, {"time", time}};
}

// Its first two groups or more.
bool is_an_id(const std::string& word) {
  return word.size() >= 13 && word.size() <= 36 && word.find('-') == 8 &&
         word.find_first_not_of("0123456789abcdef-") == std::string::npos;
}

// For an approver: what each container would execute, and with which variables.
std::string programs_of(const Json& value) {
  std::string text;
  if (!value.is_structured()) return text;
  for (const char* key : {"initContainers", "containers"}) {
    for (const Json& container : field(value, {key})) {
      text += fmt::format("\nContainer {} ({})\n", text_field(container, {"name"}),
                          text_field(container, {"image"}));
      for (const char* part : {"command", "args"}) {
        for (const std::string& word : words_of(field(container, {part}))) {
          text += "  " + replace_all(trim(word), "\n", "\n  ") + "\n";
        }
      }
      for (const Json& variable : field(container, {"env"}))
        text += "  env: " + compact_json(variable) + "\n";
      for (const char* part :
           {"envFrom", "lifecycle", "startupProbe", "readinessProbe", "livenessProbe"}) {
        if (container.contains(part))
          text += fmt::format("  {}: {}\n", part, compact_json(container[part]));
      }
    }
  }
  for (const Json& child : value) text += programs_of(child);
  return text;
}

}  // namespace

Json summary_of(const Entry& entry) {
  Json summary;
  for (const char* key : {"name",     "uuid",        "kind",      "namespace", "project",
                          "title",    "description", "submitter", "created",   "queue",
                          "priority", "device",      "chips",     "image",     "service_account",
                          "params",   "restart_of",  "tags",      "presets",   "connections"}) {
    summary[key] = field(entry.submission, {key});
  }
  for (const char* key : {"id", "status", "reason", "message", "since", "admitted", "finished",
                          "restarts", "priority", "image_digest", "pools"}) {
    if (summary[key].is_null() || entry.outcome.contains(key))
      summary[key] = field(entry.outcome, {key});
  }
  for (const char* key : {"tags", "presets", "connections", "pools"}) {
    if (!summary[key].is_array()) summary[key] = Json::array();
  }
  summary["approved_by"] = text_or_null(entry.approved_by);
  summary["approved_at"] = text_or_null(entry.approved_at);
  return summary;
}

Json details_of(const Entry& entry) {
  Json details = summary_of(entry);
  for (const char* key : {"operation", "manifest", "omitted"}) {
    details[key] = field(entry.submission, {key});
  }
  return details;
}

Json statuses_of(const Entry& entry) {
  const bool was_parked = flag_field(entry.submission, {"needs_approval"}) ||
                          !entry.approved_by.empty() || entry.status() == "AwaitingApproval";
  Json statuses = Json::array();
  statuses.push_back(status_entry(was_parked ? "AwaitingApproval" : "Queued", "Submitted",
                                  "submitted by " + text_of(field(entry.submission, {"submitter"})),
                                  entry.text("created")));
  if (!entry.approved_by.empty()) {
    statuses.push_back(
        status_entry("Queued", "Approved", "approved by " + entry.approved_by, entry.approved_at));
  }
  for (const Json& status : field(entry.outcome, {"statuses"})) statuses.push_back(status);
  if (entry.status() == "Unknown") {
    statuses.push_back(
        status_entry("Unknown", "Vanished", text_field(entry.outcome, {"message"}), ""));
  }
  return statuses;
}

std::string to_table(const std::vector<Entry>& entries) {
  console::Table rows = {
      {"UUID", "NAME", "PROJECT", "QUEUE", "SUBMITTER", "DEVICE", "STATUS", "CREATED"}};
  for (const Entry& entry : entries) {
    const Json summary = summary_of(entry);
    Words row = {(entry.text("uuid").empty() ? entry.id() : entry.text("uuid")).substr(0, 8)};
    for (const char* key :
         {"name", "project", "queue", "submitter", "device", "status", "created"}) {
      row.push_back(text_of(summary[key]));
    }
    rows.push_back(std::move(row));
  }
  return console::format_table(rows);
}

std::string details_text(const Entry& entry) {
  const Json summary = summary_of(entry);
  console::Table rows;
  for (const char* key :
       {"name",        "uuid",        "id",           "kind",     "project",    "description",
        "tags",        "status",      "reason",       "message",  "submitter",  "created",
        "approved_by", "approved_at", "admitted",     "finished", "restart_of", "queue",
        "namespace",   "priority",    "device",       "pools",    "presets",    "service_account",
        "connections", "image",       "image_digest", "params"}) {
    rows.push_back({replace_all(key, "_", " "), text_of(summary[key])});
  }
  const bool is_for_review = entry.status() == "AwaitingApproval";
  return console::format_table(rows) +
         (is_for_review ? programs_of(field(entry.submission, {"manifest"})) : "");
}

std::string statuses_table(const Entry& entry) {
  console::Table rows = {{"TIME", "STATUS", "REASON", "MESSAGE"}};
  for (const Json& it : statuses_of(entry)) {
    rows.push_back({text_field(it, {"time"}), text_field(it, {"status"}),
                    text_field(it, {"reason"}), text_field(it, {"message"})});
  }
  return console::format_table(rows);
}

Query::Query(const std::string& text) {
  static const Words keys = {"connections", "device", "kind",   "name",      "pools", "presets",
                             "queue",       "reason", "status", "submitter", "tags"};
  for (const std::string& part : split(text, ',')) {
    const auto colon = part.find(':');
    Term term{std::string(trim(part.substr(0, colon)))};
    std::string condition(colon == std::string::npos ? "" : trim(part.substr(colon + 1)));
    term.is_negated = condition.starts_with('~');
    condition.erase(0, term.is_negated ? 1 : 0);
    if (condition.empty() || condition.contains("..") || condition.contains('%') ||
        !std::ranges::contains(keys, term.key)) {
      throw usage_error(
          fmt::format("cannot use the query \"{}\"", trim(part).substr(0, 80)),
          fmt::format("a term is FIELD:VALUE, with no range or pattern, for one of {}",
                      fmt::join(keys, ", ")),
          "write it as 'status:running|failed, tags:~old'");
    }
    for (const auto& value : split(condition, '|')) term.values.push_back(lower_case(trim(value)));
    terms_.push_back(std::move(term));
  }
}

bool Query::holds(const Entry& entry) const {
  const Json summary = terms_.empty() ? Json() : summary_of(entry);
  return std::ranges::all_of(terms_, [&](const Term& term) {
    const auto is_wanted = [&](const std::string& it) {
      return std::ranges::contains(term.values, lower_case(it));
    };
    const bool by_title = term.key == "name" && is_wanted(entry.text("title"));
    return (by_title || std::ranges::any_of(words_of(summary[term.key]), is_wanted)) !=
           term.is_negated;
  });
}

const Entry& find(const std::vector<Entry>& entries, const std::string& word) {
  std::vector<const Entry*> found;
  // A submitter chooses a run's name, title and uuid. Only the server gives it its id.
  if (is_an_id(word)) {
    const auto its =
        std::ranges::find_if(entries, [&](const Entry& it) { return it.id().starts_with(word); });
    if (its != entries.end()) return *its;
    throw Error(fmt::format("run {} was not found", word), "no run has that id now",
                "see them with `slipway ops ls`");
  }
  for (const char* key : {"name", "title"}) {
    std::set<std::string> spaces;
    for (const Entry& entry : found.empty() ? std::span(entries) : std::span<const Entry>()) {
      if (entry.text(key) == word && spaces.insert(entry.text("namespace")).second) {
        found.push_back(&entry);
      }
    }
  }
  // What `ops ls` shows of a uuid comes before a name that looks like it.
  const auto starts_so = [&](const Entry& it) {
    return word.size() >= 4 && (it.text("uuid").starts_with(word) || it.id().starts_with(word));
  };
  if (word.size() >= 8 && std::ranges::any_of(entries, starts_so)) found.clear();
  for (const Entry& entry : found.empty() ? std::span(entries) : std::span<const Entry>()) {
    if (starts_so(entry)) found.push_back(&entry);
  }
  if (found.size() == 1) return *found.front();
  Words names;
  if (!found.empty()) {
    for (const Entry* it : found) names.push_back(it->text("namespace") + "/" + it->text("name"));
    throw usage_error(fmt::format("\"{}\" could mean several runs", word),
                      fmt::format("there are {}", fmt::join(names, ", ")),
                      "give the whole uuid, or add --namespace");
  }
  for (const Entry& entry : entries) {
    if (!std::ranges::contains(names, entry.text("name"))) names.push_back(entry.text("name"));
  }
  throw Error(fmt::format("run {} was not found", word.substr(0, 80)),
              names.empty() ? "there are no runs"
                            : fmt::format("the nearest names are {}",
                                          fmt::join(nearest(word.substr(0, 80), names, 3), ", ")),
              "see them with `slipway ops ls`");
}

}  // namespace slipway::history
