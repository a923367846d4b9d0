#include <rapidcheck.h>

#include "controller/world.hpp"
#include "decide/health/window.hpp"
#include "decide/ledger/bounds.hpp"
#include "decide/ledger/lines.hpp"
#include "decide/usage/unrecorded.hpp"
#include "decide/usage/view.hpp"
#include "ledger_story.hpp"

namespace slipway::usage {
namespace {

using ledger::Story;

constexpr Span all_time{0, INT32_MAX};
const StringMap anas_run = {
    {"slipway/supervisor", "x"}, {"slipway/submitter", "ana"}, {"slipway/device", "v5p-16"}};

std::int64_t second_at(const std::string& time) { return ledger::unix_seconds(time + ":00Z"); }

Amounts sum_of(const std::vector<k8s::UseLine>& lines, const Span& span = all_time) {
  Amounts sum;
  for (const k8s::UseLine& line : lines) sum += amounts_in(line, span);
  return sum;
}

// In seconds of the whole run: held, queued, start-up, restarts, stalls.
std::vector<double> seconds_of(Story& story) {
  const k8s::Ledger stored = story.look();
  const Amounts sum = sum_of(ledger::lines_unfiled(stored, story.time));
  return list_of(std::vector{sum.held, sum.queued, sum.startup, sum.restarts, sum.stalls},
                 [](double it) { return it / Story::chips; });
}

void start_workers(Story& story) {
  for (Json& pod : story.pods)
    pod["status"]["containerStatuses"][0]["state"]["running"]["startedAt"] = story.stamp();
}

TEST(Usage, EachKindOfLostTimeIsToldApart) {
  using Seconds = std::vector<double>;
  Story story(anas_run);
  story.look();
  story.pass(50);
  EXPECT_EQ(seconds_of(story), (Seconds{0, 50, 0, 0, 0}));
  story.admit();
  story.pass(20);
  start_workers(story);
  story.pass(100);
  EXPECT_EQ(seconds_of(story), (Seconds{120, 50, 20, 0, 0}));

  story.report["stall"] = {{"since", story.stamp()}};
  story.pass(300);
  EXPECT_EQ(seconds_of(story), (Seconds{420, 50, 20, 0, 300}));
  story.report.erase("stall");
  story.look();
  story.pass(100);
  story.end_pod(1, 42);
  story.restart();
  story.pass(7);
  start_workers(story);
  EXPECT_EQ(seconds_of(story), (Seconds{527, 50, 20, 7, 300}));

  // Its owner notices the next stall, and deletes it.
  story.pass(3);
  story.report["stall"] = {{"since", story.stamp()}};
  story.pass(200);
  story.look();
  story.is_gone = true;
  story.look();
  story.pass(999);
  EXPECT_EQ(seconds_of(story), (Seconds{730, 50, 20, 7, 500}));
}

TEST(Usage, ARunThatIsDeletedWhileItWaitsKeepsItsEarlierTimeAndItsWait) {
  Story story(anas_run);
  story.admit();
  story.look();
  story.pass(3600);
  story.evict("Preempted");
  story.look();
  story.pass(60);
  story.is_gone = true;
  story.look();
  story.pass(999);
  EXPECT_EQ(seconds_of(story), (std::vector<double>{3600, 60, 0, 0, 0}));
}

TEST(Usage, AttemptsThatALedgerDropsStillCount) {
  Story story(anas_run);
  story.admit();
  for (int i = 0; i < 70; ++i) {
    story.pass(10);
    story.restart_in_place();
    story.look();
  }
  story.finish(true);
  k8s::Ledger stored = story.look();
  ASSERT_GT(stored.totals.dropped, 0);
  EXPECT_EQ(sum_of(stored.filing.unfiled).held, 700 * Story::chips);
  EXPECT_EQ(sum_of(stored.filing.unfiled).estimated, 0);

  // As a controller without timesheets left it.
  stored.filing = k8s::LedgerFiling();
  for (k8s::LedgerAttempt& attempt : stored.attempts) attempt.accounted.clear();
  const Amounts sum = sum_of(ledger::lines_unfiled(stored, story.time));
  EXPECT_EQ(sum.held, 700 * Story::chips);
  EXPECT_EQ(sum.estimated, 10 * Story::chips * stored.totals.dropped);
}

// Runs file their lines in turn. Each try may be killed after any of its writes.
struct Filer {
  struct Run {
    std::vector<k8s::UseLine> unfiled;
    std::int64_t made = 0;
    std::size_t first_sheet = 0;
  };

  void make(std::size_t index, int count) {
    Run& run = runs.at(index);
    if (run.unfiled.empty()) run.first_sheet = sheets.empty() ? 0 : sheets.size() - 1;
    for (int i = 0; i < count; ++i) {
      k8s::UseLine& line = run.unfiled.emplace_back();
      line.run = std::to_string(index);
      line.number = ++run.made;
    }
  }

  void file(std::size_t index, int writes) {
    Run& run = runs.at(index);
    std::vector<k8s::UseLine> lines = run.unfiled;
    for (std::size_t i = run.first_sheet; !lines.empty() && writes > 0; ++i) {
      if (i == sheets.size()) sheets.emplace_back();
      writes -= ledger::file_in(sheets[i], lines) ? 1 : 0;
    }
    if (writes > 0) run.unfiled.clear();
  }

  std::vector<k8s::Timesheet> sheets;
  std::array<Run, 3> runs;
};

bool files_each_line_once(const std::vector<std::array<std::uint8_t, 3>>& steps) {
  Filer filer;
  for (const auto& [run, count, writes] : steps) {
    filer.make(run % 3U, count % 4 == 0 ? count : count % 4);
    filer.file(run % 3U, writes % 3);
  }
  std::int64_t made = 0;
  for (std::size_t run = 0; run < 3; ++run) {
    filer.file(run, INT32_MAX);
    made += filer.runs.at(run).made;
  }
  std::set<std::pair<std::string, std::int64_t>> distinct;
  std::int64_t filed = 0;
  for (const k8s::Timesheet& sheet : filer.sheets) {
    if (sheet.lines.size() > ledger::lines_in_sheet) return false;
    filed += std::ssize(sheet.lines);
    for (const k8s::UseLine& line : sheet.lines) distinct.emplace(line.run, line.number);
  }
  return filed == made && std::ssize(distinct) == made;
}

TEST(Usage, NoKillFilesALineTwiceOrLosesOne) { EXPECT_TRUE(rc::check(files_each_line_once)); }

// Eight chips from 22:00 on the last day of January until 02:00, after a wait of an hour.
k8s::UseLine night_line(const std::string& device = "v5p-16",
                        const std::string& capacity = "spot") {
  k8s::UseLine line;
  line.run = "id";
  line.name = "night";
  line.user = "ana";
  line.queue = "q";
  line.device = device;
  line.capacity = capacity;
  line.from = second_at("2026-01-31T22:00");
  line.until = second_at("2026-02-01T02:00");
  line.chips = 8;
  line.held = std::int64_t{32} * 3600;
  line.queued = line.stalls = std::int64_t{8} * 3600;
  line.startup = std::int64_t{4} * 3600;
  return line;
}

Report report_on(const std::vector<k8s::UseLine>& lines, const Span& window, const Grouping& by,
                 const std::vector<prices::OwnRate>& own = {}) {
  Report report;
  report.window = window;
  report.by = by;
  Tally tally(window, by, window, {});
  for (const k8s::UseLine& line : lines) tally.add("team", line);
  prices::Rates rates;
  rates.own = own;
  fill_in(report, tally, Supply(window), rates, "us-east5");
  return report;
}

TEST(Usage, AWindowOrAMonthTakesItsOwnPartOfALine) {
  const Json rows = to_json(report_on({night_line()}, all_time, {.month = true}))["rows"];
  EXPECT_TRUE(includes(rows, json(R"([
      {"month": "2026-01", "chip_hours": 16, "queued_chip_hours": 8, "startup_chip_hours": 4,
       "stall_chip_hours": 0, "goodput": 0.75, "exact": true},
      {"month": "2026-02", "chip_hours": 16, "queued_chip_hours": 0, "startup_chip_hours": 0,
       "stall_chip_hours": 8, "goodput": 0.5, "exact": true}])")))
      << rows;
  const Span late{second_at("2026-02-01T01:30"), second_at("2026-03-01T00:00")};
  EXPECT_EQ(sum_of({night_line()}, late).stalls, 4 * 3600);
  EXPECT_EQ(to_json(report_on({night_line()}, {0, 9}, {}))["rows"], Json::array());
}

TEST(Usage, ADayTakesItsOwnPartOfALine) {
  const Report report = report_on({night_line()}, all_time, grouping_of({"month", "day"}));
  EXPECT_TRUE(includes(to_json(report)["rows"], json(R"([
      {"month": "2026-01", "day": "2026-01-31", "chip_hours": 16, "goodput": 0.75},
      {"month": "2026-02", "day": "2026-02-01", "chip_hours": 16, "goodput": 0.5}])")))
      << to_json(report)["rows"];
  EXPECT_TRUE(to_csv(report).contains("\n2026-02,2026-02-01,"));
}

TEST(Usage, MonthlyTotalsSayTheSameOfWholeMonthsAndEstimateTheirParts) {
  k8s::Timesheet sheet;
  sheet.lines.assign(150, night_line());
  const auto totals = decode<k8s::Timesheet>(to_json(totalled(sheet)));
  ASSERT_EQ(totals.lines.size(), 2U);
  const Grouping by{.month = true, .queue = true, .user = true};
  EXPECT_EQ(to_json(report_on(totals.lines, all_time, by)),
            to_json(report_on(sheet.lines, all_time, by)));
  EXPECT_FALSE(report_on(totals.lines, {second_at("2026-02-01T01:00"), INT32_MAX}, by).is_exact());
  k8s::Timesheet closed = totals;
  std::vector<k8s::UseLine> more = {night_line()};
  more[0].number = 1;
  EXPECT_FALSE(ledger::file_in(closed, more));
}

TEST(Usage, DevicesAreNeverAddedAndOneUnknownPriceMakesACostUnknown) {
  const std::vector lines = {night_line(), night_line("l4-1"), night_line("l4-1", "on-demand")};
  const Report report =
      report_on(lines, all_time, {.user = true}, {{"v5p", "", "", 2}, {"l4", "spot", "", 1}});
  EXPECT_TRUE(includes(to_json(report), json(R"({"cost": null, "known_cost": 96, "rows": [
      {"device": "l4-1", "chip_hours": 64, "cost": null, "known_cost": 32, "unpriced_chip_hours": 32},
      {"device": "v5p-16", "chip_hours": 32, "cost": 64}]})")))
      << to_json(report);
  EXPECT_SAYS(to_text(report), "The whole cost is unknown");
  EXPECT_SAYS(to_csv(report), "\nana,l4-1,64.000000,,");
  const Json summary = summary_json(report_on(lines, all_time, for_summary));
  EXPECT_EQ(summary["total"], nullptr);
  EXPECT_EQ(summary["by_user"].size(), 2U);
  EXPECT_EQ(summary_json(report_on({night_line()}, all_time, for_summary))["total"], 32);
}

TEST(Usage, NamesStayTextInASpreadsheet) {
  for (const char* plain : {"ana@example.com", "v5p-16", "marble", "decoder-2", "7b-model", ""})
    EXPECT_EQ(csv_cell(plain), plain);
  for (const std::string risky : {"=1+1", "+a", "-a", "@a", " =a", "0012", "1e5", "3-4", "mar-1",
                                  "Dec1", "1-sep", "TRUE", "'a"})
    EXPECT_EQ(csv_cell(risky), "'" + risky);
  EXPECT_EQ(csv_cell("=a(\"b\",1)"), "\"'=a(\"\"b\"\",1)\"");
  EXPECT_EQ(csv_cell("a;=b\n=c"), "\"a;=b =c\"");
}

TEST(Usage, ADamagedLineIsRefused) {
  k8s::UseLine line = night_line();
  line.held = INT64_MAX;
  EXPECT_REFUSED(report_on({line}, all_time, {}), "cannot be true");
}

TEST(Usage, AMonthEndsAtTheNextOrNow) {
  const Time present = time_at(second_at("2028-03-10T12:00"));
  EXPECT_EQ(health::parse_month("2028-02", present).length(), std::chrono::days(29));
  EXPECT_EQ(health::parse_month("2028-03", present).until, present);
  EXPECT_EQ(health::parse_period("2027-03-10", "2028-03-10", present).length(),
            std::chrono::days(366));
  EXPECT_REFUSED(health::parse_month("2028-04", present), "has not begun");
  EXPECT_REFUSED(health::parse_month("2028-13", present), "no month");
}

// Counts the machines each minute, as the controller does.
struct Counter {
  void pass(int minutes) {
    for (int i = 0; i < minutes; ++i) {
      time += 1min;
      if (const auto next = counted(sheet, machines, outage, time))
        sheet = decode<k8s::CapacitySheet>(to_json(*next));
    }
  }
  void add(const std::string& reservation) {
    machines.push_back(
        {{"ct5p-hightpu-4t", reservation.empty() ? "spot" : "reservation", reservation},
         8,
         format_time(time)});
  }
  Supply supply() const {
    Supply found(all_time);
    found.add(sheet);
    found.finish(ledger::unix_seconds(time), ledger::unix_seconds(time));
    return found;
  }

  Time time = time_at(second_at("2026-01-31T19:59"));
  std::vector<Machine> machines;
  ledger::Outage outage;
  k8s::CapacitySheet sheet;
};

TEST(Usage, IdleTimeIsWhatTheNodesHadAndNoRunHeld) {
  Counter counter;
  counter.add("ours");
  counter.pass(61);
  counter.add("");
  counter.pass(60);
  counter.machines.pop_back();
  counter.pass(360);
  EXPECT_LE(counter.sheet.lines.size(), 5U) << "a steady count makes no new lines";
  const Supply supply = counter.supply();
  EXPECT_EQ(supply.gaps(), std::vector<Span>{});

  // It took part of a slice, and its reservation was not seen.
  Tally tally(all_time, {}, supply.covered(), {});
  tally.add("team", night_line("v5p-8", "reservation"));
  prices::Rates rates;
  rates.own = {{"v5p", "", "", 2}};
  Report report;
  fill_in(report, tally, supply, rates, "");
  const Json rows = to_json(report)["capacity"]["rows"];
  EXPECT_TRUE(includes(rows[0], json(R"({"reservation": "ours", "chip_hours": 64,
      "used_chip_hours": 32, "idle_chip_hours": 32, "used": 0.5, "idle_cost": 64})")))
      << rows;
  EXPECT_NEAR(rows[1]["idle_chip_hours"].get<double>(), 8, 0.1);
  EXPECT_EQ(supply.completed({"ct5p-hightpu-4t", "", ""}).capacity, "") << "it could be either";

  Report of_member;
  of_member.name_spaces = {"team"};
  fill_in(of_member, tally, supply, rates, "");
  EXPECT_FALSE(of_member.capacity) << "other teams' use would pass for idle time";
}

TEST(Usage, NodesThatOutlastAnOutageCountThroughIt) {
  Counter counter;
  counter.add("ours");
  counter.add("");
  counter.pass(61);
  const Time down = counter.time;
  counter.time += 2h - 1min;
  counter.machines.pop_back();
  counter.outage = {down, counter.time};
  counter.pass(1);
  const Supply supply = counter.supply();
  EXPECT_EQ(std::ranges::to<std::vector>(supply.chip_seconds() | std::views::values),
            (std::vector<double>{24 * 3600, 8 * 3600}));
  EXPECT_EQ(supply.gaps(),
            (std::vector<Span>{{ledger::unix_seconds(down), ledger::unix_seconds(down + 119min)}}));
}

TEST(Usage, WithNoControllerKueueTellsWhatItCan) {
  // Eight chips for an hour at some time before 03:00, and then from 03:00 to 05:00.
  Live live;
  live.workloads = {decode<k8s::KueueWorkload>(json(R"({
      "metadata": {"namespace": "team", "uid": "w", "creationTimestamp": "2030-01-01T01:00:00Z",
        "ownerReferences": [{"kind": "Pod", "uid": "pod"}]},
      "spec": {"queueName": "q", "podSets": [{"count": 2, "template": {"spec": {
        "nodeSelector": {"cloud.google.com/gke-accelerator": "nvidia-l4"},
        "containers": [{"resources": {"limits": {"nvidia.com/gpu": "4"}}}]}}}]},
      "status": {"accumulatedPastExecutionTimeSeconds": 3600, "conditions": [
          {"type": "Admitted", "status": "True", "lastTransitionTime": "2030-01-01T03:00:00Z"},
          {"type": "Finished", "status": "True", "lastTransitionTime": "2030-01-01T05:00:00Z"}]}})"))};
  live.deployments = {decode<k8s::Object>(
      json(R"({"metadata": {"name": "d", "annotations": {"slipway/submitter": "ann"}}})"))};
  live.replicas = {decode<k8s::Object>(json(R"({"metadata": {"uid": "pod",
      "labels": {"pod-template-hash": "h", "slipway/service": "anothers"},
      "ownerReferences": [{"kind": "ReplicaSet", "name": "d-h"}]}})"))};
  const auto at = [](const std::string& clock) { return second_at("2030-01-01T" + clock); };
  const Time present = time_at(at("09:00"));
  const auto lines = ledger::lines_unfiled(caught_up({}, live, {Time(), present}).at(0), present);
  const struct {
    const char *since, *until;
    double total;
    bool exact;
  } cases[] = {{"00:00", "09:00", 24, false},
               {"03:30", "04:00", 4, true},
               {"02:30", "09:00", 20, false},
               {"06:00", "09:00", 0, true}};
  for (const auto& each : cases) {
    const Json hours =
        summary_json(report_on(lines, {at(each.since), at(each.until)}, for_summary));
    EXPECT_EQ(hours["total"], each.total) << each.since;
    EXPECT_EQ(hours["exact"], each.exact) << each.since;
  }
  const Report report = report_on(lines, all_time, for_summary);
  EXPECT_EQ(summary_json(report)["by_user"],
            json(R"([{"user": "ann", "device": "l4-4", "chip_hours": 24, "workloads": 1}])"));
  EXPECT_EQ(summary_json(report)["by_queue"][0]["queue"], "team/q");
  EXPECT_EQ(report.rows.at(0).amounts.goodput(), std::nullopt);
}

TEST(Usage, TheControllerKeepsOnlyAFewFullLedgersWhole) {
  Story story(anas_run);
  story.admit();
  for (int i = 0; i < 12; ++i) story.restart_in_place();
  k8s::Ledger full = story.look();
  ASSERT_TRUE(ledger::is_bulky(full));
  EXPECT_EQ(controller::WatchedLedger::decode(JsonView(to_json(full))).object.attempts.size(), 1U);
  controller::Agenda agenda;
  controller::World world(agenda);
  constexpr std::size_t count = 2 * ledger::most_bulky_kept;
  for (std::size_t i = 0; i < count; ++i) {
    full.name = std::to_string(i);
    world.remember(full);
  }
  for (std::size_t i = 0; i < count; ++i) {
    const k8s::Ledger kept = world.run(std::to_string(i)).ledger.value_or(k8s::Ledger());
    EXPECT_EQ(kept.is_abridged, i < count / 2);
    EXPECT_EQ(kept.attempts.size(), kept.is_abridged ? 1U : 13U);
  }
}

}  // namespace
}  // namespace slipway::usage
