#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "io/http/http2.hpp"

// The frames that an Http2Connection sends and receives.
namespace slipway::http {
namespace {

// So that a server's high limit does not put all the streams behind one lost packet.
constexpr std::size_t most_streams_together = 250;

std::string_view text_of_bytes(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

}  // namespace

// nghttp2 calls these while the mutex is held.
struct Http2Connection::Callbacks {
  static Http2Connection& self(void* data) { return *static_cast<Http2Connection*>(data); }

  static Channel* channel_of(void* data, std::int32_t number) {
    const auto found = self(data).open_.find(number);
    return found == self(data).open_.end() ? nullptr : found->second;
  }

  static int sent(nghttp2_session*, const nghttp2_frame* frame, void* data) {
    Channel* channel = channel_of(data, frame->hd.stream_id);
    if (channel != nullptr && frame->hd.type == NGHTTP2_HEADERS) self(data).grant(*channel);
    return 0;
  }

  static int received(nghttp2_session* session, const nghttp2_frame* frame, void* data) {
    if (frame->hd.type == NGHTTP2_GOAWAY) self(data).is_closing_ = true;
    if (frame->hd.type == NGHTTP2_SETTINGS) {
      self(data).peer_->most_streams = std::min<std::size_t>(
          nghttp2_session_get_remote_settings(session, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS),
          most_streams_together);
    }
    const bool is_reply = frame->hd.type == NGHTTP2_DATA || frame->hd.type == NGHTTP2_HEADERS;
    Channel* channel = channel_of(data, frame->hd.stream_id);
    if (channel != nullptr && is_reply && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0) {
      self(data).open_.erase(std::exchange(channel->number, 0));
      self(data).end(*channel, State::ended);
    }
    return 0;
  }

  static int header(nghttp2_session*, const nghttp2_frame* frame, const std::uint8_t* name,
                    std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                    std::uint8_t, void* data) {
    Channel* channel = channel_of(data, frame->hd.stream_id);
    if (channel == nullptr) return 0;
    const std::string_view key = text_of_bytes(name, name_size);
    const std::string text(text_of_bytes(value, value_size));
    if (key == ":status")
      channel->response.status = static_cast<int>(parse_integer(text).value_or(0));
    if (key == "retry-after") channel->response.headers["retry-after"] = text;
    return 0;
  }

  static int body(nghttp2_session* session, std::uint8_t, std::int32_t number,
                  const std::uint8_t* bytes, std::size_t size, void* data) {
    // Only the streams' own windows hold the server back, so that no reader waits for another.
    nghttp2_session_consume_connection(session, size);
    Channel* channel = channel_of(data, number);
    if (channel == nullptr) return 0;
    if (channel->response.ok()) {
      if (channel->news.bytes.empty()) channel->on_news();
      channel->news.bytes += text_of_bytes(bytes, size);
      return 0;
    }
    channel->response.body += text_of_bytes(bytes, size);
    // The start of a refusal is enough, and nobody would make room for more.
    if (std::ssize(channel->response.body) >= first_window) self(data).end(*channel, State::ended);
    return 0;
  }

  static int closed(nghttp2_session*, std::int32_t number, std::uint32_t code, void* data) {
    Channel* channel = channel_of(data, number);
    if (channel == nullptr) return 0;
    self(data).open_.erase(std::exchange(channel->number, 0));
    if (code == NGHTTP2_REFUSED_STREAM && channel->response.status == 0) {
      self(data).end(*channel, State::turned_away);
    } else {
      self(data).fail(*channel, std::string("it broke off with ") + nghttp2_http2_strerror(code));
    }
    return 0;
  }
};

void Http2Connection::begin_session() {
  nghttp2_session_callbacks* callbacks = nullptr;
  nghttp2_option* options = nullptr;
  if (nghttp2_session_callbacks_new(&callbacks) != 0 || nghttp2_option_new(&options) != 0)
    throw std::bad_alloc();
  nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, Callbacks::sent);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, Callbacks::received);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, Callbacks::header);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Callbacks::body);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, Callbacks::closed);
  nghttp2_option_set_no_auto_window_update(options, 1);
  nghttp2_option_set_peer_max_concurrent_streams(options, most_streams_together);
  const std::scoped_lock lock(mutex_);
  const int code = nghttp2_session_client_new2(&session_, callbacks, this, options);
  nghttp2_option_del(options);
  nghttp2_session_callbacks_del(callbacks);
  if (code != 0) throw std::bad_alloc();
  const std::array<nghttp2_settings_entry, 2> settings = {
      {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0}, {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, first_window}}};
  nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
  nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, 1 << 30);
}

void Http2Connection::submit_waiting() {
  const auto bytes_of = [](std::string& text) {
    return reinterpret_cast<std::uint8_t*>(text.data());
  };
  for (const Id id : std::exchange(waiting_, {})) {
    Channel& channel = channels_.at(id);
    auto headers = std::exchange(channel.headers, {});
    std::vector<nghttp2_nv> fields;
    fields.reserve(headers.size());
    for (auto& [name, value] : headers)
      fields.push_back({bytes_of(name), bytes_of(value), name.size(), value.size(), 0});
    // nghttp2 would keep a request beyond the limit until another stream ends, which may be never.
    const bool fits = !is_closing_ && open_.size() < peer_->most_streams;
    const std::int32_t number = fits ? nghttp2_submit_request2(session_, nullptr, fields.data(),
                                                               fields.size(), nullptr, nullptr)
                                     : 0;
    if (number < 0) is_closing_ = true;
    if (number <= 0) {
      end(channel, State::turned_away);
      continue;
    }
    channel.number = number;
    channel.silence = {};
    open_[number] = &channel;
  }
}

std::string Http2Connection::gather_output() {
  submit_waiting();
  std::string output;
  const std::uint8_t* bytes = nullptr;
  for (nghttp2_ssize size = 0; (size = nghttp2_session_mem_send2(session_, &bytes)) > 0;)
    output += text_of_bytes(bytes, static_cast<std::size_t>(size));
  return output;
}

}  // namespace slipway::http
