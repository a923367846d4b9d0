#include "app/changes/change.hpp"

#include <future>
#include <mutex>
#include <random>
#include <thread>

#include "app/changes/conditional.hpp"
#include "app/changes/patches.hpp"
#include "app/changes/progress.hpp"
#include "app/usage/trail.hpp"
#include "base/console.hpp"
#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/sharing/shared_reads.hpp"
#include "decide/queues/audit.hpp"
#include "io/kube/observations.hpp"
#include "model/plan/preconditions.hpp"

namespace slipway::app {
namespace {

// An answer this quick came from a pipe, so the plan is as fresh as with --force.
constexpr Duration answer_from_a_script = 50ms;

// Jitter, so that two commands do not keep making each other's plans stale.
void pause_before(int attempt) {
  std::random_device random;
  std::uniform_int_distribution milliseconds(0, 10 * attempt * attempt);
  std::this_thread::sleep_for(1ms * milliseconds(random));
}

std::string what_is_undone(const ChangeResult& result) {
  return result.steps.empty() ? "nothing was changed" : "the rest was not changed";
}

}  // namespace

void require_consent(const ChangeResult& result) {
  if (result.status != ChangeStatus::declined) return;
  throw Error(ErrorCode::declined, what_is_undone(result), "you did not agree to the plan",
              "answer y, or pass --force");
}

Change::Change(Session& session, ChangeOptions options)
    : session_(session), options_(std::move(options)) {
  if (!is_dry_run()) session_.record_reads();
}

std::string Change::name_space() const {
  const Target& target = session_.target();
  const bool needs_kubeconfig = !target.context.empty() && target.name_space.empty();
  return needs_kubeconfig && is_offline() ? plan::unknown : session_.name_space();
}

void Change::until_current(const std::function<void()>& attempt, int most_attempts) {
  for (int count = 1;; pause_before(count++)) {
    try {
      return attempt();
    } catch (const Error& error) {
      if (!plan::is_stale(error) || count == most_attempts) throw;
      console::drop_repeated_warnings();
      console::note("Planning again, because " + error.cause() + ".");
      session_.forget_early_reads();
      session_.record_reads();
    }
  }
}

bool Change::has_consent(const plan::Plan& plan) {
  if (first_plan_.empty()) first_plan_ = plan;
  auto agreed = agreed_;
  for (const plan::Step& step : plan) {
    if (!step.needs_consent) continue;
    for (const std::string& stake : step.stakes.empty() ? std::vector{step.reason} : step.stakes)
      agreed.emplace(step.id, stake);
  }
  if (agreed == agreed_) return true;
  session_.forget_early_reads();
  const Stopwatch open;
  try {
    if (!options_.consent || !options_.consent(plan)) {
      result_.status = ChangeStatus::declined;
      return false;
    }
  } catch (const Error& error) {
    throw Error(ErrorCode::declined, what_is_undone(result_), error.cause(), error.next());
  }
  agreed_ = std::move(agreed);
  if (!options_.is_forced && !has_begun_ && open.elapsed() > answer_from_a_script)
    throw plan::Stale("things may have changed while the question was open");
  return true;
}

ChangeStatus Change::carry_out(const plan::Plan& plan, Materials& materials) {
  check_ids(plan);
  if (is_dry_run()) {
    append_all(result_.steps, plan);
    return result_.status = ChangeStatus::previewed;
  }
  if (!has_consent(plan)) return ChangeStatus::declined;
  if (!plan.empty()) session_.forget_early_reads();
  console::on_interrupt(
      "Interrupted. What had begun goes on in the cloud and the cluster; run the same command "
      "again to pick it up.");
  plan::Progress progress(plan.size());
  JoinedPatches patches(plan);
  QueueTrail trail(plan);
  const auto enter_in_trail = [&] {
    trail.enter(those_of(plan, [&](const plan::Step& step) {
      return progress.has_succeeded(step) && queues::changes_a_queue(step);
    }));
  };
  const auto note_progress = [&] {
    session_.observations()->begin_next_plan();
    // A write to Google does not end the sharing by itself, and GKE's cluster is shared too.
    if (!plan.empty()) SharedReads::forget();
    has_begun_ |= !plan.empty();
    for (const plan::Step& step : plan) {
      if (progress.has_succeeded(step)) result_.steps.push_back(step);
    }
  };
  std::mutex mutex;
  std::vector<std::future<void>> sequels;
  try {
    const auto perform_step = [&](const plan::Step& step) {
      if (const auto& wait = value_of(materials.before, step.id)) wait();
      if (queues::changes_a_queue(step)) trail.prepare(session_.kube());
      patches.perform(step, [&](const plan::Action& action) {
        const auto attempt = [&] { perform(session_, action, materials); };
        if (!materials.is_early) return attempt();
        once_google_knows(materials.is_early, attempt);
      });
      if (!materials.after.contains(step.id)) return;
      const std::scoped_lock lock(mutex);
      sequels.push_back(std::async(std::launch::async, materials.after.at(step.id)));
    };
    materials.forgone = execute(plan, perform_step, progress);
    std::vector<Task> last;
    last.reserve(sequels.size());
    for (std::future<void>& it : sequels) last.emplace_back([&it] { it.get(); });
    if (!plan.empty()) last.emplace_back([&] { check_relied_on(session_); });
    if (std::ranges::any_of(plan, queues::changes_a_queue)) last.emplace_back(enter_in_trail);
    if (materials.read_outcome) last.push_back(materials.read_outcome);
    run_together(last);
  } catch (const Error&) {
    // It enters nothing twice.
    enter_in_trail();
    note_progress();
    throw;
  }
  note_progress();
  return result_.status = ChangeStatus::applied;
}

ChangeStatus Change::carry_out(const plan::Plan& plan) {
  Materials materials;
  return carry_out(plan, materials);
}

ChangeResult apply_plan(Session& session, const ChangeOptions& options,
                        const std::function<plan::Plan(Change&)>& planner) {
  Change change(session, options);
  change.until_current([&] { change.carry_out(planner(change)); });
  return change.result();
}

}  // namespace slipway::app
