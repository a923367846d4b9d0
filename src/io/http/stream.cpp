#include "io/http/stream.hpp"

#include <utility>

#include "io/http/driver.hpp"
#include "io/http/multiplexer.hpp"
#include "io/http/retry.hpp"
#include "io/http/url.hpp"

namespace slipway::http {
namespace {

// A server says so when it lowers its limit of streams, or is about to stop.
constexpr int most_turnings_away = 5;

class DrivenExchange : public Exchange {
 public:
  DrivenExchange(Driver& driver, const Request& request, std::function<void()> on_news)
      : driver_(driver), parts_(std::make_shared<Parts>(request, std::move(on_news))) {
    driver_.start(parts_->transfer);
  }
  ~DrivenExchange() override {
    Transfer& transfer = parts_->transfer;
    transfer.mute();
    driver_.end(transfer, [parts = std::move(parts_)] {});
  }

  News take_news() override {
    News news = parts_->transfer.take_news();
    if (!news.bytes.empty() && news.state == State::going_on) driver_.resume(parts_->transfer);
    return news;
  }
  Response result() override { return parts_->transfer.result(); }

 private:
  struct Parts {
    Parts(Request sent, std::function<void()> on_news)
        : request(std::move(sent)), transfer(request, std::move(on_news)) {}
    Request request;
    Transfer transfer;
  };

  Driver& driver_;
  std::shared_ptr<Parts> parts_;
};

}  // namespace

Stream::Stream(Client& client, Request request, TokenSource tokens, Explain explain, Wake wake)
    : client_(client),
      request_(std::move(request)),
      tokens_(std::move(tokens)),
      explain_(std::move(explain)),
      wake_(std::move(wake)) {
  request_.own_connection = request_.window > 0;
}

void Stream::begin() {
  token_ = tokens_ ? tokens_("") : "";
  if (!token_.empty()) request_.headers["Authorization"] = "Bearer " + token_;
  const auto on_news = [this] { wake_(0s); };
  if (request_.window > 0) exchange_ = client_.multiplexer_->open(request_, on_news);
  if (!exchange_) exchange_ = std::make_unique<DrivenExchange>(*client_.driver_, request_, on_news);
  clock_ = {};
}

std::optional<Duration> Stream::conclude(Exchange::State state) {
  if (state == Exchange::State::turned_away) {
    if (++turnings_away_ <= most_turnings_away) return 0s;
    throw no_answer(origin_of(request_.url), "it takes no more requests",
                    TransportError::Stage::unreached);
  }
  const bool is_last = ++attempts_ >= request_.most_attempts;
  try {
    Response response = exchange_->result();
    client_.report(request_, response, clock_.elapsed());
    if (response.ok()) return std::nullopt;
    // libcurl follows redirects.
    if (response.status / 100 == 3 && std::exchange(request_.window, 0) > 0) return 0s;
    if (response.status == 401 && !token_.empty() && !std::exchange(has_renewed_, true) &&
        tokens_(token_) != token_) {
      return 0s;
    }
    if (is_last || !should_retry(request_, response)) throw explain_(response);
    return backoff(attempts_, random_jitter(), response.header("retry-after"));
  } catch (const TransportError& error) {
    client_.report(request_, error, clock_.elapsed());
    if (is_last || error.stage() != TransportError::Stage::unreached) throw;
    return backoff(attempts_, random_jitter(), "");
  }
}

std::optional<std::string_view> Stream::read(std::size_t most) {
  while (taken_ == piece_.size() && pause_) {
    if (!exchange_) {
      if (const Duration left = *pause_ - clock_.elapsed(); left > 0s) {
        wake_(left);
        return "";
      }
      begin();
    }
    Exchange::News news = exchange_->take_news();
    // A swap, since assigning a short text would keep the memory of a long one.
    piece_.swap(news.bytes);
    taken_ = 0;
    if (!piece_.empty()) break;
    if (news.state == Exchange::State::going_on) return "";
    pause_ = conclude(news.state);
    exchange_.reset();
    clock_ = {};
  }
  if (!pause_) return std::nullopt;
  const std::string_view bytes = std::string_view(piece_).substr(taken_, most);
  taken_ += bytes.size();
  return bytes;
}

}  // namespace slipway::http
