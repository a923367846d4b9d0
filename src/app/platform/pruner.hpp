#pragma once

#include "app/platform/platform.hpp"

namespace slipway::app {

// Removes a cluster's surplus, mostly with the use cases of the commands that would do it by hand.
// What is in use stays, even with --force.
class Pruner {
 public:
  Pruner(Session& session, const cluster::Request& request, const platform::Contents& contents,
         std::string target_flags);

  // Works out what can go, and how. Changes nothing.
  void choose(const std::vector<platform::Surplus>& all);
  bool has_work() const { return !chosen_.empty(); }
  // The names of those of that kind that are to go.
  std::set<std::string> departing(platform::Kind kind) const;

  // Teams and Storages go first, since the file may give their quota or their folder to others. All
  // else waits until what replaces it is there. Returns the steps, which a dry run only plans.
  plan::Plan remove(bool first, const ChangeOptions& options);

  // A sentence for each thing that stays.
  const std::vector<std::string>& kept() const { return kept_; }

 private:
  // Teams go in one plan, and so do presets and components. All else goes alone.
  using Batch = std::vector<platform::Surplus>;
  struct Chosen {
    Batch batch;
    plan::Plan steps;
  };

  // Takes out of `batch` what has to stay.
  plan::Plan attempt(Batch& batch, ChangeOptions options);
  // `obstacle` says why one has to stay, or gives "".
  void keep(Batch& batch, const std::function<std::string(const platform::Surplus&)>& obstacle);
  void check_idle(const platform::Surplus& surplus);
  ChangeResult take_away(Batch& batch, const ChangeOptions& options);
  ChangeResult release(const std::string& group, const ChangeOptions& options);
  plan::Plan plan_for(const Batch& batch);
  plan::Plan plan_in_google(const platform::Surplus& surplus);
  plan::Plan plan_connection(const platform::Surplus& surplus);

  Session& session_;
  const cluster::Request& request_;
  const platform::Contents& contents_;
  std::string target_flags_;
  // The queues as they will be.
  std::vector<queues::Queue> staying_;
  std::vector<Chosen> chosen_;
  std::vector<std::string> kept_;
};

}  // namespace slipway::app
