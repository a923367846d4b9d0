#include "decide/recovery/notices.hpp"

#include <atomic>
#include <list>
#include <thread>

#include "base/console.hpp"
#include "base/text.hpp"
#include "controller/recovery/courier.hpp"
#include "controller/recovery/duties.hpp"
#include "controller/requests.hpp"
#include "decide/workload/barrier.hpp"
#include "decide/workload/sweeps/progress.hpp"

namespace slipway::controller {
namespace {

// The run's own destinations, which must outlive its JobSet.
const std::string notify_mark = "notify";
// On a trial, of whose end its sweep's own notice tells.
const std::string sweep_mark = "sweep";

// A notice is marked in the ledger after it has been posted. A controller that is killed between
// the two posts it again, which is better than that nobody hears of a failure.
class SendingNotices : public Duty {
 public:
  explicit SendingNotices(http::Client& http) : courier_(http) {}

  void on_run(Turn& turn) override {
    const std::optional<k8s::JobSet>& job_set = turn.run.job_set;
    if (job_set && job_set->labels.contains(workload::probe_label)) return;
    // If this throws, the ledger must be there for the next try.
    const bool was_kept = std::exchange(turn.keeps_ledger_open, true);
    StringMap& marks = turn.ledger.marks;
    const StringMap before = marks;
    if (job_set && !job_set->annotation(recovery::notify_annotation).empty())
      marks[notify_mark] = job_set->annotation(recovery::notify_annotation).substr(0, 500);
    if (job_set && !workload::sweep_owning(*job_set).empty())
      marks[sweep_mark] = workload::sweep_owning(*job_set);
    const std::vector<Post> posts = posts_of(turn.run.id);
    for (const Post& post : posts) {
      if (post.is_done) mark_sent(marks, post.notice, post.destination);
    }
    const auto stall = job_set ? k8s::supervision_of(*job_set).stall : std::nullopt;
    if (const auto notice = recovery::notice_due(turn.ledger, stall, turn.now);
        notice && (notice->event != "ended" || !marks.contains(sweep_mark)))
      send(turn, *notice, posts);
    if (marks != before) turn.save();
    turn.keeps_ledger_open = forget_marked(turn.run.id, posts) || was_kept;
  }

  [[noreturn]] void serve(kube::Client& kube, World& /*world*/) override {
    const auto changed = [&](const kube::ByName<k8s::ConfigMap>& maps) {
      take(kube, maps);
      return false;
    };
    for (;; std::this_thread::sleep_for(1min)) {
      try {
        kube::watch_until<k8s::ConfigMap>(kube, recovery::destinations_map, "",
                                          std::chrono::years(10), changed);
      } catch (const std::exception& exception) {
        console::warn(as_error(exception).sentence());
      }
      has_no_destination_ = false;
    }
  }

 private:
  struct Post {
    recovery::Notice notice;
    std::string destination;
    bool is_done = false;

    bool is_same(const Post& other) const {
      return notice.event == other.notice.event && destination == other.destination;
    }
  };

  std::vector<Post> posts_of(const std::string& id) {
    const std::scoped_lock lock(mutex_);
    return std::ranges::to<std::vector>(value_of(posts_, id));
  }

  // Returns whether the run has any post left.
  bool forget_marked(const std::string& id, const std::vector<Post>& seen) {
    const std::scoped_lock lock(mutex_);
    std::list<Post>& posts = posts_[id];
    for (const Post& post : seen) {
      if (post.is_done)
        posts.remove_if([&](const Post& it) { return it.is_done && it.is_same(post); });
    }
    if (!posts.empty()) return true;
    posts_.erase(id);
    return false;
  }

  void send(Turn& turn, const recovery::Notice& notice, const std::vector<Post>& posts) {
    const recovery::Names own = split(value_of(turn.ledger.marks, notify_mark), ',');
    if (own.empty() && has_no_destination_) return;
    const auto destinations = recovery::destinations_in(
        turn.kube.get<k8s::ConfigMap>(recovery::destinations_map).value_or(k8s::ConfigMap()));
    if (destinations.empty()) return;
    const recovery::Names names = recipients_of(
        notice, turn.ledger, own, read_queue(turn.kube, turn.ledger.run.queue), destinations);
    if (names.empty()) mark_finished(turn.ledger.marks, notice);
    for (const std::string& name : names) {
      const Post post{notice, name};
      if (std::ranges::any_of(posts,
                              [&](const Post& it) { return !it.is_done && it.is_same(post); }))
        continue;
      Json body = notice_body(notice, turn.ledger, destinations.at(name));
      const std::scoped_lock lock(mutex_);
      Post& kept = posts_[turn.run.id].emplace_back(post);
      const auto done = [this, &kept, &world = turn.world, id = turn.run.id] {
        std::unique_lock held(mutex_);
        kept.is_done = true;
        held.unlock();
        world.wake(id);
      };
      courier_.send(turn.kube, {.destination = name, .body = std::move(body), .done = done});
    }
  }

  // For the tests that administrators ask for, and so that a cluster with no destination costs no
  // request for each run.
  void take(kube::Client& kube, const kube::ByName<k8s::ConfigMap>& maps) {
    const auto all = recovery::destinations_among(maps);
    has_no_destination_ = all.empty();
    for (const auto& [name, it] : all) {
      if (it.test.empty() || std::exchange(tests_[name], it.test) == it.test) continue;
      courier_.send(kube, {name, test_body(name, it), true, [] {}});
    }
  }

  std::mutex mutex_;
  // Those that the courier has, or that are not yet marked, by the run's id.
  std::map<std::string, std::list<Post>> posts_;
  // The last test of each destination. Only `serve` touches this.
  StringMap tests_;
  std::atomic<bool> has_no_destination_ = false;
  // It has threads that use the rest, so it comes last.
  Courier courier_;
};

}  // namespace

std::unique_ptr<Duty> sending_notices(http::Client& http) {
  return std::make_unique<SendingNotices>(http);
}

}  // namespace slipway::controller
