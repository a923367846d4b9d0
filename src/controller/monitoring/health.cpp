#include <fmt/format.h>

#include "app/health/findings.hpp"
#include "app/readiness/readiness.hpp"
#include "controller/monitoring/duties.hpp"
#include "controller/monitoring/following.hpp"
#include "controller/recovery/courier.hpp"
#include "decide/health/alerts.hpp"

namespace slipway::controller {
namespace {

// As with a run's notices, a finding is marked as told after it has been posted.
class WatchingHealth : public Duty {
 public:
  explicit WatchingHealth(const Means& means) : means_(means), courier_(means.http) {}

  [[noreturn]] void serve(kube::Client& kube, World& world) override {
    maps_.follow(kube, recovery::destinations_map);
    means_.metrics.add_source([this](health::Samples& samples) { add_figures(samples); });
    for (Pacing pacing;; std::this_thread::sleep_for(pacing_tick)) {
      std::string listeners;
      for (const auto& [name, it] : destinations()) listeners += it.hears_health ? name + " " : "";
      const bool is_scraped = means_.metrics.is_wanted();
      if ((listeners.empty() && !is_scraped) || !means_.tenure.is_held()) continue;
      std::unique_lock lock(mutex_);
      const auto cue =
          std::hash<std::string>()(fmt::format("{} {} {}", listeners, posts_ended_, is_scraped));
      lock.unlock();
      const bool is_waiting = journal_ && health::has_young_finding(*journal_, looked_);
      pacing.run_if_due("health", cue + cue_of_nodes(world), is_waiting ? 15s : 60s, [&] {
        // A mark must not wait for a look that may fail.
        if (journal_) store(kube, *journal_);
        const health::Findings findings = app::read_findings(kube);
        looked_ = now();
        if (!listeners.empty()) tell(kube, findings);
        if (is_scraped) measure(kube, findings);
      });
    }
  }

 private:
  recovery::Destinations destinations() const {
    return recovery::destinations_among(maps_.objects());
  }

  // With the marks of the posts that have ended meanwhile.
  void store(kube::Client& kube, health::Journal journal) {
    std::unique_lock lock(mutex_);
    for (const auto& [post, has_ended] : posts_) {
      if (has_ended && journal.contains(post.first)) journal[post.first].told.insert(post.second);
    }
    const Posts seen = posts_;
    lock.unlock();
    if (journal != journal_) write_entries(kube, health::journal_map, health::stored_form(journal));
    journal_ = std::move(journal);
    lock.lock();
    for (const auto& [post, has_ended] : seen) {
      if (has_ended) posts_.erase(post);
    }
  }

  void tell(kube::Client& kube, const health::Findings& findings) {
    if (!journal_)
      journal_ = health::journal_in(decode<k8s::ConfigMap>(read_once(kube, health::journal_map)));
    store(kube, health::with_findings(*journal_, findings, looked_));
    health::Journal expected = journal_.value_or(health::Journal());
    const std::scoped_lock lock(mutex_);
    for (const auto& [post, has_ended] : posts_) expected[post.first].told.insert(post.second);
    for (health::Alert& alert : health::alerts_due(expected, findings, destinations(), looked_)) {
      const auto note = [this, name = alert.destination, keys = alert.episodes](bool has_ended) {
        for (const std::string& key : keys) posts_[{key, name}] = has_ended;
      };
      note(false);
      const auto done = [this, note] {
        const std::scoped_lock held(mutex_);
        note(true);
        ++posts_ended_;
      };
      courier_.send(
          kube, {.destination = alert.destination, .body = std::move(alert.body), .done = done});
    }
  }

  void measure(kube::Client& kube, const health::Findings& findings) {
    using health::Metric;
    health::Samples samples;
    for (const health::Finding& it : findings) ++samples[Metric::findings][{{"reason", it.reason}}];
    for (const readiness::Standing& it : app::read_standings(kube, gke::Cluster())) {
      if (!it.has_queue) continue;
      const StringMap labels = {
          {"queue", it.queue}, {"class", it.class_name}, {"state", to_string(it.state)}};
      samples[Metric::validation_state][labels] = 1;
    }
    samples[Metric::last_look][{}] = static_cast<double>(looked_.time_since_epoch() / 1s);
    const std::scoped_lock lock(mutex_);
    figures_ = std::move(samples);
  }

  void add_figures(health::Samples& samples) {
    for (const auto& [name, it] : destinations()) {
      if (!it.last) continue;
      samples[health::Metric::destination_failing][{{"destination", name}}] =
          it.last->problem.empty() ? 0 : 1;
    }
    const std::scoped_lock lock(mutex_);
    samples.insert(figures_.begin(), figures_.end());
  }

  // Whether each post has ended, by its finding's entry in the journal and its destination.
  using Posts = std::map<std::pair<std::string, std::string>, bool>;

  Means means_;
  Followed<k8s::ConfigMap> maps_;
  // These two are only for the thread. The journal is as it is stored, once that has been read.
  std::optional<health::Journal> journal_;
  Time looked_;
  std::mutex mutex_;
  Posts posts_;
  std::size_t posts_ended_ = 0;
  health::Samples figures_;
  Courier courier_;
};

}  // namespace

std::unique_ptr<Duty> watching_health(const Means& means) {
  return std::make_unique<WatchingHealth>(means);
}

}  // namespace slipway::controller
