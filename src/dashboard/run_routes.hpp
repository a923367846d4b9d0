#pragma once

#include <mutex>

#include "app/runs/ops.hpp"
#include "dashboard/dashboard.hpp"
#include "dashboard/mirror.hpp"

namespace slipway::dashboard {

inline constexpr const char* stopped_message = "Stopped the dashboard. The workloads go on.";

// Answers the page's requests about one run, present or past, with the commands' own use cases.
// Each names it by its `id`, so that a click never reaches a later run of the same name. A record
// of which no command saw the workload has only its uuid.
class RunRoutes {
 public:
  RunRoutes(app::Session& session, const Options& options, Mirror& mirror);

  void add_to(Routes& routes);

 private:
  Json describe(const StringMap& query);
  Json review(const StringMap& query);
  Json read_logs(const StringMap& query);
  Json take_stacks(const StringMap& query);
  Json change(decltype(&app::stop_run) use_case, const StringMap& query);

  using OfPresent = std::function<Json(const workload::Run&)>;
  using OfPast = std::function<Json(const history::Entry&)>;
  // A run may leave the cluster at any moment, so `of_past` can follow `of_present`.
  Json answer(const StringMap& query, const OfPresent& of_present, const OfPast& of_past);
  std::string flags_for(const std::string& name_space);

  app::Session& session_;
  const Options& options_;
  Mirror& mirror_;
  // A change records all that its session reads, so it cannot share one with the watches.
  app::Session change_session_;
  std::mutex change_mutex_;
};

}  // namespace slipway::dashboard
