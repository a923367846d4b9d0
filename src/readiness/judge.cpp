// What each host reported of itself.

#include "readiness/judge.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "catalog/expectations.hpp"
#include "support/text.hpp"

namespace slipway::readiness {
namespace {

const std::string replace_it = "cordon the node, and ask Google to repair its host";

std::string error_in(const Json& part) { return text_field(part, {"error"}); }

bool has_failure(const Outcome& outcome) {
  return std::ranges::any_of(outcome.endings,
                             [](const auto& entry) { return entry.second.exit_code != 0; });
}

// What nvidia-smi says of a figure that this GPU does not have.
bool is_absent(const std::string& text) {
  return text.empty() || text.contains("N/A") || text.contains("Not Supported");
}

}  // namespace

void Judge::fail(const std::string& check, const Host& host, std::string detail, std::string next,
                 Blame blame) {
  findings_.push_back({check, host.name, Verdict::fail, std::move(detail), std::move(next), blame});
}

void Judge::pass(const std::string& check, const Host& host, std::string detail, bool needs_chip) {
  const Verdict verdict = needs_chip && capacity_.is_simulated ? Verdict::simulated : Verdict::pass;
  findings_.push_back({check, host.name, verdict, std::move(detail)});
}

void Judge::skip(const std::string& check, const Host& host, std::string detail) {
  findings_.push_back({check, host.name, Verdict::skipped, std::move(detail)});
}

bool Judge::has_failed(const Unit& unit) const {
  return std::ranges::any_of(findings_, [&](const Finding& it) {
    return it.verdict == Verdict::fail && std::ranges::contains(unit.hosts, it.host, &Host::name);
  });
}

// Null, with a finding, if the host's probe gave none.
Json Judge::report_of(const std::string& check, const Host& host, const Outcome& outcome) {
  const auto ending = outcome.endings.find(host.name);
  if (outcome.waited) {
    skip(check, host, "its probe did not get its turn: " + outcome.trouble);
  } else if (ending == outcome.endings.end()) {
    // Only the first probe does not wait for its peers, and is stopped only if one of them fails.
    const bool is_its_own = check == "placement" && !has_failure(outcome);
    const std::string cure =
        outcome.cure.empty() ? "cure that, or give a longer --timeout" : outcome.cure;
    fail(outcome.lacks_volume ? "storage" : check, host,
         "its probe did not end: " + outcome.trouble,
         outcome.lacks_volume ? storage_advice() : cure,
         is_its_own ? Blame::if_others_pass : Blame::never);
  } else if (Json report = try_parse_json(ending->second.message); report.is_object()) {
    return report;
  } else {
    fail(check, host, fmt::format("its probe exited with {}", ending->second.exit_code),
         "check that the image has bash and Python 3.9 or later", Blame::if_others_pass);
  }
  return nullptr;
}

void Judge::devices(const Host& host, const Json& devices) {
  const Device& device = capacity_.device;
  const auto count = integer_field(devices, {"count"});
  if (!error_in(devices).empty()) {
    return fail("devices", host, error_in(devices), "check the driver of pool " + host.pool,
                Blame::if_others_pass);
  }
  // TPU7x shows each half of a chip as a device.
  if (count != device.chips_per_host &&
      count != std::int64_t{device.chips_per_host} * device.containers_per_host) {
    return fail("devices", host,
                fmt::format("the pod sees {} of {} devices", count, device.chips_per_host),
                replace_it, Blame::always);
  }
  const Expectations expected = expectations_of(device);
  for (const Json& gpu : field(devices, {"gpus"})) {
    const std::string name = text_field(gpu, {"name"});
    const auto words = split(replace_all(name, "-", " "), ' ');
    if (std::ranges::find_first_of(words, expected.models) != words.end()) continue;
    return fail("devices", host, fmt::format("it has an {}, and not {}", name, device.accelerator),
                "check the labels of pool " + host.pool, Blame::if_others_pass);
  }
  pass("devices", host, fmt::format("{} of {}", device.chips_per_host, device.accelerator));
  if (device.kind == DeviceKind::gpu) gpus(host, field(devices, {"gpus"}));
}

void Judge::gpus(const Host& host, const Json& gpus) {
  std::size_t sound = 0;
  std::size_t wide = 0;
  bool lacks_count = gpus.empty();
  bool lacks_width = gpus.empty();
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    const std::string errors = text_field(gpus[index], {"ecc"});
    if (errors == "0") {
      ++sound;
    } else if (is_absent(errors)) {
      lacks_count = true;
    } else {
      // Such as "2", or "[GPU requires reset]".
      fail("ecc", host, fmt::format("GPU {} counts its uncorrected errors as {}", index, errors),
           replace_it, Blame::always);
    }
    const auto width = parse_integer(text_field(gpus[index], {"width"}));
    auto least = parse_integer(text_field(gpus[index], {"full_width"}));
    if (options_.least_lanes) least = *options_.least_lanes;
    if (!width || !least) {
      lacks_width = true;
    } else if (*width >= *least) {
      ++wide;
    } else {
      fail("link", host, fmt::format("GPU {} uses {} of {} PCIe lanes", index, *width, *least),
           replace_it + "; if every node is built so, give --least-lanes", Blame::if_others_pass);
    }
  }
  if (lacks_count) {
    skip("ecc", host, "nvidia-smi reports no count");
  } else if (sound == gpus.size()) {
    pass("ecc", host, "no uncorrected errors");
  }
  if (lacks_width) {
    skip("link", host, "nvidia-smi reports no width");
  } else if (wide == gpus.size()) {
    pass("link", host, "every GPU has its PCIe lanes");
  }
}

bool Judge::hosts(const Unit& unit, const Outcome& outcome, std::size_t storages) {
  bool is_fit = true;
  for (const Host& host : unit.hosts) {
    const Json report = report_of("placement", host, outcome);
    is_fit &= report.is_object() && error_in(field(report, {"dns"})).empty() &&
              !text_field(report, {"versions", "jax"}).empty();
    if (report.is_null()) continue;
    pass("placement", host, "the probe ran on the intended node", false);
    const std::size_t before = findings_.size();
    devices(host, field(report, {"devices"}));
    is_fit &= findings_[before].verdict != Verdict::fail;
    versions(host, report);
    surroundings(host, report, storages);
    const Json& processor = field(report, {"processor"});
    if (field(processor, {"correct"}) == false) {
      fail("compute", host, "its CPU gave a wrong sum", replace_it, Blame::always);
    } else if (capacity_.is_simulated && field(processor, {"speed"}).is_number()) {
      pass("compute", host, "the CPU gives the known answer");
      processor_speeds_[host.name] = field(processor, {"speed"}).get<double>();
    }
  }
  if (is_fit) return true;
  for (const Host& host : unit.hosts) {
    skip("collectives", host, "it needs JAX, DNS and the devices on each host of the slice");
  }
  return false;
}

bool Judge::chips(const Unit& unit, const Outcome& outcome) {
  const Device& device = capacity_.device;
  const Blame alone = unit.hosts.size() == 1 ? Blame::if_others_pass : Blame::never;
  const std::string links = "check the links between the chips; on a slice, recreate its pool";
  const std::string task = options_.burn_in_seconds > 0 ? "burn-in" : "compute";
  const Expectations expected = expectations_of(device);
  bool is_fit = true;
  for (const Host& host : unit.hosts) {
    const Json report = report_of("collectives", host, outcome);
    const std::string backend = text_field(report, {"backend"});
    const std::string model = text_field(report, {"model"});
    is_fit &= !backend.empty();
    if (report.is_null()) continue;
    if (backend.empty()) {
      fail("collectives", host, error_in(report),
           "JAX did not start: check that the image suits this hardware and its driver, and that "
           "the hosts reach each other",
           alone);
      continue;
    }
    const bool is_right_model = device.kind == DeviceKind::gpu
                                    ? backend != "cpu"
                                    : std::ranges::contains(expected.models, model);
    if (!capacity_.is_simulated && !is_right_model) {
      fail("devices", host, fmt::format("JAX finds {}, and not {}", model, device.accelerator),
           "check that the image's JAX is built for this hardware", Blame::if_others_pass);
      continue;
    }
    const Json& chips = field(report, {"chips"});
    if (!capacity_.is_simulated && std::ssize(chips) < device.chips_per_host) {
      fail("devices", host,
           fmt::format("JAX finds {} of {} devices", chips.size(), device.chips_per_host),
           replace_it, Blame::if_others_pass);
    }
    const auto wrong = std::ranges::find_if(
        chips, [](const Json& chip) { return !flag_field(chip, {"correct"}); });
    if (wrong != chips.end()) {
      fail(task, host, fmt::format("device {} gave a wrong product", wrong - chips.begin()),
           replace_it, Blame::always);
    } else if (!chips.empty()) {
      pass(task, host, "each device gives the known answer");
    }
    for (std::size_t index = 0; index < chips.size(); ++index) {
      const double speed = chips[index].value("tflops", 0.0);
      if (index > 0 && speed >= chip_speeds_[host.name]) continue;
      chip_speeds_[host.name] = speed;
      slowest_chips_[host.name] = index;
    }
    const Json& gather = field(report, {"gather"});
    if (!error_in(report).empty()) {
      fail("collectives", host, error_in(report), links, alone);
    } else if (gather.empty()) {
      skip("collectives", host, "there is only one device");
    } else if (!flag_field(gather, {"correct"})) {
      fail("collectives", host, "an all-gather gave wrong data", links, alone);
    } else {
      bandwidths_[host.name] = gather.value("bandwidth", 0.0);
    }
  }
  return is_fit;
}

void Judge::own_check(const std::string& name, const Unit& unit, const Outcome& outcome) {
  for (const Host& host : unit.hosts) {
    const auto ending = outcome.endings.find(host.name);
    if (ending == outcome.endings.end() && has_failure(outcome)) {
      skip(name, host, "it was stopped when another host of its slice failed");
    } else if (ending == outcome.endings.end()) {
      report_of(name, host, outcome);
    } else if (ending->second.exit_code == 0) {
      pass(name, host, "it exited with 0");
    } else {
      fail(name, host, fmt::format("it exited with {}", ending->second.exit_code),
           "run the file with `slipway run` to see its log", Blame::if_others_pass);
    }
  }
}

}  // namespace slipway::readiness
