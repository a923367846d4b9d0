// Choosing runs: by a query, and by a word that names one.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/unique.hpp"
#include "decide/history/view.hpp"

namespace slipway::history {
namespace {

// An id is a Kubernetes uid, of which a word must give at least the first two groups.
bool is_an_id(const std::string& word) {
  return word.size() >= 13 && word.size() <= 36 && word.find('-') == 8 &&
         word.find_first_not_of("0123456789abcdef-") == std::string::npos;
}

// In each namespace, the newest run whose name or title is the word.
std::vector<const Entry*> newest_with(const std::vector<Entry>& entries,
                                      std::string Submission::* key, const std::string& word) {
  std::vector<const Entry*> found;
  std::set<std::string> seen;
  for (const Entry& entry : entries) {
    const Submission& it = entry.submission;
    if (it.*key == word && seen.insert(it.name_space).second) found.push_back(&entry);
  }
  return found;
}

}  // namespace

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
          "a term is FIELD:VALUE, with no range or pattern, for one of " + joined(keys, ", "),
          "write it as 'status:running|failed, tags:~old'");
    }
    for (const auto& value : split(condition, '|')) term.values.push_back(lower_case(trim(value)));
    terms_.push_back(std::move(term));
  }
}

bool Query::holds(const Entry& entry) const {
  const Facts facts = terms_.empty() ? Facts() : facts_of(entry);
  return std::ranges::all_of(terms_, [&](const Term& term) {
    const auto is_wanted = [&](const std::string& it) {
      return std::ranges::contains(term.values, lower_case(it));
    };
    const Words& values = find_named(facts, term.key)->values;
    const bool by_title = term.key == "name" && is_wanted(entry.submission.title);
    return (by_title || std::ranges::any_of(values, is_wanted)) != term.is_negated;
  });
}

const Entry& find(const std::vector<Entry>& entries, const std::string& word) {
  // A submitter chooses a run's name, title and uuid. Only the server gives it its id.
  if (is_an_id(word)) {
    const auto has_id = [&](const Entry& it) { return it.outcome.id.starts_with(word); };
    if (const Entry* entry = first_passing(entries, has_id)) return *entry;
    throw Error(ErrorCode::not_found, fmt::format("run \"{}\" was not found", word),
                "no run has that id now", "see them with `slipway ops ls`");
  }
  std::vector<const Entry*> found = newest_with(entries, &Submission::name, word);
  if (found.empty()) found = newest_with(entries, &Submission::title, word);
  std::vector<const Entry*> by_prefix;
  for (const Entry& it : entries) {
    if (it.submission.uuid.starts_with(word) || it.outcome.id.starts_with(word))
      by_prefix.push_back(&it);
  }
  // The eight digits of a uuid that `ops ls` shows win over a name that looks like them.
  if (word.size() >= (found.empty() ? 4U : 8U) && !by_prefix.empty()) found = std::move(by_prefix);
  if (found.size() == 1) return *found.front();
  Words names;
  if (!found.empty()) {
    for (const Entry* it : found)
      names.push_back(it->submission.name_space + "/" + it->submission.name);
    throw usage_error(fmt::format("\"{}\" could mean several runs", word),
                      "there are " + joined(names, ", "),
                      "give the whole uuid, or add --namespace");
  }
  for (const Entry& entry : entries) names.push_back(entry.submission.name);
  keep_first_of_each(names);
  throw Error(ErrorCode::not_found, fmt::format("run \"{}\" was not found", word.substr(0, 80)),
              names.empty()
                  ? "there are no runs"
                  : "the nearest names are " + quoted_names(nearest(word.substr(0, 80), names, 3)),
              "see them with `slipway ops ls`");
}

}  // namespace slipway::history
