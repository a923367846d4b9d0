#include "dashboard/run_routes.hpp"

#include <fmt/format.h>

#include <deque>
#include <limits>

#include "app/logs/trial_logs.hpp"
#include "app/prices/run_cost.hpp"
#include "app/runs/places.hpp"
#include "app/runs/stacks.hpp"
#include "app/runs/workers.hpp"
#include "app/why/evidence.hpp"
#include "base/console.hpp"
#include "base/parallel.hpp"
#include "base/sharing/shared_reads.hpp"
#include "base/text.hpp"
#include "decide/history/programs.hpp"
#include "decide/ledger/lines.hpp"
#include "decide/why/view.hpp"
#include "decide/workload/sweeps/progress.hpp"

namespace slipway::dashboard {
namespace {

constexpr int lines_shown = 500;

std::optional<int> index_in(const StringMap& query, const std::string& name) {
  if (!query.contains(name)) return std::nullopt;
  const auto number = parse_integer(query.at(name));
  if (number && *number >= 0 && *number < std::numeric_limits<int>::max())
    return static_cast<int>(*number);
  throw usage_error(fmt::format("cannot use {} \"{}\"", name, query.at(name)),
                    "it must be a whole number, from 0");
}

// False if what it looked for was not found.
bool finds_it(const Task& look) try {
  look();
  return true;
} catch (const Error& error) {
  if (error.code() != ErrorCode::not_found) throw;
  return false;
}

Json review_of(const history::Entry& entry, const Json& details) {
  if (!entry.awaits_approval()) return nullptr;
  Json programs = to_json(history::programs_in(field(details, {"manifest"})));
  return {{"programs", std::move(programs)}, {"warning", text_or_null(masking_warning(entry))}};
}

// How the time of each attempt counts in `usage`, in seconds.
Json spans_of(const k8s::Ledger& kept, const history::Entry& entry) {
  const Time until = entry.is_over() ? parse_time(entry.outcome.since).value_or(Time()) : now();
  Json spans = Json::array();
  for (const k8s::UseLine& it : ledger::seconds_of_attempts(kept, until)) {
    spans.push_back({{"from", it.from},
                     {"held", it.held},
                     {"queued", it.queued},
                     {"startup", it.startup},
                     {"restarts", it.restarts},
                     {"stalls", it.stalls},
                     {"unclassified", it.unclassified}});
  }
  return spans;
}

Error why_no_ledger(kube::Client& kube, const std::string& name_space) {
  bool may_read = false;
  bool is_up = false;
  run_together({[&] { may_read = app::may_list(kube, k8s::ledger_ref(name_space)); },
                [&] { is_up = app::is_controller_up(kube); }});
  const std::string what = "cannot show the attempts";
  if (!may_read) {
    return {ErrorCode::permission_denied, what,
            "you may not read the ledgers of namespace " + name_space,
            "`slipway cluster update` gives members that right"};
  }
  if (is_up) return {ErrorCode::not_found, what, "slipway's controller has no ledger of this run"};
  return {ErrorCode::not_found, what,
          "slipway's controller, which records them, was not seen running",
          "see `slipway cluster describe`"};
}

Json described(app::Session& session, const app::Inquiry& inquiry, const app::Prices& prices) {
  const auto& [evidence, answer] = inquiry;
  const auto cost = app::cost_so_far(session, evidence, prices);
  return k8s::without_secrets(why::description(answer, evidence, cost), evidence.secrets);
}

// Adds what `ops get` and `ops statuses` print to what `workload describe` does.
Json with_history(Json description, const history::Entry& entry, kube::Client& kube) {
  Json details = details_of(entry);
  description["review"] = review_of(entry, details);
  description["resolved"] = std::move(details);
  description["statuses"] = to_json(statuses_of(entry));
  description["gone"] = !entry.run;
  description["supervised"] = entry.run && entry.run->is_supervised();
  if (entry.ledger) {
    description["spans"] = spans_of(*entry.ledger, entry);
  } else if (entry.submission.kind != "service") {
    description["no_attempts"] =
        console::error_json(why_no_ledger(kube, entry.submission.name_space))["error"];
  }
  return description;
}

workload::WorkerChoice workers_in(const StringMap& query) {
  return {query.contains("all"), index_in(query, "slice"), index_in(query, "worker")};
}

Json logs_of(app::Session& session, const workload::Run& run, const StringMap& query) {
  app::LogRequest request{.workers = workers_in(query),
                          .previous = query.contains("previous"),
                          .tail = lines_shown,
                          .trial = index_in(query, "trial")};
  request.workers.check_within(run);
  // Of many workers' lines few are kept, so only those become JSON.
  std::deque<logs::MergedLine> last;
  const app::LineSink keep = [&](const std::vector<logs::MergedLine>& batch) {
    for (const logs::MergedLine& merged : batch) {
      if (merged.line.kind != logs::LogLine::Kind::note) last.push_back(merged);
      if (last.size() > lines_shown) last.pop_front();
    }
    return true;
  };
  bool has_log = false;
  if (is_sweep_of_runs(run)) {
    request.trial = request.trial.value_or(0);
    has_log =
        finds_it([&] { app::stream_trial_logs(session, run, request, keep, app::without_end); });
  } else {
    has_log = app::read_logs(session, run, app::for_trial_of_pods(run, request), keep);
  }
  Json lines = Json::array();
  for (const logs::MergedLine& merged : last) lines.push_back(to_json(merged));
  return {{"has_log", has_log}, {"most", lines_shown}, {"lines", std::move(lines)}};
}

}  // namespace

RunRoutes::RunRoutes(app::Session& session, const Options& options, Mirror& mirror)
    : session_(session),
      options_(options),
      mirror_(mirror),
      change_session_(session.target(), options.is_verbose) {}

void RunRoutes::add_to(Routes& routes) {
  routes["GET api/run"] = std::bind_front(&RunRoutes::describe, this);
  routes["GET api/review"] = std::bind_front(&RunRoutes::review, this);
  routes["GET api/logs"] = std::bind_front(&RunRoutes::read_logs, this);
  routes["POST api/stacks"] = std::bind_front(&RunRoutes::take_stacks, this);
  routes["POST api/approve"] = std::bind_front(&RunRoutes::change, this, &app::approve_run);
  routes["POST api/stop"] = std::bind_front(&RunRoutes::change, this, &app::stop_run);
}

Json RunRoutes::answer(const StringMap& query, const OfPresent& of_present, const OfPast& of_past) {
  const std::string id = value_of(query, "id");
  if (const Json row = mirror_.row("runs", id); !row.is_null()) {
    const workload::Run run{
        .name = text_field(row, {"name"}), .id = id, .name_space = text_field(row, {"namespace"})};
    if (Json result; finds_it([&] { result = of_present(run); })) return result;
  }
  const app::RunChoice choice{.word = id};
  history::Entry entry;
  // A word may also be a name, or the start of an id.
  if (id.empty() || !finds_it([&] { entry = app::find_in_history(session_, choice, true); }) ||
      (entry.outcome.id != id && entry.submission.uuid != id)) {
    throw app::run_is_gone();
  }
  return entry.run ? of_present(*entry.run) : of_past(entry);
}

std::string RunRoutes::flags_for(const std::string& name_space) {
  const bool is_usual = session_.target().name_space.empty() && name_space == session_.name_space();
  return options_.target_flags + (is_usual ? "" : " --namespace " + name_space);
}

Json RunRoutes::describe(const StringMap& query) {
  const std::shared_future<app::Prices> prices = app::prices_aside(session_).share();
  app::RunChoice choice;
  history::Entry live;
  app::Inquiry inquiry;
  const auto inquire = [&](const std::string& name_space, const std::string& word) {
    inquiry =
        app::inquire(session_, name_space, word, flags_for(name_space), app::Depth::description);
  };
  const auto of_present = [&](const workload::Run& run) {
    const SharedReads sharing;
    choice.exactly = run;
    run_together({[&] { live = app::resolve_run(session_, choice); },
                  [&] { inquire(run.name_space, run.name); }});
    if (inquiry.evidence.run.id != run.id) throw app::run_is_gone();
    return with_history(described(session_, inquiry, prices.get()), live, session_.kube());
  };
  // Without a ledger, there is nothing to explain it from.
  const auto of_past = [&](const history::Entry& entry) {
    const bool is_explained =
        entry.ledger && finds_it([&] { inquire(entry.submission.name_space, entry.outcome.id); });
    Json description = is_explained ? described(session_, inquiry, prices.get()) : Json::object();
    description.update(k8s::without_secrets(to_json(run_of(entry))));
    return with_history(std::move(description), entry, session_.kube());
  };
  return answer(query, of_present, of_past);
}

Json RunRoutes::review(const StringMap& query) {
  app::RunChoice choice;
  const auto of_entry = [](const history::Entry& entry) -> Json {
    Json found = review_of(entry, details_of(entry));
    return {{"status", entry.outcome.status}, {"review", std::move(found)}};
  };
  const auto of_present = [&](const workload::Run& run) {
    choice.exactly = run;
    return of_entry(app::resolve_run(session_, choice));
  };
  return answer(query, of_present, of_entry);
}

Json RunRoutes::read_logs(const StringMap& query) {
  return answer(
      query,
      [&](const workload::Run& run) {
        const SharedReads sharing;
        app::expect_workers(session_.kube(), run.name_space, run.name, workers_in(query));
        return logs_of(session_, app::require_same_run(session_, run), query);
      },
      [&](const history::Entry& entry) { return logs_of(session_, run_of(entry), query); });
}

Json RunRoutes::take_stacks(const StringMap& query) {
  const auto of_present = [&](const workload::Run& run) {
    // Another namespace may have a run of the same name.
    app::Target target = session_.target();
    target.name_space = run.name_space;
    app::Session narrowed(std::move(target), options_.is_verbose);
    const app::RunStacks stacks = app::take_stacks(narrowed, run.name);
    if (stacks.run.id != run.id) throw app::run_is_gone();
    Json document = to_json(stacks);
    document["misses_some"] = stacks.misses_some;
    return document;
  };
  return answer(query, of_present, [](const history::Entry&) -> Json { throw app::run_is_gone(); });
}

Json RunRoutes::change(decltype(&app::stop_run) use_case, const StringMap& query) {
  // The page has already asked for consent.
  const app::ChangeOptions consented{.consent = [](const plan::Plan&) { return true; }};
  app::RunChoice choice;
  const auto outcome = [](const history::Entry& entry, bool has_changed) {
    Json summary = summary_of(entry);
    summary["changed"] = has_changed;
    return summary;
  };
  const auto of_present = [&](const workload::Run& run) {
    choice.exactly = run;
    const std::scoped_lock lock(change_mutex_);
    const auto result = use_case(change_session_, consented, choice);
    console::on_interrupt(stopped_message);
    return outcome(result.entry, !result.change.steps.empty());
  };
  return answer(query, of_present, [&](const history::Entry& it) { return outcome(it, false); });
}

}  // namespace slipway::dashboard
