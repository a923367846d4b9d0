#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <random>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "decide/logs/attempts.hpp"
#include "decide/logs/cursor.hpp"
#include "decide/logs/merger.hpp"
#include "decide/logs/query.hpp"
#include "decide/logs/seam.hpp"
#include "expect.hpp"
#include "io/oci/tar.hpp"

namespace slipway::logs {
namespace {

using workload::WorkerFinder;
using workload::WorkerPod;
using Pace = LogMerger::Pace;

std::string texts_of(const std::vector<LogLine>& lines) {
  std::string text;
  for (const LogLine& line : lines) {
    text += line.kind == LogLine::Kind::gap ? "<gap>" : line.text + (line.continues ? "" : "\n");
  }
  return text;
}

std::string stamped(const Strings& lines) {
  std::string text;
  for (const auto& line : lines) text += "2026-01-01T00:00:0" + line + "\n";
  return text;
}

TEST(AttemptPicker, GivesOneAttemptWhereverTheReplyBeginsAndHoweverItArrives) {
  const std::string one = "slipway: attempt 1 starts in place";
  const std::string two = "slipway: attempt 2 starts in place";
  // Lines that were read together share a time.
  const std::vector<LogLine> log = {{Time(1s), "a"}, {Time(2s), "b"},           {Time(2s), one},
                                    {Time(2s), "c"}, {Time(3s), "said " + two}, {Time(4s), "d"},
                                    {Time(4s), two}, {Time(4s), "e"},           {Time(9s), "f"}};
  AttemptStarts starts;
  for (const LogLine& line : log) note_start(starts, line);
  ASSERT_EQ(starts, (AttemptStarts{{1, Time(2s)}, {2, Time(4s)}}));
  const Span before_last = attempt_before_last(starts);
  const struct {
    Span span;
    std::optional<int> tail;
    std::size_t first;
    std::string expected;
  } cases[] = {{last_attempt(starts), {}, 0, two + "\ne\nf\n"},
               {last_attempt(starts), {}, 8, "f\n"},
               {Span(), 5, 4, two + "\ne\nf\n"},
               {Span(), 2, 0, "e\nf\n"},
               {before_last, {}, 0, one + "\nc\nsaid " + two + "\nd\n"},
               {before_last, 1, 0, "d\n"},
               {before_last, {}, 8, ""},
               {{.until = before_last.until}, 9, 0, one + "\nc\nsaid " + two + "\nd\n"},
               {attempt_before_last({{1, Time(2s)}}), {}, 0, "a\nb\n"}};
  for (const auto& [span, tail, first, expected] : cases) {
    AttemptPicker at_once(span, tail);
    const std::string whole =
        texts_of(at_once.add({log.begin() + static_cast<int>(first), log.end()}));
    EXPECT_EQ(whole + texts_of(at_once.flush()), expected);
    AttemptPicker singly(span, tail);
    std::string text;
    for (std::size_t i = first; i < log.size(); ++i) text += texts_of(singly.add({log[i]}));
    EXPECT_EQ(text + texts_of(singly.flush()), expected);
    EXPECT_EQ(singly.has_ended(), span.until.has_value());
  }
}

TEST(LogCursor, LosesAndDoublesNothingWhereverTheStreamBreaks) {
  const std::string long_line(2 * LineCutter::longest + 5, 'x');
  const Strings lines = {
      "1.0Z a", "2.1Z b", "2.1Z c", "2.1Z b", "2.3Z ", "2.2Z late", "2.5Z " + long_line, "3Z d"};
  const std::string whole = stamped(lines);
  for (std::size_t cut = 0; cut < whole.size(); cut += cut < 200 ? 1 : 4099) {
    LogCursor cursor;
    cursor.resume();
    std::string shown = texts_of(cursor.add(whole.substr(0, cut)));
    const auto since = cursor.resume();
    const auto start = since ? whole.find(format_time(*since).substr(0, 19)) : 0;
    shown += texts_of(cursor.add(whole.substr(start)));
    ASSERT_TRUE(shown == "a\nb\nc\nb\n\nlate\n" + long_line + "\nd\n") << cut;
  }
}

TEST(LogCursor, GoesOnFromATailAndTellsAGapFromANewContainer) {
  LogCursor cursor;
  EXPECT_EQ(texts_of(cursor.add(stamped({"1.2Z b"}))), "b\n");
  cursor.resume();
  EXPECT_EQ(texts_of(cursor.add(stamped({"1.1Z a", "1.2Z b", "1.3Z c"}))), "c\n");
  cursor.resume();
  EXPECT_EQ(texts_of(cursor.add(stamped({"4.0Z e"}))), "<gap>e\n");
  cursor.close();
  cursor.resume();
  EXPECT_EQ(texts_of(cursor.add(stamped({"4.1Z f"}) + "unable to retrieve logs\n")), "f\n<gap>");
}

TEST(LogCursor, HoldsALineWithoutItsEndUntilThatComesOrCannot) {
  LogCursor cursor;
  const auto reply = [&](const Strings& lines) {
    cursor.resume();
    const std::string text = stamped(lines);
    const std::string shown = texts_of(cursor.add(text.substr(0, text.size() - 1)));
    return shown + texts_of(cursor.finish());
  };
  EXPECT_EQ(reply({"1Z a", "2Z bar"}), "a\n");
  EXPECT_EQ(reply({"1Z a", "2Z bar done", "3Z last"}), "bar done\n");
  cursor.resume();
  EXPECT_EQ(texts_of(cursor.close()), "last\n");
  EXPECT_EQ(reply({"3Z last"}), "");
  EXPECT_EQ(texts_of(cursor.close()), "");
}

TEST(LogLines, ATerminalGetsColoursAndTabsAndNothingElse) {
  EXPECT_EQ(for_terminal("a\tb \033[1;31mred\r"), "a\tb \033[1;31mred\033[0m");
  EXPECT_EQ(for_terminal("10%\r99%"), "99%");
  EXPECT_EQ(for_terminal("\033]52;c;x\a\033[2J\033[>4;2m\b\xc2\x9b\033["),
            R"(\x1b]52;c;x\x07\x1b[2J\x1b[>4;2m\x08\x9b\x1b[)");
}

TEST(LogLines, SinceIsASpanOrATime) {
  const Time noon = *parse_time("2026-01-01T12:00:00Z");
  EXPECT_EQ(parse_since("1h30m", noon), noon - 90min);
  EXPECT_EQ(parse_since("2026-01-01T13:00:00+01:00", Time()), noon);
  for (const char* text : {"", "5", "h", "-5m", "99999999999999d"}) {
    EXPECT_REFUSED(parse_since(text, noon), "cannot use --since");
  }
}

// One line a millisecond, from `start`.
std::vector<LogLine> lines_of(const Strings& texts, Duration start) {
  std::vector<LogLine> lines;
  lines.reserve(texts.size());
  for (const auto& text : texts) lines.push_back({Time(start++), text});
  return lines;
}

Strings drain(LogMerger& merger, Duration now = 0s) {
  Strings shown;
  while (const auto next = merger.next(now))
    shown.push_back(label_of(next->workers) + " " + next->line.text);
  return shown;
}

TEST(LogMerger, FoldsWhatWorkersShareAroundWhatTheyDoNot) {
  LogMerger merger(1s);
  merger.add({"", 0, 0}, lines_of({"start", "step", "step"}, 0s), 0s);
  merger.add({"", 0, 1}, lines_of({"mine", "start", "step", "step"}, 1s), 0s);
  merger.add({"", 1, 0}, lines_of({"step"}, 60s), 0s);
  EXPECT_EQ(drain(merger),
            (Strings{"0/1 mine", "0/0-1 start", "0/0-1 step", "0/0-1 step", "1/0 step"}));
}

TEST(LogMerger, WaitsForABacklogButOnlyBrieflyForASilentWorker) {
  LogMerger merger(1s);
  merger.set_pace({"", 0, 1}, Pace::backlog);
  merger.add({}, lines_of({"a"}, 0s), 0s);
  EXPECT_EQ(drain(merger, 1h), Strings{});
  merger.set_pace({"", 0, 1}, Pace::live);
  EXPECT_EQ(drain(merger, 999ms), Strings{});
  EXPECT_EQ(drain(merger, 1s), Strings{"0/0 a"});
  merger.add({}, lines_of(Strings(1000, "flood"), 0s), 2s);
  EXPECT_TRUE(merger.is_full({}));
  drain(merger, 2s);
  EXPECT_FALSE(merger.is_full({}));
}

TEST(LogMerger, KeepsBehindAStreamOfSeveralWorkersHoweverMuchOneSays) {
  LogMerger merger(0s);
  merger.add({}, lines_of(Strings(1000, "flood"), 0s), 0s);
  merger.set_horizon(Time(1s));
  EXPECT_EQ(drain(merger), Strings{});
  merger.add({"", 0, 1}, lines_of(Strings(1000, "flood"), 1s), 0s);
  merger.set_horizon(Time(60s));
  EXPECT_FALSE(merger.has_reached_horizon());
  EXPECT_EQ(drain(merger), Strings(1000, "0/0-1 flood"));
}

TEST(LogMerger, GivesEachWorkersLinesBackInOrder) {
  for (unsigned seed = 1; seed <= 30; ++seed) {
    std::minstd_rand random(seed);
    LogMerger merger(1s);
    std::map<Worker, Strings> given;
    std::map<Worker, Strings> shown;
    for (Duration time = 0s; time < 30s; time += 100ms) {
      const Worker worker{"", 0, static_cast<int>(random() % 4)};
      merger.set_pace(worker, static_cast<Pace>(random() % 3));
      given[worker].push_back(std::to_string(random() % 5));
      merger.add(worker, lines_of({given[worker].back()}, time), time);
      if (time == 29900ms) merger.close_all();
      while (const auto next = merger.next(time)) {
        for (const Worker& it : next->workers) shown[it].push_back(next->line.text);
      }
    }
    ASSERT_TRUE(shown == given) << seed;
  }
}

TEST(Workers, AreLabelledInRanges) {
  const std::vector<Worker> workers = {{"", 0, 0}, {"", 0, 1}, {"", 1, 0}, {"", 1, 1},
                                       {"", 2, 0}, {"", 2, 2}, {"", 2, 3}, {"head"}};
  EXPECT_EQ(label_of(workers), "0-1/0-1 2/0,2-3 head");
}

TEST(Workers, AReplicaKeepsItsNumberAndASuccessorTakesAFreeOne) {
  WorkerFinder finder({.kind = "service"}, {.all = true});
  const auto numbers = [&](const Strings& names) {
    Json pods = Json::array();
    for (const auto& name : names) {
      pods.push_back(json(R"({"spec": {"containers": [{"name": "m"}]},
        "status": {"containerStatuses": [{"name": "m", "state": {"running": {}}}]}})"));
      pods.back()["metadata"]["uid"] = name;
    }
    std::string text;
    for (const WorkerPod& pod : finder.find(decode<std::vector<k8s::Pod>>(pods)))
      text += pod.uid + label_of(pod.worker);
    return text;
  };
  EXPECT_EQ(numbers({"a", "b"}), "a0b1");
  EXPECT_EQ(numbers({"b", "c"}), "b1c0");
}

TEST(LogQuery, AGlogLineIsPutTogetherAgain) {
  const auto text_of = [](const std::string& fields) {
    const Json entry = json(R"({"timestamp": "2026-01-02T03:04:05.678901234Z", )" + fields + "}");
    return logs::line_of_entry(decode<gke::LogEntry>(entry)).text;
  };
  const std::string parts = R"("jsonPayload": {"message": "step 1", "pid": "7"})";
  EXPECT_EQ(text_of(parts +
                    R"(, "severity": "WARNING", "sourceLocation": {"file": "a.py", "line": "12"})"),
            "W0102 03:04:05.678901       7 a.py:12] step 1");
  EXPECT_EQ(text_of(parts), "step 1");
  EXPECT_EQ(text_of(R"("jsonPayload": {"message": "a", "step": 1})"),
            R"({"message":"a","step":1})");
}

TEST(LogSeam, TellsTheLinesThatOnlyCloudLoggingHas) {
  const Time at = Time() + 1h;
  const std::string glog = "I0101 00:59:59.999000 7 a.py:1] step 9";
  const logs::Seam plain({{at, "b"}, {at, R"({"n": 1})"}}, Time());
  EXPECT_TRUE(plain.is_before({at - 1ns, "b"}));
  EXPECT_FALSE(plain.is_before({at, "b"}));
  EXPECT_FALSE(plain.is_before({at, R"({"n":1})"}));
  EXPECT_FALSE(plain.is_before({at + 1ns, "c"}));
  const logs::Seam parsed({{at, glog}}, Time());
  EXPECT_TRUE(parsed.is_before({at, "of the same instant"}));
  EXPECT_FALSE(parsed.is_before({at - 1ms, "I0101 00:59:59.999000       7 a.py:1] step 9"}));
  EXPECT_TRUE(parsed.is_before({at - 2ms, "I0101 00:59:59.998000       7 a.py:1] step 9"}));
}

TEST(LogSeam, WaitsForTheLinesThatCloudLoggingMayFileBeforeTheFirst) {
  const Time at = Time() + 1h;
  const std::string glog = "I0101 00:59:59.999000 7 a.py:1] step 9";
  std::vector<logs::LogLine> head = {{at, "first"}};
  EXPECT_FALSE(logs::Seam::is_enough(head));
  head.insert(head.end(), {{at + 1ms, glog}, {at - 1ms, "stderr"}, {at + 2s, "later"}});
  EXPECT_TRUE(logs::Seam::is_enough(head));
  logs::Seam seam(head, Time());
  EXPECT_FALSE(seam.lets_through({at - 1ms, glog}));
  EXPECT_FALSE(seam.lets_through({at - 1ms, "stderr"}));
  EXPECT_TRUE(seam.lets_through({at - 1ms, "rotated away"}));
}

TEST(LogSeam, KnowsEachOfTheLastLinesOnce) {
  const Time at = Time() + 1h;
  const std::string glog = "I0101 00:59:59.999000 7 a.py:1] step 9";
  logs::LastLines shown;
  shown.add({{at, glog}, {at, "x"}, {at, "x"}, {at, "a note", logs::LogLine::Kind::note}});
  EXPECT_EQ(shown.last().text, "x");
  EXPECT_TRUE(shown.has_kept({at + 1ms, glog}));
  for (const bool is_known : {true, true, false}) EXPECT_EQ(shown.cross_off({at, "x"}), is_known);
  shown.add({{at, std::string(100'000, 'y')}});
  EXPECT_FALSE(shown.has_kept({at, glog}));
  EXPECT_EQ(shown.last().text.size(), 100'000U);
}

TEST(LogMerger, FoldsThousandsOfWorkersInBoundedMemory) {
  constexpr int count = 1536;
  LogMerger merger(0s);
  const auto worker = [](int number) { return Worker{"", 0, number}; };
  // Each but the first lags behind the line that all print.
  for (int i = 0; i < count; ++i) {
    if (i > 0) merger.add(worker(i), {{Time(1s), std::to_string(i)}}, 0s);
    merger.add(worker(i), {{Time(i * 1ms), "all"}}, 0s);
  }
  const Strings shown = drain(merger);
  ASSERT_EQ(std::ssize(shown), count);
  EXPECT_EQ(shown.back(), "0/0-1535 all");
  merger.add(worker(0), {{Time(9s), std::string(20'000, 'x')}}, 0s);
  EXPECT_TRUE(merger.is_full(worker(0)));
}

TEST(LogQuery, NamesStayTextAndTheLongestFilterFits) {
  const std::string filter = run_filter("r", "c", {.name = "a\" OR \"b"}, {}, {"main"});
  EXPECT_TRUE(filter.contains(R"(labels."k8s-pod/jobset_sigs_k8s_io/jobset-name"="a\" OR \"b")"));
  EXPECT_LT(except_pods(Strings(most_filtered_pods, "a-slice-job-0-0-abcde")).size(), 19000U);
  EXPECT_EQ(
      line_of_entry(decode<gke::LogEntry>(json(R"({"jsonPayload": {"message": "hi\n"}})"))).text,
      "hi");
  EXPECT_EQ(line_of_entry(decode<gke::LogEntry>(json(R"({"jsonPayload": {"loss": 1}})"))).text,
            R"({"loss":1})");
}

// A pod's answer to `cp NAME:data inside/data`, beside a file that must stay as it is.
class Unpacking : public testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::create_directories(folder_ / "inside");
    write_private_file(folder_ / "secret", "mine");
  }
  void TearDown() override {
    EXPECT_EQ(read_file(folder_ / "secret"), "mine");
    EXPECT_FALSE(std::filesystem::exists(folder_ / "new"));
    EXPECT_FALSE(std::filesystem::exists(folder_ / "inside/new"));
    std::filesystem::remove_all(folder_);
  }

  // An entry is "NAME", "NAME link TARGET", "NAME twin TARGET" or "NAME pipe".
  oci::Carried unpack(const Strings& entries) {
    const Path file = folder_ / "stream.tar";
    archive* tar = archive_write_new();
    archive_write_set_format_gnutar(tar);
    archive_write_open_filename(tar, file.c_str());
    for (const auto& text : entries) {
      Strings words = split(text, ' ');
      words.resize(3);
      archive_entry* entry = archive_entry_new();
      archive_entry_set_pathname(entry, words[0].c_str());
      archive_entry_set_perm(entry, 06777);
      archive_entry_set_filetype(entry, words[1] == "link"   ? AE_IFLNK
                                        : words[1] == "pipe" ? AE_IFIFO
                                                             : AE_IFREG);
      archive_entry_set_size(entry, words[1].empty() ? 3 : 0);
      if (words[1] == "link") archive_entry_set_symlink(entry, words[2].c_str());
      if (words[1] == "twin") archive_entry_set_hardlink(entry, words[2].c_str());
      archive_write_header(tar, entry);
      archive_write_data(tar, "bad", 3);
      archive_entry_free(entry);
    }
    archive_write_free(tar);
    const Descriptor stream(::open(file.c_str(), O_RDONLY));
    return oci::read_tar(stream.get(), "data", folder_ / "inside/data");
  }

  const Path folder_ = std::filesystem::temp_directory_path() / ("slipway-" + random_hex(8));
};

TEST_F(Unpacking, ANameThatLeadsElsewhereIsRefused) {
  for (const std::string& entry : Strings{"data/../../secret", "../new", "new", "database",
                                          folder_ / "new", "data/a twin ../secret"}) {
    EXPECT_REFUSED(unpack({entry}), "outside what was asked for");
  }
}

TEST_F(Unpacking, LinksThatLeaveAndDevicesAreLeftOut) {
  const auto carried = unpack({"data link new", "data/up link ../..", "data/up/new",
                               "data/pipe pipe", "data/out link " + (folder_ / "secret").string(),
                               "data/out", "data/twin twin data/out"});
  EXPECT_EQ(carried.skipped.size(), 4U);
  EXPECT_EQ(read_file(folder_ / "inside/data/twin"), "bad");
  const auto rights = std::filesystem::status(folder_ / "inside/data/out").permissions();
  EXPECT_EQ(rights & std::filesystem::perms::set_uid, std::filesystem::perms::none);
}

TEST_F(Unpacking, NothingIsWrittenThroughALinkThatWasThere) {
  std::filesystem::create_directory(folder_ / "inside/data");
  std::filesystem::create_symlink(folder_, folder_ / "inside/data/folder");
  std::filesystem::create_symlink(folder_ / "secret", folder_ / "inside/data/file");
  unpack({"data/file"});
  EXPECT_REFUSED(unpack({"data/folder/new"}), "cannot write");
  EXPECT_REFUSED(unpack({"data/twin twin data/folder/secret", "data/twin"}), "cannot write");
}

}  // namespace
}  // namespace slipway::logs
