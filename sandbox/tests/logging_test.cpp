#include "cloud/logging.hpp"

#include "cloud/project_faults.hpp"
#include "fake_project.hpp"

namespace slipway::sandbox {
namespace {

Json a_request(std::string_view patch) {
  return patched(R"({"resourceNames": ["projects/local"]})", patch);
}

TEST(Logging, RefusesWhatItOrGoogleWouldNotUnderstand) {
  const auto status_of = [](const Json& request) {
    Cloud cloud;
    return answer_google(cloud, {"logging", "POST", "v2/entries:list", {}, request}, {}, {}).status;
  };
  EXPECT_EQ(status_of(a_request(R"({"filter": "resource.type = a AND labels.\"b.c\":\"d\""})")),
            200);
  EXPECT_EQ(status_of(a_request(R"({"resourceNames": ["projects/other"]})")), 403);
  for (const char* patch :
       {R"({"resourceNames": null})", R"({"order": "x"})", R"({"orderBy": "severity"})",
        R"({"pageSize": 1001})", R"({"pageToken": "another search's"})",
        R"({"filter": "labels.a=b OR labels.a=c"})", R"({"filter": "labels.a=\"open\\"})",
        R"({"filter": "labels.a=~\"(\""})", R"({"filter": "timestamp>=\"today\""})"}) {
    EXPECT_EQ(status_of(a_request(patch)), 400) << patch;
  }
  EXPECT_EQ(status_of(patched("{}", R"({"filter": ")" + std::string(20001, ' ') +
                                        R"(", "resourceNames": ["projects/local"]})")),
            400);
}

TEST(Logging, AllowsSixtyReadsAMinuteOnceTheLimitIsInjected) {
  Cloud cloud;
  inject_project_fault(cloud, {.fault = "quota", .metric = log_reads_quota});
  LogReadCounter reads;
  for (int n = 0; n < 60; ++n) reads.count(cloud, Time() + n * 100ms);
  EXPECT_THROW(reads.count(cloud, Time() + 59s), Refusal);
  reads.count(cloud, Time() + 60s);
  EXPECT_THROW(reads.count(cloud, Time() + 60s), Refusal);
  inject_project_fault(cloud, {.fault = "quota", .clear = true});
  EXPECT_NO_THROW(reads.count(cloud, Time() + 60s));
}

TEST(Logging, TakesAGlogLineApart) {
  LogSearch search(a_request("{}"));
  ASSERT_TRUE(search.turn_to({"1", "r", "c", Json::object()}));
  search.offer("2026-01-01T00:00:00.000000000Z", "W0101 00:00:00.000000      7 a.py:12] [b] c");
  search.offer("2026-01-01T00:00:01.000000000Z", "It is [not] glog");
  const Json entries = search.page()["entries"];
  EXPECT_EQ(entries[0]["jsonPayload"], Json::parse(R"({"pid": "7", "message": "[b] c"})"));
  EXPECT_EQ(entries[0]["sourceLocation"], Json::parse(R"({"file": "a.py", "line": "12"})"));
  EXPECT_EQ(entries[1]["textPayload"], "It is [not] glog");
}

TEST(Logging, SearchesOnlyTheTextOfLinesThatAreLeftWhole) {
  LogSearch search(a_request(R"({"filter": "textPayload:\"a needle\""})"));
  ASSERT_TRUE(search.turn_to({"1", "r", "c", Json::object()}));
  for (const char* text : {"hay", "hay, a needle, hay", R"({"message": "a needle"})"})
    search.offer("2026-01-01T00:00:00.000000000Z", text);
  const Json entries = search.page()["entries"];
  ASSERT_EQ(entries.size(), 1U);
  EXPECT_EQ(entries[0]["textPayload"], "hay, a needle, hay");
}

TEST(Logging, PagesThroughEntriesOfOneInstantWithNoneLostOrDoubled) {
  Json request = a_request(R"({"orderBy": "timestamp desc", "pageSize": 2,
      "filter": "labels.\"k8s-pod/a_b/c\"=\"mine\" timestamp>=\"2026-01-01T00:00:01Z\""})");
  std::string seen;
  do {
    LogSearch search(request);
    EXPECT_FALSE(search.turn_to({"1", "r", "c", Json::parse(R"({"labels": {"a.b/c": "x"}})")}));
    ASSERT_TRUE(search.turn_to({"2", "r", "c", Json::parse(R"({"labels": {"a.b/c": "mine"}})")}));
    search.offer("2026-01-01T00:00:00.900000000Z", "early");
    for (const char* text : {"a", "b", R"({"message": "c"})", "d", "e"}) {
      search.offer("2026-01-01T00:00:01.000000000Z", text);
    }
    const Json page = search.page();
    for (const Json& entry : page["entries"]) {
      seen += text_field(entry, {"textPayload"}) + text_field(entry, {"jsonPayload", "message"});
    }
    request["pageToken"] = text_field(page, {"nextPageToken"});
  } while (!text_field(request, {"pageToken"}).empty());
  EXPECT_EQ(seen, "edcba");
}

}  // namespace
}  // namespace slipway::sandbox
