#include "base/time.hpp"
#include "decide/health/window.hpp"
#include "expect.hpp"

namespace slipway {
namespace {

TEST(Durations, AreGosWithDays) {
  const std::map<std::string, Duration> cases = {
      {"0s", 0s},
      {"90s", 90s},
      {"007m", 7min},
      {"12h", 12h},
      {"7d", 168h},
      {"1h30m", 90min},
      {"30m1h", 90min},
      {"1d1s", 86401s},
      {"1.5h", 90min},
      {".5m", 30s},
      {"1.1h", 66min},
      {"500ms", 500ms},
      {"1m5ms", 60005ms},
      {"0.1ms", 1ms},
      {"2147483647s", 2147483647s},
      {"99999999999999999999d", std::chrono::years(100)}};
  for (const auto& [text, duration] : cases) EXPECT_EQ(parse_duration(text), duration) << text;
  for (const char* text :
       {"", "5", "h", "-5m", "+5m", "1h-5m", "1h30", "1 h", "1H", "1w", "1e3s", "infs", "nans"})
    EXPECT_EQ(parse_duration(text), std::nullopt) << text;
}

TEST(Durations, AreShownWithoutAPartThatIsZero) {
  const std::pair<Duration, std::string> cases[] = {
      {30min, "30m"}, {185s, "3m05s"}, {2h + 59s, "2h"}, {130min, "2h10m"}, {72h, "3d"}};
  for (const auto& [duration, text] : cases) EXPECT_EQ(format_duration(duration), text);
}

TEST(Windows, TakeAgesAndTimesWithinReach) {
  const Time noon = parse_time("2030-01-01T12:00:00Z").value();
  EXPECT_EQ(health::parse_window("90m", "1d", noon).since, noon - 24h - 90min);
  EXPECT_EQ(health::parse_window("2030-01-01T11:00:00Z", "0s", noon).length(), 1h);
  EXPECT_REFUSED(health::parse_window("0s", "0s", noon), "the window is empty");
  EXPECT_REFUSED(health::parse_window("91d", "0s", noon), "out of reach");
  EXPECT_REFUSED(health::parse_window("9999999999d", "9999999999d", noon), "out of reach");
  EXPECT_REFUSED(health::parse_window("-1h", "0s", noon), "cannot use --since");
}

}  // namespace
}  // namespace slipway
