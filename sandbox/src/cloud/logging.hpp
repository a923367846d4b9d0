#pragma once

#include <deque>
#include <functional>
#include <map>

#include "cloud/routes.hpp"

// Cloud Logging, as far as reading containers' logs goes.
namespace slipway::sandbox {

// These check a call and answer with no entries, since the logs are files that the daemon reads.
std::vector<Route> logging_routes();

// The quota of reads a minute. It has no limit until one is injected, and then Google's by default.
inline const std::string log_reads_quota = "LOGGING_READS";
inline constexpr std::int64_t usual_log_reads = 60;

class LogReadCounter {
 public:
  // Throws a Refusal, and counts nothing, if the last minute's reads have reached the limit.
  void count(const Cloud& cloud, Time time);

 private:
  std::deque<Time> reads_;
};

// One container's log, and whose it is.
struct LogOrigin {
  // Unique in the project.
  std::string id;
  std::string location;
  std::string cluster;
  // As the node agent recorded it.
  Json pod;
};

// Gathers the page of entries that a ListLogEntriesRequest asks for.
class LogSearch {
 public:
  // Throws a Refusal.
  explicit LogSearch(const Json& request);

  // Whether the log can hold any. If so, its lines are to be offered next.
  bool turn_to(const LogOrigin& origin);
  // `time` is in RFC 3339, with nine digits after the second.
  void offer(std::string_view time, std::string_view text);

  Json page() const;

 private:
  struct Term {
    std::vector<std::string> path;
    std::function<bool(const std::string&)> holds_for;
  };
  struct Found {
    std::size_t source;
    std::string text;
  };

  void read_term(std::string_view& filter);
  bool has_wanted_text(const std::string& text) const;

  std::vector<Term> terms_;
  std::vector<Term> time_terms_;
  std::vector<Term> text_terms_;
  bool newest_first_ = false;
  std::size_t page_size_ = 0;
  // A token is good only for the search that gave it.
  std::string fingerprint_;
  std::string last_key_;

  // What the entries of each log share.
  std::vector<Json> sources_;
  std::string source_id_;
  std::int64_t line_number_ = 0;
  // By time and insertId, with one more than the page holds.
  std::map<std::string, Found> found_;
};

}  // namespace slipway::sandbox
