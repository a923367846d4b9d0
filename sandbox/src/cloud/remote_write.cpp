// Prometheus takes samples as a protocol buffer in Snappy's format. Three kinds of field and no
// compression are too little to link two libraries for.

#include <bit>

#include "cloud/metrics.hpp"

namespace slipway::sandbox {
namespace {

std::string varint(std::uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

std::string little_endian(std::uint64_t number, int length) {
  std::string bytes;
  for (int i = 0; i < length; ++i) bytes += static_cast<char>(number >> (8 * i));
  return bytes;
}

enum class Wire : std::uint8_t { number = 0, eight_bytes = 1, counted = 2 };

std::string tag(std::uint64_t number, Wire wire) {
  return varint(number << 3 | static_cast<std::uint64_t>(wire));
}

std::string counted(std::uint64_t number, const std::string& bytes) {
  return tag(number, Wire::counted) + varint(bytes.size()) + bytes;
}

std::string sample(const Point& point) {
  const auto since_epoch = std::chrono::duration_cast<Duration>(point.time.time_since_epoch());
  return tag(1, Wire::eight_bytes) + little_endian(std::bit_cast<std::uint64_t>(point.value), 8) +
         tag(2, Wire::number) + varint(static_cast<std::uint64_t>(since_epoch.count()));
}

std::string as_snappy_literals(std::string_view bytes) {
  constexpr char literal_with_two_bytes_of_length = static_cast<char>(61 << 2);
  constexpr std::size_t longest = 65536;
  std::string block = varint(bytes.size());
  for (std::size_t start = 0; start < bytes.size(); start += longest) {
    const std::string_view piece = bytes.substr(start, longest);
    block += literal_with_two_bytes_of_length + little_endian(piece.size() - 1, 2);
    block += piece;
  }
  return block;
}

}  // namespace

std::string remote_write_body(const Samples& samples) {
  std::string request;
  for (const auto& [labels, points] : samples) {
    std::string series;
    for (const auto& [name, value] : labels)
      series += counted(1, counted(1, name) + counted(2, value));
    for (const Point& point : points) series += counted(2, sample(point));
    request += counted(1, series);
  }
  return as_snappy_literals(request);
}

}  // namespace slipway::sandbox
