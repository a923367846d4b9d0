#include "io/http/transfer.hpp"

#include <fmt/format.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/paths.hpp"
#include "base/text.hpp"
#include "io/http/url.hpp"

namespace slipway::http {
namespace {

using Stage = TransportError::Stage;

// The most that a reply may hold in memory.
constexpr std::size_t most_reply_bytes = std::size_t{256} << 20;
// A slow reader of a stream holds the sender back, rather than filling memory.
constexpr std::size_t most_unread_bytes = std::size_t{4} << 20;
// Lower, since hundreds of streams with `own_connection` may be open at once.
constexpr std::size_t most_unread_bytes_alone = std::size_t{32} << 10;
// libcurl's own would cost a system call for each 16 or 64 KiB of a large file.
constexpr long bulk_buffer_bytes = 512L << 10;

// conda-forge's libcurl would look in its own environment, which users do not have.
std::string system_authorities() {
  if (auto chosen = environment("SSL_CERT_FILE"); !chosen.empty()) return chosen;
  const char* const usual = "/etc/ssl/certs/ca-certificates.crt";
  for (const char* file :
       {usual, "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
        "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (::access(file, R_OK) == 0) return file;
  }
  return usual;
}

// libcurl keeps the Authorization header from any other host that a redirect names, but it passes
// on all other headers, and those that a credentials file names may be secrets too.
bool may_be_redirected(const Request& request) {
  static const std::set<std::string> safe = {"accept", "authorization", "x-goog-user-project"};
  const auto is_safe = [](const auto& header) { return safe.contains(lower_case(header.first)); };
  return (request.method == "GET" || request.method == "HEAD") &&
         std::ranges::all_of(request.headers, is_safe) && request.route.headers.empty() &&
         request.route.server_name.empty();
}

Stage stage_of(CURLcode code, bool sent) {
  switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_TOO_MANY_REDIRECTS:
    case CURLE_BAD_FUNCTION_ARGUMENT:
    case CURLE_WRITE_ERROR:
      return Stage::hopeless;
    default:
      return sent ? Stage::cut_off : Stage::unreached;
  }
}

}  // namespace

Transfer::Transfer(const Request& request, std::function<void()> on_news)
    : request_(request),
      is_streamed_(request.on_data || on_news),
      url_(request.url),
      on_news_(std::move(on_news)) {
  if (request.spare != nullptr) response_.body.swap(*request.spare);
  response_.body.clear();
  if (!request.route.server_name.empty()) set_server_name();
  set(CURLOPT_URL, url_.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_PRIVATE, this);
  set(CURLOPT_ERRORBUFFER, detail_.data());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_USERAGENT, "slipway");
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_TIMEOUT_MS, request.timeout.count());
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, request.stall_timeout.count() / 1000);
  set(CURLOPT_FOLLOWLOCATION, may_be_redirected(request) ? 1L : 0L);
  if (request.url.starts_with("https:")) set(CURLOPT_REDIR_PROTOCOLS_STR, "https");
  set(CURLOPT_MAXREDIRS, 5L);
  // A caller that names an encoding itself gets the bytes as they come.
  if (!is_streamed_ && !request.headers.contains("Accept-Encoding"))
    set(CURLOPT_ACCEPT_ENCODING, "gzip");
  if (request.headers.contains("Range")) set(CURLOPT_BUFFERSIZE, bulk_buffer_bytes);
  set(CURLOPT_WRITEDATA, this);
  const auto write_piece = +[](char* bytes, std::size_t, std::size_t count, void* self) {
    return static_cast<Transfer*>(self)->receive({bytes, count});
  };
  set(CURLOPT_WRITEFUNCTION, write_piece);
  set_route();
  set_body();
  if (request.on_socket) set_upgrade();
  if (request.window > 0) {
    // A connection that has died is found out in half a minute, however quiet its stream is.
    set(CURLOPT_TCP_KEEPIDLE, 15L);
    set(CURLOPT_TCP_KEEPINTVL, 5L);
    set(CURLOPT_TCP_KEEPCNT, 3L);
  }

  for (const auto& [name, value] : request.headers) add_header(name, value);
  for (const auto& [name, value] : request.route.headers) add_header(name, value);
  set(CURLOPT_HTTPHEADER, headers_.get());
}

void Transfer::add_header(const std::string& name, const std::string& value) {
  if (value.find_first_of("\r\n") != std::string::npos) {
    throw Error(ErrorCode::invalid_input, fmt::format("cannot send the {} header", name),
                "its value has a line break", "check the setting or file that gives it");
  }
  curl_slist_append(headers_.get(), (name + ": " + value).c_str());
}

// libcurl takes the TLS name from the URL, so the URL gets the server name. The connection, the
// Host header and no_proxy still use the real host.
void Transfer::set_server_name() {
  const std::string origin = origin_of(request_.url);
  const std::string host = host_of(request_.url);
  url_ = with_host(request_.url, request_.route.server_name);
  connect_to_.reset(curl_slist_append(nullptr, fmt::format("::{}:", host).c_str()));
  set(CURLOPT_CONNECT_TO, connect_to_.get());
  add_header("Host", last_part(origin));
  const std::string list = environment(environment("no_proxy").empty() ? "NO_PROXY" : "no_proxy");
  set(CURLOPT_NOPROXY, is_exempt_from_proxy(host, list) ? "*" : "");
}

void Transfer::set_blob(CURLoption option, const std::string& bytes) {
  if (bytes.empty()) return;
  curl_blob blob{const_cast<char*>(bytes.data()), bytes.size(), CURL_BLOB_COPY};
  set(option, &blob);
}

void Transfer::set_route() {
  const Route& route = request_.route;
  set(CURLOPT_CONNECTTIMEOUT_MS, route.connect_timeout.count());
  if (route.proxy) {
    set(CURLOPT_PROXY, route.proxy->c_str());
    set(CURLOPT_NOPROXY, "");
  }
  if (!route.proxy && is_loopback(request_.url)) set(CURLOPT_PROXY, "");
  // Requests made together then share one HTTP/2 connection and one handshake.
  const bool shares = !request_.own_connection && !request_.on_socket;
  set(CURLOPT_PIPEWAIT, shares && request_.url.starts_with("https:") ? 1L : 0L);
  if (!shares) set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  const std::string system = system_authorities();
  set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  set(CURLOPT_CAINFO, route.authority.empty() ? system.c_str() : nullptr);
  set(CURLOPT_PROXY_CAINFO, system.c_str());
  set_blob(CURLOPT_CAINFO_BLOB, route.authority);
  set_blob(CURLOPT_SSLCERT_BLOB, route.client_certificate);
  set_blob(CURLOPT_SSLKEY_BLOB, route.client_key);
  if (route.skip_verification) {
    set(CURLOPT_SSL_VERIFYPEER, 0L);
    set(CURLOPT_SSL_VERIFYHOST, 0L);
  }
}

void Transfer::set_body() {
  if (request_.method == "HEAD") set(CURLOPT_NOBODY, 1L);
  if (request_.method == "HEAD" || request_.method == "GET") return;
  set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
  // libcurl resends a request, unasked, when a connection that it reused closes without a reply.
  if (request_.most_attempts == 1) set(CURLOPT_FRESH_CONNECT, 1L);
  if (request_.file) {
    set(CURLOPT_UPLOAD, 1L);
    set(CURLOPT_INFILESIZE_LARGE, request_.file->size);
    set(CURLOPT_UPLOAD_BUFFERSIZE, bulk_buffer_bytes);
    set(CURLOPT_READDATA, this);
    const auto read_piece = +[](char* buffer, std::size_t, std::size_t room, void* data) {
      auto& self = *static_cast<Transfer*>(data);
      const FileBody file = self.request_.file.value_or(FileBody());
      room = std::min(room, static_cast<std::size_t>(file.size - self.file_offset_));
      const auto count = ::pread(file.descriptor, buffer, room, file.offset + self.file_offset_);
      self.file_offset_ += count;
      return static_cast<std::size_t>(count < 0 ? CURL_READFUNC_ABORT : count);
    };
    set(CURLOPT_READFUNCTION, read_piece);
  } else if (request_.method != "DELETE" || !request_.body.empty()) {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    set(CURLOPT_POSTFIELDS, request_.body.data());
  }
}

void Transfer::set_upgrade() {
  constexpr long as_websocket = 2;
  set(CURLOPT_URL, ("ws" + url_.substr(std::string_view("http").size())).c_str());
  set(CURLOPT_PROTOCOLS_STR, "ws,wss");
  set(CURLOPT_FOLLOWLOCATION, 0L);
  set(CURLOPT_CONNECT_ONLY, as_websocket);
  // libcurl does not apply its timeout to the wait for the handshake's reply.
  const auto is_late = +[](void* data, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    const auto& self = *static_cast<Transfer*>(data);
    const Duration timeout = self.request_.timeout;
    return static_cast<int>(!self.outcome_ && timeout > 0s && self.clock_.elapsed() > timeout);
  };
  set(CURLOPT_XFERINFOFUNCTION, is_late);
  set(CURLOPT_XFERINFODATA, this);
  set(CURLOPT_NOPROGRESS, 0L);
}

// libcurl would speak HTTP/2 itself if it had made the offer, so that is made through OpenSSL.
bool Transfer::connect_for_http2() {
  static constexpr auto note_choice = +[](const SSL* tls, int event, int) {
    if ((event & SSL_CB_HANDSHAKE_DONE) == 0) return;
    const unsigned char* chosen = nullptr;
    unsigned int size = 0;
    SSL_get0_alpn_selected(tls, &chosen, &size);
    static_cast<Transfer*>(SSL_CTX_get_app_data(SSL_get_SSL_CTX(tls)))->speaks_http2_ =
        std::string_view(reinterpret_cast<const char*>(chosen), size) == "h2";
  };
  const auto offer = +[](CURL*, void* settings, void* self) {
    constexpr std::string_view protocols = "\x02h2\x08http/1.1";
    auto* context = static_cast<SSL_CTX*>(settings);
    SSL_CTX_set_alpn_protos(context, reinterpret_cast<const unsigned char*>(protocols.data()),
                            protocols.size());
    SSL_CTX_set_app_data(context, self);
    SSL_CTX_set_info_callback(context, note_choice);
    return CURLE_OK;
  };
  const auto is_stopped = +[](void* data, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    return static_cast<int>(static_cast<Transfer*>(data)->request_.stop.stop_requested());
  };
  const char* library = curl_version_info(CURLVERSION_NOW)->ssl_version;
  if (library == nullptr || !std::string_view(library).starts_with("OpenSSL")) return false;
  set(CURLOPT_SSL_CTX_FUNCTION, offer);
  set(CURLOPT_SSL_CTX_DATA, this);
  set(CURLOPT_SSL_ENABLE_ALPN, 0L);
  set(CURLOPT_CONNECT_ONLY, 1L);
  set(CURLOPT_XFERINFOFUNCTION, is_stopped);
  set(CURLOPT_XFERINFODATA, this);
  set(CURLOPT_NOPROGRESS, 0L);
  finish(curl_easy_perform(handle()));
  result();
  return speaks_http2_;
}

int Transfer::status() const {
  long status = 0;
  curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &status);
  return static_cast<int>(status);
}

bool Transfer::has_used_proxy() const {
  long used = 0;
  curl_easy_getinfo(handle(), CURLINFO_USED_PROXY, &used);
  return used != 0;
}

std::size_t Transfer::receive(std::string_view bytes) {
  if (!is_streamed_ || status() / 100 != 2) {
    if (response_.body.size() + bytes.size() > most_reply_bytes) return CURL_WRITEFUNC_ERROR;
    if (response_.body.empty()) {
      curl_off_t whole = 0;
      curl_easy_getinfo(handle(), CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &whole);
      response_.body.reserve(std::clamp<curl_off_t>(whole, 0, most_reply_bytes));
    }
    response_.body += bytes;
    return bytes.size();
  }
  const std::scoped_lock lock(mutex_);
  const auto most = request_.own_connection ? most_unread_bytes_alone : most_unread_bytes;
  if (unread_.size() > most) return CURL_WRITEFUNC_PAUSE;
  if (unread_.empty()) tell_reader();
  unread_ += bytes;
  return bytes.size();
}

void Transfer::tell_reader() {
  changed_.notify_one();
  if (on_news_) on_news_();
}

void Transfer::finish(CURLcode code) {
  const std::scoped_lock lock(mutex_);
  outcome_ = code;
  tell_reader();
}

Exchange::News Transfer::take_news() {
  using enum Exchange::State;
  const std::scoped_lock lock(mutex_);
  return {std::exchange(unread_, {}), outcome_ ? ended : going_on};
}

void Transfer::mute() {
  const std::scoped_lock lock(mutex_);
  on_news_ = nullptr;
}

std::optional<std::string> Transfer::next_piece() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, request_.stop, [&] { return outcome_ || !unread_.empty(); });
  if (unread_.empty()) return std::nullopt;
  return std::exchange(unread_, {});
}

Response Transfer::result() {
  if (outcome_ != CURLE_OK) {
    long sent_bytes = 0;
    curl_easy_getinfo(handle(), CURLINFO_REQUEST_SIZE, &sent_bytes);
    std::string cause = detail_[0] != '\0' ? detail_.data() : curl_easy_strerror(*outcome_);
    if (outcome_ == CURLE_WRITE_ERROR) {
      cause = fmt::format("its reply is larger than {} MiB", most_reply_bytes >> 20);
    }
    if (outcome_ == CURLE_ABORTED_BY_CALLBACK && request_.on_socket)
      cause = "it opened no WebSocket in " + format_duration(request_.timeout);
    throw no_answer(origin_of(request_.url), cause, stage_of(*outcome_, sent_bytes > 0));
  }
  response_.status = status();
  curl_header* header = nullptr;
  while ((header = curl_easy_nextheader(handle(), CURLH_HEADER, -1, header)) != nullptr) {
    response_.headers[lower_case(header->name)] = header->value;
  }
  return std::move(response_);
}

}  // namespace slipway::http
