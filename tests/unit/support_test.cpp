#include <sstream>

#include "base/console.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "base/version.hpp"
#include "expect.hpp"

namespace slipway {
namespace {

TEST(Version, ComparesNumbersNotText) {
  EXPECT_TRUE(is_older("1.9.0-gke.5", "1.31.0-gke.1"));
  EXPECT_TRUE(is_older("1.31.2-gke.900", "1.31.2-gke.1115000"));
  EXPECT_FALSE(is_older("v0.15.0", "v0.15.0"));
  EXPECT_FALSE(is_older("main", "v0.15.0"));
}

TEST(Time, ReadsFractionsAndOffsets) {
  EXPECT_EQ(format_time(*parse_time("2026-01-01T01:00:00.25+01:00")), "2026-01-01T00:00:00Z");
  EXPECT_EQ(parse_time("soon"), std::nullopt);
  EXPECT_EQ(parse_time("999-01-01T00:00:00Z"), std::nullopt);
  EXPECT_EQ(format_time(*parse_time("9999-12-31T23:59:59Z")), "2196-12-31T23:59:59Z");
  EXPECT_EQ(format_time(*parse_time("0001-01-01T00:00:00Z")), "1968-01-01T00:00:00Z");
}

TEST(Time, IsReadAsTheStandardLibraryReadsIt) {
  for (const std::string text :
       {"2028-02-29T23:59:59.123456789Z", "2026-01-01T00:00:00.5-08:00", "2026-1-2T3:04:05+05:30",
        "2026-06-01T12:00:00+02", "2027-02-29T00:00:00Z", "2026-13-01T00:00:00Z",
        "2026-01-00T00:00:00Z", "2026-01-01T25:00:00Z", "2026-01-01T00:00:61Z", "2026-01-01T00:00Z",
        "2026-01-01T00:00:00", "2026-01-01", "2026-01-01 00:00:00Z", "2026-01-01T00:00:00+",
        "2026-01-01T00:00:00+01:", ""}) {
    Time expected;
    std::istringstream input(replace_all(text, "Z", "+00:00"));
    input >> std::chrono::parse("%FT%T%Ez", expected);
    EXPECT_EQ(parse_time(text), input ? std::optional(expected) : std::nullopt) << text;
  }
  EXPECT_EQ(parse_time("2026-01-01T00:60:00Z"), std::nullopt);
  EXPECT_EQ(parse_time("2026-01-01T05:30:00+0530"), parse_time("2026-01-01T00:00:00Z"));
}

TEST(Json, AnErrorDoesNotQuoteTheText) {
  EXPECT_EQ(error_of([] { parse_json(R"({"key": "hunter2)", "it"); }).find("hunter2"),
            std::string::npos);
  EXPECT_REFUSED(parse_json("{", "the file"), "the file is not valid JSON");
}

TEST(Secrets, GoByWholeWords) {
  for (const char* name :
       {"HF_TOKEN", "WANDB_API_KEY", "Proxy-Authorization", "PGPASSWORD", "accessToken"}) {
    EXPECT_TRUE(names_a_secret(name)) << name;
  }
  for (const char* name : {"TOKENIZER", "MAX_TOKENS", "PATH"})
    EXPECT_FALSE(names_a_secret(name)) << name;
}

TEST(Console, ATableIsAlignedAndHarmless) {
  EXPECT_EQ(console::format_table({{"A", "B"}, {"long", "x\n\x1b"}}), "A      B\nlong   x \\x1b\n");
  EXPECT_EQ(printable("caf\xc3\xa9"), "caf\xc3\xa9");
}

}  // namespace
}  // namespace slipway
