#pragma once

#include <deque>
#include <map>
#include <vector>

#include "decide/logs/lines.hpp"

// A kubelet starts a new file when a log passes 10 MiB, serves only the newest file, and does not
// say so. Cloud Logging has the lines before it.
namespace slipway::logs {

// The first words of a container that slipway or xpk wraps.
inline constexpr std::string_view opening_words = "XPK Start:";

// Whether the lines show that nothing was printed before them.
bool opens_log(const std::vector<LogLine>& lines);

// Whether a file that began by `begun` could have had another before it. `started` is the
// container's start in whole seconds, or Time() if that is unknown.
bool may_be_later_file(Time started, Time begun);

// Whether a line that Cloud Logging `kept` is the one that was `printed`. GKE rewrites a line that
// is JSON or in glog's format, and may file the latter under the time in its text.
bool is_same_line(const LogLine& kept, const LogLine& printed);

// Where Cloud Logging's copy of a log meets the lines that the node gives.
class Seam {
 public:
  // Whether so many of the node's first lines show all that Cloud Logging may file before them.
  static bool is_enough(const std::vector<LogLine>& head);

  // `head` is the node's first lines. If there are none, the seam is at `otherwise`.
  Seam(const std::vector<LogLine>& head, Time otherwise);

  Time time() const { return time_; }
  bool has_head() const { return !head_.empty(); }
  // The most lines up to `time` that can be the node's.
  int overlap() const { return static_cast<int>(head_.size()); }
  // Whether only Cloud Logging has the line.
  bool is_before(const LogLine& kept) const;
  // The same, for each of Cloud Logging's lines in its order. That also tells the node's lines that
  // share the seam's time and did not fit in `head`.
  bool lets_through(const LogLine& kept);

 private:
  std::multimap<Time, LogLine> head_;
  // Those in glog's format again, by the time in their text.
  std::multimap<std::string, LogLine> glog_head_;
  Time time_;
  bool is_cut_short_ = false;
  bool has_met_node_ = false;
};

// The last few lines that were shown of a log. Cloud Logging sorts a log by time, and a node does
// not, so the last line alone does not tell where either is to go on from the other.
class LastLines {
 public:
  // Notes and gaps are left out.
  void add(const std::vector<LogLine>& lines);
  bool empty() const { return lines_.empty(); }
  const LogLine& last() const { return lines_.back(); }

  // Whether one of them is Cloud Logging's copy of the node's line.
  bool has_kept(const LogLine& printed) const;
  // Forgets the one of which Cloud Logging's line is the copy. False if there is none.
  bool cross_off(const LogLine& kept);

 private:
  std::deque<LogLine> lines_;
  std::size_t bytes_ = 0;
};

}  // namespace slipway::logs
