// Judges what each host's probe reported.

#include "decide/readiness/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "model/catalog/catalog.hpp"

namespace slipway::readiness {
namespace {

const std::string repair_it = "cordon the node, and ask Google to repair its host";

// What nvidia-smi says of a figure that this GPU does not have.
bool is_absent(const std::string& text) {
  return text.empty() || text.contains("N/A") || text.contains("Not Supported");
}

}  // namespace

void Judge::fail(const std::string& check, const Host& host, std::string detail, std::string next,
                 Blame blame) {
  findings_.push_back({check, host.name, Verdict::fail, std::move(detail), std::move(next), blame});
}

void Judge::fail_with(const std::string& check, const Host& host, const ProbeError& error,
                      const std::string& next) {
  if (error.gap != Gap::none) return miss(check, host, {error.gap, error.text, next});
  fail(check, host, error.text, next, Blame::if_others_pass);
}

void Judge::pass(const std::string& check, const Host& host, std::string detail, bool needs_chip) {
  const Verdict verdict = needs_chip && capacity_.is_simulated ? Verdict::simulated : Verdict::pass;
  findings_.push_back({check, host.name, verdict, std::move(detail)});
}

void Judge::skip(const std::string& check, const Host& host, std::string detail) {
  findings_.push_back({check, host.name, Verdict::skipped, std::move(detail)});
}

void Judge::miss(const std::string& check, const Host& host, const NoResult& no_result) {
  findings_.push_back(not_tested(check, host.name, no_result.gap, no_result.why, no_result.next));
}

// If the host's probe left no report, this adds a finding and returns nothing.
std::optional<ProbeReport> Judge::report_of(const std::string& check, const Host& host,
                                            const Outcome& outcome) {
  const auto no_result = no_result_on(host, outcome);
  if (!no_result) return outcome.exits.at(host.name).report();
  if (outcome.lacks_volume) {
    fail("storage", host, "its probe did not start: " + outcome.trouble, storage_advice(),
         Blame::never);
  } else {
    miss(check, host, *no_result);
  }
  return std::nullopt;
}

void Judge::devices(const Host& host, const ProbeReport& report) {
  const Device& device = capacity_.device;
  const std::int64_t count = report.device_count;
  if (const ProbeError& error = report.devices_error; !error.text.empty())
    return fail_with("devices", host, error, "check the driver of pool " + host.pool);
  // TPU7x shows each half of a chip as a device.
  if (count != device.chips_per_host &&
      count != std::int64_t{device.chips_per_host} * device.containers_per_host) {
    return fail("devices", host,
                fmt::format("the pod sees {} of {} devices", count, device.chips_per_host),
                repair_it, count > 0 ? Blame::always : Blame::if_others_pass);
  }
  const Expectations& expected = series_of(device).expectations;
  for (const GpuReport& gpu : report.gpus) {
    const auto words = split(replace_all(gpu.name, "-", " "), ' ');
    if (std::ranges::find_first_of(words, expected.models) != words.end()) continue;
    return fail("devices", host,
                fmt::format("it has an {}, and not {}", gpu.name, device.accelerator),
                "check the labels of pool " + host.pool, Blame::if_others_pass);
  }
  pass("devices", host, fmt::format("{} of {}", device.chips_per_host, device.accelerator));
  if (device.kind == DeviceKind::gpu) gpus(host, report.gpus);
}

void Judge::gpus(const Host& host, const std::vector<GpuReport>& gpus) {
  bool has_errors = false;
  bool is_narrow = false;
  bool lacks_width = gpus.empty();
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    const auto& gpu = gpus[index];
    // Such as "2", or "[GPU requires reset]".
    if (const std::string& errors = gpu.uncorrected_errors; errors != "0" && !is_absent(errors)) {
      has_errors = true;
      fail("ecc", host, fmt::format("GPU {} counts its uncorrected errors as {}", index, errors),
           repair_it, Blame::always);
    }
    const auto width = parse_integer(gpu.lanes);
    auto least = parse_integer(gpu.most_lanes);
    if (options_.least_lanes) least = *options_.least_lanes;
    if (!width || !least) {
      lacks_width = true;
    } else if (*width < *least) {
      is_narrow = true;
      fail("link", host, fmt::format("GPU {} uses {} of {} PCIe lanes", index, *width, *least),
           repair_it + "; if every node is built so, give --least-lanes", Blame::if_others_pass);
    }
  }
  if (gpus.empty() || std::ranges::any_of(gpus, is_absent, &GpuReport::uncorrected_errors)) {
    skip("ecc", host, "nvidia-smi reports no count");
  } else if (!has_errors) {
    pass("ecc", host, "no uncorrected errors");
  }
  if (lacks_width) {
    skip("link", host, "nvidia-smi reports no width");
  } else if (!is_narrow) {
    pass("link", host, "every GPU has its PCIe lanes");
  }
}

void Judge::hosts(const Unit& unit, const Outcome& outcome, std::size_t storages) {
  for (const Host& host : unit.hosts) {
    const auto report = report_of("placement", host, outcome);
    if (!report) continue;
    pass("placement", host, "the probe ran on the intended node", false);
    const std::size_t before = findings_.size();
    devices(host, *report);
    const Verdict of_devices = findings_[before].verdict;
    if (of_devices != Verdict::fail && of_devices != Verdict::skipped &&
        report->dns_error.text.empty() && !report->versions.jax.empty())
      fit_hosts_.insert(host.name);
    versions(host, *report);
    access(host, *report, storages);
    if (!report->is_cpu_correct) {
      fail("compute", host, "its CPU gave a wrong sum", repair_it, Blame::always);
    } else if (capacity_.is_simulated && report->cpu_speed) {
      pass("compute", host, "the CPU gives the known answer");
      processor_speeds_.fresh[host.name] = *report->cpu_speed;
      processor_speeds_.floors[host.name] = report->unhindered_cpu_speed / 4;
    } else if (capacity_.is_simulated) {
      miss("compute", host, {Gap::unclear, report->cpu_error});
    }
  }
}

bool Judge::is_fit(const Unit& unit) {
  const auto fits = [&](const Host& host) { return fit_hosts_.contains(host.name); };
  if (std::ranges::all_of(unit.hosts, fits)) return true;
  for (const Host& host : unit.hosts)
    skip("collectives", host, "it needs JAX, DNS and the devices on each host of the slice");
  return false;
}

void Judge::chips(const Unit& unit, const Outcome& outcome) {
  const Device& device = capacity_.device;
  const Blame alone = unit.hosts.size() == 1 ? Blame::if_others_pass : Blame::never;
  const std::string links = "check the links between the chips; on a slice, recreate its pool";
  const std::string task = options_.burn_in_seconds > 0 ? "burn-in" : "compute";
  const Expectations& expected = series_of(device).expectations;
  // JAX fails on every host when it loses one.
  const auto no_result = no_result_among(unit.hosts, outcome);
  for (const Host& host : unit.hosts) {
    const auto found = report_of("collectives", host, outcome);
    if (!found) continue;
    const ProbeReport& report = *found;
    const auto jax_failed = [&](const std::string& next) {
      if (no_result) return miss("collectives", host, *no_result);
      fail("collectives", host, report.jax_error.text, next, alone);
    };
    if (report.backend.empty()) {
      jax_failed(
          "JAX did not start: check that the image suits this hardware and its driver, and that "
          "the hosts reach each other");
      continue;
    }
    const bool is_right_model = device.kind == DeviceKind::gpu
                                    ? report.backend != "cpu"
                                    : std::ranges::contains(expected.models, report.model);
    if (!capacity_.is_simulated && !is_right_model) {
      fail("devices", host,
           fmt::format("JAX finds {}, and not {}", report.model, device.accelerator),
           "check that the image's JAX is built for this hardware", Blame::if_others_pass);
      continue;
    }
    const std::vector<ChipReport>& chips = report.chips;
    if (!capacity_.is_simulated && std::ssize(chips) < device.chips_per_host) {
      fail("devices", host,
           fmt::format("JAX finds {} of {} devices", chips.size(), device.chips_per_host),
           repair_it, Blame::if_others_pass);
    } else if (!capacity_.is_simulated) {
      pass("devices", host, "JAX finds them all");
    }
    const auto wrong = std::ranges::find(chips, false, &ChipReport::is_correct);
    if (wrong != chips.end()) {
      fail(task, host, fmt::format("device {} gave a wrong product", wrong - chips.begin()),
           repair_it, Blame::always);
    } else if (!chips.empty()) {
      pass(task, host, "each device gives the known answer");
    }
    note_figures(host, report);
    if (!report.jax_error.text.empty()) {
      jax_failed(links);
    } else if (!report.has_gathered) {
      skip("collectives", host, "there is only one device");
    } else if (!report.is_gather_correct) {
      fail("collectives", host, "an all-gather gave wrong data", links, alone);
    } else {
      bandwidths_.fresh[host.name] = report.bandwidth;
    }
  }
}

void Judge::own_check(const std::string& name, const Unit& unit, const Outcome& outcome) {
  // A check that spans a slice fails on all of its hosts when one is bad, or is missing.
  const bool tells_hosts_apart =
      unit.hosts.size() == 1 ||
      std::ranges::any_of(outcome.exits, [](const auto& it) { return it.second.exit_code == 0; });
  const bool lost_a_peer = outcome.exits.size() < unit.hosts.size() &&
                           (outcome.gap == Gap::waited || outcome.gap == Gap::interrupted);
  for (const Host& host : unit.hosts) {
    const auto probe_exit = outcome.exits.find(host.name);
    if (probe_exit == outcome.exits.end()) {
      miss(name, host, *no_result_on(host, outcome));
    } else if (probe_exit->second.exit_code == 0) {
      pass(name, host, "it exited with 0");
    } else if (lost_a_peer) {
      miss(name, host, {outcome.gap, "it lacked a peer: " + outcome.trouble});
    } else {
      fail(name, host, fmt::format("it exited with {}", probe_exit->second.exit_code),
           "run the file with `slipway run` to see its log",
           tells_hosts_apart ? Blame::if_others_pass : Blame::never);
    }
  }
}

}  // namespace slipway::readiness
