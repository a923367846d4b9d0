#include "supervisor/process/relay.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cerrno>
#include <climits>
#include <utility>

namespace slipway::supervisor {
namespace {

constexpr std::size_t pipe_bytes = 262'144;
// The most that Linux gives a pipe without privileges. Only a flood gets it, as users have a quota.
constexpr std::size_t flood_bytes = 1'048'576;
// Waking for each write of the command, or each read of the log, would cost more than they do. The
// pipes hold what comes meanwhile.
constexpr Millis nap{1};
constexpr Millis nap_in_flood{2};
// A flood is only sampled, since copying all of it would take time from the command.
constexpr Millis between_samples{50};
// Only `drain` and `say` add to what waits, so this is reached only if the log is never read.
constexpr std::size_t most_pieces = 24;

}  // namespace

Relay::Relay(Listener listener) : listener_(std::move(listener)), buffer_(pipe_bytes) {
  struct stat out{};
  struct stat error{};
  is_one_log_ = fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
                out.st_dev == error.st_dev && out.st_ino == error.st_ino;
  open_log(0);
  open_log(1);
}

// O_NONBLOCK on the inherited descriptor would also hold for the wrapper, which shares it.
void Relay::open_log(std::size_t stream) {
  Stream& it = streams_[stream];
  it.log = stream == 0 ? STDOUT_FILENO : STDERR_FILENO;
  struct stat kind{};
  if (fstat(it.log, &kind) != 0 || S_ISREG(kind.st_mode)) return;
  it.is_socket = S_ISSOCK(kind.st_mode);
  if (it.is_socket) return;
  const std::string path = "/proc/self/fd/" + std::to_string(it.log);
  it.reopened = OwnedFd(open(path.c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  it.may_block = !it.reopened;
  if (it.reopened) it.log = it.reopened.get();
}

std::array<OwnedFd, 2> Relay::open_pipes() {
  std::array<OwnedFd, 2> writers;
  for (std::size_t stream = 0; stream < (is_one_log_ ? 1 : 2); ++stream) {
    Pipe pipe = make_pipe();
    fcntl(pipe.reader.get(), F_SETFL, O_NONBLOCK);
    fcntl(pipe.reader.get(), F_SETPIPE_SZ, static_cast<int>(pipe_bytes));
    streams_[stream].pipe = std::move(pipe.reader);
    streams_[stream].is_wide = streams_[stream].is_backed_up = false;
    writers[stream] = std::move(pipe.writer);
  }
  if (is_one_log_) writers[1] = OwnedFd(fcntl(writers[0].get(), F_DUPFD_CLOEXEC, 0));
  return writers;
}

std::size_t Relay::write_some(std::size_t stream, std::string_view bytes) const {
  const Stream& it = streams_[stream];
  std::size_t done = 0;
  while (done < bytes.size()) {
    // A pipe that is ready takes PIPE_BUF bytes without blocking.
    pollfd ready{it.log, POLLOUT, 0};
    if (it.may_block && poll(&ready, 1, 0) != 1) break;
    const std::string_view part = bytes.substr(done, it.may_block ? PIPE_BUF : bytes.size());
    const ssize_t size = it.is_socket ? send(it.log, part.data(), part.size(), MSG_DONTWAIT)
                                      : write(it.log, part.data(), part.size());
    // A log that is closed or full is no reason to end a run.
    if (size <= 0) return errno == EAGAIN || errno == EINTR ? done : bytes.size();
    done += size;
    // It is full. Trying again would only keep pace with its reader, a few lines at a time.
    if (size < std::ssize(part)) break;
  }
  return done;
}

void Relay::put(std::size_t stream, std::string_view bytes) {
  streams_[stream].is_mid_line = !bytes.ends_with('\n');
  if (waiting_.empty()) bytes.remove_prefix(write_some(stream, bytes));
  if (!bytes.empty() && waiting_.size() < most_pieces) {
    waiting_.push_back({stream, std::string(bytes)});
  }
}

// True if the log took anything.
bool Relay::flush() {
  bool has_moved = false;
  while (!waiting_.empty()) {
    Piece& piece = waiting_.front();
    const std::size_t size =
        write_some(piece.stream, std::string_view(piece.bytes).substr(piece.written));
    has_moved |= size > 0;
    piece.written += size;
    if (piece.written < piece.bytes.size()) break;
    waiting_.pop_front();
  }
  return has_moved;
}

// Moves all but the end of a flood to the log, without a copy. The end stays in the pipe, to be
// heard if no more follows. Returns how much was moved, or nothing if there is no such flood.
std::optional<std::size_t> Relay::pass_unread(std::size_t stream) {
  Stream& it = streams_[stream];
  it.is_backed_up = false;
  int held = 0;
  if (!it.is_wide || !it.reopened || !waiting_.empty() ||
      ioctl(it.pipe.get(), FIONREAD, &held) != 0 || std::cmp_less(held, 2 * heard_bytes)) {
    return std::nullopt;
  }
  const std::size_t wanted = held - heard_bytes;
  const ssize_t size = splice(it.pipe.get(), nullptr, it.log, nullptr, wanted, SPLICE_F_NONBLOCK);
  if (size < 0 && errno != EAGAIN) return std::nullopt;
  it.is_backed_up = std::cmp_less(size, wanted);
  it.is_mid_line |= size > 0;
  return std::max<ssize_t>(0, size);
}

std::size_t Relay::move_on(std::size_t stream, Time now) {
  const auto passed = pass_unread(stream);
  if (!passed) return take(stream, buffer_.size(), now);
  const bool is_sample_due = *passed > 0 && now >= streams_[stream].heard + between_samples;
  return *passed + (is_sample_due ? take(stream, heard_bytes, now) : 0);
}

std::size_t Relay::take(std::size_t stream, std::size_t most, Time now) {
  OwnedFd& pipe = streams_[stream].pipe;
  streams_[stream].is_backed_up = false;
  if (!pipe) return 0;
  const ssize_t size = read(pipe.get(), buffer_.data(), most);
  if (size == 0) pipe.reset();
  if (size <= 0) return 0;
  const std::string_view bytes(buffer_.data(), size);
  put(stream, bytes);
  listener_(bytes, stream == 1, now);
  streams_[stream].heard = now;
  if (bytes.size() >= pipe_bytes / 4) widen(streams_[stream]);
  return size;
}

void Relay::widen(Stream& stream) {
  if (std::exchange(stream.is_wide, true)) return;
  buffer_.resize(flood_bytes);
  for (const int pipe : {stream.pipe.get(), stream.log}) {
    if (fcntl(pipe, F_GETPIPE_SZ) < static_cast<int>(flood_bytes))
      fcntl(pipe, F_SETPIPE_SZ, static_cast<int>(flood_bytes));
  }
}

const Relay::Stream* Relay::blocked() const {
  if (!waiting_.empty()) return &streams_[waiting_.front().stream];
  for (const Stream& stream : streams_) {
    if (stream.is_backed_up) return &stream;
  }
  return nullptr;
}

void Relay::wake_for(Wakers& wakers, Time now) const {
  if (now < resumes_) {
    wakers.add(resumes_);
  } else if (!waiting_.empty()) {
    wakers.add(streams_[waiting_.front().stream].log, POLLOUT);
  } else {
    for (const Stream& it : streams_)
      wakers.add(it.is_backed_up ? it.log : it.pipe.get(), it.is_backed_up ? POLLOUT : POLLIN);
  }
}

void Relay::pump(const Wakers& wakers, Time now) {
  const bool has_moved = flush();
  std::size_t size = 0;
  for (std::size_t stream = 0; stream < streams_.size(); ++stream) {
    const Stream& it = streams_[stream];
    const bool is_ready =
        it.is_backed_up ? waiting_.empty() && wakers.woke(it.log) : wakers.woke(it.pipe.get());
    if (is_ready) size += move_on(stream, now);
  }
  if (size == 0 && !has_moved) return;
  // A log that is small, or no pipe, would run dry during a nap.
  const Stream* full = blocked();
  const bool can_nap = full == nullptr
                           ? size > 0 && size < buffer_.size() * 3 / 4
                           : fcntl(full->log, F_GETPIPE_SZ) >= static_cast<int>(flood_bytes);
  const Millis length = buffer_.size() == flood_bytes ? nap_in_flood : nap;
  if (can_nap && now - last_moved_ <= 2 * length) resumes_ = now + length;
  last_moved_ = now;
}

void Relay::drain(Time now) {
  for (std::size_t stream = 0; stream < streams_.size(); ++stream) {
    // One read empties the pipe, and a second sees its end. A writer could keep more going.
    if (take(stream, buffer_.size(), now) > 0) take(stream, buffer_.size(), now);
  }
}

void Relay::say(const std::string& text, bool is_stderr) {
  const std::size_t stream = is_stderr && !is_one_log_ ? 1 : 0;
  put(stream,
      (streams_[stream].is_mid_line ? "\n" : "") + text + (text.ends_with('\n') ? "" : "\n"));
}

void Relay::finish(Millis patience) {
  drain(time_now());
  for (Time moved = time_now(); !waiting_.empty() && time_now() < moved + patience;) {
    Wakers wakers{.deadline = moved + patience};
    wake_for(wakers, time_now());
    wakers.wait(time_now());
    if (flush()) moved = time_now();
  }
}

}  // namespace slipway::supervisor
