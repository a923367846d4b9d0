#include "supervisor/hang_watch.hpp"

#include <algorithm>
#include <utility>

#include "supervisor/progress/grouping.hpp"

namespace slipway::supervisor {
namespace {

// A worker answers within 10 seconds.
constexpr Millis time_for_stacks{12'000};
constexpr std::size_t stacks_in_report = 1'500;

std::string name_of(const Identity& it, const Shape& shape) {
  const std::string pod = it.pod.empty() ? "worker " + std::to_string(it.worker.job) + "-" +
                                               std::to_string(it.worker.index)
                                         : it.pod;
  return shape.containers == 1 ? pod : pod + "/" + std::to_string(it.worker.container);
}

}  // namespace

HangWatch::HangWatch(const Options& options, Leader& leader, Effects effects)
    : options_(options),
      leader_(leader),
      effects_(std::move(effects)),
      heard_(options.rules.shape.size()) {}

void HangWatch::take(std::size_t rank, const Pulse& pulse, Time now) {
  if (pulse.wants_reply) effects_.request(rank, {});
  if (pulse.attempt != leader_.order().attempt) return;
  heard_[rank] = {pulse.sample, pulse.attempt, now};
  leader_.take_progress(rank, pulse.progress, pulse.sent, now);
}

void HangWatch::take(std::size_t rank, const StacksReply& reply) {
  if (replies_.empty() || replies_[rank]) return;
  replies_[rank] = reply;
  --replies_owed_;
}

void HangWatch::gather(Time now) {
  if (!replies_.empty()) return;
  const auto& peers = leader_.peers();
  replies_.resize(peers.size());
  replies_owed_ = peers.size();
  gathering_ends_ = now + time_for_stacks;
  // The leader holds them all at once.
  const std::size_t most_bytes = std::clamp<std::size_t>(4'194'304 / peers.size(), 4'096, 65'536);
  for (std::size_t rank = 0; rank < peers.size(); ++rank) {
    if (peers[rank].is_connected) {
      effects_.request(rank, {.kind = Request::Kind::stacks, .most_bytes = most_bytes});
    } else {
      take(rank, {.problem = "its supervisor is not connected to the first worker's"});
    }
  }
}

std::vector<progress::Standing> HangWatch::standings_at(Time now) const {
  if (!leader_.is_at_work()) return {};
  const int attempt = leader_.order().attempt;
  std::vector<progress::Standing> standings(heard_.size());
  for (std::size_t rank = 0; rank < heard_.size(); ++rank) {
    const Leader::Peer& peer = leader_.peers()[rank];
    standings[rank].is_finished = peer.attempt == attempt && peer.phase == Status::Phase::finished;
    if (heard_[rank].attempt != attempt) continue;
    standings[rank].sample = heard_[rank].sample;
    standings[rank].age = now - heard_[rank].time;
  }
  return standings;
}

void HangWatch::look(Time now) {
  using enum progress::Verdict::Kind;
  next_look_ = now + options_.patience.tick / 2;
  const std::vector<progress::Standing> standings = standings_at(now);
  const progress::Patience& patience = options_.patience;
  // It is rounded down, so that the report seldom changes.
  const Millis unused = progress::unused_for(standings, patience);
  leader_.set_idle((unused - unused % patience.idle) / std::chrono::seconds(1), now);
  const progress::Verdict verdict = progress::judge(standings, options_.hang_timeout, patience);
  if (verdict.kind == healthy || verdict.kind == lingering) {
    stall_.reset();
  } else {
    stall_ = {stall_ ? stall_->since : now - verdict.since, verdict.summary};
    if (verdict.worker) stall_->worker = options_.rules.shape.worker_at(*verdict.worker);
  }
  leader_.set_stall(stall_);
  if (verdict.kind == lingering && verdict.worker) {
    effects_.request(*verdict.worker, {Request::Kind::end_lingering, leader_.order().attempt});
  }
  // A run that moves again while its stacks are taken is spared.
  hang_.reset();
  if (verdict.kind != timed_out && verdict.kind != stopped) return;
  hang_ = verdict;
  gather(now);
}

void HangWatch::fail_attempt(const progress::Verdict& verdict, const std::vector<TakenStacks>& all,
                             Time now) {
  const Shape& shape = options_.rules.shape;
  std::vector<progress::WorkerStacks> named;
  named.reserve(all.size());
  for (const TakenStacks& it : all) {
    named.push_back({name_of(it.identity, shape), it.reply.stacks, it.reply.problem});
  }
  effects_.log("slipway: " + verdict.summary + ", so this attempt ends. The workers' stacks:\n" +
               progress::grouped_text(named, 65'536));
  const auto rank =
      verdict.worker ? verdict.worker : progress::odd_one_out(progress::group_stacks(named));
  const bool is_stopped = verdict.kind == progress::Verdict::Kind::stopped;
  leader_.fail({.worker = rank ? std::optional(shape.worker_at(*rank)) : std::nullopt,
                .kind = is_stopped ? Failure::Kind::stopped : Failure::Kind::stalled,
                .time = now - verdict.since,
                .lines = {verdict.summary}},
               is_stopped ? exit_code::stopped : exit_code::stalled,
               progress::grouped_text(named, stacks_in_report));
}

void HangWatch::finish_gathering(Time now) {
  std::vector<TakenStacks> all;
  all.reserve(replies_.size());
  for (std::size_t rank = 0; rank < replies_.size(); ++rank) {
    all.push_back({leader_.peers()[rank].identity,
                   std::move(replies_[rank])
                       .value_or(StacksReply{.problem = "its supervisor did not answer"})});
    all.back().identity.worker = options_.rules.shape.worker_at(rank);
  }
  replies_.clear();
  effects_.gathered(all);
  if (hang_ && leader_.is_at_work()) fail_attempt(*hang_, all, now);
  hang_.reset();
}

void HangWatch::step(Time now) {
  if (now >= next_look_) look(now);
  if (!replies_.empty() && (replies_owed_ == 0 || now >= gathering_ends_)) finish_gathering(now);
}

}  // namespace slipway::supervisor
