#include "expect.hpp"
#include "support/console.hpp"
#include "support/secrets.hpp"
#include "support/text.hpp"
#include "support/time.hpp"
#include "support/version.hpp"
#include "support/yaml.hpp"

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

TEST(Yaml, StringsThatLookLikeOtherThingsSurviveARoundTrip) {
  const Json value =
      json(R"({"a": ["1.10", "true", "null", "no", "", "x: y\n", 3, false, null], "b": {}})");
  EXPECT_EQ(parse_yaml(to_yaml(value), "it"), std::vector{value});
}

TEST(Yaml, AnyLineEndGivesTheSameValues) {
  const std::vector<Json> wanted = {{{"a", 1}, {"b", "c\n"}}};
  for (const char* text : {"a: 1\nb: |\n c\n", "a: 1\r\nb: |\r\n c\r\n", "a: 1\rb: |\r c\r"}) {
    EXPECT_EQ(parse_yaml(text, "it"), wanted);
  }
}

TEST(Yaml, BadOrEndlessTextIsRefusedWithItsLine) {
  EXPECT_REFUSED(parse_yaml("a: 1\nb: [", "it"), "line 2");
  EXPECT_REFUSED(parse_yaml(",", "it"), "line 1: a character is out of place");
  EXPECT_REFUSED(parse_yaml("a: 1\n---\n,", "it"), "line 3: a character is out of place");
  EXPECT_REFUSED(parse_yaml("a: \"open\nb: 1\n", "it"), "not valid YAML");
  EXPECT_REFUSED(parse_yaml("a:\n\t- b\n", "it"), "indent with spaces");
  EXPECT_REFUSED(parse_yaml("&a [*a]", "it"), "nests them too deeply");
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
