#include "base/time.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

namespace slipway {
namespace {

// What is left of a time that is being read. libc++ has no std::chrono::parse.
struct TimeText {
  std::string_view text;
  bool is_sound = true;

  bool has_digit() const { return !text.empty() && text.front() >= '0' && text.front() <= '9'; }

  bool skip(char mark) {
    const bool is_there = text.starts_with(mark);
    if (is_there) text.remove_prefix(1);
    return is_there;
  }

  int number(int fewest_digits, int most_digits, int largest) {
    int value = 0;
    int digits = 0;
    for (; digits < most_digits && has_digit(); ++digits, text.remove_prefix(1))
      value = value * 10 + (text.front() - '0');
    if (digits < fewest_digits || value > largest) is_sound = false;
    return value;
  }

  int field(int fewest_digits, int most_digits, int largest, char end) {
    const int value = number(fewest_digits, most_digits, largest);
    if (!skip(end)) is_sound = false;
    return value;
  }
};

}  // namespace

std::string format_time(Time time) {
  return fmt::format("{:%FT%TZ}", std::chrono::floor<std::chrono::seconds>(time));
}

std::optional<Time> parse_time(const std::string& text) {
  using namespace std::chrono;
  TimeText rest{text};
  // APIs write "never" as year 1 or 9999, which overflow the clock. These bounds are leap years.
  const year_month_day date{year(std::clamp(rest.field(4, 4, 9999, '-'), 1968, 2196)),
                            month(rest.field(1, 2, 12, '-')), day(rest.field(1, 2, 31, 'T'))};
  if (!date.ok()) return std::nullopt;
  Time time = sys_days(date) + hours(rest.field(1, 2, 23, ':'));
  time += minutes(rest.field(1, 2, 59, ':'));
  time += seconds(rest.number(1, 2, 59));
  if (rest.skip('.')) {
    for (nanoseconds unit = 100ms; rest.has_digit(); unit /= 10)
      time += rest.number(1, 1, 9) * unit;
  }
  if (!rest.skip('Z')) {
    const int sign = rest.skip('-') ? -1 : 1;
    if (sign > 0 && !rest.skip('+')) return std::nullopt;
    time -= sign * hours(rest.number(1, 2, 23));
    if (rest.skip(':') || rest.has_digit()) time -= sign * minutes(rest.number(2, 2, 59));
  }
  return rest.is_sound ? std::optional(time) : std::nullopt;
}

std::optional<Duration> parse_duration(std::string_view text) {
  static const std::map<std::string_view, Duration> units = {
      {"d", 24h}, {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}};
  std::chrono::duration<double> total{};
  do {
    double number = 0;
    const auto [end, error] =
        std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
    text = {end, text.end()};
    const auto unit = units.find(text.substr(0, text.find_first_of("0123456789.")));
    if (error != std::errc() || unit == units.end() || number < 0 || !std::isfinite(number))
      return std::nullopt;
    total = std::min<decltype(total)>(total + number * unit->second, std::chrono::years(100));
    text.remove_prefix(unit->first.size());
  } while (!text.empty());
  // The first rounding drops the error of binary fractions, such as 1.1 has.
  return std::chrono::ceil<Duration>(std::chrono::round<std::chrono::microseconds>(total));
}

std::string format_duration(Duration duration) {
  const auto s = duration.count() / 1000;
  if (s < 10) return fmt::format("{:.1f}s", static_cast<double>(duration.count()) / 1000);
  if (s < 60) return fmt::format("{}s", s);
  const auto in = [](auto large, char unit, auto small, char smaller_unit) {
    return small == 0 ? fmt::format("{}{}", large, unit)
                      : fmt::format("{}{}{:02}{}", large, unit, small, smaller_unit);
  };
  if (s < 3600) return in(s / 60, 'm', s % 60, 's');
  if (s < 86400) return in(s / 3600, 'h', s / 60 % 60, 'm');
  return in(s / 86400, 'd', s / 3600 % 24, 'h');
}

}  // namespace slipway
