#include "app/nodes/withholding.hpp"

#include <fmt/format.h>

#include <thread>

#include "base/console.hpp"
#include "controller/recovery/duties.hpp"
#include "controller/requests.hpp"
#include "decide/nodes/units.hpp"
#include "decide/recovery/fleet.hpp"

namespace slipway::controller {
namespace {

// Looking costs no request, and work should not wait for quota that is due.
constexpr Duration look_interval = 1s;
// The work on a unit that is cordoned may end at any time.
constexpr Duration recount_interval = 15s;

class Withholding : public Duty {
 public:
  [[noreturn]] void serve(kube::Client& kube, World& world) override {
    for (;; std::this_thread::sleep_for(look_interval)) {
      try {
        look(kube, world, now());
      } catch (const std::exception& exception) {
        complain("quota", exception);
        std::this_thread::sleep_for(recount_interval);
      }
    }
  }

 private:
  void look(kube::Client& kube, const World& world, Time time) {
    nodes::UnitCount count;
    world.for_each_node([&](const k8s::Node& node) { count.add(node); });
    const std::set<std::string> unusable = count.unusable();
    if (unusable_.take(unusable, time)) is_due_ = true;
    if (!is_due_ && (unusable.empty() || time - counted_ < recount_interval)) return;

    std::vector<k8s::Node> all;
    recovery::Fleet fleet;
    world.for_each_node([&](const k8s::Node& node) {
      fleet.add(node);
      if (node.chips() > 0) all.push_back(node);
    });
    const auto lasting = fleet.is_in_outage() ? std::set<std::string>() : unusable_.lasting(time);
    for (const plan::Step& step : app::withhold_quota(kube, std::move(all), lasting))
      console::note(fmt::format("{}, as {}", step.summary, step.reason));
    counted_ = time;
    is_due_ = false;
  }

  nodes::UnusableUnits unusable_;
  Time counted_;
  // A unit may have come back, or gone, while no controller ran.
  bool is_due_ = true;
};

}  // namespace

std::unique_ptr<Duty> withholding_quota() { return std::make_unique<Withholding>(); }

}  // namespace slipway::controller
