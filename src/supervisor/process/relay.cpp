#include "supervisor/process/relay.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cerrno>
#include <climits>
#include <utility>

namespace slipway::supervisor {
namespace {

constexpr std::size_t pipe_bytes = 262'144;
// A read below this shows a command that writes more slowly than it is read.
constexpr std::size_t small_read = 16'384;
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
    const std::size_t size = write_some(piece.stream, piece.bytes);
    has_moved |= size > 0;
    piece.bytes.erase(0, size);
    if (!piece.bytes.empty()) break;
    waiting_.pop_front();
  }
  return has_moved;
}

std::size_t Relay::take(std::size_t stream, Time now) {
  OwnedFd& pipe = streams_[stream].pipe;
  if (!pipe) return 0;
  const ssize_t size = read(pipe.get(), buffer_.data(), buffer_.size());
  if (size == 0) pipe.reset();
  if (size <= 0) return 0;
  const std::string_view bytes(buffer_.data(), size);
  put(stream, bytes);
  listener_(bytes, stream == 1, now);
  return bytes.size();
}

void Relay::wake_for(Wakers& wakers, Time now) const {
  if (!waiting_.empty()) {
    wakers.add(streams_[waiting_.front().stream].log, POLLOUT);
  } else if (now < resumes_) {
    wakers.add(resumes_);
  } else {
    for (const Stream& stream : streams_) wakers.add(stream.pipe.get(), POLLIN);
  }
}

void Relay::pump(const Wakers& wakers, Time now) {
  flush();
  std::size_t size = 0;
  for (std::size_t stream = 0; stream < streams_.size(); ++stream) {
    if (wakers.woke(streams_[stream].pipe.get())) size += take(stream, now);
  }
  if (size == 0) return;
  // Waking for each line of a chatty command would cost more than the command spends on it.
  if (size < small_read && now - last_read_ <= Millis{2}) resumes_ = now + Millis{1};
  last_read_ = now;
}

void Relay::drain(Time now) {
  for (std::size_t stream = 0; stream < streams_.size(); ++stream) {
    // One read empties the pipe, and a second sees its end. A writer could keep more going.
    if (take(stream, now) > 0) take(stream, now);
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
