#include <fmt/chrono.h>
#include <regex.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/text.hpp"
#include "cloud/logging.hpp"
#include "cloud/quota.hpp"
#include "cloud/refusal.hpp"

namespace slipway::sandbox {
namespace {

constexpr std::size_t longest_filter = 20000;
constexpr std::int64_t largest_log_page = 1000;
constexpr std::int64_t usual_page = 50;
// Longest first, since some start with others.
constexpr std::array<std::string_view, 9> comparisons = {">=", "<=", "!=", "=~", "!~",
                                                         "=",  ">",  "<",  ":"};

Refusal unknown_filter(std::string_view rest) {
  return invalid(
      "The sandbox knows only filters of FIELD OPERATOR \"TEXT\" that must all hold, on a "
      "container's resource, labels, timestamp and textPayload, and not: {}",
      rest.substr(0, 60));
}

// Takes a word or a quoted text from the start.
std::string take_word(std::string_view& text, std::string_view ends) {
  std::size_t end = std::min(text.find_first_of(ends), text.size());
  const bool is_quoted = text.starts_with('"');
  if (is_quoted) {
    for (end = 1; end < text.size() && text[end] != '"';) end += text[end] == '\\' ? 2 : 1;
    ++end;
  }
  const Json word = is_quoted ? try_parse_json(text.substr(0, end)) : Json(text.substr(0, end));
  if (end == 0 || !word.is_string()) throw unknown_filter(text);
  text.remove_prefix(end);
  return word;
}

std::function<bool(const std::string&)> test_of(std::string_view comparison,
                                                const std::string& value) {
  if (comparison == ":") return [value](const std::string& it) { return it.contains(value); };
  if (comparison.ends_with('~')) {
    auto compiled = std::make_unique<regex_t>();
    if (::regcomp(compiled.get(), value.c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
      throw invalid("Invalid regular expression: {}", value);
    }
    const std::shared_ptr<regex_t> pattern(compiled.release(), [](regex_t* it) {
      ::regfree(it);
      delete it;
    });
    return [pattern, wanted = comparison == "=~"](const std::string& it) {
      return (::regexec(pattern.get(), it.c_str(), 0, nullptr, 0) == 0) == wanted;
    };
  }
  return [value, comparison](const std::string& it) {
    if (comparison == "!=") return it != value;
    return comparison.contains(it < value ? '<' : it > value ? '>' : '=');
  };
}

// Reads "I0102 15:04:05.000000  PID FILE:LINE] MESSAGE", as the glog parser of GKE's fluent-bit
// does.
bool add_glog_payload(Json& entry, const std::string& text) {
  static const StringMap severities = {
      {"I", "INFO"}, {"W", "WARNING"}, {"E", "ERROR"}, {"F", "CRITICAL"}};
  const auto end = text.find("] ");
  if (end == std::string::npos || !severities.contains(text.substr(0, 1))) return false;
  auto words = split(text.substr(1, end - 1), ' ');
  std::erase(words, "");
  if (words.size() != 4 || words[0].size() != 4) return false;
  const auto colon = words[3].rfind(':');
  const std::string line = words[3].substr(colon + 1);
  if (colon == std::string::npos || !parse_integer(words[0]) || !parse_integer(words[2]) ||
      !parse_integer(line)) {
    return false;
  }
  entry["severity"] = severities.at(text.substr(0, 1));
  entry["sourceLocation"] = StringMap{{"file", words[3].substr(0, colon)}, {"line", line}};
  entry["jsonPayload"] = StringMap{{"pid", words[2]}, {"message", text.substr(end + 2)}};
  return true;
}

// GKE takes a line apart if it is in glog's format, or a JSON object.
void add_payload(Json& entry, const std::string& text) {
  if (add_glog_payload(entry, text)) return;
  constexpr std::ptrdiff_t most_brackets = 100;
  const bool may_be_object = text.starts_with('{') && std::ranges::count_if(text, [](char c) {
                                                        return c == '{' || c == '[';
                                                      }) < most_brackets;
  if (Json parts = may_be_object ? try_parse_json(text) : Json(); parts.is_object()) {
    entry["jsonPayload"] = std::move(parts);
  } else {
    entry["textPayload"] = text;
  }
}

Json list_entries(const RoutedCall& routed) {
  const Json request = routed.body("logging.ListLogEntriesRequest");
  const Json& names = field(request, {"resourceNames"});
  if (names.empty()) throw invalid("The field resourceNames is required.");
  for (const Json& name : names) {
    if (text_field(name, {}) == fmt::format("projects/{}", project_id)) continue;
    throw Refusal(Code::permission_denied, "Permission denied for all log views.");
  }
  return LogSearch(request).page();
}

}  // namespace

std::vector<Route> logging_routes() { return {{"POST", "entries:list", list_entries, {"fields"}}}; }

void LogReadCounter::count(const Cloud& cloud, Time time) {
  while (!reads_.empty() && reads_.front() <= time - 1min) reads_.pop_front();
  if (std::ssize(reads_) >= quota_limit(cloud, log_reads_quota, "")) {
    throw Refusal(Code::resource_exhausted,
                  "Quota exceeded for quota metric 'Read requests' and limit 'Read requests per "
                  "minute' of service 'logging.googleapis.com'.",
                  "RATE_LIMIT_EXCEEDED");
  }
  reads_.push_back(time);
}

LogSearch::LogSearch(const Json& request) {
  const std::string filter = text_field(request, {"filter"});
  if (filter.size() > longest_filter) {
    throw invalid("The filter is longer than {} characters.", longest_filter);
  }
  for (std::string_view rest = trim(filter); !rest.empty(); rest = trim(rest)) read_term(rest);

  const std::string order = text_field(request, {"orderBy"});
  newest_first_ = order == "timestamp desc";
  if (!order.empty() && !newest_first_ && order != "timestamp asc") {
    throw invalid("orderBy must be \"timestamp asc\" or \"timestamp desc\".");
  }
  const std::int64_t size = integer_field(request, {"pageSize"});
  if (size < 0 || size > largest_log_page)
    throw invalid("pageSize must be 0 to {}.", largest_log_page);
  page_size_ = size == 0 ? usual_page : size;

  fingerprint_ = fingerprint_of(filter + order);
  const std::string token = text_field(request, {"pageToken"});
  if (token.empty()) return;
  if (!token.starts_with(fingerprint_)) throw invalid("The page token is of another request.");
  last_key_ = token.substr(fingerprint_.size());
}

void LogSearch::read_term(std::string_view& filter) {
  if (filter.starts_with("AND ")) filter = trim(filter.substr(3));
  const std::string_view start = filter;
  constexpr std::string_view name_ends = ".=!<>: \n";
  Term term{{take_word(filter, name_ends)}};
  while (filter.starts_with('.')) {
    filter.remove_prefix(1);
    term.path.push_back(take_word(filter, name_ends));
  }
  filter = trim(filter);
  const auto* comparison = std::ranges::find_if(
      comparisons, [&](std::string_view it) { return filter.starts_with(it); });
  const bool is_time = term.path[0] == "timestamp";
  const bool is_text = term.path[0] == "textPayload" && term.path.size() == 1;
  if (comparison == comparisons.end() ||
      (!is_time && !is_text && term.path[0] != "resource" && term.path[0] != "labels")) {
    throw unknown_filter(start);
  }
  filter = trim(filter.substr(comparison->size()));
  if (filter.starts_with('(')) throw unknown_filter(start);
  std::string value = take_word(filter, " \n");
  if (is_time) {
    const auto time = parse_time(value);
    if (!time) throw invalid("Unparseable timestamp: {}", value);
    // In this form, the order of texts is the order of times.
    value = fmt::format("{:%FT%TZ}", *time);
  }
  term.holds_for = test_of(*comparison, value);
  (is_time ? time_terms_ : is_text ? text_terms_ : terms_).push_back(std::move(term));
}

bool LogSearch::turn_to(const LogOrigin& origin) {
  Json source = StringMap{{"logName", fmt::format("projects/{}/logs/stdout", project_id)},
                          {"severity", "INFO"}};
  source["resource"]["type"] = "k8s_container";
  source["resource"]["labels"] =
      StringMap{{"project_id", std::string(project_id)},
                {"location", origin.location},
                {"cluster_name", origin.cluster},
                {"namespace_name", text_field(origin.pod, {"namespace"})},
                {"pod_name", text_field(origin.pod, {"pod"})},
                {"container_name", text_field(origin.pod, {"container"})}};
  source["labels"]["compute.googleapis.com/resource_name"] = text_field(origin.pod, {"node"});
  for (const auto& [key, value] : string_map_field(origin.pod, {"labels"})) {
    source["labels"]["k8s-pod/" + replace_all(key, ".", "_")] = value;
  }
  for (const Term& term : terms_) {
    const Json* value = &source;
    for (const std::string& key : term.path) value = &field(*value, {key});
    if (!value->is_string() || !term.holds_for(*value)) return false;
  }
  sources_.push_back(std::move(source));
  source_id_ = origin.id;
  line_number_ = 0;
  return true;
}

bool LogSearch::has_wanted_text(const std::string& text) const {
  if (!std::ranges::all_of(text_terms_, [&](const Term& term) { return term.holds_for(text); }))
    return false;
  // A line that GKE takes apart has no textPayload.
  Json entry;
  add_payload(entry, text);
  return entry.contains("textPayload");
}

void LogSearch::offer(std::string_view time, std::string_view text) {
  ++line_number_;
  // A long log is offered again for each page, so most lines can be told apart by time alone.
  const auto is_later = [&](std::string_view key) { return time > key.substr(0, time.size()); };
  if (!newest_first_ && (time < std::string_view(last_key_).substr(0, time.size()) ||
                         (found_.size() > page_size_ && is_later(found_.rbegin()->first)))) {
    return;
  }
  const std::string stamp(time);
  if (!std::ranges::all_of(time_terms_, [&](const Term& term) { return term.holds_for(stamp); })) {
    return;
  }
  if (!text_terms_.empty() && !has_wanted_text(std::string(text))) return;
  std::string key = fmt::format("{} {}{:09x}", time, source_id_, line_number_);
  if (!last_key_.empty() && (newest_first_ ? key >= last_key_ : key <= last_key_)) return;
  found_.emplace(std::move(key), Found{sources_.size() - 1, std::string(text)});
  if (found_.size() > page_size_ + 1) {
    found_.erase(newest_first_ ? found_.begin() : std::prev(found_.end()));
  }
}

Json LogSearch::page() const {
  std::vector<std::string> keys;
  keys.reserve(found_.size());
  for (const auto& entry : found_) keys.push_back(entry.first);
  if (newest_first_) std::ranges::reverse(keys);
  Json reply = Json::object();
  if (keys.size() > page_size_) {
    keys.pop_back();
    reply["nextPageToken"] = fingerprint_ + keys.back();
  }
  for (const std::string& key : keys) {
    const Found& found = found_.at(key);
    Json entry = sources_[found.source];
    entry["timestamp"] = key.substr(0, key.find(' '));
    entry["insertId"] = key.substr(key.find(' ') + 1);
    add_payload(entry, found.text);
    reply["entries"].push_back(std::move(entry));
  }
  return reply;
}

}  // namespace slipway::sandbox
