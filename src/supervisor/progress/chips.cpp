#include "supervisor/progress/chips.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <vector>

#include "supervisor/progress/processes.hpp"
#include "supervisor/progress/reading.hpp"

namespace slipway::supervisor::progress {
namespace {

// libtpu serves its metrics by gRPC without TLS. The names and the messages' fields are those of
// tpu-info, in AI-Hypercomputer/cloud-accelerator-diagnostics. One call needs little of HTTP/2.
constexpr int libtpu_port = 8431;
constexpr std::string_view metric_method =
    "/tpu.monitoring.runtime.RuntimeMetricService/GetRuntimeMetric";
constexpr std::string_view duty_cycle_metric = "tpu.runtime.tensorcore.dutycycle.percent";

enum FrameType : char { data_frame = 0, headers_frame = 1, reset_frame = 3, settings_frame = 4 };
constexpr char ends_stream = 1;
constexpr char ends_headers = 4;
constexpr std::size_t frame_header_size = 9;
// gRPC puts a flag and a length before each message.
constexpr std::size_t message_header_size = 5;

// Each text is shorter than 127 bytes and each frame than 256, so every length is one byte.
std::string with_length(std::string_view text) {
  return static_cast<char>(text.size()) + std::string(text);
}

std::string frame_of(FrameType type, char flags, char stream, const std::string& payload) {
  return std::string{0, 0, static_cast<char>(payload.size()), type, flags, 0, 0, 0, stream} +
         payload;
}

std::string duty_cycle_request() {
  const auto header = [](std::string_view name, std::string_view value) {
    return '\0' + with_length(name) + with_length(value);
  };
  const std::string headers = header(":method", "POST") + header(":scheme", "http") +
                              header(":path", metric_method) + header(":authority", "localhost") +
                              header("content-type", "application/grpc") + header("te", "trailers");
  const std::string message = '\x0a' + with_length(duty_cycle_metric);
  return "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame_of(settings_frame, 0, 0, "") +
         frame_of(headers_frame, ends_headers, 1, headers) +
         frame_of(data_frame, ends_stream, 1, std::string(4, '\0') + with_length(message));
}

std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const char byte : bytes) number = number << 8U | static_cast<unsigned char>(byte);
  return number;
}

std::uint64_t take_varint(std::string_view& bytes) {
  std::uint64_t number = 0;
  for (unsigned shift = 0; !bytes.empty() && shift < 64; shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  return number;
}

// The bytes of each field of a protobuf message that has this number.
std::vector<std::string_view> fields_numbered(std::string_view message, std::uint64_t number) {
  std::vector<std::string_view> fields;
  while (!message.empty()) {
    const std::uint64_t tag = take_varint(message);
    std::string_view after = message;
    std::uint64_t size = 0;
    switch (tag & 7U) {
      case 0:
        take_varint(after);
        size = message.size() - after.size();
        break;
      case 1:
        size = 8;
        break;
      case 2:
        size = take_varint(message);
        break;
      case 5:
        size = 4;
        break;
      default:
        return fields;
    }
    if (size > message.size()) break;
    if (tag >> 3U == number) fields.push_back(message.substr(0, size));
    message.remove_prefix(size);
  }
  return fields;
}

// MetricResponse.metric.metrics[].gauge.as_double
ChipState state_in_response(std::string_view response) {
  std::vector<std::string_view> found = {response};
  for (const std::uint64_t number : {1U, 3U, 3U, 1U}) {
    std::vector<std::string_view> inner;
    for (const std::string_view message : found) {
      for (const std::string_view field : fields_numbered(message, number)) inner.push_back(field);
    }
    found = std::move(inner);
  }
  if (found.empty()) return ChipState::unknown;
  const bool is_busy = std::ranges::any_of(found, [](std::string_view percent) {
    return std::bit_cast<double>(std::byteswap(big_endian(percent))) >= 1;
  });
  return is_busy ? ChipState::busy : ChipState::idle;
}

std::optional<int> find_tpu_port() {
  if (const char* ports = std::getenv("TPU_RUNTIME_METRICS_PORTS")) {
    const std::int64_t first = leading_number(ports).value_or(0);
    if (first > 0 && first < 65536) return static_cast<int>(first);
  }
  // Without a TPU, whatever listens there is not ours to talk to.
  const bool has_tpu = !numbered_entries("/dev/vfio").empty() || ::access("/dev/accel0", F_OK) == 0;
  return has_tpu ? std::optional(libtpu_port) : std::nullopt;
}

std::optional<std::string> find_nvidia_smi() {
  // GKE mounts it here, whatever the image's PATH says.
  constexpr const char* mounted = "/usr/local/nvidia/bin/nvidia-smi";
  if (auto found = find_program("nvidia-smi")) return found;
  return ::access(mounted, X_OK) == 0 ? std::optional<std::string>(mounted) : std::nullopt;
}

}  // namespace

ChipState gpu_state_in(std::string_view rows) {
  ChipState state = ChipState::unknown;
  while (!rows.empty()) {
    std::string_view row = take_line(rows);
    const auto kernels = leading_number(take_word(row));
    const auto memory = leading_number(take_word(row));
    if (!kernels || !memory) continue;
    // Light work can round the use of memory down to nothing, but it leaves gaps between kernels.
    if (*kernels > 0 && (*memory > 0 || *kernels < 100)) return ChipState::working;
    if (state != ChipState::spinning) state = *kernels > 0 ? ChipState::spinning : ChipState::idle;
  }
  return state;
}

std::optional<ChipState> tpu_state_in(std::string_view reply) {
  std::string body;
  while (reply.size() >= frame_header_size) {
    const std::uint64_t size = big_endian(reply.substr(0, 3));
    if (reply.size() < frame_header_size + size) break;
    const char type = reply[3];
    const bool is_ours = big_endian(reply.substr(5, 4)) == 1;
    if (is_ours && type == data_frame) body += reply.substr(frame_header_size, size);
    if (is_ours && (type == reset_frame || (reply[4] & ends_stream) != 0))
      return state_in_response(
          std::string_view(body).substr(std::min(message_header_size, body.size())));
    reply.remove_prefix(frame_header_size + size);
  }
  return std::nullopt;
}

Chips::Chips() : tpu_port_(find_tpu_port()), nvidia_smi_(find_nvidia_smi()) {}

void Chips::ask(Millis now) {
  if (errand_) return;
  deadline_ = now + Millis(10'000);
  if (tpu_port_) {
    errand_.emplace(*tpu_port_, duty_cycle_request());
  } else if (nvidia_smi_) {
    errand_.emplace(std::vector<std::string>{*nvidia_smi_,
                                             "--query-gpu=utilization.gpu,utilization.memory",
                                             "--format=csv,noheader,nounits"});
  }
}

std::optional<ChipState> Chips::answer(Millis now) {
  if (!errand_) return std::nullopt;
  const bool is_over = errand_->is_done() || now >= deadline_;
  std::optional<ChipState> state;
  if (tpu_port_) state = tpu_state_in(errand_->answer());
  if (is_over && !state) state = tpu_port_ ? ChipState::unknown : gpu_state_in(errand_->answer());
  if (state) errand_.reset();
  return state;
}

}  // namespace slipway::supervisor::progress
