#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

// Taking text apart. slipway uses this too, by way of grouping.cpp.
namespace slipway::supervisor::progress {

// Removes and returns what comes before the first of `separators`, which is dropped.
inline std::string_view take_until(std::string_view& text, std::string_view separators) {
  const std::size_t end = std::min(text.find_first_of(separators), text.size());
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return taken;
}

inline std::string_view take_line(std::string_view& text) { return take_until(text, "\n"); }

inline std::string_view take_word(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\n"), text.size()));
  return take_until(text, " \t\n");
}

inline std::optional<std::int64_t> leading_number(std::string_view text) {
  std::int64_t number = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), number);
  return result.ec == std::errc() ? std::optional(number) : std::nullopt;
}

// What follows the first `label`, or nothing.
inline std::string_view text_after(std::string_view text, std::string_view label) {
  const std::size_t start = text.find(label);
  return start == std::string_view::npos ? std::string_view() : text.substr(start + label.size());
}

inline std::int64_t number_after(std::string_view text, std::string_view label) {
  text = text_after(text, label);
  return leading_number(take_word(text)).value_or(0);
}

}  // namespace slipway::supervisor::progress
