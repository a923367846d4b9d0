#include "decide/recovery/notices.hpp"

#include "base/encoding.hpp"
#include "expect.hpp"
#include "model/plan/view.hpp"

namespace slipway::recovery {
namespace {

const std::string breakfast = "2026-03-01T08:00:00Z";

Time after_breakfast(Duration later) { return parse_time(breakfast).value_or(Time()) + later; }

k8s::Ledger ledger_that_is(const std::string& status) {
  k8s::Ledger ledger;
  ledger.name = "uid";
  ledger.name_space = "vision";
  ledger.run = {.name = "train", .created = breakfast, .submitter = "ana", .queue = "vision"};
  ledger.outcome = {.status = status, .reason = "Why", .message = "so it is", .since = breakfast};
  return ledger;
}

Notice due_for(const k8s::Ledger& ledger, Duration later = 1min,
               std::optional<Duration> stalled = {}) {
  std::optional<k8s::Stall> stall;
  if (stalled) stall = {.since = format_time(after_breakfast(*stalled)), .summary = "no output"};
  return notice_due(ledger, stall, after_breakfast(later)).value_or(Notice());
}

TEST(Notices, AreDueOnceForEachEvent) {
  const StringMap events = {{"Queued", ""},         {"Running", ""},
                            {"Suspended", ""},      {"AwaitingApproval", "awaiting_approval"},
                            {"Succeeded", "ended"}, {"Failed", "ended"}};
  for (const auto& [status, event] : events) {
    k8s::Ledger ledger = ledger_that_is(status);
    EXPECT_EQ(due_for(ledger).event, event);
    EXPECT_EQ(due_for(ledger, 25h).event, "");
    mark_finished(ledger.marks, due_for(ledger));
    EXPECT_EQ(due_for(ledger).event, "");
    // A deletion is news only of a run that had not ended.
    ledger.outcome.gone = format_time(after_breakfast(1h));
    EXPECT_EQ(due_for(ledger, 1h).event, event == "ended" ? "" : "ended") << status;
  }
}

TEST(Notices, TellOfAStallAtMostOnceAnHour) {
  k8s::Ledger ledger = ledger_that_is("Running");
  const Notice first = due_for(ledger, 2min, 1min);
  EXPECT_EQ(first.event + ": " + first.message, "stalled: no output");
  mark_finished(ledger.marks, first);
  EXPECT_EQ(due_for(ledger, 5h, 1min).event, "");
  EXPECT_EQ(due_for(ledger, 40min, 30min).event, "");
  EXPECT_EQ(due_for(ledger, 70min, 61min).event, "stalled");
}

TEST(Notices, GoOnlyWhereTheQueueMaySend) {
  const Destinations destinations = {
      {"ours", {.queues = {"vision"}}},
      {"theirs", {.queues = {"speech"}}},
      {"anyone", {.queues = {every_queue}}},
      {"new", {.queues = {"vision"}, .since = "2026-03-01T09:00:00Z"}}};
  const Names all = {"ours", "theirs", "anyone", "new", "unknown"};
  queues::Queue queue{.name = "vision", .name_space = "vision"};
  k8s::Ledger ledger = ledger_that_is("Failed");
  const Notice notice = due_for(ledger);
  const auto recipients = [&](const Names& own) {
    return recipients_of(notice, ledger, own, queue, destinations);
  };
  EXPECT_EQ(recipients({}), Names());
  EXPECT_EQ(recipients(all), (Names{"ours", "anyone", "new"}));
  queue.notify = all;
  EXPECT_EQ(recipients({"anyone"}), (Names{"anyone", "ours"}));
  mark_sent(ledger.marks, notice, "anyone");
  EXPECT_EQ(recipients({}), Names{"ours"});
  mark_finished(ledger.marks, notice);
  EXPECT_EQ(ledger.marks.size(), 1);
  ledger.marks.clear();
  ledger.name_space = "default";
  EXPECT_EQ(recipients(all), Names{"anyone"});
  EXPECT_EQ(recipients({}), Names());
}

TEST(Notices, GiveTheCauseAndKeepARunsWordsHarmless) {
  k8s::Ledger ledger = ledger_that_is("Failed");
  ledger.attempts.push_back(
      {.cause = k8s::LedgerCause{
           .failure_class = "code",
           .message = "worker 1 exited with 1",
           .next = "fix the bug",
           .worker = "0/1",
           .exit_code = 1,
           .lines = {"``` <!channel> & <https://x.example|y>", "HF_TOKEN=abcdefgh12345678"}}});
  const Json body = notice_body(due_for(ledger), ledger, {.cluster = "demo"});
  EXPECT_EQ(body["text"],
            "Run `train` of ana on cluster demo has failed (Why): worker 1 exited with 1\n```\n"
            "''' &lt;!channel&gt; &amp; &lt;https://x.example|y&gt;\nHF_TOKEN=&lt;masked&gt;\n```\n"
            "Next: fix the bug; `slipway workload why train --cluster demo --namespace vision` "
            "tells more");
  EXPECT_EQ(body["metadata"]["event_type"], "slipway_run_ended");
  const Json& payload = body["metadata"]["event_payload"];
  EXPECT_TRUE(includes(payload, json(R"({"id": "uid/ended/2026-03-01T08:00:00Z", "run": "train",
      "status": "Failed", "class": "code", "worker": "0/1", "exit_code": 1})")));
  EXPECT_FALSE(payload.contains("node"));

  ledger.outcome.status = "Succeeded";
  const Json success = notice_body(due_for(ledger), ledger, {});
  EXPECT_EQ(success["text"], "Run `train` of ana has succeeded (Why): so it is");
  for (const Json& value : success["metadata"]["event_payload"]) EXPECT_FALSE(value.is_null());
}

TEST(Notices, AreTriedAgainOnlyWhereThatCanHelp) {
  for (const int status : {0, 408, 429, 500, 503}) EXPECT_EQ(pause_after(1, status, ""), 2s);
  for (const int status : {302, 400, 403, 404, 410})
    EXPECT_EQ(pause_after(1, status, ""), std::nullopt);
  EXPECT_EQ(pause_after(1, 429, "45"), 45s);
  EXPECT_EQ(pause_after(1, 429, "999999999"), 10min);
  EXPECT_EQ(pause_after(6, 500, ""), 10min);
  EXPECT_EQ(pause_after(7, 500, ""), std::nullopt);
}

TEST(Destinations, TakeOnlyAddressesThatAreSafeToPostTo) {
  const StringMap cases = {{"https://hooks.example.com/hush?a=1,2", ""},
                           {"https://Hooks.example.com:8443", ""},
                           {"http://hush.default.svc.cluster.local:8000/", ""},
                           {"http://hooks.example.com/hush", "unencrypted"},
                           {"http://example.com/hush.svc.cluster.local", "unencrypted"},
                           {"http://localhost:8000/hush", "cannot reach this machine"},
                           {"https://127.0.0.1/hush", "cannot reach this machine"},
                           {"https://me:hush@example.com/", "a host's name"},
                           {"https://example.com:0/hush", "a host's name"},
                           {"https:///hush", "a host's name"},
                           {"hooks.example.com/hush", "does not start with"},
                           {"https://example.com/a\nhush", "not one word"},
                           {"", "is empty"}};
  for (const auto& [address, words] : cases) {
    const std::string error = error_of([&] { check_address(address); });
    EXPECT_EQ(error.empty(), words.empty()) << address;
    EXPECT_SAYS(error, words);
    EXPECT_FALSE(error.contains("hush"));
  }
}

TEST(Destinations, AreStoredWithoutShowingTheAddress) {
  const std::string address = "https://example.com/hush,hush";
  EXPECT_EQ(parse_notify({"a, b", address, "a"}), (Names{"a", "b", address}));
  const std::string name = destination_names({address}).front();
  check_destination_name(name);

  plan::Plan steps;
  plan_destination(steps, {}, name, {.queues = {"vision"}}, address);
  check_ids(steps);
  const std::string shown = compact_json(to_json(steps)) + to_text(steps);
  EXPECT_FALSE(shown.contains("hush") || shown.contains(base64(address))) << shown;

  StoredDestinations stored;
  for (const plan::Step& step : steps) {
    if (const auto* change = std::get_if<plan::PatchObject>(&step.action))
      (change->ref.kind.name == "Secret" ? stored.secret : stored.map) =
          decode<k8s::ConfigMap>(change->patch);
  }
  const Destinations all = destinations_in(stored.map.value_or(k8s::ConfigMap()));
  check_serves(all, name, "vision");
  EXPECT_REFUSED(check_serves(all, name, "speech"), "--queue vision,speech");
  EXPECT_REFUSED(check_serves(all, "other", "vision"), "was not found");
  plan::Plan again;
  plan_destination(again, stored, name, all.at(name), address);
  EXPECT_TRUE(again.empty());
  EXPECT_EQ(plan_destination_removal(stored, name).size(), 2);
}

}  // namespace
}  // namespace slipway::recovery
