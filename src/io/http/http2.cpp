#include "io/http/http2.hpp"

#include <nghttp2/nghttp2.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "io/http/transfer.hpp"

namespace slipway::http {
namespace {

// What the streams share beside their own windows, by how much each has received.
constexpr double spare_window = 4 << 20;
// After so much silence the server gets a ping, and as long again to answer it.
constexpr Duration ping_period = 15s;
constexpr Duration longest_idle = 60s;

}  // namespace

Http2Connection::Http2Connection(std::string origin, Route route, std::shared_ptr<Http2Peer> peer)
    : origin_(std::move(origin)), route_(std::move(route)), peer_(std::move(peer)) {}

Http2Connection::~Http2Connection() {
  {
    const std::scoped_lock lock(mutex_);
    stop_.request_stop();
    nudge();
  }
  if (thread_.joinable()) thread_.join();
}

Http2Connection::Id Http2Connection::begin_with(const Request& request, const OnNews& on_news) {
  const std::scoped_lock lock(mutex_);
  thread_ = std::thread(&Http2Connection::run, this);
  return add(request, on_news);
}

std::optional<Http2Connection::Id> Http2Connection::open(const Request& request,
                                                         const OnNews& on_news) {
  const std::scoped_lock lock(mutex_);
  if (is_closing_ || waiting_.size() + open_.size() >= peer_->most_streams) return std::nullopt;
  return add(request, on_news);
}

Http2Connection::Id Http2Connection::add(const Request& request, const OnNews& on_news) {
  Channel& channel = channels_[++last_id_];
  channel.headers = {{":method", "GET"},
                     {":scheme", "https"},
                     {":authority", last_part(origin_)},
                     {":path", request.url.substr(request.url.find('/', origin_.size() - 1))},
                     {"user-agent", "slipway"},
                     {"accept", "*/*"}};
  for (const auto& [name, value] : request.headers)
    channel.headers.emplace_back(lower_case(name), value);
  for (const auto& [name, value] : route_.headers)
    channel.headers.emplace_back(lower_case(name), value);
  channel.window = std::max<std::int64_t>(static_cast<std::int64_t>(request.window), first_window);
  channel.granted = first_window;
  channel.stall_timeout = request.stall_timeout;
  channel.on_news = on_news;
  waiting_.insert(last_id_);
  nudge();
  return last_id_;
}

Exchange::News Http2Connection::take_news(Id id) {
  const std::scoped_lock lock(mutex_);
  Channel& channel = channels_.at(id);
  Exchange::News news{std::exchange(channel.news.bytes, {}), channel.news.state};
  if (news.bytes.empty()) return news;
  channel.silence = {};
  channel.taken += std::ssize(news.bytes);
  peer_->received += std::ssize(news.bytes);
  if (channel.number != 0) grant(channel);
  return news;
}

Response Http2Connection::result(Id id) {
  const std::scoped_lock lock(mutex_);
  const Channel& channel = channels_.at(id);
  if (channel.failure) throw TransportError(*channel.failure);
  return channel.response;
}

void Http2Connection::hang_up(Id id) {
  const std::scoped_lock lock(mutex_);
  Channel& channel = channels_.at(id);
  channel.on_news = [] {};
  end(channel, State::ended);
  peer_->received -= channel.taken;
  waiting_.erase(id);
  channels_.erase(id);
}

void Http2Connection::nudge() {
  if (!std::exchange(is_nudged_, true)) write_all(nudges_.writer.get(), "!");
}

// One worker often prints most of a run's lines, and a small window would slow it.
void Http2Connection::grant(Channel& channel) {
  const auto own = static_cast<double>(channel.taken);
  const double share = own / std::max({static_cast<double>(peer_->received), own, 1.0});
  const std::int64_t window =
      channel.window + static_cast<std::int64_t>(std::min(own, spare_window * share));
  const std::int64_t more = channel.taken + window - channel.granted;
  if (more < window / 2) return;
  channel.granted += more;
  nghttp2_submit_window_update(session_, NGHTTP2_FLAG_NONE, channel.number,
                               static_cast<std::int32_t>(more));
  nudge();
}

void Http2Connection::end(Channel& channel, State state) {
  if (channel.number != 0) {
    nghttp2_submit_rst_stream(session_, NGHTTP2_FLAG_NONE, channel.number, NGHTTP2_CANCEL);
    open_.erase(std::exchange(channel.number, 0));
    nudge();
  }
  channel.news.state = state;
  channel.on_news();
}

void Http2Connection::fail(Channel& channel, const std::string& cause) {
  using enum TransportError::Stage;
  // It only reads, so one that has no reply yet may be sent again.
  if (!channel.failure)
    channel.failure = no_answer(origin_, cause, channel.response.status == 0 ? unreached : cut_off);
  end(channel, State::ended);
}

void Http2Connection::give_up_stalled() {
  for (auto& [id, channel] : channels_) {
    const Duration limit = channel.stall_timeout;
    if (channel.number == 0 || limit == 0s || !channel.news.bytes.empty()) continue;
    if (channel.silence.elapsed() < limit) continue;
    // It has had its time, and is not tried again.
    channel.failure = no_answer(origin_, "nothing came for " + format_duration(limit),
                                TransportError::Stage::cut_off);
    end(channel, State::ended);
  }
}

std::string Http2Connection::converse(void* handle) {
  curl_socket_t socket = CURL_SOCKET_BAD;
  curl_easy_getinfo(handle, CURLINFO_ACTIVESOCKET, &socket);
  std::string output;
  std::array<std::uint8_t, 16 << 10> input{};
  Stopwatch silence;
  Stopwatch idleness;
  Stopwatch since_look;
  std::optional<Stopwatch> since_ping;
  while (!stop_.stop_requested()) {
    std::size_t count = 0;
    const CURLcode reading = curl_easy_recv(handle, input.data(), input.size(), &count);
    if (reading != CURLE_OK && reading != CURLE_AGAIN) return curl_easy_strerror(reading);
    if (reading == CURLE_OK && count == 0) return "it closed the connection";
    {
      const std::scoped_lock lock(mutex_);
      if (char nudged = 0;
          std::exchange(is_nudged_, false) && ::read(nudges_.reader.get(), &nudged, 1) < 0)
        return "its thread cannot be woken";
      if (reading == CURLE_OK) {
        silence = {};
        since_ping.reset();
        const auto used = nghttp2_session_mem_recv2(session_, input.data(), count);
        if (used < 0) return nghttp2_strerror(static_cast<int>(used));
      } else if (since_ping && since_ping->elapsed() > ping_period) {
        return "it has not answered a ping in " + format_duration(ping_period);
      } else if (!since_ping && silence.elapsed() > ping_period) {
        nghttp2_submit_ping(session_, NGHTTP2_FLAG_NONE, nullptr);
        since_ping.emplace();
      }
      if (since_look.elapsed() >= 1s) {
        give_up_stalled();
        since_look = {};
      }
      if (output.empty()) output = gather_output();
      if (!open_.empty() || !waiting_.empty()) idleness = {};
      const bool is_spent = nghttp2_session_want_read(session_) == 0;
      if (is_spent || idleness.elapsed() > longest_idle) return "it ended the connection";
    }
    if (!output.empty()) {
      const CURLcode sending = curl_easy_send(handle, output.data(), output.size(), &count);
      if (sending != CURLE_OK && sending != CURLE_AGAIN) return curl_easy_strerror(sending);
      if (sending == CURLE_OK) output.erase(0, count);
      if (sending == CURLE_OK) continue;
    }
    if (reading == CURLE_OK) continue;
    const auto events = static_cast<short>(POLLIN | (output.empty() ? 0 : POLLOUT));
    std::array<pollfd, 2> watched = {{{socket, events, 0}, {nudges_.reader.get(), POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), 1000);
  }
  return "it was stopped";
}

void Http2Connection::run() {
  using enum Http2Peer::Support;
  const Request request{.url = origin_ + "/",
                        .route = route_,
                        .timeout = 0s,
                        .stop = stop_.get_token(),
                        .own_connection = true};
  std::string cause;
  std::optional<Transfer> transfer;
  try {
    if (transfer.emplace(request).connect_for_http2()) {
      peer_->support = present;
      begin_session();
      cause = converse(transfer->handle());
    } else {
      peer_->support = lacking;
    }
  } catch (const std::exception& error) {
    cause = as_error(error).cause();
    // A proxy that is itself reached over TLS gets the offer of HTTP/2 too, and may be misled by
    // it.
    if (transfer && transfer->has_used_proxy() && peer_->support == unknown)
      peer_->support = lacking;
  }
  const std::scoped_lock lock(mutex_);
  is_closing_ = true;
  for (auto& [id, channel] : channels_) {
    if (channel.news.state != State::going_on) continue;
    const bool had_session = session_ != nullptr && waiting_.contains(id);
    if (had_session || peer_->support == lacking) {
      end(channel, State::turned_away);
    } else {
      fail(channel, cause);
    }
  }
  waiting_.clear();
  nghttp2_session_del(std::exchange(session_, nullptr));
  has_closed_ = true;
}

}  // namespace slipway::http
