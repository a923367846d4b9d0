#include "app/logs/log_stream.hpp"

#include <algorithm>
#include <utility>

#include "io/http/url.hpp"

namespace slipway::app {
namespace {

constexpr Duration first_log_patience = 30s;
constexpr Duration longest_log_patience = 8min;
// How long a line that the node has shown may take to come by the stream too.
constexpr Duration log_line_delay = 5s;
// Little is cut into lines at a time, since each costs much more memory than its bytes.
constexpr std::size_t log_piece_bytes = 2 << 10;

std::size_t window_among(std::int64_t readers) {
  return std::clamp<std::int64_t>((8 << 20) / std::max<std::int64_t>(readers, 1), 8 << 10, 1 << 20);
}

}  // namespace

http::Request request_for_log(const std::string& name_space, const workload::WorkerPod& pod,
                              const LogQuestion& question) {
  const auto number = [](const std::optional<int>& it) {
    return it ? std::to_string(std::max(*it, 1)) : "";
  };
  const StringMap query = {{"container", pod.container},
                           {"follow", question.follow ? "true" : ""},
                           {"previous", question.previous ? "true" : ""},
                           {"timestamps", "true"},
                           {"tailLines", number(question.tail)},
                           {"limitBytes", number(question.most_bytes)},
                           {"sinceTime", question.since ? format_time(*question.since) : ""}};
  const std::string path = k8s::Ref{k8s::kinds::pod, name_space, pod.name}.path() + "/log";
  return {.url = http::with_query(path, query),
          .timeout = 0s,
          .stall_timeout = question.follow ? 0s : first_log_patience,
          .most_attempts = question.follow ? 1 : 3};
}

LogStream::LogStream(kube::Client& kube, std::string name_space, workload::WorkerPod pod,
                     std::int64_t readers, Crew::Wake wake)
    : kube_(kube),
      name_space_(std::move(name_space)),
      pod_(std::move(pod)),
      readers_(readers),
      wake_(std::move(wake)) {}

std::unique_ptr<http::Stream> LogStream::ask(const LogQuestion& question) {
  http::Request request = request_for_log(name_space_, pod_, question);
  // One log alone is read quickest over the connection that is open already.
  if (readers_ > 1 || question_.follow) request.window = window_among(readers_);
  return kube_.open(std::move(request), "show the log of " + pod_.name, wake_);
}

void LogStream::open(const LogQuestion& question) {
  hang_up();
  question_ = question;
  patience_ = first_log_patience;
  is_in_doubt_ = expects_end_ = false;
  has_spoken_ = true;
  stream_ = ask(question);
}

void LogStream::hang_up() {
  stream_.reset();
  check_.reset();
}

void LogStream::expect_end() {
  if (std::exchange(expects_end_, true)) return;
  check_.reset();
  silence_ = {};
  patience_ = first_log_patience;
}

std::optional<std::string_view> LogStream::read(Time last_read) {
  const auto bytes = stream_->read(log_piece_bytes);
  if (!bytes || !question_.follow) return bytes;
  if (bytes->empty()) {
    // Only from now, since the caller may have been away, and held the stream back.
    if (std::exchange(has_spoken_, false)) silence_ = {};
    mind_silence(last_read);
  } else {
    has_spoken_ = true;
    check_.reset();
    if (std::exchange(is_in_doubt_, false)) patience_ = first_log_patience;
  }
  return bytes;
}

Error LogStream::silence_error() const {
  return {ErrorCode::unavailable, "no answer from the node of " + pod_.name,
          "its log has fallen silent", "try again"};
}

void LogStream::mind_silence(Time last_read) {
  if (silence_.elapsed() >= patience_) {
    if (is_in_doubt_ || expects_end_)
      throw http::TransportError(silence_error(), http::TransportError::Stage::cut_off);
    if (!has_checked(last_read)) return;
    silence_ = {};
    patience_ = is_in_doubt_ ? log_line_delay : std::min(patience_ * 4, longest_log_patience);
  }
  wake_(patience_ - silence_.elapsed());
}

bool LogStream::has_checked(Time last_read) {
  constexpr int stamp_bytes = 64;
  try {
    if (!check_) {
      checked_.clear();
      check_ = ask({.tail = 1, .most_bytes = stamp_bytes});
    }
    while (const auto bytes = check_->read(stamp_bytes)) {
      if (bytes->empty()) return false;
      if (checked_.size() < stamp_bytes) checked_ += *bytes;
    }
    const Time last = parse_time(checked_.substr(0, checked_.find(' '))).value_or(Time());
    is_in_doubt_ = last > std::max({last_read, last_missed_, question_.since.value_or(Time())});
    if (is_in_doubt_) last_missed_ = last;
  } catch (const Error&) {
    // Asking for the log anew shows what the trouble is.
    is_in_doubt_ = true;
  }
  check_.reset();
  return true;
}

}  // namespace slipway::app
